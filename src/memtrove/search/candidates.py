"""Which memories are worth scoring."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import attrs
import numpy as np

from memtrove.model.filters import Filter
from memtrove.model.records import Card, Statistics, Vectors
from memtrove.search import signals
from memtrove.search.columns import Columns
from memtrove.search.query import Query
from memtrove.search.request import Mode, Request
from memtrove.search.signals import DAY, EPOCH, Chunks, Values
from memtrove.text import bm25

_WITH_NEIGHBOURS = 0.55
"""The neighbours of this many candidates, as a share of the depth, are scored too."""
_TURNS_BEFORE, _TURNS_AFTER = 3, 6
_DAYS_TO_TELL = 7


@attrs.frozen(kw_only=True)
class Candidates:
    """All that the later stages read of the memories that the indexes propose."""

    columns: Columns
    matches: Values
    """A row for each card, with what `_match` has found out about it."""
    vectors: Mapping[int, Vectors]
    statistics: Statistics
    direction: Vectors | None
    """What `meaning` compares with: see `signals.distinctive`."""
    depth: int
    exhausted: bool
    """Whether the indexes have no more to give."""

    @property
    def cosines(self) -> Values:
        """Of the query with each card's nearest chunk, or NaN."""
        return self.matches[:, 0]

    @property
    def meaning(self) -> Values:
        """The same for `direction`."""
        return self.matches[:, 1]

    @property
    def phrase(self) -> Values:
        return self.matches[:, 2]

    @property
    def counts(self) -> Values:
        """How often each card (a row) holds each of the query's terms (a column)."""
        return self.matches[:, 3:]


def gather(request: Request, query: Query, depth: int) -> Candidates:
    """The best *depth* of each index."""
    backend, where = request.handle.core.backend, request.where
    by_terms = query.mode != Mode.SEMANTIC
    statistics = backend.text_index.statistics(query.terms if by_terms else (), where.spaces or ())
    numbers, exhausted = _from_indexes(request, query, statistics, depth)
    # Sorted, so that no sum depends on the order in which a backend gives them.
    cards = sorted(backend.storage.cards(attrs.evolve(where, numbers=numbers))) if numbers else []
    direction, vectors = query.vector, _vectors(request, query, cards)
    chunks, columns = Chunks.of(cards, vectors), Columns.of(cards)
    if direction is not None and by_terms:
        direction = signals.distinctive(direction, chunks.matrix[chunks.starts])
    return Candidates(
        columns=columns,
        matches=_in_order(columns, _match(query, direction, cards, chunks)),
        vectors=vectors,
        statistics=statistics,
        direction=direction,
        depth=depth,
        exhausted=exhausted,
    )


def in_threads(query: Query, found: Candidates) -> bool:
    """Whether the candidates have neighbours that could count."""
    return query.mode != Mode.SEMANTIC and bool(found.columns.threaded.any())


def with_neighbours(
    request: Request, query: Query, found: Candidates, best_first: Sequence[Card]
) -> Candidates:
    """*found*, and the turns around the best of them."""
    if not (spans := surroundings(best_first[: round(found.depth * _WITH_NEIGHBOURS)])):
        return found
    known = request.excluded.union(found.columns.numbers.tolist())
    around = request.handle.storage.cards(attrs.evolve(request.where, spans=spans))
    added = [card for card in around if card.number not in known]
    vectors, columns = _vectors(request, query, added), Columns.of(found.columns.cards + added)
    matches = _match(query, found.direction, added, Chunks.of(added, vectors))
    return attrs.evolve(
        found,
        columns=columns,
        matches=_in_order(columns, np.concatenate([found.matches, matches])),
        vectors={**found.vectors, **vectors},
    )


def _match(
    query: Query, direction: Vectors | None, cards: Sequence[Card], chunks: Chunks
) -> Values:
    """Compare each card's text and vectors with the query. No later stage does so again."""
    counts = signals.counts(cards, query.terms)
    nearness = (signals.meaning(chunks, vector) for vector in (query.vector, direction))
    return np.column_stack([*nearness, signals.phrase(cards, counts, query.pairs), counts])


def _in_order(columns: Columns, matches: Values) -> Values:
    return np.asfortranarray(matches[columns.taken_from])  # numpy is slow along short rows


def _from_indexes(
    request: Request, query: Query, statistics: Statistics, depth: int
) -> tuple[set[int], bool]:
    """The numbers of each index's best, and whether that is all they have.

    A date in the query gets a smaller search of its own: in a large store, what happened then
    need not be among the best of all time.
    """
    backend, rarity = request.handle.core.backend, bm25.weights(statistics)
    shares = zip(query.terms, query.shares, strict=True)
    idf = {term: share * rarity[term] for term, share in shares if term in rarity}

    def ask(where: Filter, limit: int) -> list[list[int]]:
        vector, more = query.vector, limit + len(request.excluded)
        best = request.sieve.best
        answers = (
            best(partial(backend.text_index.match, idf, where), more) if idf else [],
            []
            if vector is None
            else best(partial(backend.vector_index.nearest, vector, where), more),
        )
        return [[n for n, _ in each if n not in request.excluded][:limit] for each in answers]

    answers = ask(request.where, depth)
    exhausted = all(len(answer) < depth for answer in answers)
    if not exhausted and (dated := _dated(query, request.where)):
        answers += ask(dated, max(depth // 3, 1))
    return set().union(*answers), exhausted


def _vectors(request: Request, query: Query, cards: Sequence[Card]) -> dict[int, Vectors]:
    if query.vector is None or not cards:
        return {}
    where = Filter(spaces=request.where.spaces, numbers=[card.number for card in cards])
    found = request.handle.core.backend.vector_index.vectors(where)
    # Another process may have changed the store's model since the query was embedded.
    return {number: each for number, each in found.items() if each.shape[1] == len(query.vector)}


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
