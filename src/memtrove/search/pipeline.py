"""A search, from top to bottom: retrieve, rank, arrange."""

import itertools
from collections.abc import Sequence

import numpy as np

from memtrove.maintenance import backfill
from memtrove.model import times
from memtrove.model.results import Page
from memtrove.search import hop
from memtrove.search.arranging import Order, excerpt
from memtrove.search.ranking import rank
from memtrove.search.ranking.query import Mode, Query
from memtrove.search.ranking.scoring import Ranking, merge
from memtrove.search.request import Request
from memtrove.search.reranking import Opinions
from memtrove.search.retrieval import is_readable, parse, retrieve

DEPTH = 36
"""How many candidates each index is asked for in the first round."""
_PLACES = 25
"""How many places the first round fills."""
_GROWTH = 5


def search(request: Request) -> Page:
    queries, failed = begin(request)
    places, end = arrange(request, queries).places, request.offset + request.limit
    hits = [
        place.hit(excerpt(request.handle, place.record, queries))
        for place in places[request.offset : end]
    ]
    return Page(
        hits, sum(hit.est_tokens for hit in hits), end if len(places) > end else None, failed
    )


def begin(request: Request) -> tuple[list[Query], bool]:
    """The request's queries, and whether the embedder has failed on them."""
    handle, queries, failed = request.handle, parse(request), False
    if queries[0].vector is not None:
        backfill.expect_vectors(handle)
    elif request.mode != Mode.KEYWORD and is_readable(request, queries[0].analyzer, request.text):
        failed = handle.core.embedding.choice(request.settings.values.model) is not None
    return queries, failed


def arrange(request: Request, queries: Sequence[Query], depth: int = DEPTH) -> Order:
    """Candidates come in rounds of growing depth, and each round fills a fixed stretch of places.

    So the order does not depend on the page that is asked for, and pages fit together.
    """
    handle = request.handle
    rules = handle.core.options.weights, request.settings.policies, times.micros(request.now)
    opinions = {query: Opinions(handle, query) for query in queries}
    order, end = Order(request), request.offset + request.limit

    def rank_again(second: Request, query: Query) -> Ranking:
        return rank(query, retrieve(second, query, DEPTH)[0], *rules)

    for scale in (_GROWTH**round for round in itertools.count()):
        rankings, exhausted = [], True
        for query in queries:
            found, is_all = retrieve(request, query, depth * scale)
            ranking = rank(query, found, *rules)
            if scores := opinions[query].on(ranking):
                ranking = rank(query, found, *rules, scores)
            rankings.append(ranking)
            exhausted &= is_all
        if scale == 1 and len(queries) == 1:
            rankings = [hop.widened(request, queries[0], rankings[0], rank_again)]
        ranking = merge(rankings)
        if request.min_relevance:
            ranking = ranking.only(np.flatnonzero(ranking.relevance >= request.min_relevance))
            exhausted |= len(ranking) < _PLACES * scale  # A deeper search would be in vain.
        order.extend(ranking, end + 1 if exhausted else min(end + 1, _PLACES * scale))
        if exhausted or len(order) > end:
            break
    order.fold_the_rest()
    return order
