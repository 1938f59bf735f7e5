"""Connections to one database file, shared among threads and never across a fork."""

import sqlite3
import threading
from pathlib import Path
from types import TracebackType

from memtrove import forks
from memtrove.errors import BackendError, closed_error

_MOST_IDLE = 4
_BUSY_SECONDS = 30
_OF_THE_SURROUNDINGS = {
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_NOLFS,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
}
_GARBLED = (ValueError, LookupError, TypeError, AttributeError)
"""What decoding a garbled row raises."""


def failure(path: Path, error: Exception) -> BackendError:
    """*error* in words that say what to do."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code == sqlite3.SQLITE_BUSY:
        return BackendError(f"Another program keeps {path} locked: close it there, and try again.")
    if code in _OF_THE_SURROUNDINGS or isinstance(error, OSError):
        remedy = "check that the folder is there and writable, and that the disk has room"
        return BackendError(f"Cannot use {path} ({error}): {remedy}.")
    # A decoder's message quotes the row, which may be another tenant's.
    cause = error if code or type(error) is sqlite3.DatabaseError else "a row cannot be read"
    return BackendError(f"{path} is damaged ({cause}). It was left as it is: restore a backup.")


class Pool:
    """Hands out the most recently used connection first, whose cache is the warmest."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._idle: list[sqlite3.Connection] = []
        self._lent = 0
        self._state = threading.Condition(threading.Lock())
        self._paused = self._closed = False
        forks.register(self)

    def lend(self) -> "Loan":
        return Loan(self)

    def take(self) -> sqlite3.Connection:
        with self._state:
            while self._paused:
                self._state.wait()
            if self._closed:
                raise closed_error()
            connection = self._idle.pop() if self._idle else self._connect()
            self._lent += 1
            return connection

    def give_back(self, connection: sqlite3.Connection) -> None:
        with self._state:
            self._lent -= 1
            if self._closed or len(self._idle) >= _MOST_IDLE or connection.in_transaction:
                connection.close()
            else:
                self._idle.append(connection)
            if self._paused:
                self._state.notify_all()

    def close(self) -> None:
        with self._state:
            self._closed = True
            self._close_idle()

    def pause(self) -> None:
        """Close them all. A child would inherit SQLite's note of locks that it doesn't hold."""
        self._state.acquire()
        self._paused = True
        self._state.wait_for(lambda: not self._lent)
        self._close_idle()

    def resume(self, *, child: bool) -> None:
        self._paused = False
        if child:
            self._state = threading.Condition(threading.Lock())
        else:
            self._state.notify_all()
            self._state.release()

    def _close_idle(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self.path.as_uri()}?mode=rw",
            uri=True,
            timeout=_BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        try:
            for setting in (
                "synchronous = FULL",
                "fullfsync = ON",
                "secure_delete = ON",
                "cache_size = -8000",
                "journal_size_limit = 16777216",
            ):
                connection.execute(f"PRAGMA {setting}")
        except BaseException:
            connection.close()
            raise
        return connection


class Loan:
    """A connection for the length of a `with` block, whose failures become `BackendError`s."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    def __enter__(self) -> sqlite3.Connection:
        try:
            self._connection = self._pool.take()
        except (sqlite3.Error, UnicodeError) as error:
            raise failure(self._pool.path, error) from error
        return self._connection

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._pool.give_back(self._connection)
        if isinstance(error, (sqlite3.Error, OSError, *_GARBLED)):
            raise failure(self._pool.path, error) from error
