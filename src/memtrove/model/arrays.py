"""Candidates in bulk. A search reads hundreds, which is quick only if they come as arrays."""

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
"""A `Card` with zero for `None`. The author and the type are places in `Cards.names`, and its
terms begin at `start` in `Cards.terms`."""

_CODE = np.dtype("<u4")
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


def coded(terms: str) -> bytes:
    """The `codes` of an entry's terms, as a storage may keep them."""
    return np.fromiter(map(zlib.crc32, terms.encode().split()), _CODE).tobytes()


@attrs.frozen(eq=False)
class Cards:
    """Many cards as one array of `CARD`."""

    rows: NDArray[np.void]
    terms: Codes
    names: Sequence[str | None]
    """These two may hold much that no card refers to."""

    @classmethod
    def of(cls, cards: Sequence[Sequence[Any]]) -> Self:
        """Return the arrays for *cards*: each a `Card`, or its fields with the terms `coded`."""
        rows = np.empty(len(cards), CARD)
        if not cards:
            return cls(rows, np.empty(0, _CODE), [])
        columns = dict(zip(Card._fields, zip(*cards, strict=True), strict=True))
        terms = [coded(each) if isinstance(each, str) else each for each in columns["terms"]]
        names = list(dict.fromkeys(columns["author"] + columns["type"]))
        places = {name: place for place, name in enumerate(names)}
        for field in ("number", "happened", "confirmed", "confidence", "traits", "pinned"):
            rows[field] = columns[field]
        for field in ("thread", "position", "fold"):
            rows[field] = [value or 0 for value in columns[field]]
        for field in ("author", "type"):
            rows[field] = [places[name] for name in columns[field]]
        rows["length"] = [len(each) // _CODE.itemsize for each in terms]
        rows["start"] = rows["length"].cumsum() - rows["length"]
        return cls(rows, np.frombuffer(b"".join(terms), _CODE), names)

    def __len__(self) -> int:
        return len(self.rows)

    def __add__(self, other: Self) -> Self:
        if not (self and other):
            return self or other
        if self.terms is other.terms:
            return type(self)(joined(self.rows, other.rows), self.terms, self.names)
        cards = joined(self.rows, other.rows)
        cards["start"] = cards["length"].cumsum() - cards["length"]
        for field in ("author", "type"):
            cards[field][len(self) :] += len(self.names)
        terms = np.concatenate([self.own_terms(), other.own_terms()])
        return type(self)(cards, terms, [*self.names, *other.names])

    def only(self, rows: Sequence[int] | Integers) -> Self:
        """Return the cards at *rows*, in that order."""
        return type(self)(self.rows.take(rows), self.terms, self.names)

    def own_terms(self) -> Codes:
        """Return the terms of its cards, card after card."""
        return self.terms.take(runs(self.rows["start"], self.rows["length"]))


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
        """Return the *vectors* of *numbers* that have *size*: the model may just have changed."""
        found = ((place, vectors.get(number)) for place, number in enumerate(numbers))
        held = {place: each for place, each in found if each is not None and each.shape[1] == size}
        matrix = np.concatenate([np.empty((0, size), np.float32), *held.values()])
        counts = np.array([len(each) for each in held.values()], np.int64)
        return cls(matrix, np.array(list(held), np.int64).repeat(counts))

    def __add__(self, other: Self) -> Self:
        matrices, owners = (self.matrix, other.matrix), (self.owners, other.owners)
        return type(self)(np.concatenate(matrices), np.concatenate(owners))
