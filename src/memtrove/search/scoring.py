"""From cards to each signal's share of their scores."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np
from numpy.typing import NDArray

from memtrove.model.records import Card, Statistics, Vectors
from memtrove.model.weights import Weights
from memtrove.search import signals, threads
from memtrove.search.query import Query
from memtrove.search.signals import Values
from memtrove.text import bm25

_MATCHING = ("keywords", "meaning", "exact", "window", "reply", "thread_keywords", "thread_meaning")
"""The signals that say whether a memory answers. The others choose among those that do."""
_REPLY_AS_MATCH = 0.25
_AUTHOR_AS_KEYWORD = 0.2
"""What is left of a term's weight once it has served to name an author."""


@attrs.frozen
class Scorer:
    """Weighs the signals of cards that are in reading order."""

    query: Query
    statistics: Statistics
    vector: Vectors | None
    weights: Weights

    def shares(
        self, cards: Sequence[Card], vectors: Mapping[int, Vectors], strength: Values | float = 0.0
    ) -> dict[str, Values]:
        query, weights = self.query, self.weights
        named = signals.named_authors(cards, query)
        bits = np.array([card.traits for card in cards], np.int64)
        meaning = np.zeros(len(cards))
        if self.vector is not None:
            meaning = signals.meaning(cards, self.vector, vectors)
        if query.mode == "semantic":
            # Each memory stands alone here, so it is its own thread.
            values = dict.fromkeys(("meaning", "thread_meaning"), np.nan_to_num(meaning))
        else:
            values = self._from_text(cards, bits, meaning, {t for ts in named.values() for t in ts})
        match = np.sum([getattr(weights, n) * values[n] for n in _MATCHING if n in values], axis=0)
        match /= sum(getattr(weights, name) for name in _MATCHING) or 1.0
        values["author"] = signals.author(cards, named, query.names if "keywords" in values else ())
        values["strength"] = strength * match
        values["date"] = np.zeros(len(cards))
        if periods := [period for readings in query.mentions for period in readings]:
            closeness = signals.closeness([card.happened for card in cards], periods)
            values["date"] = signals.say_of_date(match, bits) * closeness
        return {name: getattr(weights, name) * each for name, each in values.items()}

    def _from_text(
        self, cards: Sequence[Card], bits: NDArray[np.int64], meaning: Values, authors: set[str]
    ) -> dict[str, Values]:
        query, statistics = self.query, self.statistics
        rarity = [bm25.idf(statistics.frequencies[t], statistics.documents) for t in query.terms]
        idf = np.multiply(rarity, query.shares)
        idf[[term in authors for term in query.terms]] *= _AUTHOR_AS_KEYWORD
        mean_length = max(statistics.total_length / max(statistics.documents, 1), 1.0)
        counts = signals.counts(cards, query.terms)
        lengths = np.array([card.length for card in cards]) / mean_length
        threaded = np.array([card.thread is not None for card in cards])
        groups = threads.groups(cards)

        keywords = signals.keywords(counts, idf, lengths)
        meaning = signals.with_guesses(meaning, keywords)
        identifiers = [term in query.identifiers for term in query.terms]
        wording = signals.say_of_keywords(counts, idf, identifiers) if meaning.any() else 1.0
        own = signals.own_match(wording * keywords, meaning)
        reply = wording * threads.reply(cards, keywords)
        context = signals.say_of_context(np.maximum(own, _REPLY_AS_MATCH * reply), threaded)
        form = signals.say_of_form(own)
        return {
            "keywords": wording * keywords,
            "meaning": meaning,
            "exact": signals.exact(counts, identifiers, sum(query.shares)),
            "window": wording * context * threads.window(cards, groups, counts, idf, mean_length),
            "reply": reply,
            "thread_keywords": wording * context * threads.coverage(counts, idf, groups),
            "thread_meaning": context * threads.best(meaning, groups),
            "answer": form * signals.has(bits, query.asks_for),
            "length": form * signals.length(lengths, threaded),
            "substance": form * signals.substance(bits, threaded),
        }
