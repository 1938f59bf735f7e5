"""Which memories are worth scoring."""

from collections.abc import Iterable, Mapping

import attrs

from memtrove.model.filters import Filter
from memtrove.model.records import Card
from memtrove.protocols import TextIndex, VectorIndex
from memtrove.search.query import Query
from memtrove.search.signals import DAY, EPOCH

_TURNS_BEFORE, _TURNS_AFTER = 3, 6
_DAYS_TO_TELL = 7


def from_indexes(
    query: Query,
    idf: Mapping[str, float],
    text_index: TextIndex,
    vector_index: VectorIndex,
    where: Filter,
    depth: int,
) -> tuple[set[int], bool]:
    """The numbers of each index's best, and whether that is all they have.

    A date in the query gets a smaller search of its own: in a large store, what happened then
    need not be among the best of all time.
    """
    dated = _dated(query, where)

    def ask(where: Filter, limit: int) -> list[list[tuple[int, float]]]:
        return [
            text_index.match(idf, where, limit) if idf else [],
            [] if query.vector is None else vector_index.nearest(query.vector, where, limit),
        ]

    answers = ask(where, depth)
    exhausted = all(len(answer) < depth for answer in answers)
    if dated and not exhausted:
        answers += ask(dated, max(depth // 3, 1))
    return {number for answer in answers for number, _ in answer}, exhausted


def surroundings(cards: Iterable[Card]) -> list[tuple[int, int, int]]:
    """The stretches of thread around *cards*, with those that touch joined."""
    spans: list[tuple[int, int, int]] = []
    places = ((c.thread, c.position) for c in cards if c.thread is not None)
    for thread, position in sorted((thread, position or 0) for thread, position in places):
        first = position - _TURNS_BEFORE
        if spans and spans[-1][0] == thread and first <= spans[-1][2] + 1:
            first = spans.pop()[1]
        spans.append((thread, first, position + _TURNS_AFTER))
    return spans


def _dated(query: Query, where: Filter) -> Filter | None:
    """*where*, narrowed to the likeliest reading of the query's dates."""
    if not query.mentions:
        return None
    periods = [readings[0] for readings in query.mentions]
    since = (min(period.first for period in periods) - EPOCH).days * DAY
    until = ((max(period.last for period in periods) - EPOCH).days + 1 + _DAYS_TO_TELL) * DAY
    since = since if where.since is None else max(since, where.since)
    until = until if where.until is None else min(until, where.until)
    return attrs.evolve(where, since=since, until=until) if since <= until else None
