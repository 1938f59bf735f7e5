"""Connections to one server, shared among threads and never across a fork.

psycopg's own pool connects in background threads. Those do not survive a fork, and they turn
"wrong password" or "server is down" into a timeout. This one connects in the caller's thread.
"""

import contextlib
import threading
from collections.abc import Iterator

import psycopg

from memtrove import forks
from memtrove.backends.postgres.address import Address
from memtrove.backends.postgres.connection import Connection, lost
from memtrove.errors import closed_error

MOST_CONNECTIONS = 8


class Pool:
    """Grows on demand. Threads beyond `MOST_CONNECTIONS` wait for their turn."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._idle: list[Connection] = []
        self._lent = 0
        self._state = threading.Condition(threading.Lock())
        self._paused = self._closed = False
        forks.register(self)

    @contextlib.contextmanager
    def lend(self) -> Iterator[Connection]:
        """A connection for the length of a `with` block, whose failures become `BackendError`s."""
        db = self._reserve()
        try:
            if db and db.was_hung_up_on():
                db.close()
                db = None
            db = db or Connection(self._address)
            yield db
        except psycopg.Error as error:
            raise (db.failure(error) if db else lost(error)) from error
        finally:
            self._release(db)

    def close(self) -> None:
        with self._state:
            self._closed = True
            self._close_idle()
            self._state.notify_all()

    def pause(self) -> None:
        """Close them all. A child that kept a socket open would keep a dead parent's locks."""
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

    def _reserve(self) -> Connection | None:
        """Take a turn, and the most recently used connection if there is one."""
        with self._state:
            while not self._closed and (self._paused or self._lent >= MOST_CONNECTIONS):
                self._state.wait()
            if self._closed:
                raise closed_error()
            self._lent += 1
            return self._idle.pop() if self._idle else None

    def _release(self, db: Connection | None) -> None:
        with self._state:
            self._lent -= 1
            self._state.notify_all()
            if db is None:
                return
            if db.is_lost:  # whatever cut this one off has probably cut off the others
                self._close_idle()
            if db.is_idle and not self._closed:
                self._idle.append(db)
            else:
                db.close()

    def _close_idle(self) -> None:
        while self._idle:
            self._idle.pop().close()
