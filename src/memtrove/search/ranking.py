"""Candidates in, order out: a hit's score is the weighted sum of its signals."""

from collections.abc import Callable, Mapping, Sequence

import attrs
import numpy as np

from memtrove.model.filters import Filter
from memtrove.model.records import Card, Statistics, Vectors
from memtrove.model.weights import Weights
from memtrove.protocols import Storage, TextIndex, VectorIndex
from memtrove.search import candidates, signals, threads
from memtrove.search.query import Query
from memtrove.search.scoring import Scorer
from memtrove.search.signals import Values
from memtrove.text import bm25

DEPTH = 36
"""How many candidates each index is asked for, for the first results."""

_WITH_SURROUNDINGS = 0.55
"""The neighbours of this many candidates, as a share of the depth, are scored too."""


@attrs.frozen
class Ranking:
    """Candidates, best first."""

    cards: list[Card]
    scores: list[float]
    exhausted: bool
    """No index had more to give."""
    shares: Mapping[str, Values]
    """For each signal, what it adds to each score."""

    def explain(self, index: int) -> dict[str, float]:
        """The signals that add to a card's score, and by how much."""
        return {name: float(each[index]) for name, each in self.shares.items() if each[index]}


def rank(
    query: Query,
    *,
    storage: Storage,
    text_index: TextIndex,
    vector_index: VectorIndex,
    where: Filter,
    depth: int,
    weights: Weights,
    strength: Callable[[Card], float],
) -> Ranking:
    """Score the best *depth* of each index, and the turns around the best of those."""
    by_terms = query.mode != "semantic"
    statistics = Statistics(0, 0, {})
    if by_terms and query.terms:
        statistics = text_index.statistics(query.terms, where.spaces or ())
    rarity = bm25.weights(statistics)
    idf = {
        t: share * rarity[t]
        for t, share in zip(query.terms, query.shares, strict=True)
        if t in rarity
    }
    numbers, exhausted = candidates.from_indexes(query, idf, text_index, vector_index, where, depth)
    cards = storage.cards(attrs.evolve(where, numbers=numbers)) if numbers else []
    if not cards:
        return Ranking([], [], exhausted, {})

    cards = threads.reading_order(cards)
    vector, vectors = query.vector, _vectors(query, vector_index, where, cards)
    if vector is not None and by_terms:
        vector = signals.distinctive(vector, [vectors[number] for number in sorted(vectors)])
    scorer = Scorer(query, statistics, vector, weights)

    if by_terms and any(card.thread is not None for card in cards):
        first = _ordered(cards, scorer.shares(cards, vectors), exhausted)
        if spans := candidates.surroundings(first.cards[: round(depth * _WITH_SURROUNDINGS)]):
            around = storage.cards(attrs.evolve(where, spans=spans))
            added = [card for card in around if card.number not in numbers]
            vectors |= _vectors(query, vector_index, where, added)
            cards = threads.reading_order(cards + added)

    shares = scorer.shares(cards, vectors, np.array([strength(card) for card in cards]))
    if query.mode == "keyword":
        rows = np.flatnonzero(signals.counts(cards, query.terms).any(axis=1))
        cards, shares = [cards[row] for row in rows], {n: v[rows] for n, v in shares.items()}
    return _ordered(cards, shares, exhausted)


def _vectors(
    query: Query, index: VectorIndex, where: Filter, cards: Sequence[Card]
) -> dict[int, Vectors]:
    if query.vector is None or not cards:
        return {}
    found = index.vectors(Filter(spaces=where.spaces, numbers=[card.number for card in cards]))
    # Another process may have changed the store's model since the query was embedded.
    return {number: each for number, each in found.items() if each.shape[1] == len(query.vector)}


def _ordered(cards: Sequence[Card], shares: Mapping[str, Values], exhausted: bool) -> Ranking:
    scores = np.sum(list(shares.values()), axis=0)
    order = np.lexsort(([card.number for card in cards], scores))[::-1]
    return Ranking(
        [cards[row] for row in order.tolist()],
        scores[order].tolist(),
        exhausted,
        {name: values[order] for name, values in shares.items()},
    )
