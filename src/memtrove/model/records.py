"""What backends keep: records, what is derived from them, and small side items."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from memtrove.model.filters import Filter
from memtrove.model.memory import EventKind, Memory, has_expired

Vectors = NDArray[np.float32]
"""Unit vectors: one, or a matrix with a row for each chunk."""


@attrs.frozen
class Record:
    """A memory, with the bookkeeping that its readers don't see.

    Succession is kept here, on the successor, and `Memory.superseded_by` is filled in when
    reading. So a private or forgotten successor leaves no trace on what it replaces.
    """

    memory: Memory
    hidden: EventKind | None = None
    """The event that hid it: forgotten, retired or merged."""
    supersedes: tuple[str, ...] = ()
    used_by: tuple[str, ...] = ()
    """The agents that confirmed using it."""
    uses: int = 0
    number: int = attrs.field(default=0, eq=False)
    """Its place in write order, from 1 up and never reused. Storage assigns it."""
    unknown: Mapping[str, Any] = attrs.field(factory=dict, eq=False, repr=False)
    """Stored fields that only a newer version knows. They are written back as they were."""

    def is_live(self, now: datetime) -> bool:
        """Return whether the memory is neither hidden nor expired at the time *now*."""
        return self.hidden is None and not has_expired(self.memory, now)

    def revised(self, now: datetime, **changes: Any) -> "Record":
        """Return the next version, dated *now*, with *changes* made to the fields of its memory."""
        version = self.memory.version + 1
        memory = attrs.evolve(self.memory, version=version, updated_at=now, **changes)
        return attrs.evolve(self, memory=memory)


class Entry(NamedTuple):
    """All that filters and indexes know of a memory. It can be derived again at any time."""

    space: int
    labels: Sequence[int]
    happened: int
    expires: int
    terms: str
    """See `bm25.join`."""
    length: int
    traits: int
    thread: int | None
    fold: int | None
    """Equal for memories that a search shows as one."""

    def passes(self, where: Filter) -> bool:
        """Return whether it meets the conditions of *where* on space, labels and time."""
        return (
            (where.spaces is None or any(self.space == space.code for space in where.spaces))
            and (where.live_at is None or self.expires > where.live_at)
            and (where.since is None or self.happened >= where.since)
            and (where.until is None or self.happened <= where.until)
            and all(any(label in group for label in self.labels) for group in where.labels)
        )


class Card(NamedTuple):
    """All that ranking reads of a candidate. A search loads hundreds, so it is a flat tuple."""

    number: int
    thread: int | None
    position: int | None
    """Its place in the thread. Hidden and erased members leave gaps."""
    author: str | None
    happened: int
    terms: str
    length: int
    traits: int
    fold: int | None
    type: str
    confidence: float
    confirmed: int
    pinned: bool


@attrs.frozen
class Statistics:
    """What BM25 needs to know of a collection."""

    documents: int
    total_length: int
    frequencies: Mapping[str, int]
    """For each term asked about, the number of documents that hold it."""


@attrs.frozen
class Item:
    """A small JSON document that is not a memory: a session, a signal, the settings."""

    project: str
    kind: str
    key: str
    data: Mapping[str, Any]
    version: int = 0
    """Zero until it is first stored."""
