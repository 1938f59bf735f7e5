"""From features to an order: a score is the weighted sum of the signals."""

from collections.abc import Sequence
from functools import reduce
from typing import Self

import attrs
import numpy as np
from numpy.typing import NDArray

from memtrove.model import times
from memtrove.model.arrays import Integers
from memtrove.search import features, signals
from memtrove.search.columns import Values
from memtrove.search.features import Features
from memtrove.search.request import Mode, Request

_MATCHING = ("keywords", "meaning", "exact", "window", "reply", "thread_keywords", "thread_meaning")
"""The signals that say whether a memory answers. The others choose among those that do."""
_LEAST = 0.01
"""Even a sentence that finds nothing relevant keeps its cards in order."""


@attrs.frozen
class Ranking:
    """Candidates, best first. The first four arrays have a value for each."""

    rows: Integers
    """Where each is among the columns that were scored, and so in `folds` and `shares`."""
    numbers: Integers
    scores: Values
    relevance: Values
    """All ones until `relevance.judge` has seen them."""
    folds: Integers
    names: tuple[str, ...]
    """The signals that have a share in the scores."""
    shares: Values
    """What each of those (a row) adds to each card's score (a column)."""
    exhausted: bool
    """Whether a deeper search would find no more."""

    def __len__(self) -> int:
        return len(self.rows)

    def only(self, places: NDArray[np.intp]) -> Self:
        """The cards at *places*, in that order."""
        each = self.rows[places], self.numbers[places], self.scores[places], self.relevance[places]
        return type(self)(*each, self.folds, self.names, self.shares, self.exhausted)

    def best_first(self) -> Self:
        """By score, and the later written first among equals."""
        return self.only(np.lexsort((self.numbers, self.scores))[::-1])

    def share(self, name: str) -> Values:
        """What the signal *name* adds to each score."""
        if name not in self.names:
            return np.zeros(len(self))
        share: Values = self.shares[self.names.index(name), self.rows]
        return share

    def with_share(self, name: str, share: Values) -> Self:
        """The order once *share* has been added to the scores."""
        shares, scores = np.vstack([self.shares, np.zeros(len(self.folds))]), self.scores + share
        shares[-1, self.rows] = share
        raised = attrs.evolve(self, scores=scores, names=(*self.names, name), shares=shares)
        return raised.only(np.argsort(-scores, kind="stable"))

    def fold(self, index: int) -> int | None:
        """See `Entry.fold`."""
        return self.folds.item(self.rows.item(index)) or None

    def explain(self, index: int) -> dict[str, float]:
        """The signals that add to a card's score, and by how much."""
        shares = zip(self.names, self.shares[:, self.rows.item(index)].tolist(), strict=True)
        return {name: share for name, share in shares if share}


def score(request: Request, measured: Features) -> Ranking:
    """Order the candidates."""
    found, weights = measured.candidates, request.handle.core.options.weights
    columns, values = found.columns, dict(measured.signals)
    if columns:
        match = reduce(np.add, [getattr(weights, n) * values[n] for n in _MATCHING if n in values])
        match /= sum(getattr(weights, name) for name in _MATCHING) or 1.0
        known, now = request.settings.policies, times.micros(request.now)
        values["strength"] = features.strength(columns.cards, known, now) * match
        if (date := values.pop("date")).any():
            values["date"] = date * signals.weight_of_date(match, columns.traits)
    shares = np.array(list(values.values())).reshape(len(values), len(columns))
    shares *= np.array([getattr(weights, name) for name in values])[:, None]
    scores, relevance = shares.sum(axis=0), np.ones(len(columns))
    each = np.arange(len(columns)), columns.numbers, scores, relevance
    ranking = Ranking(*each, columns.cards.rows["fold"], tuple(values), shares, found.exhausted)
    if request.mode == Mode.KEYWORD:
        ranking = ranking.only(np.flatnonzero(measured.counts.any(axis=1)))
    return ranking.best_first()


def merge(rankings: Sequence[Ranking]) -> Ranking:
    """One order from those of a long text's sentences. Each card keeps its best showing.

    Scores compare within one ranking only, so each is scaled by how relevant its best card is.
    """
    exhausted = all(ranking.exhausted for ranking in rankings)
    if len(found := list(filter(None, rankings))) <= 1:
        ranking = (found or rankings)[0]
        return ranking if ranking.exhausted == exhausted else attrs.evolve(ranking, exhausted=False)
    top = max(ranking.scores[0] for ranking in found)
    factors = [top / (each.scores[0] or 1) * max(each.relevance.max(), _LEAST) for each in found]
    names = tuple(dict.fromkeys(name for ranking in found for name in ranking.names))
    scaled = zip(factors, found, strict=True)
    shares = np.hstack([k * np.array(list(map(each.share, names))) for k, each in scaled])
    folds = np.concatenate([ranking.folds[ranking.rows] for ranking in found])
    numbers = np.concatenate([ranking.numbers for ranking in found])
    relevance = np.concatenate([ranking.relevance for ranking in found])
    surest = {numbers[row]: relevance[row] for row in relevance.argsort()}
    each = np.arange(len(numbers)), numbers, shares.sum(axis=0), relevance
    merged = Ranking(*each, folds, names, shares, exhausted).best_first()
    merged = merged.only(np.sort(np.unique(merged.numbers, return_index=True)[1]))
    return attrs.evolve(merged, relevance=np.array([surest[number] for number in merged.numbers]))
