"""Snapshots of an index on disk. Each is a folder that only an erasure changes once it is named."""

import contextlib
import json
import os
import re
import secrets
import shutil
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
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
_BLOCK = 1 << 15
"""Bytes. Each block has its own checksum, so that a patch need not read the whole file."""
_CHECKED_EACH_TIME = 4_000_000
"""Bytes."""
_COARSEST_CLOCK_SECONDS = 2
"""A file that is younger could be changed again and keep its times."""

Patches = Mapping[str, Sequence[tuple[int, bytes]]]
"""For some of a snapshot's files, offsets and the bytes to write there."""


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
            before = self._recorded(snapshot)
            found = _checksums(snapshot.path)
            if found == before:
                return True
            after = self._recorded(snapshot)  # It may be patched while we read it.
            return found.keys() == before.keys() and all(
                old in (actual, None) or new in (actual, None)
                for name in found
                for actual, old, new in zip(found[name], before[name], after[name], strict=True)
            )
        except (OSError, ValueError, LookupError, TypeError):
            return False

    def seems_intact(self, snapshot: Snapshot) -> bool:
        """As `is_intact`, but it trusts the last check of a large snapshot, so as to open quickly.

        That check holds until a file is touched or the machine restarts, which may lose writes.
        """
        try:
            found = _statuses(snapshot)
        except OSError:
            return False
        if sum(each.st_size for each in found) < _CHECKED_EACH_TIME:
            return self.is_intact(snapshot)
        with contextlib.suppress(OSError):
            if self.path.with_suffix(".checked").read_bytes() == self._receipt(snapshot, found):
                return True
        is_young = any(time.time() - each.st_ctime < _COARSEST_CLOCK_SECONDS for each in found)
        if (is_intact := self.is_intact(snapshot)) and not is_young:
            self._vouch_for(snapshot, found)
        return is_intact

    def patch(self, snapshot: Snapshot, patches: Patches) -> None:
        """Overwrite parts of an intact snapshot, durably and in order. The caller holds the lock.

        The blocks have no checksum meanwhile, so neither a reader nor a kill finds it damaged.
        """
        blocks = {name: _blocks_of(parts) for name, parts in patches.items() if parts}
        if not blocks:
            return
        sums = self._recorded(snapshot)
        for name, touched in blocks.items():
            sums[name] = [None if n in touched else old for n, old in enumerate(sums[name])]
        self._record(snapshot.path, snapshot.mark, sums)
        for name, touched in blocks.items():
            with (snapshot.path / name).open("r+b", buffering=0) as file:
                for offset, data in patches[name]:
                    file.seek(offset)
                    file.write(data)
                os.fsync(file.fileno())
                for block in touched:
                    file.seek(block * _BLOCK)
                    sums[name][block] = zlib.crc32(file.read(_BLOCK))
        self._record(snapshot.path, snapshot.mark, sums)
        self._vouch_for(snapshot, _statuses(snapshot))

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
            self._record(draft, mark, _checksums(draft))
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

    def _record(self, folder: Path, mark: Mark, sums: Mapping[str, Sequence[int | None]]) -> None:
        draft = self.path / _MANIFEST
        draft.touch(mode=0o600)
        draft.write_text(json.dumps({"layout": self.layout, "mark": mark, "blocks": sums}))
        waiting.once_closed(lambda: draft.replace(folder / _MANIFEST))

    def _recorded(self, snapshot: Snapshot) -> dict[str, list[int | None]]:
        manifest = json.loads((snapshot.path / _MANIFEST).read_bytes())
        if (manifest["layout"], manifest["mark"]) != (self.layout, list(snapshot.mark)):
            raise ValueError("the manifest is another snapshot's")
        return dict(manifest["blocks"])

    def _receipt(self, snapshot: Snapshot, found: list[os.stat_result]) -> bytes:
        files = [(each.st_ino, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in found]
        started = round(time.time() - time.monotonic())
        return repr((self.layout, snapshot.path.name, started, files)).encode()

    def _vouch_for(self, snapshot: Snapshot, found: list[os.stat_result]) -> None:
        with contextlib.suppress(OSError):
            (receipt := self.path.with_suffix(".checked")).touch(mode=0o600)
            receipt.write_bytes(self._receipt(snapshot, found))


def mapped(file: Path) -> NDArray[Any]:
    """The array in a snapshot's *file*. Only what is read of it takes time and memory."""
    return np.asarray(np.load(file, "r"))


def start_of(file: Path) -> int:
    """The offset at which the array in *file* begins."""
    return int(np.load(file, "r").offset)


def is_content(file: Path) -> bool:
    """Whether it is one of the index's own files."""
    return _is_checked(file) and file.name != _BACKLOG


def _files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        yield from _files(path) if path.is_dir() else [path]


def _is_checked(file: Path) -> bool:
    return file.name != _MANIFEST and file.suffix != ".lock"


def _statuses(snapshot: Snapshot) -> list[os.stat_result]:
    return [file.stat() for file in _files(snapshot.path) if file.suffix != ".lock"]


def _checksums(folder: Path) -> dict[str, list[int]]:
    files = filter(_is_checked, _files(folder))
    return {file.relative_to(folder).as_posix(): _checksum(file) for file in files}


def _checksum(path: Path) -> list[int]:
    with path.open("rb", buffering=0) as file:
        return list(map(zlib.crc32, iter(lambda: file.read(_BLOCK), b"")))


def _blocks_of(parts: Iterable[tuple[int, bytes]]) -> set[int]:
    spans = (range(at // _BLOCK, (at + len(data) - 1) // _BLOCK + 1) for at, data in parts)
    return {block for span in spans for block in span}


def _remove(path: Path) -> None:
    """Renamed first, so that a reader finds all of a snapshot or none."""
    with contextlib.suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path.rename(path.with_name(f"old-{secrets.token_hex(4)}")))
        else:
            path.unlink()
