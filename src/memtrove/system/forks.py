"""Carries locks and connections safely across `os.fork`."""

import itertools
import os
import threading
import weakref
from collections.abc import Callable
from typing import Protocol

from memtrove.system import waiting


class Pausable(Protocol):
    """Something whose state must not be copied while a thread is using it."""

    def pause(self) -> None:
        """Wait for other threads to leave, for a limited time, and keep them out."""

    def resume(self, *, child: bool) -> None:
        """Let them in again. In the child, the parent's other threads are gone."""


class Gate:
    """Holds a fork back until no thread is inside, where the child would inherit its locks.

    Each thread has a lock of its own, and a fork takes them all. `with gate` calls that lock's
    own methods, which are written in C, so an interrupt cannot come between them and the block.
    """

    def __init__(self) -> None:
        self._reset()
        register(self)

    def _reset(self) -> None:
        self._local = threading.local()
        self._door = threading.RLock()
        self._locks: weakref.WeakSet[threading.RLock] = weakref.WeakSet()
        self._taken: list[threading.RLock] = []

    @property
    def __enter__(self) -> Callable[[], object]:
        return self._own_lock().__enter__

    @property
    def __exit__(self) -> Callable[..., None]:
        return self._own_lock().__exit__

    def _own_lock(self) -> "threading.RLock":
        lock: threading.RLock | None = getattr(self._local, "lock", None)
        if lock is None:
            with self._door:
                self._locks.add(lock := threading.RLock())
                self._local.lock = lock
        return lock

    def pause(self) -> None:
        self._take(self._door)
        for lock in list(self._locks):
            self._take(lock)

    def _take(self, lock: "threading.RLock") -> None:
        if lock.acquire(timeout=waiting.SECONDS):
            self._taken.append(lock)

    def resume(self, *, child: bool) -> None:
        while self._taken:
            self._taken.pop().release()
        if child:
            self._reset()


_lock = threading.RLock()
_serial = itertools.count()
_registered: weakref.WeakValueDictionary[int, Pausable] = weakref.WeakValueDictionary()
_paused: list[Pausable] = []


def register(resource: Pausable) -> None:
    """Pause *resource* around each fork.

    The newest pauses first, so a resource may use older ones while it holds its own lock.
    """
    with _lock:
        _registered[next(_serial)] = resource


def _pause() -> None:
    _lock.acquire()
    for resource in reversed(list(_registered.values())):
        resource.pause()
        _paused.append(resource)


def _resume(*, child: bool) -> None:
    while _paused:
        _paused.pop().resume(child=child)
    _lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_pause,
        after_in_parent=lambda: _resume(child=False),
        after_in_child=lambda: _resume(child=True),
    )
