"""Which memories are worth scoring."""

import itertools
from collections.abc import Iterable, Mapping
from functools import partial

import attrs

from memtrove.model.filters import Filter
from memtrove.model.records import Card, Statistics, Vectors
from memtrove.search import signals
from memtrove.search.columns import Columns
from memtrove.search.query import Query
from memtrove.search.request import Mode, Request
from memtrove.search.signals import DAY, EPOCH, Chunks
from memtrove.text import bm25, roles

_WITH_NEIGHBOURS = 0.55
"""The neighbours of this many turns, as a share of the depth, are scored too."""
_TURNS_BEFORE, _TURNS_AFTER = 3, 6
_DAYS_TO_TELL = 7


@attrs.frozen(kw_only=True)
class Proposal:
    """What the indexes have found."""

    cards: list[Card]
    """The best of each index, then the second best of each, and so on."""
    statistics: Statistics
    depth: int
    exhausted: bool
    """Whether the indexes have no more to give."""


@attrs.frozen(kw_only=True)
class Candidates:
    """All that the later stages read of the memories that are scored."""

    columns: Columns
    vectors: Mapping[int, Vectors]
    chunks: Chunks
    direction: Vectors | None
    """What `meaning` compares with: see `signals.distinctive`."""
    statistics: Statistics
    exhausted: bool


def propose(request: Request, query: Query, depth: int) -> Proposal:
    """The best *depth* of each index."""
    backend, where = request.handle.core.backend, request.where
    terms = () if query.mode == Mode.SEMANTIC else query.terms
    statistics = backend.text_index.statistics(terms, where.spaces or ())
    numbers, exhausted = _from_indexes(request, query, statistics, depth)
    # The indexes have tested the labels, and `arrange` does so again for the hits.
    read = backend.storage.cards(attrs.evolve(where, labels=(), numbers=numbers)) if numbers else []
    by_number = {card.number: card for card in read}
    cards = [by_number[number] for number in numbers if number in by_number]
    return Proposal(cards=cards, statistics=statistics, depth=depth, exhausted=exhausted)


def gather(request: Request, query: Query, proposal: Proposal) -> Candidates:
    """What was proposed and the turns around the best of it, with their vectors."""
    proposed = {card.number for card in proposal.cards}
    around = [] if query.mode == Mode.SEMANTIC else _neighbours(request, query, proposal)
    columns = Columns.of(proposal.cards + [card for card in around if card.number not in proposed])
    numbers = columns.numbers.tolist()
    direction, vectors = query.vector, _vectors(request, query, numbers)
    chunks = Chunks.of(numbers, vectors)
    if direction is not None and query.mode != Mode.SEMANTIC:
        starts = zip(chunks.rows, chunks.starts, strict=True)
        firsts = [start for row, start in starts if numbers[row] in proposed]
        direction = signals.distinctive(direction, chunks.matrix.take(firsts, axis=0))
    return Candidates(
        columns=columns,
        vectors=vectors,
        chunks=chunks,
        direction=direction,
        statistics=proposal.statistics,
        exhausted=proposal.exhausted,
    )


def _neighbours(request: Request, query: Query, proposal: Proposal) -> list[Card]:
    """Those of the best turns. The side of a chat that the query asks about goes first."""
    turns = [card for card in proposal.cards if card.thread is not None]
    turns.sort(key=lambda card: roles.role_of(card.author) not in (None, query.asks_about))
    if not (spans := surroundings(turns[: round(proposal.depth * _WITH_NEIGHBOURS)])):
        return []
    cards = request.handle.storage.cards(attrs.evolve(request.where, spans=spans))
    return [card for card in cards if card.number not in request.excluded]


def _from_indexes(
    request: Request, query: Query, statistics: Statistics, depth: int
) -> tuple[list[int], bool]:
    """The numbers of each index's best, by rank, and whether that is all they have.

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
    by_rank = itertools.chain.from_iterable(itertools.zip_longest(*answers))
    return [number for number in dict.fromkeys(by_rank) if number is not None], exhausted


def _vectors(request: Request, query: Query, numbers: list[int]) -> dict[int, Vectors]:
    if query.vector is None or not numbers:
        return {}
    where = Filter(spaces=request.where.spaces, numbers=numbers)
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
