"""The seams: what a backend, an embedder, an extractor or a synthesizer has to provide.

A backend subclasses `Storage`, `TextIndex` and `VectorIndex`. A method with a body is optional:
override it to be quicker. All are called from several threads at once, and raise `BackendError`
for their own failures. `memtrove.testing.contract` tests these promises.
"""

import abc
import collections
from collections.abc import Awaitable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol, runtime_checkable

import attrs
from numpy.typing import ArrayLike

from memtrove.errors import InvalidInput
from memtrove.model import codec, times
from memtrove.model.arrays import Cards, Chunks, Integers
from memtrove.model.batches import batched
from memtrove.model.codec import dumps, loads
from memtrove.model.facts import Fact
from memtrove.model.filters import Filter, Space
from memtrove.model.memory import Event, Memory
from memtrove.model.records import (
    Card,
    Change,
    Entry,
    Item,
    Mark,
    Record,
    Row,
    Scored,
    SpaceTotal,
    Statistics,
    ThreadTotal,
    Vectors,
)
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
    "Cards",
    "Change",
    "ChangeFeed",
    "Chunks",
    "DropVectors",
    "Embedder",
    "Entry",
    "Erase",
    "EraseItem",
    "Expect",
    "ExpectItem",
    "Extractor",
    "Filter",
    "Item",
    "Log",
    "Mark",
    "Part",
    "Purpose",
    "Put",
    "PutItem",
    "Record",
    "Reranker",
    "Row",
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

_CHANGES_AT_ONCE = 200
"""Larger batches live long enough to set off full garbage collections."""


class Part:
    """The upkeep that all three roles have. It matters to a part that keeps a derived copy."""

    def nudge(self) -> None:
        """Something was committed. Must be quick and must not raise."""

    def flush(self) -> None:
        """Bring the copy up to date."""

    def compact(self) -> None:
        """A load has ended: join what it left in pieces, if that is worth its cost."""

    def rebuild(self) -> None:
        """Make the copy anew from what is stored."""

    def scrub(self) -> None:
        """Clear all that erased data has left behind, or raise `BackendError` if that must wait."""

    def close(self) -> None:
        """Finish background work and release everything. Closing twice is harmless."""


class Storage(Part, abc.ABC):
    """The source of truth. It stores what it is given, and reads no clock.

    Results are in any order, unless a method names one.
    """

    @abc.abstractmethod
    def commit(self, writes: Sequence[Write], /) -> None:
        """Apply *writes* durably and in isolation, or raise `Conflict` and apply none.

        Isolation covers what the guards read, and within a project numbers are in commit order.
        A `BackendError` also means that none was applied, unless it says that a server's answer
        was lost: then it is all or none.
        """

    @abc.abstractmethod
    def records(
        self, where: Filter, *, before: int | None = None, limit: int | None = None
    ) -> list[Record]:
        """Return the records that match *where*, highest number first.

        If they are given, return only those with a number below *before*, and at most *limit*.
        """

    @abc.abstractmethod
    def cards(self, where: Filter) -> list[Card]:
        """Return one card for each memory that matches *where*."""

    @abc.abstractmethod
    def vectors(self, where: Filter) -> dict[int, Vectors]:
        """Return, by number, the vectors of each memory that matches *where* and has some."""

    @abc.abstractmethod
    def history(self, record: Record) -> list[Event]:
        """Return the events of the stored *record*, oldest first."""

    @abc.abstractmethod
    def items(
        self, project: str | None, kind: str | None = None, key: str | None = None
    ) -> list[Item]:
        """Return the items with this address. One or two of its parts may be `None`, for any."""

    @abc.abstractmethod
    def scrub(self) -> None:
        """As `Part.scrub`. It has no default, since a purge counts as complete once it returns."""

    def candidates(self, where: Filter) -> Cards:
        """Return the cards as arrays. *where* has `spaces`, and `numbers` or disjoint `spans`."""
        return Cards.of(self.cards(where))

    def numbers(self, where: Filter) -> list[int]:
        """Return the number of each memory that matches *where*."""
        return [card.number for card in self.cards(where)]

    def count(self, where: Filter) -> int:
        """Return how many memories match *where*."""
        return len(self.numbers(where))

    def stamps(self, where: Filter) -> list[tuple[int, int, int]]:
        """Return the number, version and `Card.confirmed` of each match of *where*."""
        return [
            (record.number, record.memory.version, times.micros(record.memory.confirmed_at))
            for record in self.records(where)
        ]

    def values(self, where: Filter, field: str) -> dict[int, Any]:
        """Return, by number, the *field* of each `Memory` that matches *where*, as JSON data.

        A memory may be left out if the field has its default value.
        """
        return {r.number: codec.to_json(getattr(r.memory, field)) for r in self.records(where)}

    def items_under(self, prefix: str, kind: str) -> list[Item]:
        """Return the items of this *kind* in the projects under *prefix*, which ends in a slash."""
        return [item for item in self.items(None, kind) if item.project.startswith(prefix)]

    def space_totals(self, prefix: str, live_at: int) -> list[SpaceTotal]:
        """Return a total for each space whose project's name starts with *prefix*.

        Only whole parts of a name need match: for `atlas`, it may leave out `atlas2`.
        A memory counts as live if it is not hidden and expires after *live_at*, in microseconds.
        """
        live = {card.number: card for card in self.cards(Filter(spaces=None, live_at=live_at))}
        spaces: dict[Space, list[int]] = {}
        for record in self.records(Filter(spaces=None, hidden=None)):
            if record.memory.project.startswith(prefix):
                confirmed = spaces.setdefault(Space.of(record.memory), [])
                if record.number in live:
                    confirmed.append(live[record.number].confirmed)
        return [SpaceTotal(space, len(at), max(at, default=None)) for space, at in spaces.items()]

    def thread_totals(self, where: Filter) -> list[ThreadTotal]:
        """Return a total for each thread that has memories that match *where*."""
        threads = collections.defaultdict(list)
        for card in self.cards(where):
            if card.thread is not None:
                threads[card.thread].append(card)
        return [
            ThreadTotal(max(c.number for c in cards), len(cards), max(c.happened for c in cards))
            for cards in threads.values()
        ]

    def copy_to(self, folder: Path) -> None:
        """Fill the empty *folder* so that it opens as a store, while others go on writing."""
        raise InvalidInput(
            "backup copies a folder store, and this is none: export it, or dump its database."
        )


class ChangeFeed(Storage):
    """A storage that can tell an index outside it what has changed."""

    @abc.abstractmethod
    def head(self) -> Mark:
        """Return the latest mark."""

    @abc.abstractmethod
    def changed(self, since: Mark, *, cards: bool = False) -> tuple[Mark, list[int]] | None:
        """Return the head and what changed after *since*, or `None` if that is not in the log.

        Without *cards*, a change to nothing but a memory's `Card` may be left out.
        """

    @abc.abstractmethod
    def everything(self) -> tuple[Mark, list[int]]:
        """Return the head, and the number of every memory, in order."""

    @abc.abstractmethod
    def entries(self, numbers: Sequence[int]) -> dict[int, Entry]:
        """Return the entries of those among *numbers* that are stored and not hidden."""

    def keys(self, codes: Collection[int]) -> dict[int, bytes]:
        """Return the secret with which an index hashes its terms, for each space that has one.

        When a space's key changes, all of its memories count as changed.
        """
        return {code: code.to_bytes(8, signed=True) for code in codes}

    def last_exposure(self) -> int:
        """Return the `Mark.commits` of the last erasure that may have left its space's key in use.

        An index that was begun before that must be made anew to be clean.
        """
        return self.head().commits

    def read(self, numbers: Sequence[int], *, vectors: bool = False) -> Iterator[Change]:
        """Yield the current state of *numbers*, with their *vectors* if asked.

        It may be newer than the mark that named them. That is harmless: whatever changed since is
        in the log again, and applying a change twice gives the same result.
        """
        for batch in batched(numbers, _CHANGES_AT_ONCE):
            entries = self.entries(batch)
            matrices = self.vectors(Filter(spaces=None, numbers=batch)) if vectors else {}
            for number in batch:
                yield Change(number, entries.get(number), matrices.get(number))


class TextIndex(Part, abc.ABC):
    """Finds memories by their terms. It reflects every commit that has returned."""

    @abc.abstractmethod
    def statistics(self, terms: Collection[str], spaces: Sequence[Space]) -> Statistics:
        """Return exact counts for *terms*, over the memories in *spaces* that are not hidden."""

    @abc.abstractmethod
    def match(self, terms: Mapping[str, float], where: Filter, limit: int) -> Scored:
        """Return the best *limit* matches of *where* that hold any of the weighted *terms*.

        Each is a number and its BM25 score, which only picks candidates. The best comes first,
        and among equals the higher number.
        """


class VectorIndex(Part, abc.ABC):
    """Finds memories by meaning. It reflects every commit that has returned."""

    @abc.abstractmethod
    def nearest(self, vector: Vectors, where: Filter, limit: int) -> Scored:
        """Return the *limit* matches of *where* that are nearest to the unit *vector*.

        Each is a number and the cosine of its best chunk, nearest first. The search may be
        approximate, but returns fewer only if fewer match.
        """

    @abc.abstractmethod
    def chunks(self, spaces: Sequence[Space], numbers: Integers, size: int) -> Chunks:
        """Return the vectors with *size* dimensions of those *numbers* that are in *spaces*.

        Every search asks this for its candidates. `Chunks.of` makes it from `Storage.vectors`.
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

    def __attrs_post_init__(self) -> None:
        roles = {"storage": Storage, "text_index": TextIndex, "vector_index": VectorIndex}
        for name, role in roles.items():
            for method in (*vars(role), *vars(Part)):
                if method[0] != "_" and not hasattr(getattr(self, name), method):
                    raise InvalidInput(
                        f"{name} has no {method}(): subclass memtrove.protocols.{role.__name__}, "
                        "or use MemoryStore.open() for a location."
                    )
        if not isinstance(self.folder, Path | None):
            raise InvalidInput("folder must be a pathlib.Path, or None.")

    @property
    def parts(self) -> list[Part]:
        """Each object once, with the storage last."""
        parts: list[Part] = [self.storage, self.vector_index, self.text_index]
        return list({id(part): part for part in parts}.values())[::-1]

    def close(self) -> None:
        """Close the indexes and then the storage. Their errors pass through."""
        for part in self.parts:
            part.close()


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
