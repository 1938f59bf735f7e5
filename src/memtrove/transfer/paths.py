"""The files that imports and exports are given."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from memtrove.errors import BackendError, InvalidInput
from memtrove.model import checks


def checked(path: object) -> Path:
    name = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not isinstance(name, str) or not name or "\0" in name:
        raise InvalidInput(f"path must be the path of a file, not {checks.shown(path)}.")
    return Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib raises for an unknown user)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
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
