"""Readers for other tools' files. They only parse: nothing here touches a store."""

import contextlib
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path

from memtrove.errors import InvalidInput
from memtrove.transfer.readers import chats, csv, folder, markdown, mcp, mem0, rows
from memtrove.transfer.readers.detection import detect
from memtrove.transfer.readers.records import Found, MixedOwners, Problem, Records
from memtrove.transfer.readers.source import Source

__all__ = ["CHATS", "Found", "Problem", "Records", "Source", "is_note", "opened", "read"]

CHATS = ("chatgpt", "claude")

_READERS = {
    "mem0": mem0.read,
    "mcp": mcp.read,
    "markdown": markdown.read,
    "csv": csv.read,
    "json": rows.read_objects,
    "chatgpt": chats.read_chatgpt,
    "claude": chats.read_claude,
}


def is_note(path: str) -> bool:
    return path.lower().endswith((".md", ".markdown", ".mdc", ".mdx"))


@contextlib.contextmanager
def opened(whole: Source, format: str | None) -> Iterator[tuple[list[Source | Problem], str]]:
    """The files that a file, a folder or a zip archive stands for, and their format."""
    if format not in (None, "memtrove", *_READERS):
        raise InvalidInput(f"format {format!r} is unknown: use memtrove, {', '.join(_READERS)}.")
    path, sources = Path(str(whole.file)), list[Source | Problem]([whole])
    with contextlib.ExitStack() as stack:
        if os.path.isdir(path) and format not in ("memtrove", "csv"):  # noqa: PTH112 (never raises)
            sources, format = folder.in_folder(whole, path, format)
        elif os.path.isfile(path) and zipfile.is_zipfile(path):  # noqa: PTH113
            with whole.failing_clearly():
                sources = [*folder.in_archive(whole, stack.enter_context(zipfile.ZipFile(path)))]
        first = next((each for each in sources if isinstance(each, Source)), None)
        yield sources, format or (detect(first) if first else "markdown")


def read(format: str, records: Records) -> Iterator[Found | Problem]:
    """Yield each record of a file, or the problem with it.

    A file that cannot be read raises `InvalidInput`, unless it is one of a folder's.
    """
    try:
        yield from _READERS[format](records)
    except MixedOwners as error:
        raise InvalidInput(str(error)) from None
    except InvalidInput as error:
        if not records.source.siblings:
            raise
        yield records.problem(1, error)
