"""A search, from top to bottom. Each stage takes values and returns a value."""

import itertools

from memtrove.engine import upkeep
from memtrove.model.results import Page
from memtrove.search.arranging import Order, arrange, fold_the_rest
from memtrove.search.candidates import gather, propose
from memtrove.search.features import measure
from memtrove.search.pages import page
from memtrove.search.query import parse
from memtrove.search.recency import newer_first
from memtrove.search.relevance import cut, judge
from memtrove.search.request import Request
from memtrove.search.reranking import rerank
from memtrove.search.scoring import merge, score

DEPTH = 36
"""How many candidates each index is asked for in the first round."""
_PLACES = 25
"""How many places the first round fills."""
_GROWTH = 5


def search(request: Request) -> Page:
    """Candidates come in rounds of growing depth, and each round fills a fixed stretch of places.

    So the order does not depend on the page that is asked for, and pages fit together.
    """
    queries = parse(request)
    if queries[0].vector is not None:
        upkeep.expect_vectors(request.handle)
    order, needed = Order(), request.offset + request.limit + 1
    for scale in (_GROWTH**round for round in itertools.count()):
        rankings = []
        for query in queries:
            proposal = propose(request, query, DEPTH * scale)
            candidates = gather(request, query, proposal)
            features = measure(query, candidates)
            ranking = score(request, features)
            ranking = judge(request, query, features, ranking)
            ranking = rerank(request, query, ranking)
            rankings.append(newer_first(request, query, candidates, ranking))
        ranking = cut(merge(rankings), request.min_relevance, _PLACES * scale)
        count = needed if ranking.exhausted else min(needed, _PLACES * scale)
        order = arrange(request, ranking, order, count)
        if ranking.exhausted or len(order.places) >= needed:
            break
    return page(request, queries, fold_the_rest(request, ranking, order))
