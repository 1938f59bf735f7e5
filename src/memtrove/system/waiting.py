"""Locks that have a time limit, and that an interrupt cannot leave held.

Python may raise `KeyboardInterrupt` as any function starts, even an `__exit__`. So a context
manager written in Python cannot promise to release anything. A lock here takes the work as a
callable instead, and releases in a `finally` whose first step is a call into C.

A signal handler may call `close`, which does not wait for the call that it interrupted. Any other
call in a handler raises `BackendError` if it needs a lock that the interrupted call holds.
"""

import contextlib
import contextvars
import math
import sys
import threading
import time
from collections.abc import Callable
from typing import NoReturn, TypeVar

from memtrove.errors import BackendError

T = TypeVar("T")

SECONDS = 120
"""The usual limit on a wait."""

_limit = contextvars.ContextVar("limit", default=math.inf)


class Busy(BackendError):
    """Someone else held a lock for longer than the time limit."""


def at_most(seconds: float, work: Callable[[], T]) -> T:
    """Do *work*, in which a wait for any lock raises `Busy` after *seconds* at the latest."""
    context = contextvars.copy_context()
    context.run(_limit.set, limited(seconds))
    return context.run(work)


def limited(seconds: float = SECONDS) -> float:
    """*seconds*, or less within `at_most`."""
    return min(seconds, _limit.get())


def once_closed(change: Callable[[], T]) -> T:
    """Rename, replace or delete a file. Windows refuses while any program has that file open,
    if only to read or scan it, so there *change* is tried again for a second.
    """
    deadline = time.monotonic() + limited(1)
    while True:
        try:
            return change()
        except PermissionError:
            if sys.platform != "win32" or time.monotonic() >= deadline:
                raise
            time.sleep(0.01)


class Lock:
    """Excludes other threads. *name* says what it guards, for errors."""

    def __init__(self, name: str) -> None:
        self._name = name
        # Reentrant only so that it knows its owner: no other thread can release it by mistake.
        self._lock = threading.RLock()

    @property
    def is_mine(self) -> bool:
        """Whether this thread holds it, which a signal handler may find to be so."""
        return bool(self._lock._is_owned())  # type: ignore[attr-defined]

    def run(
        self,
        work: Callable[[], T],
        seconds: float = SECONDS,
        otherwise: Callable[[], T] | None = None,
    ) -> T:
        """Do *work* with the lock held. If that takes over *seconds* to get, do *otherwise*."""
        lock, seconds = self._lock, limited(seconds)
        if not self.is_mine:
            try:
                if lock.acquire(timeout=seconds):
                    return work()
            finally:
                try:  # noqa: SIM105 (entering `suppress` could be interrupted)
                    lock.release()
                except RuntimeError:  # It was not acquired.
                    pass
        return otherwise() if otherwise else self._refuse(seconds)

    def pause(self) -> None:
        """See `forks.Pausable`."""
        self._lock.acquire(timeout=SECONDS)

    def resume(self, *, child: bool) -> None:
        if child:
            self._lock = threading.RLock()
        else:
            with contextlib.suppress(RuntimeError):  # The pause ran out of time.
                self._lock.release()

    def _refuse(self, seconds: float) -> NoReturn:
        if self.is_mine:
            raise Busy(
                f"{self._name} is held by the call that this one interrupted: in a signal "
                "handler, only close the store."
            )
        raise Busy(f"{self._name} is still held by another thread after {seconds:g} s: try again.")
