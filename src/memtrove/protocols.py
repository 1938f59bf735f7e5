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
    """The only truth. It knows no domain verb and reads no clock."""

    def commit(self, writes: Sequence[Write], /) -> None:
        """Apply *writes* durably and in isolation, or raise `Conflict` and apply none.

        Isolation covers what the guards read, and within a project numbers are in commit order.
        A `BackendError` also means that none was applied, unless it says that a server's answer
        was lost: then it is all or none.
        """

    def records(
        self, where: Filter, *, before: int | None = None, limit: int | None = None
    ) -> list[Record]:
        """Matching records with a number below *before*, highest number first."""

    def cards(self, where: Filter) -> list[Card]:
        """A card for each match, once, in any order."""

    def vectors(self, where: Filter) -> dict[int, Vectors]:
        """The vectors of each match that has some, by number."""

    def count(self, where: Filter) -> int:
        """How many memories match."""

    def history(self, record: Record) -> list[Event]:
        """The events of a stored record, oldest first."""

    def items(self, project: str, kind: str | None = None, key: str | None = None) -> list[Item]:
        """A project's items, or those of one kind, or the one with that key, in any order."""

    def scrub(self) -> None:
        """Clear what erased data has left in files, or raise `BackendError` if that must wait."""

    def close(self) -> None:
        """Release everything. Closing twice is harmless."""


class TextIndex(Protocol):
    """Finds memories by their terms. It reflects every commit that has returned."""

    def statistics(self, terms: Collection[str], spaces: Sequence[Space]) -> Statistics:
        """Exact counts over the memories in *spaces* that are not hidden."""

    def match(
        self, terms: Mapping[str, float], where: Filter, limit: int
    ) -> list[tuple[int, float]]:
        """The number and BM25 score of the best matches, given each term's weight.

        Best first, and the higher number first among equals. The score only picks candidates.
        """


class VectorIndex(Protocol):
    """Finds memories by meaning. It reflects every commit that has returned."""

    def nearest(self, vector: Vectors, where: Filter, limit: int) -> list[tuple[int, float]]:
        """The number and best chunk's cosine of the nearest matches, nearest first.

        It may be approximate, but returns fewer than *limit* only when no more match.
        """

    def vectors(self, where: Filter) -> dict[int, Vectors]:
        """As `Storage.vectors`, for a filter of `spaces` and `numbers` alone.

        Every search asks this of its candidates, and an index has them closer to hand.
        """


@runtime_checkable
class Follower(Protocol):
    """An index that keeps a copy of its own, outside the storage."""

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
        """Fill the empty *folder*, so that it opens as a store."""


@runtime_checkable
class NonBlocking(Protocol):
    """A storage that can commit without waiting for other writers. A search's upkeep does so."""

    def try_commit(self, writes: Sequence[Write], /) -> bool:
        """As `Storage.commit`, but apply nothing and return `False` if it would have to wait."""


@runtime_checkable
class Countable(Protocol):
    """A storage that can sum up its memories without loading them. Results are in any order."""

    def numbers(self, where: Filter) -> list[int]:
        """The number of each match."""

    def space_totals(self, prefix: str, live_at: int) -> list[SpaceTotal]:
        """A total for each space whose project's name starts with *prefix*."""

    def thread_totals(self, where: Filter) -> list[ThreadTotal]:
        """A total for each thread that has matches."""


@runtime_checkable
class Scannable(Protocol):
    """A storage that can read a little of many memories, for `where=` and `as_of=`."""

    def stamps(self, where: Filter) -> list[tuple[int, int, int]]:
        """The number, version and `Card.confirmed` of each match, in any order."""

    def values(self, where: Filter, field: str) -> dict[int, Any]:
        """One field of each match's `Memory` as JSON data, by number. A default may be left out."""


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
        indexes = self.text_index, self.vector_index
        return [index for index in indexes if isinstance(index, Follower)]

    def close(self) -> None:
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
        """A two-dimensional array with a row for each text.

        For an `AsyncMemoryStore` it may be `async`, and then runs on the caller's event loop.
        """


class Extractor(Protocol):
    """Draws facts from new messages, usually by asking an LLM. It too may be `async`."""

    def __call__(
        self, messages: Sequence[Memory], related: Sequence[Memory], /
    ) -> Iterable[Fact] | Awaitable[Iterable[Fact]]:
        """The facts to store, which may name only the memories given here.

        *related* holds current memories that a fact could supersede, and then the thread's few
        messages before these.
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
        """A number for each text, on any scale: the higher, the better it answers *query*."""


class Synthesizer(Protocol):
    """Writes a summary, usually by asking an LLM."""

    def __call__(self, directives: Sequence[Memory], memories: Sequence[Memory], /) -> str | None:
        """A text that sums up *memories* as *directives* demand, or `None` to decline."""
