"""What backends keep: records, what is derived from them, and small side items."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from memtrove.model.filters import Filter, Space
from memtrove.model.memory import EventKind, Memory, has_expired
from memtrove.model.statements import Statement
from memtrove.model.times import micros

Vectors = NDArray[np.float32]
"""Unit vectors: one, or a matrix with a row for each chunk."""

Scored = list[tuple[int, float]]
"""The numbers of some memories, each with its score."""


def best(scored: Iterable[tuple[int, float]], limit: int) -> Scored:
    """The highest scores first, and among equals the higher number."""
    return sorted(scored, key=operator.itemgetter(1, 0), reverse=True)[:limit]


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
    statements: tuple[Statement, ...] | None = attrs.field(default=None, eq=False)
    """What it gives its project's profile, once it is judged. It can be derived again."""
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
            (where.spaces is None or self.space in [space.code for space in where.spaces])
            and (where.live_at is None or self.expires > where.live_at)
            and (where.since is None or self.happened >= where.since)
            and (where.until is None or self.happened <= where.until)
            and (not where.labels or all(any(x in g for x in self.labels) for g in where.labels))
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

    @classmethod
    def of(cls, memory: Memory, entry: Entry, number: int, position: int | None) -> Self:
        """Return the card of *memory* and its *entry*, at a storage's *number* and *position*."""
        return cls(
            number=number,
            thread=entry.thread,
            position=position,
            author=memory.author,
            happened=entry.happened,
            terms=entry.terms,
            length=entry.length,
            traits=entry.traits,
            fold=entry.fold,
            type=memory.type,
            confidence=memory.confidence,
            confirmed=micros(memory.confirmed_at),
            pinned=memory.pinned,
        )


@attrs.frozen(eq=False)
class Row:
    """All that is stored of a memory but its history, for a storage that filters in Python."""

    record: Record
    entry: Entry
    position: int | None
    vectors: Vectors | None = None
    card: Card = attrs.field(init=False)

    @card.default
    def _card(self) -> Card:
        return Card.of(self.record.memory, self.entry, self.record.number, self.position)

    def passes(self, where: Filter) -> bool:
        """Return whether it meets every condition of *where*."""
        memory, thread, at = self.record.memory, self.entry.thread, self.position or 0
        return (
            where.hidden in (None, self.record.hidden is not None)
            and self.entry.passes(where)
            and where.project in (None, memory.project)
            and not (where.unembedded and self.vectors is not None)
            and (where.numbers is None or self.record.number in where.numbers)
            and (where.ids is None or memory.id in where.ids)
            and memory.id.startswith(where.id_prefix or "")
            and (
                where.spans is None or any(t == thread and a <= at <= b for t, a, b in where.spans)
            )
        )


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


class SpaceTotal(NamedTuple):
    """The totals of a space that holds memories, even if all are hidden or expired."""

    space: Space
    live: int
    confirmed: int | None
    """The latest `Card.confirmed` among the live ones."""


class ThreadTotal(NamedTuple):
    """The matches that share an `Entry.thread`."""

    number: int
    """The highest of their numbers."""
    matches: int
    happened: int
    """The latest `Entry.happened`."""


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
