"""Readers for other tools' files. They only parse: nothing here touches a store."""

import contextlib
import os
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

from memtrove.errors import InvalidInput
from memtrove.transfer.readers import beads, chats, csv, folder, markdown, mcp, mem0, rows
from memtrove.transfer.readers.detection import detect
from memtrove.transfer.readers.json_records import read_each
from memtrove.transfer.readers.records import Found, MixedOwners, Problem, Records
from memtrove.transfer.readers.source import Source

__all__ = ["CHATS", "Found", "Problem", "Records", "Source", "opened", "read"]

CHATS = ("chatgpt", "claude")

_READERS: dict[str, Callable[[Records], Iterator[Found | Problem]]] = {
    "mem0": mem0.read,
    "mcp": lambda records: read_each(records, mcp.read_record, mcp.LISTS),
    "beads": lambda records: read_each(records, beads.read_record),
    "markdown": markdown.read,
    "csv": csv.read,
    "json": lambda records: read_each(records, rows.read_object),
    "chatgpt": lambda records: read_each(records, chats.read_record, chats.LISTS, chats.LONGEST),
    "claude": lambda records: read_each(records, chats.read_record, chats.LISTS, chats.LONGEST),
}


@contextlib.contextmanager
def opened(
    whole: Source, format: str | None, may_be_empty: bool = False
) -> Iterator[tuple[list[Source | Problem], str]]:
    """The files that a file, a folder or a zip archive stands for, and their format."""
    if format not in (None, "memtrove", *_READERS):
        raise InvalidInput(f"format {format!r} is unknown: use memtrove, {', '.join(_READERS)}.")
    path, files = Path(str(whole.file)), list[Source | Problem]([whole])
    if os.path.isdir(path) and format not in ("memtrove", "csv"):  # noqa: PTH112 (never raises)
        files, format = folder.in_folder(whole, path, format, may_be_empty)
    problems = [each for each in files if isinstance(each, Problem)]
    sources = [each for each in files if isinstance(each, Source)]
    with contextlib.ExitStack() as stack:
        is_zip = os.path.isfile(path) and zipfile.is_zipfile(path)  # noqa: PTH113
        if is_zip or any(folder.INNER_ZIP.fullmatch(each.file.name) for each in sources):
            sources = [member for each in sources for member in folder.in_archive(each, stack)]
        if any(folder.CONVERSATIONS.fullmatch(each.file.name) for each in sources):
            sources, format = _of_chat_export(sources, format)
        yield [*problems, *sources], format or (detect(sources[0]) if sources else "markdown")


def _of_chat_export(sources: list[Source], format: str | None) -> tuple[list[Source], str | None]:
    """Beside conversations, a memories.json is read only if it is Claude's."""
    kept = [each for each in sources if each.file.name.lower() != "memories.json"]
    for each in (each for each in sources if each.file.name.lower() == "memories.json"):
        with contextlib.suppress(InvalidInput):
            if format in (None, "claude") and detect(each) == "claude":
                kept, format = [*kept, each], "claude"
    return (kept, format) if format in (None, *CHATS) else (sources, format)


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
