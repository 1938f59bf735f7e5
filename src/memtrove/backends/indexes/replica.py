"""An index's view of the store, brought up to date before each use."""

from collections.abc import Callable, Iterable
from typing import Generic, Protocol, TypeVar

from memtrove.protocols import Change, ChangeFeed, Mark, Part
from memtrove.system import forks, waiting


class View(Protocol):
    """Something searchable that can take in changes."""

    def apply(self, changes: Iterable[Change]) -> None: ...


PATIENCE_SECONDS = 600
"""The limit on a wait for an index, which someone else may be making from nothing."""

T = TypeVar("T")
V = TypeVar("V", bound=View)


class Replica(Part, Generic[V]):
    """A view held in memory. It is filled from the feed on first use."""

    def __init__(self, source: ChangeFeed, blank: Callable[[], V], *, vectors: bool) -> None:
        self._feed = source
        self._blank = blank
        self._with_vectors = vectors
        self._lock = waiting.Lock("The lock on a search index")
        self._state: tuple[V, Mark] | None = None
        forks.register(self._lock)

    def _read(self, read: Callable[[V], T]) -> T:
        """Call *read* on the view with every commit so far, while no other thread uses it."""
        return self._lock.run(lambda: read(self._current()), PATIENCE_SECONDS)

    def _current(self) -> V:
        known = self._state
        if known and known[1] == self._feed.head():
            return known[0]
        self._state = None  # If this fails or is interrupted, the next call starts over.
        view, mark, numbers = self._behind(known)
        view.apply(self._feed.read(numbers, vectors=self._with_vectors))
        self._state = view, mark
        return view

    def _changed(self, since: Mark) -> tuple[Mark, list[int]] | None:
        return self._feed.changed(since)

    def _behind(self, known: tuple[V, Mark] | None) -> tuple[V, Mark, list[int]]:
        """The view to go on with, the head, and the memories that it has yet to read."""
        if known and (changed := self._changed(known[1])):
            return known[0], *changed
        return self._blank(), *self._feed.everything()
