"""Candidates as columns, so that each signal is a few operations on whole arrays."""

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np
from numpy.typing import NDArray

from memtrove.model.arrays import Cards, Chunks, Codes, Integers, codes
from memtrove.model.records import Statistics, Vectors
from memtrove.text.traits import FOREIGN

Flags = NDArray[np.bool_]
Values = NDArray[np.float64]

_BUCKETS = 4_096
_MIXER = np.uint32(0x9E3779B1)


@attrs.frozen(eq=False, kw_only=True)
class Columns:
    """Cards in reading order: thread by thread, each in order. Each array has a value for each.

    A memory outside threads is a thread of one.
    """

    cards: Cards
    numbers: Integers
    positions: Integers
    lengths: Values
    traits: Integers
    threaded: Flags
    groups: Integers
    """The index of each card's thread."""
    starts: Integers
    """For each thread, the row of its first card."""
    authors: list[str | None]
    """Each author once."""
    speakers: Integers
    """The index of each card's author among those."""
    terms: Codes
    """Card after card."""
    ends: Integers
    """Where each card's terms end."""

    @classmethod
    def of(cls, cards: Cards) -> Self:
        rows = cards.rows
        cards = cards.only(np.lexsort((rows["number"], rows["position"], rows["thread"])))
        rows, threads = cards.rows, cards.rows["thread"]
        threaded = threads != 0
        begins = ~threaded
        begins[:1] = True
        begins[1:] |= threads[1:] != threads[:-1]
        authors, speakers = distinct(cards, "author")
        return cls(
            cards=cards,
            numbers=rows["number"].copy(),
            positions=rows["position"].astype(np.int64),
            lengths=rows["length"].astype(np.float64),
            traits=rows["traits"].astype(np.int64),
            threaded=threaded,
            groups=begins.cumsum() - 1,
            starts=begins.nonzero()[0],
            authors=authors,
            speakers=speakers,
            terms=cards.own_terms(),
            ends=rows["length"].cumsum(),
        )

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def has_neighbours(self) -> bool:
        """Whether any thread has more than one card."""
        return len(self.starts) < len(self.numbers)

    @property
    def foreign(self) -> Flags:
        """Whether each card is in another language than English."""
        return self.traits & FOREIGN > 0

    def terms_of(self, row: int) -> Codes:
        return self.terms[self.ends[row - 1] if row else 0 : self.ends[row]]

    def counts(self, terms: Sequence[str]) -> Values:
        """How often each card (a row) holds each term (a column)."""
        return self._tally(self.terms, codes(terms))

    def holds(self, pairs: Sequence[tuple[str, str]]) -> Flags:
        """Whether each card (a row) has each pair of terms (a column) side by side."""
        wanted = codes(term for pair in pairs for term in pair)
        adjacent = self.terms * _MIXER
        adjacent[:-1] += self.terms[1:]
        if len(adjacent):
            adjacent[self.ends - 1] = 0  # A card's last term has no next one.
        return self._tally(adjacent, wanted[::2] * _MIXER + wanted[1::2]) > 0

    def _tally(self, found: Codes, wanted: Codes) -> Values:
        """The low bits rule out nearly all that is *found*, however much is *wanted*."""
        is_wanted = np.zeros(_BUCKETS, bool)
        is_wanted[wanted % _BUCKETS] = True
        (places,) = is_wanted.take(found & (_BUCKETS - 1)).nonzero()
        which, at = (wanted[:, None] == found.take(places)).nonzero()
        cells = which * len(self) + self.ends.searchsorted(places.take(at), "right")
        tally = np.bincount(cells, minlength=len(wanted) * len(self)).astype(np.float64)
        return tally.reshape(len(wanted), len(self)).T  # numpy is slow along short rows


@attrs.frozen(eq=False)
class Meanings:
    """The vectors of some cards as one matrix."""

    matrix: Vectors
    rows: Integers
    """The cards that have vectors."""
    starts: Integers
    """Where the chunks of each of those start in the matrix."""
    cards: int

    @classmethod
    def of(cls, chunks: Chunks, cards: int) -> Self:
        begins = np.ones(len(chunks.owners), bool)
        begins[1:] = chunks.owners[1:] != chunks.owners[:-1]
        return cls(chunks.matrix, chunks.owners[begins], begins.nonzero()[0], cards)

    def first(self, row: int) -> Vectors | None:
        """The vector of a card's first chunk."""
        starts = self.starts[self.rows == row]
        return self.matrix[starts[0]] if len(starts) else None


@attrs.frozen(eq=False, kw_only=True)
class Candidates:
    """All that ranking knows of the memories that it orders, and of their store."""

    columns: Columns
    meanings: Meanings
    proposed: Flags
    """Whether an index found each card. The others are turns around those."""
    statistics: Statistics
    small_talk: Vectors | None = None
    """The mean vector of small talk, where a query could match some by chance."""


def distinct(cards: Cards, field: str) -> tuple[list[str | None], Integers]:
    """The different authors or types, and the index of each card's among them."""
    places = cards.rows[field]
    used = sorted(set(places.tolist()))
    names: dict[str | None, int] = {}
    indexes = [names.setdefault(cards.names[place], len(names)) for place in used]
    return list(names), np.array(indexes, np.int64).take(np.array(used).searchsorted(places))
