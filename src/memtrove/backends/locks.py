"""Locks between processes. The operating system releases them when their holder dies."""

import contextlib
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from memtrove import forks
from memtrove.errors import BackendError


class Busy(BackendError):
    """Someone else held a lock for longer than we were to wait."""


class FileLock:
    """Excludes other threads and processes, and starves none of them.

    Whoever is next holds a turnstile while waiting. A holder that comes straight back has to
    pass that too, so it cannot take the lock again ahead of the one who waits.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._turnstile = path.with_suffix(".next")
        self._threads = threading.Lock()
        self._descriptors: set[int] = set()
        forks.register(self)

    @contextlib.contextmanager
    def held(self, patience: float) -> Iterator[None]:
        """Hold the lock, or raise `Busy` after *patience* seconds."""
        deadline, threads = time.monotonic() + patience, self._threads
        if not threads.acquire(timeout=patience):
            raise self._busy()
        try:
            with contextlib.ExitStack() as holding:
                with self._locked(self._turnstile, deadline):
                    holding.enter_context(self._locked(self._path, deadline))
                yield
        finally:
            threads.release()

    @contextlib.contextmanager
    def _locked(self, path: Path, deadline: float) -> Iterator[None]:
        from filelock import lock_descriptor, unlock_descriptor  # readers never pay for it

        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        self._descriptors.add(descriptor)
        try:
            started = time.monotonic()
            while not lock_descriptor(descriptor, blocking=False):
                if (now := time.monotonic()) >= deadline:
                    raise self._busy()
                time.sleep(min(0.0002 + (now - started) / 100, 0.02))
            try:
                yield
            finally:
                unlock_descriptor(descriptor)
        finally:
            self._descriptors.discard(descriptor)
            os.close(descriptor)

    def _busy(self) -> Busy:
        return Busy(
            f"{self._path} stays locked: try again, or look for a process that is suspended."
        )

    def pause(self) -> None:
        """A fork need not wait for the holder: the child lets go of what it inherits."""

    def resume(self, *, child: bool) -> None:
        if child:
            self._threads = threading.Lock()
            while self._descriptors:
                os.close(self._descriptors.pop())
