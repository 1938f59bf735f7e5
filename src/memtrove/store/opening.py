"""From a location to a backend, and from the `embedder` argument to an embedder."""

import functools
import os
import re
from collections.abc import Callable
from typing import TypeGuard, cast

from memtrove.embedders import onnx
from memtrove.embedders.langchain import Embeddings, LangChainEmbedder
from memtrove.errors import BackendError, InvalidInput
from memtrove.model import checks
from memtrove.protocols import Backend, Embedder
from memtrove.vectors.embedding import Choice, Finder, Model

ENTRY_POINTS = "memtrove.backends"

Location = str | os.PathLike[str] | None
EmbedderSpec = Embedder | Embeddings | str | os.PathLike[str] | None

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://")
_LONGEST_LOCATION = 8_192


def open_backend(location: Location) -> Backend:
    if location is None:
        location = default_location()
    if isinstance(location, os.PathLike):
        return _opener("file")(os.path.join(os.curdir, location))  # noqa: PTH118
    scheme = _SCHEME.match(checks.text(location, "location", _LONGEST_LOCATION))
    return _opener(scheme[1].lower() if scheme else "file")(location)


def default_location() -> str:
    return os.environ.get("MEMTROVE_STORE") or _user_data_folder()


def choose(embedder: EmbedderSpec) -> Choice | None:
    """The embedder that the caller insists on: none for `None` and "auto"."""
    if embedder is None or _is_auto(embedder):
        return None
    if isinstance(embedder, str) and embedder.startswith(("openai:", "ollama:")):
        from memtrove.embedders.services import ServiceEmbedder

        embedder = ServiceEmbedder(embedder)  # It is not loadable, so "auto" never calls a server.
    elif isinstance(embedder, str | os.PathLike):
        embedder = onnx.OnnxEmbedder(embedder)
    elif _is_langchains(embedder):
        embedder = LangChainEmbedder(embedder)
    if isinstance(embedder, onnx.OnnxEmbedder):
        return Choice(embedder, type(embedder) is onnx.OnnxEmbedder, embedder.as_recorded)
    return Choice(cast(Embedder, embedder))


def choose_now(embedder: EmbedderSpec) -> Choice | None:
    """The embedder to change to, where "auto" means the default model."""
    return choose(onnx.DEFAULT_MODEL if _is_auto(embedder) else embedder)


def finder(embedder: EmbedderSpec, choice: Choice | None) -> Finder | None:
    if choice:
        return lambda _: choice
    return _recorded_or_default if _is_auto(embedder) else None


def _is_auto(embedder: EmbedderSpec) -> bool:
    return isinstance(embedder, str) and embedder == "auto"


def _is_langchains(embedder: object) -> TypeGuard[Embeddings]:
    """An object that speaks both protocols has named itself, and is taken as it is."""
    return isinstance(embedder, Embeddings) and not {"id", "embed"} <= set(dir(embedder))


def _recorded_or_default(recorded: Model | None) -> Choice | None:
    if not onnx.available() or (recorded and not recorded.loadable):
        return None
    try:
        return choose(recorded.id if recorded else onnx.DEFAULT_MODEL)
    except InvalidInput:  # its folder is not on this machine
        return None


def _user_data_folder() -> str:
    import platformdirs

    return platformdirs.user_data_dir("memtrove", appauthor=False)


@functools.cache
def _opener(scheme: str) -> Callable[[str], Backend]:
    if scheme == "file":  # Reading every package's entry points takes longer than opening a store.
        from memtrove.backends import folder

        return folder.open_backend
    from importlib.metadata import entry_points

    found = entry_points(group=ENTRY_POINTS)
    if not found:
        raise BackendError("memtrove finds its backends by entry point: install it with pip.")
    if scheme not in found.names:
        raise InvalidInput(
            f"location has the scheme {scheme!r}, and no installed backend takes that: "
            f"give a folder's path, or one of {', '.join(sorted(found.names))}."
        )
    opener: Callable[[str], Backend] = found[scheme].load()
    return opener
