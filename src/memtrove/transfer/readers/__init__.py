"""Readers for other tools' files. They only parse: nothing here touches a store."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from memtrove.errors import InvalidInput
from memtrove.model.limits import Limits
from memtrove.model.policies import BUILT_IN
from memtrove.transfer.readers import csv, folder, markdown, mcp, mem0
from memtrove.transfer.readers.decoding import is_folder
from memtrove.transfer.readers.detection import detect
from memtrove.transfer.readers.records import Found, Problem, Records

__all__ = ["Found", "Problem", "detect", "read"]

_READERS = {"mem0": mem0.read, "mcp": mcp.read, "markdown": markdown.read, "csv": csv.read}


def read(
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    limits: Limits = Limits(),  # noqa: B008 (it is frozen)
    types: Collection[str] = (),
) -> Iterator[Found | Problem]:
    """Yield each record of a file or folder, or the problem with it.

    `types` names the memory types that the store has beside the built-in ones. A file that cannot
    be read at all raises `InvalidInput` before any record is yielded.
    """
    path = Path(path)
    format = format or detect(path)
    if format not in _READERS:
        raise InvalidInput(f"format {format!r} has no reader here: use {', '.join(_READERS)}.")
    types = {*BUILT_IN, *types}
    if format == "markdown" and is_folder(path):
        return folder.read(path, limits, types)
    return _READERS[format](path, Records(str(path), limits, types))
