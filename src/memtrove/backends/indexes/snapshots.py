"""Snapshots of an index on disk. Each is a folder that never changes once it has its name."""

import contextlib
import json
import re
import secrets
import shutil
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from memtrove.protocols import Mark
from memtrove.system import waiting

_MANIFEST = "manifest.json"
_BACKLOG = "backlog.json"
_PARTIAL = "-partial"
_NAME = re.compile(rf"(\d+)-(\d+)-(-?\d+)-[0-9a-f]+(?:{_PARTIAL})?")
_CHECKED_EACH_TIME = 4_000_000
"""Bytes."""
_COARSEST_CLOCK_SECONDS = 2
"""A file that is younger could be changed again and keep its times."""


@attrs.frozen
class Snapshot:
    """A folder that claims to hold an index as of *mark*."""

    path: Path
    mark: Mark

    @property
    def is_partial(self) -> bool:
        return _PARTIAL in self.path.name

    def backlog(self) -> list[int]:
        """The memories that it has yet to take in, though they changed before its mark."""
        return json.loads((self.path / _BACKLOG).read_bytes()) if self.is_partial else []


@attrs.frozen
class Snapshots:
    """The folder in which one index keeps its snapshots."""

    path: Path
    layout: int
    """The version of the files in a snapshot. One of another version is made anew."""

    def newest(self) -> Snapshot | None:
        try:
            names = [match for each in self.path.iterdir() if (match := _NAME.fullmatch(each.name))]
        except OSError:
            return None
        found = [Snapshot(self.path / name[0], Mark(*map(int, name.groups()))) for name in names]
        return max(found, key=lambda snapshot: snapshot.mark, default=None)

    def is_intact(self, snapshot: Snapshot) -> bool:
        """Whether every byte is as it was written. Native code crashes on a damaged file."""
        try:
            return (snapshot.path / _MANIFEST).read_bytes() == self._manifest(
                snapshot.path, snapshot.mark
            )
        except OSError:
            return False

    def seems_intact(self, snapshot: Snapshot) -> bool:
        """As `is_intact`, but it trusts the last check of a large snapshot, so as to open quickly.

        That check holds until a file is touched or the machine restarts, which may lose writes.
        """
        try:
            found = [file.stat() for file in _files(snapshot.path) if file.suffix != ".lock"]
        except OSError:
            return False
        now, receipt = time.time(), self.path.with_suffix(".checked")
        is_young = any(now - each.st_ctime < _COARSEST_CLOCK_SECONDS for each in found)
        if is_young or sum(each.st_size for each in found) < _CHECKED_EACH_TIME:
            return self.is_intact(snapshot)
        files = [(each.st_ino, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in found]
        started = round(now - time.monotonic())
        state = repr((self.layout, snapshot.path.name, started, files)).encode()
        with contextlib.suppress(OSError):
            if receipt.read_bytes() == state:
                return True
        if is_intact := self.is_intact(snapshot):
            with contextlib.suppress(OSError):
                receipt.touch(mode=0o600)
                receipt.write_bytes(state)
        return is_intact

    def publish(self, mark: Mark, write: Callable[[Path], None], backlog: list[int]) -> Snapshot:
        """Have *write* fill an empty folder, which then takes the place of all others.

        The caller holds the index's lock. Nothing is synced: the checksums notice a torn write.
        """
        self.path.mkdir(mode=0o700, exist_ok=True)
        suffix = secrets.token_hex(4)
        draft = self.path / f"draft-{suffix}"
        draft.mkdir(mode=0o700)
        try:
            write(draft)
            if backlog:
                (draft / _BACKLOG).write_text(json.dumps(backlog))
            (draft / _MANIFEST).write_bytes(self._manifest(draft, mark))
            for file in _files(draft):
                file.chmod(0o600)
            name = "-".join([*map(str, mark), suffix])
            name += _PARTIAL if backlog else ""
            snapshot = Snapshot(waiting.once_closed(lambda: draft.rename(self.path / name)), mark)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        self.keep_only(snapshot)
        return snapshot

    def keep_only(self, snapshot: Snapshot | None) -> None:
        """Remove other snapshots, and what killed writers left. The caller holds the lock."""
        for other in list(self.path.glob("*")):
            if snapshot is None or other != snapshot.path:
                _remove(other)

    def is_tidy(self) -> bool:
        """Whether the older snapshots are gone. Windows keeps those that someone has open."""
        return len(list(self.path.iterdir())) == 1

    def _manifest(self, folder: Path, mark: Mark) -> bytes:
        files = filter(_is_checked, _files(folder))
        sums = {file.relative_to(folder).as_posix(): _checksum(file) for file in files}
        return json.dumps({"layout": self.layout, "mark": mark, "files": sums}).encode()


def mapped(file: Path) -> NDArray[Any]:
    """The array in a snapshot's *file*. Only what is read of it takes time and memory."""
    return np.asarray(np.load(file, "r"))


def is_content(file: Path) -> bool:
    """Whether it is one of the index's own files."""
    return _is_checked(file) and file.name != _BACKLOG


def _files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        yield from _files(path) if path.is_dir() else [path]


def _is_checked(file: Path) -> bool:
    return file.name != _MANIFEST and file.suffix != ".lock"


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb", buffering=0) as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _remove(path: Path) -> None:
    """Renamed first, so that a reader finds all of a snapshot or none."""
    with contextlib.suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path.rename(path.with_name(f"old-{secrets.token_hex(4)}")))
        else:
            path.unlink()
