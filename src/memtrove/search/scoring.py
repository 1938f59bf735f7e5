"""From features to an order: a score is the weighted sum of the signals."""

from collections.abc import Mapping

import attrs
import numpy as np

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
    """Candidates, best first."""

    cards: list[Card]
    scores: list[float]
    shares: Mapping[str, Values]
    """For each signal, what it adds to each score."""
    exhausted: bool
    """Whether a deeper search would find no more."""

    def explain(self, index: int) -> dict[str, float]:
        """The signals that add to a card's score, and by how much."""
        return {name: float(each[index]) for name, each in self.shares.items() if each[index]}


def score(request: Request, measured: Features, *, roughly: bool = False) -> Ranking:
    """Order the candidates. To pick those whose neighbours are read, *roughly* is enough."""
    core, cards = request.handle.core, measured.candidates.cards
    if not cards:
        return Ranking([], [], {}, measured.candidates.exhausted)
    weights, values = core.options.weights, dict(measured.signals)
    match = np.sum([getattr(weights, n) * values[n] for n in _MATCHING if n in values], axis=0)
    match /= sum(getattr(weights, name) for name in _MATCHING) or 1.0
    if not roughly:
        known, now = core.settings().policies, times.micros(request.now)
        values["strength"] = features.strength(cards, known, now) * match
    values["date"] = values.pop("date") * signals.weight_of_date(match, measured.traits)
    shares = {name: getattr(weights, name) * each for name, each in values.items()}
    scores = np.sum(list(shares.values()), axis=0)
    order = np.lexsort(([card.number for card in cards], scores))[::-1]
    if request.mode == Mode.KEYWORD:
        order = order[measured.counts[order].any(axis=1)]
    return Ranking(
        [cards[row] for row in order.tolist()],
        scores[order].tolist(),
        {name: each[order] for name, each in shares.items()},
        measured.candidates.exhausted,
    )
