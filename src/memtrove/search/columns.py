"""Cards as columns, so that each signal is a few operations on whole arrays."""

import itertools
from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np
from numpy.typing import NDArray

from memtrove.model.records import Card

Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]


@attrs.frozen(eq=False, kw_only=True)
class Columns:
    """Cards in reading order: thread by thread, each in order. Each array has a value for each.

    A memory outside threads is a thread of one.
    """

    cards: list[Card]
    numbers: Integers
    positions: Integers
    lengths: Integers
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

    @classmethod
    def of(cls, cards: Sequence[Card]) -> Self:
        fields = zip(*cards, strict=True) if cards else itertools.repeat(())
        given = dict(zip(Card._fields, fields, strict=False))
        authors = {author: index for index, author in enumerate(dict.fromkeys(given["author"]))}
        table = np.array(
            [
                given["number"],
                [position or 0 for position in given["position"]],
                [thread or 0 for thread in given["thread"]],
                given["length"],
                given["traits"],
                list(map(authors.__getitem__, given["author"])),
            ],
            np.int64,
        )
        order = np.lexsort(table[:3])
        numbers, positions, threads, lengths, traits, speakers = table.take(order, axis=1)
        begins = threads == 0
        begins[:1] = True
        begins[1:] |= threads[1:] != threads[:-1]
        return cls(
            cards=list(map(cards.__getitem__, order.tolist())),
            numbers=numbers,
            positions=positions,
            lengths=lengths,
            traits=traits,
            threaded=threads != 0,
            groups=begins.cumsum() - 1,
            starts=begins.nonzero()[0],
            authors=list(authors),
            speakers=speakers,
        )

    def __len__(self) -> int:
        return len(self.cards)

    @property
    def has_neighbours(self) -> bool:
        """Whether any thread has more than one card."""
        return len(self.starts) < len(self.cards)
