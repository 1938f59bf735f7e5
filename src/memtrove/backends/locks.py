"""Locks between processes. The operating system releases them when their holder dies.

SQLite's own busy handler, and a single polled lock, both let a busy process starve the others.
"""

import functools
import io
import os
import time
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from memtrove.system import forks, waiting

T = TypeVar("T")

_open_privately = functools.partial(os.open, mode=0o600)


class FileLock:
    """Excludes other threads and processes, and starves none of them.

    Whoever is next holds a turnstile while waiting. A holder that comes straight back has to
    pass that too, so it cannot take the lock again ahead of the one who waits. Closing a file
    releases its lock, and a file's `with` is written in C, so an interrupt leaves neither held.
    """

    def __init__(self, path: Path, name: str) -> None:
        self._path = path
        self._turnstile = path.with_suffix(".next")
        self._name = f"The {name} ({path})"
        self._threads = waiting.Lock(self._name)
        self._files: weakref.WeakSet[io.FileIO] = weakref.WeakSet()
        forks.register(self)

    def run(self, work: Callable[[], T], seconds: float = waiting.SECONDS) -> T:
        """Do *work* with the lock held, or raise `Busy` after waiting *seconds* for it."""
        from filelock import lock_descriptor, unlock_descriptor  # Readers never pay for it.

        started, seconds = time.monotonic(), waiting.limited(seconds)

        def take(file: io.FileIO) -> None:
            self._files.add(file)
            while not lock_descriptor(file.fileno(), blocking=False):
                if (waited := time.monotonic() - started) >= seconds:
                    raise waiting.Busy(
                        f"{self._name} is still held by another process after {seconds:g} s: "
                        "try again, or resume or end the process, which may be suspended."
                    )
                time.sleep(min(0.0002 + waited / 100, 0.02))

        def locked() -> T:
            with io.FileIO(self._path, "a+", opener=_open_privately) as file:
                with io.FileIO(self._turnstile, "a+", opener=_open_privately) as turnstile:
                    take(turnstile)
                    take(file)
                    unlock_descriptor(turnstile.fileno())
                try:
                    return work()
                finally:  # Windows may take a while to release the lock of a closed file.
                    unlock_descriptor(file.fileno())

        return self._threads.run(locked, seconds)

    def pause(self) -> None:
        """A fork need not wait for the holder: the child closes the files that it inherits."""

    def resume(self, *, child: bool) -> None:
        if child:
            self._threads = waiting.Lock(self._name)
            for file in list(self._files):
                file.close()
