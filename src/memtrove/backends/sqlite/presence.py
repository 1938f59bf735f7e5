"""Keeps other processes aware that this one has the database open.

SQLite shows that with two POSIX read locks. A process loses all its POSIX locks on a file when
it closes any descriptor of that file, so merely copying the store's folder drops them. The next
process to close the store then believes itself the last, and deletes the log that we write to.

So the same bytes are locked a second time, with open file description locks. Those belong to
our own descriptors. Windows needs none of this, as its locks belong to a handle.
"""

import contextlib
import os
import struct
import sys
import threading
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from memtrove.system import forks

if sys.platform != "win32":
    import fcntl


class _Range(NamedTuple):
    """Bytes that SQLite locks, in the database or in the file with this suffix."""

    suffix: str
    start: int
    length: int


_DATABASE, _LOG_INDEX = _RANGES = _Range("", 0x40000002, 510), _Range("-shm", 128, 1)
_HEADERS = 96
"""The bytes at the start of the log's index, which every commit changes before it returns."""
_F_OFD_SETLK = {"linux": 37, "darwin": 90}.get(sys.platform)

_gate = forks.Gate()
_lock = threading.RLock()
_by_file: "weakref.WeakValueDictionary[tuple[int, int], Presence]" = weakref.WeakValueDictionary()


class Presence:
    """The locks on one database. All of a process's connections to it share them, since closing
    our descriptors would also drop the POSIX locks of any connection that is still open.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._connections: set[int] = set()
        self._descriptors: dict[_Range, int] = {}
        self._stay = 0
        """Counts the times that all had left. SQLite may then have begun a new log."""

    @classmethod
    def join(cls, path: Path, connection: object) -> "Presence":
        """Count *connection* in, before it first reads."""
        status = path.stat()
        with _gate, _lock:
            presence = _by_file.setdefault((status.st_dev, status.st_ino), cls(path))
            presence._path = path  # The file may have moved, or have the inode of a deleted one.
            presence._connections.add(id(connection))
            return presence

    def hold(self) -> None:
        """Take the locks, once SQLite has its own. A file system may not offer them."""
        with _gate, _lock, contextlib.suppress(OSError):
            for each in _RANGES if _F_OFD_SETLK else ():
                if each not in self._descriptors:
                    self._descriptors[each] = os.open(f"{self._path}{each.suffix}", os.O_RDONLY)
                _set(self._descriptors[each], each, locked=True)

    def state(self) -> object | None:
        """Equal only as long as nobody commits. It costs far less than any query."""
        stay, descriptor = self._stay, self._descriptors.get(_LOG_INDEX)
        if descriptor is None or sys.platform == "win32":
            return None
        try:
            headers = os.pread(descriptor, _HEADERS, 0)
        except OSError:  # Another thread has just closed it.
            return None
        return (self, stay, headers) if stay == self._stay and len(headers) == _HEADERS else None

    def leave(self, connection: object, close: Callable[[], None]) -> None:
        """Count *connection* out and *close* it.

        The last one turns the locks back into POSIX locks first. SQLite can then find out that
        no other process is left, and tidy its log away.
        """
        with _gate, _lock:
            self._connections.discard(id(connection))
            held: dict[_Range, int] = {}
            if not self._connections:
                held, self._descriptors = self._descriptors, {}
                self._stay += 1
            try:
                for each, descriptor in held.items():
                    with contextlib.suppress(OSError):
                        _hand_over(descriptor, each)
                close()
            finally:
                for descriptor in held.values():
                    os.close(descriptor)


def _hand_over(descriptor: int, where: _Range) -> None:
    if sys.platform != "win32":
        fcntl.lockf(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB, where.length, where.start)
        _set(descriptor, where, locked=False)


def _set(descriptor: int, where: _Range, *, locked: bool) -> None:
    if sys.platform != "win32" and _F_OFD_SETLK:
        kind = fcntl.F_RDLCK if locked else fcntl.F_UNLCK
        if sys.platform == "darwin":  # The two systems order the fields of `struct flock` apart.
            request = struct.pack("qqihh", where.start, where.length, 0, kind, os.SEEK_SET)
        else:
            request = struct.pack("hhqqi0q", kind, os.SEEK_SET, where.start, where.length, 0)
        fcntl.fcntl(descriptor, _F_OFD_SETLK, request)
