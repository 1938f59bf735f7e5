"""Which memories are worth scoring."""

import itertools
from collections.abc import Iterable
from functools import partial

import attrs
import numpy as np

from memtrove.model.arrays import Cards, Chunks, Integers
from memtrove.model.filters import Filter
from memtrove.model.records import Statistics, Vectors
from memtrove.search import signals
from memtrove.search.columns import Columns
from memtrove.search.query import Query
from memtrove.search.request import Mode, Request
from memtrove.search.signals import DAY, EPOCH, Meanings
from memtrove.text import bm25, roles

_WITH_NEIGHBOURS = 0.55
"""The neighbours of this many turns, as a share of the depth, are scored too."""
_TURNS_BEFORE, _TURNS_AFTER = 3, 6
_DAYS_TO_TELL = 7


@attrs.frozen(kw_only=True)
class Proposal:
    """What the indexes have found."""

    cards: Cards
    """The best of each index, then the second best of each, and so on."""
    statistics: Statistics
    depth: int
    exhausted: bool
    """Whether the indexes have no more to give."""


@attrs.frozen(kw_only=True)
class Candidates:
    """All that the later stages read of the memories that are scored."""

    columns: Columns
    meanings: Meanings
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
    cards = _cards(request, attrs.evolve(where, labels=(), numbers=numbers))
    rows = dict(zip(cards.rows["number"].tolist(), itertools.count()))
    cards = cards.only([rows[number] for number in numbers if number in rows])
    return Proposal(cards=cards, statistics=statistics, depth=depth, exhausted=exhausted)


def gather(request: Request, query: Query, proposal: Proposal) -> Candidates:
    """What was proposed and the turns around the best of it, with their vectors."""
    cards, proposed = proposal.cards, set(proposal.cards.rows["number"].tolist())
    if query.mode != Mode.SEMANTIC and (spans := surroundings(_best_turns(query, proposal))):
        around = _cards(request, attrs.evolve(request.where, spans=spans))
        known, numbers = proposed | request.excluded, around.rows["number"].tolist()
        cards += around.only([row for row, number in enumerate(numbers) if number not in known])
    columns, direction = Columns.of(cards), query.vector
    meanings = Meanings.of(_chunks(request, query, columns.numbers), len(columns))
    if direction is not None and query.mode != Mode.SEMANTIC:
        owners = columns.numbers.take(meanings.rows).tolist()
        firsts = meanings.starts[np.fromiter(map(proposed.__contains__, owners), bool)]
        direction = signals.distinctive(direction, meanings.matrix.take(firsts, axis=0))
    return Candidates(
        columns=columns,
        meanings=meanings,
        direction=direction,
        statistics=proposal.statistics,
        exhausted=proposal.exhausted,
    )


def _best_turns(query: Query, proposal: Proposal) -> Iterable[tuple[int, int]]:
    """Each one's thread and position. The side of a chat that the query asks about goes first."""
    cards, names = proposal.cards.rows, proposal.cards.names
    threads, positions, authors = (cards[x].tolist() for x in ("thread", "position", "author"))
    is_other = {a: roles.role_of(names[a]) not in (None, query.asks_about) for a in set(authors)}
    turns = sorted((is_other[authors[row]], row) for row, thread in enumerate(threads) if thread)
    best = turns[: round(proposal.depth * _WITH_NEIGHBOURS)]
    return [(threads[row], positions[row]) for _, row in best]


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


def _cards(request: Request, where: Filter) -> Cards:
    if not (where.numbers or where.spans):
        return Cards.of([])
    return request.handle.storage.candidates(where)


def _chunks(request: Request, query: Query, numbers: Integers) -> Chunks:
    if query.vector is None or not len(numbers):
        return Chunks.of((), {}, 0)
    index, spaces = request.handle.core.backend.vector_index, request.handle.spaces
    return index.chunks(spaces, numbers, len(query.vector))


def surroundings(places: Iterable[tuple[int, int]]) -> list[tuple[int, int, int]]:
    """The stretches around these positions in these threads, with those that touch joined."""
    spans: list[tuple[int, int, int]] = []
    for thread, position in sorted(places):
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
