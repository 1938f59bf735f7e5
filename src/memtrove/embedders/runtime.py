"""Running a local ONNX model: what the embedder and the reranker share.

Each text gets a run of its own. A quantised model scales its numbers by the whole batch, padding
included, so in a batch a text's result would depend on its neighbours. The default model's
vectors then move to a cosine as low as 0.97, for a sixth less time. Runs are single-threaded and a
long list is spread over the cores, which leaves no thread behind to spin or be missed after a fork.
"""

import os
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from memtrove.embedders import bert, loading
from memtrove.embedders.model_files import ALIASES, REVISIONS, WEIGHTS, find_graph, hub_folder
from memtrove.errors import BackendError, InvalidInput, MemtroveError, missing_extra
from memtrove.model import checks
from memtrove.system import address_space, forks

T = TypeVar("T")

SENTENCE_OUTPUT = "sentence_embedding"
"""The output of a graph that holds the pooling and all layers after it."""

_MAX_THREADS = 8
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)

_loaded: dict[object, Any] = {}
_loading = threading.Lock()
_gate = forks.Gate()


def identify(model: str | os.PathLike[str]) -> str:
    """A hub name as it is, or a folder's full path."""
    if isinstance(model, str) and model in ALIASES:
        return ALIASES[model]
    what = "a hub name ('owner/model') or a folder"
    folder = checks.path(model, "model", what)
    if not str(model).strip():
        raise InvalidInput(f"model is blank: give {what}.")
    named = isinstance(model, str) and _HUB_NAME.fullmatch(model)
    if named and (model in REVISIONS or not Path(model).is_dir()):
        return str(model)
    return str(folder.resolve())


class Network:
    """A model's graph with its tokenizer."""

    def __init__(self, name: str, max_tokens: int) -> None:
        self.folder = hub_folder(name)
        self.tokenizer, self._session = loading.load(self.folder, max_tokens)
        is_bare = find_graph(self.folder).name == WEIGHTS
        self._encoder = bert.Encoder(self.folder, self._session) if is_bare else None
        outputs = [output.name for output in self._session.get_outputs()]
        self.output = SENTENCE_OUTPUT if SENTENCE_OUTPUT in outputs else outputs[0]
        self._inputs = {
            each.name: np.int32 if each.type == "tensor(int32)" else np.int64
            for each in self._session.get_inputs()
        }

    def run(self, ids: Sequence[int], type_ids: Sequence[int]) -> NDArray[np.float32]:
        """The output for one sequence of tokens."""
        if self._encoder:
            return self._encoder.run(ids, type_ids)
        known = {
            "input_ids": ids,
            "attention_mask": [1] * len(ids),
            "token_type_ids": type_ids,
            "position_ids": range(len(ids)),
        }
        feed = {name: np.array([known[name]], dtype=kind) for name, kind in self._inputs.items()}
        return np.asarray(self._session.run([self.output], feed)[0][0], np.float32)


@contextmanager
def reading(what: str) -> Iterator[None]:
    """One thread at a time may fetch or read a model's files."""
    if not loading.available():
        raise missing_extra("semantic", "Search by meaning")
    with _native_code(f"{what} could not be loaded"), _loading:
        yield


def shared(key: object, load: Callable[[], T], what: str) -> T:
    """What *load* returns, loaded once for all threads of the process."""
    if key not in _loaded:
        with reading(what):
            if key not in _loaded:
                _loaded[key] = load()
    model: T = _loaded[key]
    return model


def each(work: Callable[[str], T], texts: Sequence[str], what: str) -> list[T]:
    """*work* for each text, spread over the cores."""

    def guarded(text: str) -> T:
        with _native_code(f"{what} failed on a text"):
            return work(text)

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if (threads := min(len(texts) // 2, cores or 1, _MAX_THREADS)) < 2:
        return list(map(guarded, texts))
    with ThreadPoolExecutor(threads, thread_name_prefix="memtrove-embed") as pool:
        longest_first = sorted(set(texts), key=len, reverse=True)  # so that all end together
        results = dict(zip(longest_first, pool.map(guarded, longest_first), strict=True))
    return [results[text] for text in texts]


@contextmanager
def _native_code(failure: str) -> Iterator[None]:
    address_space.require("Running a model")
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
