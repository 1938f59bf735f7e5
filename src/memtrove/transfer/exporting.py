"""Writing our own format."""

import contextlib
import io
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import attrs

from memtrove import files
from memtrove.agents import working_state
from memtrove.engine.handle import Handle
from memtrove.engine.upkeep import Progress
from memtrove.errors import BackendError, InvalidInput
from memtrove.model import checks
from memtrove.transfer import native_format, project_state, records
from memtrove.transfer.reports import ExportReport

_ACTIVITY = ("session", "signal:", "working_state", "language")


def run(
    handle: Handle, path: object, everything: bool, whole_project: bool, progress: Progress | None
) -> ExportReport:
    """See `export_memories`."""
    checks.optional_callable(progress, "progress", "(done, total) -> None")
    if checks.flag(everything, "everything") & checks.flag(whole_project, "whole_project"):
        raise InvalidInput("everything (--all) and whole_project (--whole-project): choose one.")
    target = None
    if not hasattr(path, "write"):
        target = checks.path(path, "path", "the path of a file, or a file object")
        _spare_the_store(target, handle.core.backend.folder)
    with _replacing(target) if target else _copying(path) as file:
        where = records.scope(handle, everything=everything, whole_project=whole_project)
        numbers = records.write_order(handle, where)
        header = native_format.Header(
            memories=len(numbers),
            everything=everything,
            types=handle.core.settings().values.types,
            working_state=working_state.look(handle) if whole_project else None,
            activity=_activity(handle) if whole_project else (),
            projects=project_state.of_all(handle) if everything else {},
        )
        width = file.write(f"{header.line()}\n".encode()) - 1
        written, projects = 0, set()
        for full in records.read(handle, where, numbers):
            file.write(f"{native_format.line(full)}\n".encode())
            written += 1
            projects.add(full.record.memory.project)
            if progress:
                progress(written, len(numbers))
        file.seek(0)  # some may have been purged meanwhile
        file.write(attrs.evolve(header, memories=written).line().encode().ljust(width))
    return ExportReport(path=target, memories=written, projects=tuple(sorted(projects)))


def _activity(handle: Handle) -> list[dict[str, Any]]:
    items = sorted(handle.storage.items(handle.project), key=lambda item: (item.kind, item.key))
    return [
        {"kind": i.kind, "key": i.key, "data": i.data}
        for i in items
        if i.kind.startswith(_ACTIVITY)
    ]


@contextlib.contextmanager
def _copying(target: Any) -> Iterator[IO[bytes]]:
    """A scratch file, whose header can be corrected. *target* gets it once it is whole."""
    try:
        with tempfile.TemporaryFile() as file:
            yield file
            file.seek(0)
            is_text = isinstance(target, io.TextIOBase) or (
                hasattr(target, "encoding") and "b" not in getattr(target, "mode", "")
            )
            for line in file:
                target.write(line.decode() if is_text else line)
    except BrokenPipeError:  # its reader has left, which a caller may want to pass over
        raise
    except (OSError, UnicodeError) as error:
        raise BackendError(f"Cannot write to the file object: {error}.") from error


def _spare_the_store(path: Path, folder: Path | None) -> None:
    """Goes by the name: opening and closing a SQLite file would drop this process's locks on it."""
    target = path.resolve()
    is_inside = folder and target.is_relative_to(folder.resolve())
    if is_inside and target.exists() and target.suffix != ".jsonl":
        raise InvalidInput(f"{path} may be one of the store's own files: give another path.")


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that only its owner can read, and that appears at *path* whole or not at all."""
    try:
        if path.exists() and not path.is_file():
            raise InvalidInput(f"{path} is not a regular file: give the name of a file to write.")
        target = Path(os.path.realpath(path))
        if not target.parent.is_dir():
            raise InvalidInput(f"There is no folder {target.parent}: make it first.")
        with files.drafting(target, prefix=".memtrove-export-") as draft:
            yield draft.file
            draft.put_in_place()
    except OSError as error:
        raise BackendError(f"Cannot write {path}: {error.strerror}.") from error
