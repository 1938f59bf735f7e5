"""The seams: what a backend, an embedder, an extractor or a synthesizer has to provide.

All of them are called from several threads at once. Backends raise `BackendError` for their
own failures. `memtrove.testing.contract` tests these promises.
"""

from collections.abc import Awaitable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol, runtime_checkable

import attrs
from numpy.typing import ArrayLike

from memtrove.model.codec import dumps, loads
from memtrove.model.facts import Fact
from memtrove.model.filters import Filter, Space
from memtrove.model.memory import Event, Memory
from memtrove.model.records import Card, Entry, Item, Record, Statistics, Vectors
from memtrove.model.shortcuts import Followed
from memtrove.model.totals import SpaceTotal, ThreadTotal
from memtrove.model.writes import (
    DropVectors,
    Erase,
    EraseItem,
    Expect,
    ExpectItem,
    Log,
    Put,
    PutItem,
    Write,
)

__all__ = [
    "Backend",
    "Calibrated",
    "Card",
    "Copyable",
    "Countable",
    "DropVectors",
    "Embedder",
    "Entry",
    "Erase",
    "EraseItem",
    "Expect",
    "ExpectItem",
    "Extractor",
    "Filter",
    "Follower",
    "Item",
    "Log",
    "NonBlocking",
    "Purpose",
    "Put",
    "PutItem",
    "Record",
    "Reranker",
    "Scannable",
    "Space",
    "SpaceTotal",
    "Statistics",
    "Storage",
    "Synthesizer",
    "TextIndex",
    "ThreadTotal",
    "VectorIndex",
    "Vectors",
    "Write",
    "dumps",
    "loads",
]

Purpose = Literal["document", "query"]


class Storage(Protocol):
    """The source of truth. It stores what it is given, and reads no clock.

    Every method raises `BackendError` if the storage fails.
    """

    def commit(self, writes: Sequence[Write], /) -> None:
        """Apply *writes* durably and in isolation, or raise `Conflict` and apply none.

        Isolation covers what the guards read, and within a project numbers are in commit order.
        A `BackendError` also means that none was applied, unless it says that a server's answer
        was lost: then it is all or none.
        """

    def records(
        self, where: Filter, *, before: int | None = None, limit: int | None = None
    ) -> list[Record]:
        """Return the records that match *where*, highest number first.

        If they are given, return only those with a number below *before*, and at most *limit*.
        """

    def cards(self, where: Filter) -> list[Card]:
        """Return one card for each memory that matches *where*, in any order."""

    def vectors(self, where: Filter) -> dict[int, Vectors]:
        """Return, by number, the vectors of each memory that matches *where* and has some."""

    def count(self, where: Filter) -> int:
        """Return how many memories match *where*."""

    def history(self, record: Record) -> list[Event]:
        """Return the events of the stored *record*, oldest first."""

    def items(self, project: str, kind: str | None = None, key: str | None = None) -> list[Item]:
        """Return the items of *project*, in any order. *kind* and *key* narrow them if given."""

    def scrub(self) -> None:
        """Clear what erased data has left in files, or raise `BackendError` if that must wait."""

    def close(self) -> None:
        """Release everything. Closing twice is harmless."""


class TextIndex(Protocol):
    """Finds memories by their terms. It reflects every commit that has returned.

    Every method raises `BackendError` if the index fails.
    """

    def statistics(self, terms: Collection[str], spaces: Sequence[Space]) -> Statistics:
        """Return exact counts for *terms*, over the memories in *spaces* that are not hidden."""

    def match(
        self, terms: Mapping[str, float], where: Filter, limit: int
    ) -> list[tuple[int, float]]:
        """Find the memories that hold any of the terms.

        Args:
            terms: Each term with its weight.
            where: Which memories may be found.
            limit: The most to return.

        Returns:
            The number and BM25 score of each: best first, and the higher number first among equals.
                The score only picks candidates.
        """


class VectorIndex(Protocol):
    """Finds memories by meaning. It reflects every commit that has returned.

    Every method raises `BackendError` if the index fails.
    """

    def nearest(self, vector: Vectors, where: Filter, limit: int) -> list[tuple[int, float]]:
        """Find the memories that are nearest in meaning. The search may be approximate.

        Args:
            vector: A unit vector.
            where: Which memories may be found.
            limit: How many to return, unless fewer match.

        Returns:
            The number of each and the cosine of its best chunk, nearest first.
        """

    def vectors(self, where: Filter) -> dict[int, Vectors]:
        """Return what `Storage.vectors` would. *where* has only `spaces` and `numbers`.

        Every search asks for the vectors of its candidates, which an index can read faster.
        """


@runtime_checkable
class Follower(Protocol):
    """An index that keeps a copy of its own, outside the storage.

    Every method but `nudge` raises `BackendError` if the index fails.
    """

    def nudge(self) -> None:
        """Something was committed. Must be quick and must not raise."""

    def flush(self) -> None:
        """Bring the copy up to date."""

    def scrub(self) -> None:
        """Bring the copy up to date, leaving nothing of removed memories."""

    def rebuild(self) -> None:
        """Make the copy anew from the storage."""

    def close(self) -> None:
        """Finish background work and release everything."""


@runtime_checkable
class Copyable(Protocol):
    """A storage that can copy itself while others write."""

    def copy_to(self, folder: Path) -> None:
        """Fill the empty *folder* so that it opens as a store, or raise `BackendError`."""


@runtime_checkable
class NonBlocking(Protocol):
    """A storage that can commit without waiting for other writers. A search's upkeep does so."""

    def try_commit(self, writes: Sequence[Write], /) -> bool:
        """Apply *writes* and return `True`, or raise what `Storage.commit` would.

        If that would mean waiting for another writer, apply nothing and return `False`.
        """


@runtime_checkable
class Countable(Protocol):
    """A storage that can sum up its memories without loading them. Results are in any order.

    Every method raises `BackendError` if the storage fails.
    """

    def numbers(self, where: Filter) -> list[int]:
        """Return the number of each memory that matches *where*."""

    def space_totals(self, prefix: str, live_at: int) -> list[SpaceTotal]:
        """Return a total for each space whose project's name starts with *prefix*.

        A memory counts as live if it is not hidden and expires after *live_at*, in microseconds.
        """

    def thread_totals(self, where: Filter) -> list[ThreadTotal]:
        """Return a total for each thread that has memories that match *where*."""


@runtime_checkable
class Scannable(Protocol):
    """A storage that can read a little of many memories, for `where=` and `as_of=`.

    Every method raises `BackendError` if the storage fails.
    """

    def stamps(self, where: Filter) -> list[tuple[int, int, int]]:
        """Return the number, version and `Card.confirmed` of each match of *where*, unordered."""

    def values(self, where: Filter, field: str) -> dict[int, Any]:
        """Return, by number, the *field* of each `Memory` that matches *where*, as JSON data.

        A memory may be left out if the field has its default value.
        """


@attrs.frozen
class Backend:
    """What an entry point in the group `memtrove.backends` returns for a location.

    One object may fill all three roles.
    """

    storage: Storage
    text_index: TextIndex
    vector_index: VectorIndex
    folder: Path | None = None
    """Where files that people edit by hand go, if the backend has such a place."""

    @property
    def followers(self) -> list[Follower]:
        """The indexes that keep a copy of their own."""
        own = self.storage.follower if isinstance(self.storage, Followed) else None
        indexes = self.text_index, self.vector_index, own
        return [index for index in indexes if isinstance(index, Follower)]

    def close(self) -> None:
        """Close the indexes and then the storage. Their errors pass through."""
        for follower in self.followers:
            follower.close()
        self.storage.close()


class Embedder(Protocol):
    """Turns texts into vectors."""

    @property
    def id(self) -> str:
        """Names the model. Vectors from different ids are never mixed."""

    @property
    def dimensions(self) -> int:
        """The length of a vector."""

    def embed(self, texts: Sequence[str], *, purpose: Purpose) -> ArrayLike | Awaitable[ArrayLike]:
        """Embed some texts. If this raises, the store goes on with keywords alone.

        For an `AsyncMemoryStore` it may be `async`, and then runs on the caller's event loop.

        Args:
            texts: The texts to embed.
            purpose: `"document"` for texts that are stored, `"query"` for those searched with.

        Returns:
            A two-dimensional array with a row for each text.
        """


class Extractor(Protocol):
    """Draws facts from new messages, usually by asking an LLM. It too may be `async`."""

    def __call__(
        self, messages: Sequence[Memory], related: Sequence[Memory], /
    ) -> Iterable[Fact] | Awaitable[Iterable[Fact]]:
        """Propose facts. If this raises, the messages stay stored and the caller is warned.

        Args:
            messages: The new messages, in order.
            related: Current memories that a fact could supersede, and then the thread's few
                messages before the new ones.

        Returns:
            The facts to store, which may name only the memories given here.
        """


@runtime_checkable
class Calibrated(Protocol):
    """An embedder that says where its cosines lie. Any other is tried on a few sample texts."""

    @property
    def cosine_range(self) -> tuple[float, float] | None:
        """The usual cosine of a question with an unrelated text, and with a reworded answer."""


class Reranker(Protocol):
    """Gives a second opinion on a search's best candidates."""

    def rerank(self, query: str, texts: Sequence[str], /) -> ArrayLike:
        """Return a number on any scale for each of *texts*: higher if it answers *query* better."""


class Synthesizer(Protocol):
    """Writes a summary, usually by asking an LLM."""

    def __call__(self, directives: Sequence[Memory], memories: Sequence[Memory], /) -> str | None:
        """Return a summary of *memories* that follows *directives*, or `None` to decline."""
