"""Find a sentence embedding model's files: in a folder, in the hub's cache, or on the hub."""

import contextlib
import contextvars
import functools
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memtrove.errors import BackendError

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ALIASES = {"multilingual": MULTILINGUAL_MODEL}
DEFAULT_TOKENS = 256
TOKENIZER = "tokenizer.json"
POOLING = "1_Pooling/config.json"
PROMPTS = "config_sentence_transformers.json"
LIMITS = "sentence_bert_config.json"
MODULES = "modules.json"
CONFIG = "config.json"
WEIGHTS = "model.safetensors"
REVISIONS = {
    DEFAULT_MODEL: "751bff37182d3f1213fa05d7196b954e230abad9",
    MULTILINGUAL_MODEL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
"""The commits that are used whatever the hub has now, so that a name always means one model."""

_GRAPHS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx", WEIGHTS)
_NEEDED = f"A model needs {TOKENIZER} and one of {', '.join(_GRAPHS)}."

_is_offline = contextvars.ContextVar("is_offline", default=False)


@contextlib.contextmanager
def offline() -> Iterator[None]:
    """No model is downloaded for what this thread does meanwhile."""
    before = _is_offline.set(True)
    try:
        yield
    finally:
        _is_offline.reset(before)


def find_graph(folder: Path) -> Path:
    """The preferred ONNX file, or else the weights, of the model in `folder`."""
    if graph := _graph_in(folder):
        return graph
    cause = "holds no model" if folder.is_dir() else "does not exist"
    raise BackendError(
        f"The embedding model's folder {str(folder)!r} {cause}. {_NEEDED} "
        "Give a folder that has them, or a hub name such as 'owner/model'."
    )


def settings(file: Path) -> Any:
    """What one of a model's JSON files holds. Each is optional."""
    return json.loads(file.read_bytes()) if file.is_file() else {}


def token_limit(folder: Path) -> int:
    return int(settings(folder / LIMITS).get("max_seq_length") or DEFAULT_TOKENS)


def hub_folder(name: str) -> Path:
    """A model's folder. One on the Hugging Face Hub is downloaded only if it is not cached."""
    if folder := local_folder(name):
        return folder
    if _is_offline.get():
        raise BackendError(f"The embedding model {name!r} is not cached.")
    try:
        folder = _download(name)
    except Exception as error:  # The client's errors differ by version and share no base.
        cause = str(error).strip().partition("\n")[0]
        raise BackendError(
            f"The embedding model {name!r} is not cached and could not be downloaded "
            f"({type(error).__name__}: {cause}). Check its name, the network and HF_HUB_OFFLINE; "
            "or give a folder that holds the model; or open the store with embedder=None."
        ) from error
    if folder is None:
        raise BackendError(
            f"The hub has no usable model called {name!r}; check the name. {_NEEDED}"
        )
    return folder


def _graph_in(folder: Path) -> Path | None:
    if not (folder / TOKENIZER).is_file():
        return None
    return next((folder / name for name in _GRAPHS if (folder / name).is_file()), None)


def local_folder(name: str) -> Path | None:
    """The folder that a name or a full path stands for, unless it would have to be downloaded."""
    name = ALIASES.get(name, name)
    if Path(name).is_absolute():
        return Path(name)
    # The cache's layout is documented, and importing the client takes as long as the model.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # read when the client is imported
    from huggingface_hub.constants import HF_HUB_CACHE

    repository = Path(HF_HUB_CACHE, "models--" + name.replace("/", "--"))
    main = repository / "refs" / "main"
    if name not in REVISIONS and not main.is_file():
        return None
    folder = repository / "snapshots" / (REVISIONS.get(name) or main.read_text().strip())
    return folder if _graph_in(folder) else None


def _download(name: str) -> Path | None:
    from huggingface_hub import hf_hub_download

    download = functools.partial(hf_hub_download, name, revision=REVISIONS.get(name))
    # Its ONNX file would have to be read whole, and the weights are only mapped.
    wanted = [WEIGHTS] if name == MULTILINGUAL_MODEL else _GRAPHS
    graph = next((file for file in wanted if _on_hub(name, file)), None)
    if graph is None:
        return None
    # The tokenizer comes last, so that an interrupted download never passes for a whole one.
    for file in (POOLING, PROMPTS, LIMITS, MODULES, CONFIG, f"{graph}_data"):
        if _on_hub(name, file):
            download(file)
    download(graph)
    return Path(download(TOKENIZER)).parent


def _on_hub(name: str, file: str) -> bool:
    """Asks once. A download would go on retrying an unreachable hub for minutes."""
    from http import HTTPStatus

    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from huggingface_hub.errors import HfHubHTTPError

    try:
        get_hf_file_metadata(hf_hub_url(name, file, revision=REVISIONS.get(name)))
    except HfHubHTTPError as error:
        # By status, since a mirror's 404 lacks the header that makes it an EntryNotFoundError.
        if error.response.status_code != HTTPStatus.NOT_FOUND:
            raise
        return False
    return True
