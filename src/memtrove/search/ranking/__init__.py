"""From a query and its candidates to an order. Nothing here has a store, a clock or any I/O."""

from collections.abc import Mapping

import attrs
import numpy as np

from memtrove.model.policies import TypePolicy
from memtrove.model.weights import Weights
from memtrove.search.ranking import features, recency, relevance, scoring
from memtrove.search.ranking.columns import Candidates, Values
from memtrove.search.ranking.query import Query
from memtrove.search.ranking.scoring import Ranking

_REJECTS, _ACCEPTS = 0.1, 0.5
_FAVOURITES = 4
"""The power by which a reranker's share is thinned, so that only those near its top gain."""


def rank(
    query: Query,
    found: Candidates,
    weights: Weights,
    policies: Mapping[str, TypePolicy],
    now: int,
    opinions: Mapping[int, float] | None = None,
) -> Ranking:
    """Order the candidates as of *now*, in microseconds.

    *opinions* are a reranker's scores, by number. They may be logits or probabilities, so they are
    stretched to lie from 0 to 1.
    """
    if not found.columns:
        return scoring.NOTHING
    measured = features.measure(query, found)
    strength = features.strength(found.columns.cards, policies, now)
    ranking = scoring.score(query, measured, strength, weights)
    ranking = relevance.judge(query, measured, ranking)
    if opinions:
        least = min(opinions.values())
        given = np.array([opinions.get(number, least) for number in ranking.numbers])
        share = (given - least) / (given.max() - least or 1)
        ranking = attrs.evolve(ranking, relevance=_vouched_for(ranking, given, share, query.weight))
        ranking = ranking.with_share("reranker", weights.reranker * share)
    return recency.newer_first(query, found, ranking, weights.recency)


def _vouched_for(ranking: Ranking, opinions: Values, share: Values, weight: float) -> Values:
    """Each card's relevance, raised where a reranker thinks more of it.

    Its favourites are as relevant as the best. If it rejects some cards, as a probability or a
    logit can, then its scale has a meaning, and what it accepts is relevant by itself.
    """
    is_logit = opinions.min() < 0 or opinions.max() > 1
    chances = (1 + np.tanh(opinions / 2)) / 2 if is_logit else opinions
    accepted = (chances > _ACCEPTS) & (chances.min() < _REJECTS)
    favoured = ranking.relevance.max() * share**_FAVOURITES
    raised: Values = np.maximum.reduce([ranking.relevance, favoured, weight * chances * accepted])
    return raised
