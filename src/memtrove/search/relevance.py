"""Whether a candidate bears on the query at all."""

import attrs
import numpy as np

from memtrove.search import signals
from memtrove.search.features import Features
from memtrove.search.query import Query
from memtrove.search.scoring import Ranking

FLOOR = 0.3
"""What `context` asks of a hit by default."""


def judge(query: Query, measured: Features, ranking: Ranking) -> Ranking:
    """*ranking*, with each card's relevance."""
    found = measured.candidates
    if not ranking.cards:
        return ranking
    held = (signals.counts(ranking.cards, query.terms) > 0).sum(axis=1) / max(len(query.terms), 1)
    near = np.zeros(len(held))
    if query.vector is not None:
        near = np.nan_to_num(signals.meaning(ranking.cards, query.vector, found.vectors))
    return attrs.evolve(ranking, relevance=np.maximum(near + 0.1, np.sqrt(held)).clip(0, 1))


def cut(ranking: Ranking, floor: float, places: int) -> Ranking:
    """The cards that reach *floor*. If they cannot fill *places*, a deeper search is in vain."""
    if not floor:
        return ranking
    kept = ranking.only(np.flatnonzero(ranking.relevance >= floor))
    return attrs.evolve(kept, exhausted=ranking.exhausted or len(kept.cards) < places)
