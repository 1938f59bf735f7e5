"""The default backend: SQLite, tantivy and a table of vectors in one folder."""

import os
from pathlib import Path

from memtrove.backends.indexes import SketchIndex, TantivyIndex
from memtrove.backends.indexes.tuning import USUAL, Tuning
from memtrove.backends.sqlite import SqliteStorage
from memtrove.errors import InvalidInput
from memtrove.protocols import Backend


def open_backend(location: str, tuning: Tuning = USUAL) -> Backend:
    """*location* is a path, or a `file://` URL."""
    if location.lower().startswith("file://"):
        from urllib.parse import urlsplit
        from urllib.request import url2pathname

        url = urlsplit(location)
        location = url2pathname(url.netloc.removeprefix("localhost") + url.path)
    if "\0" in location:
        raise InvalidInput("location contains a NUL character, which no path can: remove it.")
    folder = Path(os.path.expanduser(location)).absolute()  # noqa: PTH111 (that one can raise)
    storage = SqliteStorage(folder)
    return Backend(
        storage,
        TantivyIndex(storage, folder / "text-index", tuning=tuning),
        SketchIndex(storage, folder / "vector-index", tuning=tuning),
        folder,
    )
