"""From a query and its candidates to an order. Nothing here has a store, a clock or any I/O."""

from collections.abc import Mapping

import numpy as np

from memtrove.model.policies import TypePolicy
from memtrove.model.weights import Weights
from memtrove.search.ranking import features, recency, relevance, scoring
from memtrove.search.ranking.columns import Candidates
from memtrove.search.ranking.query import Query
from memtrove.search.ranking.scoring import Ranking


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
        share = np.array([opinions.get(number, least) - least for number in ranking.numbers])
        ranking = ranking.with_share("reranker", weights.reranker * (share / (share.max() or 1)))
    return recency.newer_first(query, found, ranking, weights.recency)
