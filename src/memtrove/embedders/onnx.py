"""Local sentence embeddings with ONNX Runtime."""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args
from urllib.parse import parse_qsl, urlencode

import attrs
import numpy as np
from numpy.typing import NDArray

from memtrove.embedders import runtime
from memtrove.embedders.loading import DEFAULT_TOKENS
from memtrove.embedders.loading import available as available
from memtrove.embedders.model_files import DEFAULT_MODEL as DEFAULT_MODEL
from memtrove.embedders.model_files import POOLING, PROMPTS
from memtrove.errors import InvalidInput
from memtrove.model import checks
from memtrove.model.scale import DEFAULT
from memtrove.protocols import Purpose

__all__ = ["OnnxEmbedder"]

_DEFAULT_DIMENSIONS = 384
_LONGEST_PREFIX = 1_000
_OPTIONS = re.compile(r"\?((?:max_tokens=\d+&?|(?:query|passage)_prefix=[^&?/\\]*&?)+)$")

_Vectors = NDArray[np.float32]
_POOLERS: Mapping[str, Callable[[_Vectors], _Vectors]] = {
    "cls": lambda tokens: tokens[0],
    "lasttoken": lambda tokens: tokens[-1],
    "max": lambda tokens: tokens.max(axis=0),
    "mean": lambda tokens: tokens.mean(axis=0),
}


class OnnxEmbedder:
    """Embeds on this machine. The model is loaded on first use, once for the whole process.

    Options that are given become part of the `id`, so a store never mixes their vectors with
    those made without them.

    Args:
        model: A name on the Hugging Face Hub, a folder, or another embedder's `id`.
        query_prefix: Goes before each query. By default, what the model's files say, if anything.
        passage_prefix: Goes before each stored text, likewise.
        max_tokens: How many tokens of a text count. By default 256.

    Raises:
        InvalidInput: An argument is refused.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        query_prefix: str | None = None,
        passage_prefix: str | None = None,
        max_tokens: int | None = None,
    ) -> None:
        options = {}
        if isinstance(model, str) and (recorded := _OPTIONS.search(model)):
            model, options = model[: recorded.start()], dict(parse_qsl(recorded[1], True))
        for name, prefix in (("query_prefix", query_prefix), ("passage_prefix", passage_prefix)):
            if prefix is not None:
                options[name] = checks.text(prefix, name, _LONGEST_PREFIX, blank=True)
        if max_tokens is not None:
            options["max_tokens"] = str(checks.integer(max_tokens, "max_tokens", least=8))
        if options.get("max_tokens") == str(DEFAULT_TOKENS):
            del options["max_tokens"]
        self._name, self._options = runtime.identify(model), options
        self._id = f"{self._name}?{urlencode(sorted(options.items()))}" if options else self._name

    def __repr__(self) -> str:
        return f"OnnxEmbedder({self._id!r})"

    @property
    def id(self) -> str:
        """The model and its options: `OnnxEmbedder(id)` gives the same vectors again."""
        return self._id

    @property
    def dimensions(self) -> int:
        """The length of a vector. Any model but the default is loaded to find out."""
        return _DEFAULT_DIMENSIONS if self._id == DEFAULT_MODEL else self._model().dimensions

    @property
    def cosine_range(self) -> tuple[float, float] | None:
        """See `memtrove.protocols.Calibrated`. It is known for the default model only."""
        return (DEFAULT.unrelated, DEFAULT.related) if self._id == DEFAULT_MODEL else None

    def embed(self, texts: Sequence[str], *, purpose: Purpose) -> _Vectors:
        """Turn texts into vectors.

        Args:
            texts: The texts.
            purpose: `"document"` or `"query"`, which picks the prefix.

        Returns:
            A float32 row of unit length for each text.

        Raises:
            InvalidInput: An argument is refused.
            BackendError: The model cannot be loaded, or fails on a text.
        """
        if purpose not in get_args(Purpose):
            raise InvalidInput(f"purpose must be 'document' or 'query', not {purpose!r}.")
        if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
            raise InvalidInput("texts must be a list of strings; put a single text in a list.")
        if len(texts) == 0:
            return np.empty((0, self.dimensions), dtype=np.float32)
        model = self._model()
        return np.stack(runtime.each(lambda text: model.vector(text, purpose), texts, self._what))

    @property
    def _what(self) -> str:
        return f"The embedding model {self._id!r}"

    def _model(self) -> "_Model":
        return runtime.shared(self._id, lambda: _load(self._name, self._options), self._what)


@attrs.define
class _Model:
    network: runtime.Network
    pool: Callable[[_Vectors], _Vectors]
    pools_prompt: bool
    prompts: Mapping[str, str]
    dimensions: int = attrs.field(init=False)

    def __attrs_post_init__(self) -> None:
        self.dimensions = len(self.vector("a trial run", "query"))

    def vector(self, text: str, purpose: Purpose) -> _Vectors:
        prompt, tokenizer = self.prompts[purpose], self.network.tokenizer
        ids = tokenizer.encode(prompt + text).ids
        row = self.network.run(ids, [0] * len(ids))
        if row.ndim == 2:
            skip = 0 if self.pools_prompt or not prompt else len(tokenizer.encode(prompt)) - 1
            row = self.pool(row[min(skip, len(row) - 1) :])
        length = np.linalg.norm(row)
        if not 0 < length < np.inf:
            raise ValueError(f"a vector of length {length}")
        return row / length


def _load(name: str, options: Mapping[str, str]) -> _Model:
    network = runtime.Network.load(name, int(options.get("max_tokens", DEFAULT_TOKENS)))
    pooling = _settings(network.folder / POOLING)
    prompts = _prompts(_settings(network.folder / PROMPTS))
    return _Model(
        network=network,
        pool=_pooler(pooling),
        pools_prompt=pooling.get("include_prompt", True),
        prompts={
            "query": options.get("query_prefix", prompts["query"]),
            "document": options.get("passage_prefix", prompts["document"]),
        },
    )


def _settings(file: Path) -> Mapping[str, Any]:
    return dict(json.loads(file.read_bytes())) if file.is_file() else {}


def _pooler(settings: Mapping[str, Any]) -> Callable[[_Vectors], _Vectors]:
    """sentence-transformers writes either a flag for each mode, or the mode's name."""
    flags = [
        re.sub("^pooling_mode_|_tokens?$", "", key)
        for key, chosen in settings.items()
        if key.startswith("pooling_mode_") and chosen
    ]
    named = settings.get("pooling_mode") or flags or "mean"
    mode = named if isinstance(named, str) else "+".join(named)
    if mode not in _POOLERS:
        raise ValueError(f"{POOLING} asks for {mode!r} pooling, not one of {', '.join(_POOLERS)}")
    return _POOLERS[mode]


def _prompts(settings: Mapping[str, Any]) -> Mapping[str, str]:
    prompts = settings.get("prompts") or {}

    def first(*names: str) -> str:
        candidates = (*names, settings.get("default_prompt_name"))
        return next((prompts[name] for name in candidates if prompts.get(name)), "")

    return {"query": first("query"), "document": first("document", "passage", "corpus")}
