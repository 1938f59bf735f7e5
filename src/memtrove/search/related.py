"""The memories that belong with a hit: its reply, what outdates it, and what only repeats it."""

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np

from memtrove.model import times
from memtrove.model.arrays import Chunks
from memtrove.model.memory import happened
from memtrove.search import retrieval
from memtrove.search.arranging import Order, Place
from memtrove.search.ranking import kinship
from memtrove.search.ranking.columns import Columns
from memtrove.search.ranking.query import Query
from memtrove.text import bm25, patterns, roles

_LATER = 8
"""How many later memories each index is asked for."""
_READ = 600
"""Characters of a statement whose words are looked for."""
_NAME_OR_FIGURE = patterns.lazy(r"(?<=[a-z,] )[A-Z]\w+|\d+")


def replies(order: Order, place: Place) -> list[Place]:
    """The answer to a user's turn, and the user's next words, which may say how it turned out."""
    handle = order.request.handle
    if place.role != roles.USER or place.record.memory.thread is None:
        return []
    cards = handle.storage.candidates(handle.visible(numbers=[place.record.number])).rows
    spans = [(thread, at + 1, at + 2) for thread, at in cards[["thread", "position"]].tolist()]
    later = order.include(sorted(handle.storage.numbers(handle.visible(spans=spans))))
    return [each for each in later if each.is_current]


@attrs.frozen
class Kin:
    """Some hits and the later memories that are like them, with all that compares them."""

    _order: Order
    _likeness: kinship.Likeness | None

    @classmethod
    def read(
        cls, order: Order, query: Query, hits: Sequence[Place], older: Sequence[Place]
    ) -> Self:
        """The indexes are asked once for what was said after the *older* ones, and is like them."""
        if not older:
            return cls(order, None)
        request, backend = order.request, order.request.handle.core.backend
        handle, spaces = request.handle, request.where.spaces or ()

        def chunks(numbers: Sequence[int]) -> Chunks:
            if query.vector is None:
                return Chunks.of((), {}, 0)
            return backend.vector_index.chunks(handle.spaces, np.array(numbers), len(query.vector))

        since = min(times.micros(happened(place.record.memory)) for place in older)
        where = attrs.evolve(request.where, since=since)
        words = " ".join(place.record.memory.content[:_READ] for place in older)
        statistics = backend.text_index.statistics(query.analyzer.content_terms(words), spaces)
        idf, most = bm25.weights(statistics), _LATER + len(older)
        later = backend.text_index.match(idf, where, most) if idf else []
        if len(matrix := chunks([place.record.number for place in older]).matrix):
            centre = matrix.sum(axis=0)
            later += backend.vector_index.nearest(
                centre / (np.linalg.norm(centre) or 1), where, most
            )
        numbers = {place.record.number for place in hits}.union(number for number, _ in later)
        columns = Columns.of(
            handle.storage.candidates(handle.visible(numbers=numbers - request.excluded))
        )
        meanings = retrieval.meanings(request, chunks(columns.numbers.tolist()), columns)
        return cls(order, kinship.Likeness.of(columns, meanings, query.scale, statistics))

    def newer(self, places: Sequence[Place]) -> dict[Place, list[Place]]:
        """For those of *places* that may be outdated, the later statements."""
        if self._likeness is None:
            return {}
        later = self._likeness.newer([place.record.number for place in places])
        wanted = list(dict.fromkeys(number for each in later.values() for number in each))
        known = {p.record.number: p for p in (*self._order.include(wanted), *places)}
        return {
            known[old]: [known[new] for new in news if new in known and known[new].is_current]
            for old, news in later.items()
        }

    def repeats_last(self, places: Sequence[Place]) -> list[Place]:
        """*places*, with those at the end that say what two before them have said."""
        particulars = {
            place.record.number: set(_NAME_OR_FIGURE.findall(place.record.memory.content[:_READ]))
            for place in places
        }
        repeats = self._likeness.repeats(particulars) if self._likeness else ()
        return sorted(places, key=lambda place: place.record.number in repeats)
