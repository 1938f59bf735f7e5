"""Writing our own format."""

import os
from pathlib import Path

import attrs

from memtrove.errors import InvalidInput
from memtrove.model import checks
from memtrove.services.transfer import dossiers
from memtrove.store import MemoryStore
from memtrove.transfer import native_format, paths
from memtrove.transfer.reports import ExportReport, Progress


def export_memories(
    store: MemoryStore,
    path: str | os.PathLike[str],
    *,
    everything: bool = False,
    progress: Progress | None = None,
) -> ExportReport:
    """Write all that *store* may change to a JSON Lines file, with ids, links and history.

    With *everything*, that is every project and every agent's private memories.
    """
    handle, target = store._handle, paths.checked(path)
    checks.flag(everything, "everything")
    with paths.replacing(target) as file:
        _spare_the_store(target, handle.core.backend.folder)
        numbers = dossiers.write_order(handle, everything=everything)
        types = handle.core.settings().values.types
        header = native_format.Header(memories=len(numbers), everything=everything, types=types)
        width = file.write(f"{header.line()}\n".encode()) - 1
        written, projects = 0, set()
        for dossier in dossiers.read(handle, numbers, everything=everything):
            file.write(f"{native_format.line(dossier)}\n".encode())
            written += 1
            projects.add(dossier.record.memory.project)
            if progress:
                progress(written, len(numbers))
        file.seek(0)  # some may have been purged meanwhile
        file.write(attrs.evolve(header, memories=written).line().encode().ljust(width))
    return ExportReport(path=target, memories=written, projects=tuple(sorted(projects)))


def _spare_the_store(path: Path, folder: Path | None) -> None:
    """Goes by the name: opening and closing a SQLite file would drop this process's locks on it."""
    target = path.resolve()
    is_inside = folder and target.is_relative_to(folder.resolve())
    if is_inside and target.exists() and target.suffix != ".jsonl":
        raise InvalidInput(f"{path} may be one of the store's own files: give another path.")
