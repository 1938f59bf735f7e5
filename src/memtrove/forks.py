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
