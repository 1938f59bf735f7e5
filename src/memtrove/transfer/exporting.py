"""Writing our own format."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import attrs

from memtrove.engine.upkeep import Progress
from memtrove.errors import BackendError, InvalidInput
from memtrove.model import checks
from memtrove.store import MemoryStore, handle_of
from memtrove.transfer import native_format, records
from memtrove.transfer.reports import ExportReport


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
    handle, target = handle_of(store), checks.path(path, "path", "the path of a file")
    checks.flag(everything, "everything")
    checks.optional_callable(progress, "progress", "(done, total) -> None")
    with _replacing(target) as file:
        _spare_the_store(target, handle.core.backend.folder)
        numbers = records.write_order(handle, everything=everything)
        types = handle.core.settings().values.types
        header = native_format.Header(memories=len(numbers), everything=everything, types=types)
        width = file.write(f"{header.line()}\n".encode()) - 1
        written, projects = 0, set()
        for full in records.read(handle, numbers, everything=everything):
            file.write(f"{native_format.line(full)}\n".encode())
            written += 1
            projects.add(full.record.memory.project)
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


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that only its owner can read, and that appears at *path* whole or not at all."""
    try:
        if path.exists() and not path.is_file():
            raise InvalidInput(f"{path} is not a regular file: give the name of a file to write.")
        target = Path(os.path.realpath(path))
        if not target.parent.is_dir():
            raise InvalidInput(f"There is no folder {target.parent}: make it first.")
        descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=".memtrove-export-")
        try:
            with os.fdopen(descriptor, "wb") as file:
                yield file
                file.flush()
                os.fsync(descriptor)
            Path(draft).replace(target)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise BackendError(f"Cannot write {path}: {error.strerror}.") from error
