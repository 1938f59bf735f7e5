"""A second opinion on the best candidates, which is added to their scores."""

import numpy as np

from memtrove.logs import warn
from memtrove.search.query import Query
from memtrove.search.request import Request
from memtrove.search.scoring import Ranking
from memtrove.text.snippets import snippet

_RERANKED = 30
_LONGEST = 1_000
"""Characters. Of a longer memory, the reranker reads the snippet."""


def rerank(request: Request, query: Query, ranking: Ranking) -> Ranking:
    """*ranking*, with the reranker's share. If there is none, or it fails, nothing changes.

    Its scores may be logits or probabilities, so they are stretched to lie from 0 to 1.
    """
    handle, options = request.handle, request.handle.core.options
    if options.reranker is None or not options.weights.reranker or len(ranking) < 2:
        return ranking
    rows = {number: row for row, number in enumerate(ranking.numbers[:_RERANKED].tolist())}
    records = handle.records(handle.visible(numbers=rows.keys()))
    records.sort(key=lambda record: rows[record.number])
    texts = [
        text if len(text) <= _LONGEST else snippet(text, query.terms, query.analyzer.terms)
        for text in (record.memory.content for record in records)
    ]
    try:
        opinions = np.asarray(options.reranker.rerank(query.text, texts), np.float64)
        if opinions.shape != (len(texts),) or not np.isfinite(opinions).all():
            raise ValueError("it did not return a finite number for each text")
    except Exception as error:
        warn(f"The reranker failed ({error}). Going on without it.")
        return ranking
    share = np.zeros(len(ranking))
    if records and (spread := np.ptp(opinions)):
        share[[rows[record.number] for record in records]] = (opinions - opinions.min()) / spread
    return ranking.with_share("reranker", options.weights.reranker * share)
