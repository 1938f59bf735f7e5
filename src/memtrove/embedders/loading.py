"""Reading a model's tokenizer and graph, which native code does without the interpreter's lock.

This imports little, so that a command can start on them and import the library meanwhile.
"""

import contextlib
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from memtrove.embedders.model_files import TOKENIZER, WEIGHTS, find_graph, local_folder, token_limit
from memtrove.system import address_space

_BERT_LAYER = Path(__file__).with_name("bert_layer.onnx")

_begun: dict[tuple[Path, int], tuple[Future[Any], Future[Any]]] = {}


def available() -> bool:
    """Whether the `semantic` extra is installed. Imports none of it."""
    return all(find_spec(name) for name in ("onnxruntime", "tokenizers", "huggingface_hub"))


def begin(name: str) -> None:
    """Start to read a model for a later `load`, in a process that will not fork.

    It downloads nothing and never fails: `load` meets the same trouble, and reports it.
    """
    with contextlib.suppress(Exception):
        if available() and not address_space.is_limited() and (folder := local_folder(name)):
            max_tokens = token_limit(folder)
            _begun[folder, max_tokens] = _start(folder, max_tokens)


def load(folder: Path, max_tokens: int) -> tuple[Any, Any]:
    """The tokenizer and the session of the model in *folder*; for bare weights, of one layer."""
    begun = _begun.pop((folder, max_tokens), None)
    tokenizer, session = begun or _start(folder, max_tokens)
    wait([tokenizer, session])
    return tokenizer.result(), session.result()


def _start(folder: Path, max_tokens: int) -> tuple[Future[Any], Future[Any]]:
    """The imports happen here, since two threads must not import numpy at once."""
    found = find_graph(folder)
    graph = str(_BERT_LAYER if found.name == WEIGHTS else found)
    import tokenizers

    def read_tokenizer() -> Any:
        tokenizer: Any = tokenizers.Tokenizer.from_file(str(folder / TOKENIZER))
        if hasattr(tokenizer, "compile"):  # tokenizers 1.0 and later
            tokenizer.padding = None
            tokenizer.truncation = tokenizers.Truncation(max_tokens)
            return tokenizer.compile()
        tokenizer.no_padding()
        tokenizer.enable_truncation(max_tokens)
        return tokenizer

    tokenizer = _in_a_thread(read_tokenizer)
    # Official builds report usage by default; only the variable stops their first event.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # errors reach the caller as exceptions
    return tokenizer, _in_a_thread(
        lambda: onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    )


def _in_a_thread(work: Callable[[], Any]) -> Future[Any]:
    """Not an executor's: a fork takes the executors' lock first, and then waits at our gate."""
    future: Future[Any] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="memtrove-load").start()
    return future
