"""The way in for every format."""

import os

from memtrove.engine import upkeep
from memtrove.engine.upkeep import Progress
from memtrove.errors import InvalidInput
from memtrove.memories import adding
from memtrove.model import checks
from memtrove.store import MemoryStore, handle_of
from memtrove.transfer import foreign, native, readers
from memtrove.transfer.reports import ImportReport


def import_memories(
    store: MemoryStore,
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    everything: bool = False,
    replace: bool = False,
    progress: Progress | None = None,
) -> ImportReport:
    """Read a file, or a folder of notes, into *store*'s project. Doing so again changes nothing.

    *format* is "memtrove", "mem0", "mcp", "markdown" or "csv", and is known by the content if it
    is left out. With *everything*, the memories of an export keep their own projects. With
    *replace*, another tool's record replaces the memory that has its key.

    A bad record stops no other, and is named in the report. If the import is cut short, what
    it has stored stays: run it again for the rest.
    """
    source = checks.path(path, "path", "the path of a file")
    checks.flag(everything, "everything")
    checks.flag(replace, "replace")
    checks.optional_callable(progress, "progress", "(done, total) -> None")
    format = readers.detect(source) if format is None else checks.identifier(format, "format")
    if format == "memtrove":
        if replace:
            raise InvalidInput("replace (--replace) is for other tools' files: leave it out.")
        tally = native.read_into(handle_of(store), source, everything, progress)
    else:
        if everything:
            raise InvalidInput("everything (--all) is for memtrove's own exports: leave it out.")
        tally = foreign.read_into(store, source, format, replace, progress)
    if tally.added > adding.BULK:
        upkeep.flush_quietly(handle_of(store))
    return tally.report(format)
