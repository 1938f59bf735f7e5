"""Runs a BERT or XLM-RoBERTa encoder straight from its safetensors file.

The file is mapped and not read. Most of a multilingual model is its table of tokens, of which a
text touches a few rows. ONNX Runtime does the arithmetic, one layer at a time.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memtrove.embedders import model_files as files

_EPSILON = 1e-12
_SUPPORTED = {
    "model_type": ("bert", "xlm-roberta"),
    "hidden_act": ("gelu",),
    "position_embedding_type": ("absolute", None),
    "layer_norm_eps": (_EPSILON,),
}
_PARTS = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "mix": "attention.output.dense",
    "mix_norm": "attention.output.LayerNorm",
    "up": "intermediate.dense",
    "down": "output.dense",
    "down_norm": "output.LayerNorm",
}
"""The inputs of `bert_layer.onnx`, and what the weights' file calls them."""
_WORDS = "embeddings.word_embeddings.weight"
_TYPES = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}


class Encoder:
    """The model in *folder*. *layer* is a session of `bert_layer.onnx`."""

    def __init__(self, folder: Path, layer: Any) -> None:
        config = files.settings(folder / files.CONFIG)
        for name, values in _SUPPORTED.items():
            if config.get(name) not in values:
                raise ValueError(f"with the {name} {config.get(name)!r}, it needs an ONNX file")
        tensors = _tensors(folder / files.WEIGHTS)
        if _WORDS not in tensors:
            raise ValueError("it has a head, as a cross-encoder does, so it needs an ONNX file")
        heads = config["num_attention_heads"]
        shape = {
            "by_head": np.array([0, heads, -1], np.int64),
            "scale": np.array((config["hidden_size"] / heads) ** -0.5, np.float32),
        }
        self._session = layer
        self._layers = [
            shape
            | {
                f"{part}_{kind}": _floats(tensors[f"encoder.layer.{number}.{name}.{kind}"])
                for part, name in _PARTS.items()
                for kind in ("weight", "bias")
            }
            for number in range(config["num_hidden_layers"])
        ]
        first = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
        self._words = tensors[_WORDS]
        self._positions = _floats(tensors["embeddings.position_embeddings.weight"][first:])
        self._types = _floats(tensors["embeddings.token_type_embeddings.weight"])
        self._gain = _floats(tensors["embeddings.LayerNorm.weight"])
        self._bias = _floats(tensors["embeddings.LayerNorm.bias"])

    def run(self, ids: Sequence[int], type_ids: Sequence[int]) -> NDArray[np.float32]:
        """A vector for each token."""
        x = _floats(self._words[list(ids)]) + self._types[list(type_ids)]
        x += self._positions[: len(ids)]
        x -= x.mean(axis=1, keepdims=True)
        x = x / np.sqrt(x.var(axis=1, keepdims=True) + _EPSILON) * self._gain + self._bias
        for weights in self._layers:
            (x,) = self._session.run(None, {"x": x, **weights})
        return np.asarray(x, np.float32)


def _tensors(path: Path) -> dict[str, NDArray[Any]]:
    """The safetensors package would copy them, and has no bfloat16 for numpy."""
    data = np.asarray(np.memmap(path, mode="r"))
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    return {
        name: data[start:][slice(*each["data_offsets"])].view(kind).reshape(each["shape"])
        for name, each in json.loads(data[8:start].tobytes()).items()
        if (kind := _TYPES.get(each.get("dtype")))
    }


def _floats(tensor: NDArray[Any]) -> NDArray[np.float32]:
    if tensor.dtype == np.uint16:  # A bfloat16 is the upper half of a float32.
        return (tensor.astype(np.uint32) << 16).view(np.float32)
    return np.require(tensor, np.float32, "A")
