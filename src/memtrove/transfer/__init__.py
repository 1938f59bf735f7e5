"""Import and export: our own lossless JSON Lines, and other tools' files."""

import os
from datetime import tzinfo
from typing import IO, Any

from memtrove.maintenance.upkeep import Progress
from memtrove.store import MemoryStore, handle_of
from memtrove.transfer import exporting, importing
from memtrove.transfer.readers import Problem
from memtrove.transfer.reports import Change, ExportReport, ImportReport

__all__ = [
    "Change",
    "ExportReport",
    "ImportReport",
    "Problem",
    "export_memories",
    "import_memories",
]


def import_memories(
    store: MemoryStore,
    path: str | os.PathLike[str] | IO[Any],
    *,
    format: str | None = None,
    everything: bool = False,
    replace: bool = False,
    sync: bool = False,
    dry_run: bool = False,
    restore_purged: bool = False,
    encoding: str | None = None,
    timezone: str | tzinfo | None = None,
    progress: Progress | None = None,
    vector_progress: Progress | None = None,
) -> ImportReport:
    """Read a file or a folder into *store*'s project. Doing so again changes nothing.

    A bad record stops no other, and is named in the report. If the import is cut short, what it
    has stored stays: run it again for the rest.

    All the text is stored first, and keywords find it from then on. The vectors follow before
    this returns, or in the background if the store has `defer_embedding`.

    Args:
        store: The handle whose project gets the memories.
        path: A file, a folder, the zip file of a chat export, or a file object in binary or text
            mode, which is read to its end and left open.
        format: `"memtrove"`, `"mem0"`, `"mcp"`, `"beads"`, `"markdown"`, `"csv"`, `"json"`,
            `"chatgpt"` or `"claude"`. If it is left out, the content shows it.
        everything: Let the memories of our own export keep the projects that it names.
        replace: Let a changed record replace the memory that has its key. With *sync*, also
            replace or retire a memory that has been edited in the store.
        sync: Replace the memories whose records have changed since this path was last imported,
            and retire those whose records are gone. History is kept. A note's changed records
            are replaced without it too.
        dry_run: Write nothing, and only report what would be done.
        restore_purged: Import again what was purged since an earlier import or the export.
        encoding: The files' encoding, such as `"cp1250"`. If it is left out and they are not in
            UTF-8, the report's notes name the one that was assumed.
        timezone: The zone of times that have none: a name such as `"Europe/Warsaw"`, an offset
            such as `"+02:00"`, or a `tzinfo`. By default, that of each memory's project.
        progress: Called with the number of records that are done, and their total.
        vector_progress: Called after that with how many memories have their vectors, of how many.

    Returns:
        The counts, the changes, the problems and the notes.

    Raises:
        InvalidInput: An argument is refused, or the file cannot be read at all.
        BackendError: The store cannot be written.
    """
    flags = {"everything": everything, "replace": replace, "sync": sync, "dry_run": dry_run}
    flags["restore_purged"] = restore_purged
    return importing.run(
        handle_of(store), path, format, encoding, timezone, progress, vector_progress, **flags
    )


def export_memories(
    store: MemoryStore,
    path: str | os.PathLike[str] | IO[Any],
    *,
    everything: bool = False,
    whole_project: bool = False,
    progress: Progress | None = None,
) -> ExportReport:
    """Write all that *store* may change as JSON Lines, with ids, links and history.

    Args:
        store: The handle whose project is exported: what is shared, and its agent's own.
        path: The file to write, or a file object in binary or text mode, which is left open.
        everything: Export every project and every agent's private memories.
        whole_project: Export all that the project holds, as for a person who asks for their
            data: every agent's private memories, the working state, sessions and signals.
        progress: Called with the number of memories that are written, and their total.

    Returns:
        The path, the number of memories and their projects.

    Raises:
        InvalidInput: An argument is refused, or the path cannot be a file's.
        BackendError: The store cannot be read, or the file cannot be written.
    """
    return exporting.run(handle_of(store), path, everything, whole_project, progress)
