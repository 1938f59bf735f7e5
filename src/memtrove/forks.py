"""Carries locks and connections safely across `os.fork`."""

import itertools
import os
import threading
import weakref
from typing import Protocol


class Pausable(Protocol):
    """Something whose state must not be copied while a thread is using it."""

    def pause(self) -> None:
        """Wait for other threads to leave, and keep them out."""

    def resume(self, *, child: bool) -> None:
        """Let them in again. In the child, the parent's other threads are gone."""


class Gate:
    """Holds a fork back until no thread is inside, where the child would inherit its locks."""

    def __init__(self) -> None:
        self._reset()
        register(self)

    def _reset(self) -> None:
        self._door = threading.Lock()
        self._left = threading.Condition()
        self._inside = 0

    def __enter__(self) -> None:
        with self._door, self._left:
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._left:
            self._inside -= 1
            self._left.notify()

    def pause(self) -> None:
        self._door.acquire()
        with self._left:
            self._left.wait_for(lambda: not self._inside)

    def resume(self, *, child: bool) -> None:
        if child:
            self._reset()
        else:
            self._door.release()


_lock = threading.Lock()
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
