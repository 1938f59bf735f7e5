"""Candidates in, order out."""

from collections.abc import Callable

import attrs

from memtrove.model.filters import Filter
from memtrove.model.records import Card
from memtrove.protocols import Storage, TextIndex, VectorIndex
from memtrove.retrieval import bm25
from memtrove.retrieval.query import Query
from memtrove.retrieval.weights import Weights

DEPTH = 50


@attrs.frozen
class Ranking:
    """Candidates, best first."""

    cards: list[Card]
    scores: list[float]
    exhausted: bool
    _shares: list[dict[str, float]]

    def explain(self, index: int) -> dict[str, float]:
        return self._shares[index]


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
    matches: dict[int, float] = {}
    cosines: dict[int, float] = {}
    if query.mode != "semantic" and query.terms:
        idf = bm25.weights(text_index.statistics(query.terms, where.spaces or ()))
        matches = dict(text_index.match(idf, where, depth)) if idf else {}
    if query.vector is not None:
        cosines = dict(vector_index.nearest(query.vector, where, depth))
    numbers = matches.keys() | cosines.keys()
    cards = storage.cards(attrs.evolve(where, numbers=numbers)) if numbers else []
    best = max(matches.values(), default=1.0)
    shares = {
        card.number: {
            "keywords": weights.keywords * matches.get(card.number, 0.0) / best,
            "meaning": weights.meaning * max(cosines.get(card.number, 0.0), 0.0),
            "strength": weights.strength * strength(card),
        }
        for card in cards
    }
    cards.sort(key=lambda card: (sum(shares[card.number].values()), card.number), reverse=True)
    ordered = [shares[card.number] for card in cards]
    exhausted = len(matches) < depth and len(cosines) < depth
    return Ranking(cards, [sum(share.values()) for share in ordered], exhausted, ordered)
