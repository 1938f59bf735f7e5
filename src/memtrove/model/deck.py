"""Candidates in bulk. A search reads hundreds, which is quick only if they come as arrays."""

import itertools
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from memtrove.model.records import Card, Vectors

Integers = NDArray[np.int64]
Codes = NDArray[np.uint32]

CARD = np.dtype(
    [
        ("number", "<i8"),
        ("thread", "<i8"),
        ("fold", "<i8"),
        ("happened", "<i8"),
        ("confirmed", "<i8"),
        ("confidence", "<f8"),
        ("start", "<i8"),
        ("length", "<i4"),
        ("position", "<i4"),
        ("author", "<i4"),
        ("type", "<i4"),
        ("traits", "<i4"),
        ("pinned", "<i4"),
    ]
)
"""A `Card` with zero for `None`. The author and the type are places in `Deck.names`, and its
terms begin at `start` in `Deck.terms`."""

_BYTES = np.dtype(f"V{CARD.itemsize}")


def codes(terms: Iterable[str]) -> Codes:
    """A checksum for each term. Two terms may share one, which can only sway a rare score.

    They are stored, so they must never change.
    """
    return np.array([zlib.crc32(term.encode()) for term in terms], np.uint32)


def runs(starts: NDArray[Any], lengths: NDArray[Any]) -> Integers:
    """From each of *starts*, so many numbers in a row."""
    places: Integers = (starts - lengths.cumsum() + lengths).repeat(lengths)
    places += np.arange(len(places))
    return places


@attrs.frozen(eq=False)
class Deck:
    """Cards as one array of `CARD`."""

    cards: NDArray[np.void]
    terms: Codes
    names: Sequence[str | None]
    """These two may hold much that no card refers to."""

    @classmethod
    def of(cls, cards: Sequence[Card]) -> Self:
        terms = [card.terms.encode().split() for card in cards]
        starts = itertools.accumulate(map(len, terms), initial=0)
        names: dict[str | None, int] = {}
        rows = [
            (
                *(c.number, c.thread or 0, c.fold or 0, c.happened, c.confirmed, c.confidence),
                *(start, len(its_terms), c.position or 0),
                names.setdefault(c.author, len(names)),
                names.setdefault(c.type, len(names)),
                *(c.traits, c.pinned),
            )
            for c, its_terms, start in zip(cards, terms, starts, strict=False)
        ]
        checksums = map(zlib.crc32, itertools.chain.from_iterable(terms))
        return cls(np.array(rows, CARD), np.fromiter(checksums, np.uint32), list(names))

    def __len__(self) -> int:
        return len(self.cards)

    def __add__(self, other: Self) -> Self:
        if not (self and other):
            return self or other
        if self.terms is other.terms:
            return type(self)(joined(self.cards, other.cards), self.terms, self.names)
        cards = joined(self.cards, other.cards)
        cards["start"] = cards["length"].cumsum() - cards["length"]
        for field in ("author", "type"):
            cards[field][len(self) :] += len(self.names)
        terms = np.concatenate([self.own_terms(), other.own_terms()])
        return type(self)(cards, terms, [*self.names, *other.names])

    def only(self, rows: Sequence[int] | Integers) -> Self:
        """The cards at *rows*, in that order."""
        return type(self)(self.cards.take(rows), self.terms, self.names)

    def own_terms(self) -> Codes:
        """The terms of its cards, card after card."""
        return self.terms.take(runs(self.cards["start"], self.cards["length"]))


def joined(*cards: NDArray[np.void]) -> NDArray[np.void]:
    """As `numpy.concatenate`, which would compare the types field by field."""
    return np.concatenate([each.view(_BYTES) for each in cards]).view(CARD)


@attrs.frozen(eq=False)
class Chunks:
    """The vectors of some memories as one matrix."""

    matrix: Vectors
    owners: Integers
    """For each row, the place of its memory among those asked for. A memory's rows are adjacent."""

    @classmethod
    def of(cls, numbers: Iterable[int], vectors: Mapping[int, Vectors], size: int) -> Self:
        """Those of this *size*: another process may have changed the model a moment ago."""
        found = ((place, vectors.get(number)) for place, number in enumerate(numbers))
        held = {place: each for place, each in found if each is not None and each.shape[1] == size}
        matrix = np.concatenate([np.empty((0, size), np.float32), *held.values()])
        counts = np.array([len(each) for each in held.values()], np.int64)
        return cls(matrix, np.array(list(held), np.int64).repeat(counts))

    def __add__(self, other: Self) -> Self:
        matrices, owners = (self.matrix, other.matrix), (self.owners, other.owners)
        return type(self)(np.concatenate(matrices), np.concatenate(owners))
