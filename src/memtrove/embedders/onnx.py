"""Local sentence embeddings with ONNX Runtime.

Each text gets a run of its own. A quantised model scales its numbers by the whole batch, padding
included, so in a batch a text's vector would depend on its neighbours. Runs are single-threaded
and a long list is spread over the cores instead: that is as quick, and leaves no thread behind
to spin or to be missed after a fork.
"""

from __future__ import annotations

import json
import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, get_args

import attrs
import numpy as np
from numpy.typing import NDArray

from memtrove import forks
from memtrove.embedders.model_files import POOLING, PROMPTS, TOKENIZER, find_graph, hub_folder
from memtrove.errors import BackendError, InvalidInput, MemtroveError, missing_extra
from memtrove.model import checks
from memtrove.protocols import Purpose

__all__ = ["OnnxEmbedder"]

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_DEFAULT_DIMENSIONS = 384
_MAX_TOKENS = 256
_MAX_THREADS = 8
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)

_Vectors = NDArray[np.float32]
_POOLERS: Mapping[str, Callable[[_Vectors], _Vectors]] = {
    "cls": lambda tokens: tokens[0],
    "lasttoken": lambda tokens: tokens[-1],
    "max": lambda tokens: tokens.max(axis=0),
    "mean": lambda tokens: tokens.mean(axis=0),
}


def available() -> bool:
    """Whether the `semantic` extra is installed. Imports none of it."""
    return all(find_spec(name) for name in ("onnxruntime", "tokenizers", "huggingface_hub"))


class OnnxEmbedder:
    """Embeds on this machine, with a model from the Hugging Face Hub or from a folder.

    The model is loaded on first use, once for all embedders and threads of a process. Only the
    first 256 tokens of a text count.
    """

    def __init__(self, model: str | os.PathLike[str] = DEFAULT_MODEL) -> None:
        self._id = _identify(model)

    def __repr__(self) -> str:
        return f"OnnxEmbedder({self._id!r})"

    @property
    def id(self) -> str:
        """The hub name or the folder's full path: `OnnxEmbedder(id)` is the same model again."""
        return self._id

    @property
    def dimensions(self) -> int:
        """The length of a vector. Any model but the default is loaded to find out."""
        return _DEFAULT_DIMENSIONS if self._id == DEFAULT_MODEL else _shared(self._id).dimensions

    def embed(self, texts: Sequence[str], *, purpose: Purpose) -> _Vectors:
        """A float32 row of unit length for each text."""
        if purpose not in get_args(Purpose):
            raise InvalidInput(f"purpose must be 'document' or 'query', not {purpose!r}.")
        if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
            raise InvalidInput("texts must be a list of strings; put a single text in a list.")
        if len(texts) == 0:
            return np.empty((0, self.dimensions), dtype=np.float32)
        model = _shared(self._id)

        def vector(text: str) -> _Vectors:
            with _native_code(f"The embedding model {self._id!r} failed on a text"):
                return model.vector(text, purpose)

        threads = min(len(texts) // 2, _cores(), _MAX_THREADS)
        if threads < 2:
            return np.stack([vector(text) for text in texts])
        with ThreadPoolExecutor(threads, thread_name_prefix="memtrove-embed") as pool:
            return np.stack(list(pool.map(vector, texts)))


def _identify(model: str | os.PathLike[str]) -> str:
    what = "a hub name ('owner/model') or a folder"
    folder = checks.path(model, "model", what)
    if not str(model).strip():
        raise InvalidInput(f"model is blank: give {what}.")
    named = isinstance(model, str) and _HUB_NAME.fullmatch(model)
    if named and (model == DEFAULT_MODEL or not Path(model).is_dir()):
        return str(model)
    return str(folder.resolve())


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@attrs.define
class _Model:
    session: Any
    tokenizer: Any
    pool: Callable[[_Vectors], _Vectors]
    pools_prompt: bool
    prompts: Mapping[str, str]
    inputs: Mapping[str, type[np.integer[Any]]]
    output: str
    dimensions: int = attrs.field(init=False)

    def __attrs_post_init__(self) -> None:
        self.dimensions = len(self.vector("a trial run", "query"))

    def vector(self, text: str, purpose: Purpose) -> _Vectors:
        prompt = self.prompts[purpose]
        ids = self.tokenizer.encode(prompt + text).ids
        known = {
            "input_ids": ids,
            "attention_mask": [1] * len(ids),
            "token_type_ids": [0] * len(ids),
            "position_ids": range(len(ids)),
        }
        feed = {name: np.array([known[name]], dtype=kind) for name, kind in self.inputs.items()}
        row: _Vectors = self.session.run([self.output], feed)[0][0].astype(np.float32, copy=False)
        if row.ndim == 2:
            skip = 0 if self.pools_prompt or not prompt else len(self.tokenizer.encode(prompt)) - 1
            row = self.pool(row[min(skip, len(row) - 1) :])
        length = np.linalg.norm(row)
        if not 0 < length < np.inf:
            raise ValueError(f"a vector of length {length}")
        return row / length


_models: dict[str, _Model] = {}
_loading = threading.Lock()
_gate = forks.Gate()


@contextmanager
def _native_code(failure: str) -> Iterator[None]:
    try:
        with _gate:
            yield
    except MemtroveError:
        raise
    except Exception as error:  # Neither the runtime nor the tokenizer has a base of its own.
        raise BackendError(
            f"{failure} ({type(error).__name__}: {error}). If its files are damaged, delete and "
            "fetch them again; or choose another model; or open the store with embedder=None."
        ) from error


def _shared(model_id: str) -> _Model:
    if model_id not in _models:
        with _native_code(f"The embedding model {model_id!r} could not be loaded"), _loading:
            if model_id not in _models:
                _models[model_id] = _load(model_id)
    return _models[model_id]


def _load(model_id: str) -> _Model:
    if not available():
        raise missing_extra("semantic", "Search by meaning")
    folder = Path(model_id) if Path(model_id).is_absolute() else hub_folder(model_id)
    session = _session(find_graph(folder))
    pooling = _settings(folder / POOLING)
    outputs = [output.name for output in session.get_outputs()]
    return _Model(
        session=session,
        tokenizer=_tokenizer(folder / TOKENIZER),
        pool=_pooler(pooling),
        pools_prompt=pooling.get("include_prompt", True),
        prompts=_prompts(_settings(folder / PROMPTS)),
        inputs={
            given.name: np.int32 if given.type == "tensor(int32)" else np.int64
            for given in session.get_inputs()
        },
        output="sentence_embedding" if "sentence_embedding" in outputs else outputs[0],
    )


def _session(graph: Path) -> Any:
    # Official builds report usage by default; only the variable stops their first event.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # errors reach the caller as exceptions
    return onnxruntime.InferenceSession(str(graph), options, providers=["CPUExecutionProvider"])


def _tokenizer(file: Path) -> Any:
    import tokenizers

    tokenizer: Any = tokenizers.Tokenizer.from_file(str(file))
    if hasattr(tokenizer, "compile"):  # tokenizers 1.0 and later
        tokenizer.padding = None
        tokenizer.truncation = tokenizers.Truncation(_MAX_TOKENS)
        return tokenizer.compile()
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MAX_TOKENS)
    return tokenizer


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
