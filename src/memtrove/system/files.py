"""Replacing a file so that it appears whole or not at all."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import attrs

from memtrove.system import waiting


@attrs.frozen
class Draft:
    """A new file beside its target, which only its owner can read."""

    file: IO[bytes]
    path: Path
    _target: Path

    def finish(self) -> None:
        """Bring what was written to disk. This is the step that a full disk fails."""
        if not self.file.closed:
            self.file.flush()
            os.fsync(self.file.fileno())
            self.file.close()

    def put_in_place(self) -> None:
        self.finish()
        waiting.once_closed(lambda: self.path.replace(self._target))


@contextlib.contextmanager
def drafting(target: Path, prefix: str | None = None) -> Iterator[Draft]:
    """A draft that is removed unless it is put in place. By default it is named after *target*."""
    descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=prefix or f"{target.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield Draft(file, Path(name), target)
    finally:
        Path(name).unlink(missing_ok=True)
