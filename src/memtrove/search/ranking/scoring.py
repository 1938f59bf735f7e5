"""From features to an order: a score is the weighted sum of the signals."""

from collections.abc import Sequence
from functools import reduce

import attrs
import numpy as np
from numpy.typing import NDArray

from memtrove.model.arrays import Integers
from memtrove.model.weights import Weights
from memtrove.search.ranking import signals
from memtrove.search.ranking.columns import Values
from memtrove.search.ranking.features import Features
from memtrove.search.ranking.query import Mode, Query

_MATCHING = ("keywords", "meaning", "exact", "window", "reply", "thread_keywords", "thread_meaning")
"""The signals that say whether a memory answers. The others choose among those that do."""
_LEAST = 0.01
"""Even a sentence that finds nothing relevant keeps its cards in order."""


@attrs.frozen(eq=False)
class Ranking:
    """Candidates, best first. Each array has a value for each."""

    rows: Integers
    """Where each is among the columns that were scored."""
    numbers: Integers
    folds: Integers
    """See `entries.fold`; zero for none."""
    scores: Values
    relevance: Values
    shares: Values
    """What each signal (a row) adds to each score (a column)."""
    names: tuple[str, ...]
    """The names of those signals."""

    def __len__(self) -> int:
        return len(self.rows)

    def only(self, places: NDArray[np.intp]) -> "Ranking":
        """The cards at *places*, in that order."""
        cards = self.rows[places], self.numbers[places], self.folds[places]
        shares = self.shares.take(places, axis=1)
        return Ranking(*cards, self.scores[places], self.relevance[places], shares, self.names)

    def best_first(self) -> "Ranking":
        """By score, and the later written first among equals."""
        return self.only(np.lexsort((self.numbers, self.scores))[::-1])

    def share(self, name: str) -> Values:
        """What the signal *name* adds to each score."""
        return self.shares[self.names.index(name)] if name in self.names else np.zeros(len(self))

    def with_share(self, name: str, share: Values) -> "Ranking":
        """The order once *share* has been added to the scores."""
        shares, scores = np.vstack([self.shares, share]), self.scores + share
        raised = attrs.evolve(self, scores=scores, names=(*self.names, name), shares=shares)
        return raised.only(np.argsort(-scores, kind="stable"))

    def explain(self, index: int) -> dict[str, float]:
        """The signals that add to a card's score, and by how much."""
        shares = zip(self.names, self.shares[:, index].tolist(), strict=True)
        return {name: share for name, share in shares if share}


_NONE = np.empty(0, np.int64)
NOTHING = Ranking(_NONE, _NONE, _NONE, np.empty(0), np.empty(0), np.empty((0, 0)), ())


def score(query: Query, measured: Features, strength: Values, weights: Weights) -> Ranking:
    """Order the candidates. Their relevance is all ones, until `relevance.judge` has seen them."""
    columns, values = measured.candidates.columns, dict(measured.signals)
    match = reduce(np.add, [getattr(weights, n) * values[n] for n in _MATCHING if n in values])
    match /= sum(getattr(weights, name) for name in _MATCHING) or 1.0
    values["strength"] = strength * match
    if (date := values.pop("date")).any():
        values["date"] = date * signals.weight_of_date(match, columns.traits)
    shares = np.array(list(values.values()))
    shares *= np.array([getattr(weights, name) for name in values])[:, None]
    cards = np.arange(len(columns)), columns.numbers, columns.cards.rows["fold"]
    ranking = Ranking(*cards, shares.sum(axis=0), np.ones(len(columns)), shares, tuple(values))
    if query.mode == Mode.KEYWORD:
        ranking = ranking.only(np.flatnonzero(measured.counts.any(axis=1)))
    return ranking.best_first()


def merge(rankings: Sequence[Ranking]) -> Ranking:
    """One order from those of a long text's sentences.

    Scores compare within one ranking only, so each is scaled by how relevant its best card is.
    """
    found = list(filter(None, rankings))
    if len(found) <= 1:
        return (found or rankings)[0]
    top = max(ranking.scores[0] for ranking in found)
    factors = [top / (each.scores[0] or 1) * max(each.relevance.max(), _LEAST) for each in found]
    return join(found, factors)


def join(found: Sequence[Ranking], factors: Sequence[float]) -> Ranking:
    """One order from several, each scaled by its factor. Each card keeps its best showing."""
    names = tuple(dict.fromkeys(name for ranking in found for name in ranking.names))
    scaled = zip(factors, found, strict=True)
    shares = np.hstack([k * np.array(list(map(each.share, names))) for k, each in scaled])
    folds = np.concatenate([ranking.folds for ranking in found])
    numbers = np.concatenate([ranking.numbers for ranking in found])
    relevance = np.concatenate([ranking.relevance for ranking in found])
    surest = {numbers[row]: relevance[row] for row in relevance.argsort()}
    rows = np.arange(len(numbers))
    merged = Ranking(
        rows, numbers, folds, shares.sum(axis=0), relevance, shares, names
    ).best_first()
    merged = merged.only(np.sort(np.unique(merged.numbers, return_index=True)[1]))
    return attrs.evolve(merged, relevance=np.array([surest[number] for number in merged.numbers]))
