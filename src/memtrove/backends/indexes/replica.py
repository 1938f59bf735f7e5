"""An index's view of the store, brought up to date before each use."""

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, Protocol, TypeVar

from memtrove import forks
from memtrove.backends import feed
from memtrove.backends.feed import Change, ChangeFeed, Mark


class View(Protocol):
    """Something searchable that can take in changes."""

    def apply(self, changes: Iterable[Change]) -> None: ...


V = TypeVar("V", bound=View)


class Replica(Generic[V]):
    """A view held in memory. It is filled from the feed on first use."""

    def __init__(self, source: ChangeFeed, blank: Callable[[], V], *, vectors: bool) -> None:
        self._feed = source
        self._blank = blank
        self._with_vectors = vectors
        self._lock = threading.Lock()
        self._state: tuple[V, Mark] | None = None
        forks.register(self)

    @contextlib.contextmanager
    def _current(self) -> Iterator[V]:
        """The view with every commit so far, for this thread alone."""
        with self._lock:
            if self._state is None or self._state[1] != self._feed.head():
                known, self._state = self._state, None  # if this fails, start over next time
                view, mark, numbers = self._behind(known)
                view.apply(feed.read(self._feed, numbers, vectors=self._with_vectors))
                self._state = view, mark
            yield self._state[0]

    def _behind(self, known: tuple[V, Mark] | None) -> tuple[V, Mark, list[int]]:
        """The view to go on with, the head, and the memories that it has yet to read."""
        if known and (changed := self._feed.changed(known[1])):
            return known[0], *changed
        return self._blank(), *self._feed.everything()

    def pause(self) -> None:
        self._lock.acquire()

    def resume(self, *, child: bool) -> None:
        self._lock.release()
