"""Asks the reranker for a second opinion on the best candidates."""

import attrs
import numpy as np

from memtrove.engine.handle import Handle
from memtrove.search.ranking.query import Query
from memtrove.search.ranking.scoring import Ranking
from memtrove.system.logs import warn
from memtrove.text.snippets import snippet

_RERANKED = 30
_LONGEST = 1_000
"""Characters. Of a longer memory, the reranker reads the snippet."""


@attrs.define
class Opinions:
    """The reranker's scores for one query. It sees no text twice, and none after it has failed."""

    _handle: Handle
    _query: Query
    _by_text: dict[str, float] = attrs.field(factory=dict, init=False)
    _has_failed: bool = attrs.field(default=False, init=False)

    def on(self, ranking: Ranking) -> dict[int, float]:
        """Its score for each of the best, by number; none if there is no working reranker."""
        handle, query, options = self._handle, self._query, self._handle.core.options
        reranker = options.reranker
        if reranker is None or not options.weights.reranker or self._has_failed or len(ranking) < 2:
            return {}
        best = ranking.numbers[:_RERANKED].tolist()
        stored = {r.number: r.memory.content for r in handle.records(handle.visible(numbers=best))}
        texts = {number: stored[number] for number in best if number in stored}
        for number, text in texts.items():
            if len(text) > _LONGEST:
                texts[number] = snippet(text, query.terms, query.held_in)
        new = [text for text in dict.fromkeys(texts.values()) if text not in self._by_text]
        try:
            scores = np.asarray(reranker.rerank(query.text, new) if new else [], np.float64)
            if scores.shape != (len(new),) or not np.isfinite(scores).all():
                raise ValueError("it did not return a finite number for each text")
        except Exception as error:
            self._has_failed = True
            warn(f"The reranker failed ({error}). Going on without it.")
            return {}
        self._by_text.update(zip(new, scores.tolist(), strict=True))
        return {number: self._by_text[text] for number, text in texts.items()}
