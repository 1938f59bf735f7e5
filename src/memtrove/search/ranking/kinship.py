"""Which of some memories may outdate another, and which only say again what others have said."""

from collections.abc import Mapping, Sequence, Set
from typing import Self

import attrs
import numpy as np

from memtrove.model.records import Statistics
from memtrove.model.scale import Scale
from memtrove.search.ranking.columns import Columns, Flags, Meanings, Values
from memtrove.text import roles, traits

_SAME_CLAIM, _SAME_SUBJECT, _SAME_SUBJECT_WITH_A_WORD = 0.6, 0.5, 0.2
"""Cosines. The last two count if the later memory reports a change."""
_LONGEST_CLAIM = 24
"""Terms. Longer texts on one subject are near in meaning without contradicting each other."""
_RARE, _RARE_SHARE = 4, 0.01
"""A word links two memories if no more than so many, or such a share of the store, hold it."""
_REPEATS = 0.75


@attrs.frozen(eq=False)
class Likeness:
    """How alike each two of some cards are. A matrix has a row and a column for each."""

    _columns: Columns
    _cosines: Values
    """On the default model's scale. Without vectors, the share of their terms that they share."""
    _linked: Flags
    """Whether they share a rare word."""

    @classmethod
    def of(cls, columns: Columns, meanings: Meanings, scale: Scale, words: Statistics) -> Self:
        """*words* are those that may link two cards."""
        most = max(_RARE, _RARE_SHARE * words.documents)
        rare = columns.counts([term for term, count in words.frequencies.items() if count <= most])
        firsts, cosines = meanings.matrix[meanings.starts], np.zeros((len(columns), len(columns)))
        if len(firsts) < len(columns):
            terms, which = np.unique(columns.terms, return_inverse=True)
            held = np.zeros((len(columns), len(terms)), np.float32)
            held[np.arange(len(columns)).repeat(columns.cards.rows["length"]), which] = 1
            sizes = held.sum(axis=1)
            cosines[:] = held @ held.T / np.maximum(np.maximum.outer(sizes, sizes), 1)
        if len(firsts):  # Not `@`, for which BLAS would start threads that cost more than the work.
            products = np.einsum("ik,jk->ij", firsts, firsts).astype(float)
            cosines[np.ix_(meanings.rows, meanings.rows)] = scale(products)
        return cls(columns, cosines, rare @ rare.T > 0)

    def newer(self, numbers: Sequence[int]) -> dict[int, list[int]]:
        """For each of *numbers* that has any, the latest and the likest of what may outdate it."""
        columns, cosines = self._columns, self._cosines
        cards, bits = columns.cards.rows, columns.traits
        times = np.where(bits & traits.DATED, cards["happened"], cards["confirmed"])
        order = np.lexsort((columns.numbers, times)).argsort()
        is_later = (times > times[:, None]) | (columns.threaded & (order > order[:, None]))
        is_short = (columns.lengths <= _LONGEST_CLAIM) & (bits & traits.QUESTION == 0)
        bar = np.where(self._linked, _SAME_SUBJECT_WITH_A_WORD, _SAME_SUBJECT)
        outdates = (bits & traits.CHANGE > 0) & (cosines >= bar)
        outdates |= is_short & is_short[:, None] & (cosines >= _SAME_CLAIM)
        sides = np.array([roles.role_of(each) != roles.ASSISTANT for each in columns.authors], bool)
        among_turns = columns.threaded & columns.threaded[:, None]
        outdates &= is_later & sides[columns.speakers]
        outdates &= ~among_turns | (columns.speakers == columns.speakers[:, None])
        found = {}
        # Not `np.isin`, whose first use imports numpy.ma and so costs each hook milliseconds.
        is_asked = (columns.numbers[:, None] == np.asarray(numbers)).any(axis=1)
        for row in np.flatnonzero(is_asked & outdates.any(axis=1)):
            later = np.flatnonzero(outdates[row])
            best = later[order[later].argmax()], later[cosines[row, later].argmax()]
            found[columns.numbers.item(row)] = [
                columns.numbers.item(r) for r in dict.fromkeys(best)
            ]
        return found

    def repeats(self, particulars: Mapping[int, Set[str]]) -> set[int]:
        """The numbers of those that are like two before them, and add no name or figure to them.

        *particulars* has each one's names and figures, by number and in order.
        """
        row_of = {number: row for row, number in enumerate(self._columns.numbers.tolist())}
        numbers = [number for number in particulars if number in row_of]
        rows = np.array([row_of[number] for number in numbers], np.intp)
        alike = np.tril(self._cosines[np.ix_(rows, rows)] >= _REPEATS, -1)
        return {
            numbers[at]
            for at in np.flatnonzero(alike.sum(axis=1) > 1)
            if particulars[numbers[at]]
            <= set().union(*(particulars[numbers[each]] for each in np.flatnonzero(alike[at])))
        }
