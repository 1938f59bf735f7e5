"""Reading and writing one database file, with errors that say what to do."""

import contextlib
import os
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from memtrove.backends.locks import FileLock
from memtrove.backends.pool import Pool
from memtrove.backends.sqlite.connection import BUSY_SECONDS, Connection, Identity, identity
from memtrove.backends.sqlite.presence import Presence
from memtrove.errors import BackendError
from memtrove.system import waiting

T = TypeVar("T")

_NOT_DAMAGE = {
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_NOLFS,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
}
_MOST_REMEMBERED = 64
_GARBLED = (ValueError, LookupError, TypeError, AttributeError)
"""What decoding a garbled row raises."""


class Database:
    """The file at *path*. Once another takes its place, every call is refused."""

    def __init__(self, path: Path) -> None:
        self.lock = FileLock(path.with_name("write.lock"), "store's write lock")
        self._path = path
        self._pool = Pool(self._connect, str(path))
        self._presence: Presence | None = None
        self._memo: tuple[object, dict[object, list[Any]]] = None, {}
        self._failures = failures(path)
        self._identity: Identity | None = None
        self._has_lost_its_log = self._has_written = False

    def read(self, work: Callable[[Connection], T]) -> T:
        """Call *work* with a connection.

        It must fetch each result whole. A cursor that is left half read, as by an interrupt,
        keeps its connection on an old snapshot.
        """
        with self._failures:
            self.require_same_file()
            return self._pool.run(work)

    def rows(self, query: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> list[Any]:
        return self.read(lambda db: db.execute(query, parameters).fetchall())

    def remembered(self, query: str, parameters: tuple[Any, ...] = ()) -> list[Any]:
        """As `rows`, for small results that are asked for again and again between commits."""
        state = self._presence and self._presence.state()
        known, results = self._memo
        if state is None or state != known or len(results) > _MOST_REMEMBERED:
            self._memo = state, (results := {})
        if (key := (query, parameters)) not in results:
            results[key] = self.rows(query, parameters)
        return results[key]

    def write(self, work: Callable[[Connection], object]) -> None:
        """As `read`, with the write lock. SQLite's own way of waiting would starve writers."""

        def checked(db: Connection) -> None:
            self._require_same_files(db)
            self._has_written = True
            try:
                db.wait_at_most(waiting.limited(BUSY_SECONDS))
                work(db)
            finally:
                db.wait_at_most(BUSY_SECONDS)
            self._require_same_files(db)  # A write into a deleted file is not acknowledged.

        with self._failures:
            self.require_same_file()
            self.lock.run(lambda: self._pool.run(checked, writing=True))

    def close(self) -> None:
        """The last connection to close copies the log into the file, and keeps readers out
        meanwhile. Copying it beforehand, which keeps nobody out, leaves that nothing to do.
        """
        try:
            if self._has_written:
                with contextlib.suppress(BackendError):
                    waiting.at_most(0, lambda: self.write(_copy_log))
        finally:
            self._has_written, self._presence = False, None
            self._pool.close()

    def _connect(self) -> Connection:
        connection = Connection(self._path)
        self._presence = connection.presence
        return connection

    def _require_same_files(self, db: Connection) -> None:
        self._has_lost_its_log |= not db.has_its_log()
        self.require_same_file()

    def require_same_file(self) -> None:
        """What every read checks, unless it is remembered."""
        with self._failures:
            found = identity(self._path)
        self._identity = self._identity or found
        if found is None or found != self._identity or self._has_lost_its_log:
            raise BackendError(
                f"The store in {self._path.parent} was deleted, moved or replaced while this "
                "program had it open. Open it again, or restart the program, to use the store "
                "that is there now."
            )


class failures:  # Named as contextlib's classes are.
    """Turns errors of these *kinds* into a `BackendError` about the file at *path*."""

    def __init__(
        self,
        path: os.PathLike[str],
        kinds: tuple[type[Exception], ...] = (sqlite3.Error, OSError, *_GARBLED),
    ) -> None:
        self._path, self._kinds = path, kinds

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, self._kinds):
            raise _explained(self._path, error) from error


def _explained(path: os.PathLike[str], error: Exception) -> BackendError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code == sqlite3.SQLITE_BUSY:
        return waiting.Busy(
            f"Another program holds SQLite's lock on {path}: close it there, or resume it if it "
            "is suspended, and try again."
        )
    if code in _NOT_DAMAGE or isinstance(error, OSError):
        remedy = "check that the folder is there and writable, and that the disk has room"
        return BackendError(f"Cannot use {path} ({error}): {remedy}.")
    # A decoder's message quotes the row, which may be another tenant's.
    cause = error if code or type(error) is sqlite3.DatabaseError else "a row cannot be read"
    return BackendError(f"{path} is damaged ({cause}). It was left as it is: restore a backup.")


def _copy_log(db: Connection) -> None:
    db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
