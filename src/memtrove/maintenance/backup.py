"""Copying a whole store while others go on writing."""

import contextlib
import os
import shutil
from pathlib import Path

from memtrove.engine.core import WORKING_STATE_FOLDER
from memtrove.engine.handle import Handle
from memtrove.errors import BackendError, InvalidInput
from memtrove.model import checks


def backup(handle: Handle, path: str | os.PathLike[str]) -> Path:
    backend = handle.core.backend
    target = checks.path(path, "path", "the path of a new or empty folder").absolute()
    try:
        if backend.folder and target.resolve().is_relative_to(backend.folder.resolve()):
            raise InvalidInput(
                f"path {str(target)!r} is inside the store, where it would outlast a purge and "
                "be lost with the store: give a folder elsewhere."
            )
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise InvalidInput(f"path {str(target)!r} is in use: give a new or empty folder.")
        new = [folder for folder in (target, *target.parents) if not folder.exists()]
        target.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            if backend.folder:
                _copy_notes(backend.folder / WORKING_STATE_FOLDER, target / WORKING_STATE_FOLDER)
            backend.storage.copy_to(target)
        except BaseException:
            for part in list(target.iterdir()):
                if part.is_dir():
                    shutil.rmtree(part)
                else:
                    part.unlink()
            for folder in new:
                with contextlib.suppress(OSError):  # Someone else may be using it by now.
                    folder.rmdir()
            raise
    except OSError as error:
        raise BackendError(f"Cannot write a backup to {target}: {error.strerror}.") from error
    return target


def _copy_notes(source: Path, target: Path) -> None:
    for note in source.glob("*.md"):
        target.mkdir(mode=0o700, exist_ok=True)
        (target / note.name).touch(mode=0o600)
        try:
            shutil.copyfile(note, target / note.name)
        except FileNotFoundError:  # cleared a moment ago
            (target / note.name).unlink()
