"""The change feed: how an index outside the storage learns what was committed."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from memtrove.model.batches import batched
from memtrove.model.filters import Filter
from memtrove.model.records import Entry, Vectors

_BATCH = 2_000


class Mark(NamedTuple):
    """A point in one store's history."""

    commits: int
    changes: int
    token: int
    """Random, so that another store, or this one after a restore, cannot have the same mark."""


class Change(NamedTuple):
    """A memory as it is now. It has no entry if it is hidden or erased."""

    number: int
    entry: Entry | None
    vectors: Vectors | None


class ChangeFeed(Protocol):
    """A storage that can tell an index what has changed."""

    def head(self) -> Mark:
        """The latest mark."""

    def changed(self, since: Mark) -> tuple[Mark, list[int]] | None:
        """The head, and what changed after *since*; `None` if that is not in the log."""

    def everything(self) -> tuple[Mark, list[int]]:
        """The head, and the number of every memory."""

    def entries(self, numbers: Sequence[int]) -> dict[int, Entry]:
        """The entries of those among *numbers* that are stored and not hidden."""

    def vectors(self, where: Filter) -> dict[int, Vectors]:
        """As `Storage.vectors`."""


def read(feed: ChangeFeed, numbers: Sequence[int], *, vectors: bool) -> Iterator[Change]:
    """The current state of *numbers*.

    It may be newer than the mark that named them. That is harmless: whatever changed since is
    in the log again, and applying a change twice gives the same result.
    """
    for batch in batched(numbers, _BATCH):
        entries = feed.entries(batch)
        matrices = feed.vectors(Filter(spaces=None, numbers=batch)) if vectors else {}
        for number in batch:
            yield Change(number, entries.get(number), matrices.get(number))
