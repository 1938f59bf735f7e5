"""From features to an order: a score is the weighted sum of the signals."""

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np
from numpy.typing import NDArray

from memtrove.model import times
from memtrove.model.records import Card
from memtrove.search import features, signals
from memtrove.search.columns import Integers
from memtrove.search.features import Features
from memtrove.search.request import Mode, Request
from memtrove.search.signals import Values

_MATCHING = ("keywords", "meaning", "exact", "window", "reply", "thread_keywords", "thread_meaning")
"""The signals that say whether a memory answers. The others choose among those that do."""
_LEAST = 0.01
"""Even a sentence that finds nothing relevant keeps its cards in order."""


@attrs.frozen
class Ranking:
    """Candidates, best first. Each array has a value for each card."""

    cards: list[Card]
    numbers: Integers
    scores: Values
    names: tuple[str, ...]
    """The signals that have a share in the scores."""
    shares: Values
    """What each of those (a row) adds to each card's score (a column)."""
    relevance: Values
    """All ones until `relevance.judge` has seen them."""
    exhausted: bool
    """Whether a deeper search would find no more."""

    def only(self, rows: NDArray[np.intp]) -> Self:
        """The cards at *rows*, in that order."""
        return attrs.evolve(
            self,
            cards=list(map(self.cards.__getitem__, rows.tolist())),
            numbers=self.numbers[rows],
            scores=self.scores[rows],
            shares=self.shares.take(rows, axis=1),
            relevance=self.relevance[rows],
        )

    def best_first(self) -> Self:
        """By score, and the later written first among equals."""
        return self.only(np.lexsort((self.numbers, self.scores))[::-1])

    def share(self, name: str) -> Values:
        """What the signal *name* adds to each score."""
        if name not in self.names:
            return np.zeros(len(self.cards))
        share: Values = self.shares[self.names.index(name)]
        return share

    def with_share(self, name: str, share: Values) -> Self:
        """The order once *share* has been added to the scores."""
        shares, scores = np.vstack([self.shares, share]), self.scores + share
        raised = attrs.evolve(self, scores=scores, names=(*self.names, name), shares=shares)
        return raised.only(np.argsort(-scores, kind="stable"))

    def explain(self, index: int) -> dict[str, float]:
        """The signals that add to a card's score, and by how much."""
        shares = zip(self.names, self.shares[:, index].tolist(), strict=True)
        return {name: share for name, share in shares if share}


def score(request: Request, measured: Features) -> Ranking:
    """Order the candidates."""
    found, weights = measured.candidates, request.handle.core.options.weights
    columns, values = found.columns, dict(measured.signals)
    if columns:
        match = np.sum([getattr(weights, n) * values[n] for n in _MATCHING if n in values], axis=0)
        match /= sum(getattr(weights, name) for name in _MATCHING) or 1.0
        known, now = request.settings.policies, times.micros(request.now)
        values["strength"] = features.strength(columns.cards, known, now) * match
        if (date := values.pop("date")).any():
            values["date"] = date * signals.weight_of_date(match, columns.traits)
    shares = np.array(list(values.values())).reshape(len(values), len(columns))
    shares *= np.array([getattr(weights, name) for name in values])[:, None]
    scores, relevance = shares.sum(axis=0), np.ones(len(columns))
    ranking = Ranking(
        columns.cards, columns.numbers, scores, tuple(values), shares, relevance, found.exhausted
    )
    if request.mode == Mode.KEYWORD:
        ranking = ranking.only(np.flatnonzero(measured.counts.any(axis=1)))
    return ranking.best_first()


def merge(rankings: Sequence[Ranking]) -> Ranking:
    """One order from those of a long text's sentences. Each card keeps its best showing.

    Scores compare within one ranking only, so each is scaled by how relevant its best card is.
    """
    exhausted = all(ranking.exhausted for ranking in rankings)
    if len(found := [ranking for ranking in rankings if ranking.cards]) <= 1:
        return attrs.evolve((found or rankings)[0], exhausted=exhausted)
    top = max(ranking.scores[0] for ranking in found)
    factors = [top / (each.scores[0] or 1) * max(each.relevance.max(), _LEAST) for each in found]
    names = tuple(dict.fromkeys(name for ranking in found for name in ranking.names))
    scaled = zip(factors, found, strict=True)
    shares = np.hstack([k * np.array(list(map(each.share, names))) for k, each in scaled])
    cards = [card for ranking in found for card in ranking.cards]
    numbers = np.concatenate([ranking.numbers for ranking in found])
    relevance = np.concatenate([ranking.relevance for ranking in found])
    surest = {cards[row].number: relevance[row] for row in relevance.argsort()}
    merged = Ranking(cards, numbers, shares.sum(axis=0), names, shares, relevance, exhausted)
    merged = merged.best_first()
    merged = merged.only(np.sort(np.unique(merged.numbers, return_index=True)[1]))
    return attrs.evolve(merged, relevance=np.array([surest[card.number] for card in merged.cards]))
