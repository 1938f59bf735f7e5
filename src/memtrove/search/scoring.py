"""From features to an order: a score is the weighted sum of the signals."""

from collections.abc import Mapping
from typing import Self

import attrs
import numpy as np
from numpy.typing import NDArray

from memtrove.model import times
from memtrove.model.records import Card
from memtrove.search import features, signals
from memtrove.search.features import Features
from memtrove.search.request import Mode, Request
from memtrove.search.signals import Values

_MATCHING = ("keywords", "meaning", "exact", "window", "reply", "thread_keywords", "thread_meaning")
"""The signals that say whether a memory answers. The others choose among those that do."""


@attrs.frozen
class Ranking:
    """Candidates, best first. Each array has a value for each card."""

    cards: list[Card]
    scores: Values
    shares: Mapping[str, Values]
    """For each signal, what it adds to the scores."""
    relevance: Values
    """All ones until `relevance.judge` has seen them."""
    exhausted: bool
    """Whether a deeper search would find no more."""

    @classmethod
    def of(cls, cards: list[Card], shares: Mapping[str, Values], *, exhausted: bool) -> Self:
        """*cards* by the sum of their *shares*, and the later written first among equals."""
        scores = sum(shares.values(), np.zeros(len(cards)))
        numbers = np.array([card.number for card in cards])
        unordered = cls(cards, scores, shares, np.ones(len(cards)), exhausted)
        return unordered.only(np.lexsort((numbers, scores))[::-1])

    def only(self, rows: NDArray[np.intp]) -> Self:
        """The cards at *rows*, in that order."""
        return attrs.evolve(
            self,
            cards=[self.cards[row] for row in rows.tolist()],
            scores=self.scores[rows],
            shares={name: each[rows] for name, each in self.shares.items()},
            relevance=self.relevance[rows],
        )

    def explain(self, index: int) -> dict[str, float]:
        """The signals that add to a card's score, and by how much."""
        return {name: float(each[index]) for name, each in self.shares.items() if each[index]}


def score(request: Request, measured: Features, *, roughly: bool = False) -> Ranking:
    """Order the candidates. To pick those whose neighbours are read, *roughly* is enough."""
    core, cards = request.handle.core, measured.candidates.cards
    if not cards:
        return Ranking.of([], {}, exhausted=measured.candidates.exhausted)
    weights, values = core.options.weights, dict(measured.signals)
    match = np.sum([getattr(weights, n) * values[n] for n in _MATCHING if n in values], axis=0)
    match /= sum(getattr(weights, name) for name in _MATCHING) or 1.0
    if not roughly:
        known, now = core.settings().policies, times.micros(request.now)
        values["strength"] = features.strength(cards, known, now) * match
    values["date"] = values.pop("date") * signals.weight_of_date(match, measured.traits)
    shares = {name: getattr(weights, name) * each for name, each in values.items()}
    if request.mode == Mode.KEYWORD:
        rows = np.flatnonzero(measured.counts.any(axis=1))
        cards, shares = [cards[row] for row in rows], {n: v[rows] for n, v in shares.items()}
    return Ranking.of(cards, shares, exhausted=measured.candidates.exhausted)
