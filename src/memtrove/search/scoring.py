"""From features to an order: a score is the weighted sum of the signals."""

from collections.abc import Mapping, Sequence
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
_LEAST = 0.01
"""Even a sentence that finds nothing relevant keeps its cards in order."""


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

    def with_share(self, name: str, share: Values) -> Self:
        """The order once *share* has been added to the scores."""
        shares, scores = {**self.shares, name: share}, self.scores + share
        raised = attrs.evolve(self, scores=scores, shares=shares)
        return raised.only(np.argsort(-scores, kind="stable"))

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


def merge(rankings: Sequence[Ranking]) -> Ranking:
    """One order from those of a long text's sentences. Each card keeps its best showing.

    Scores compare within one ranking only, so each is scaled by how relevant its best card is.
    """
    exhausted = all(ranking.exhausted for ranking in rankings)
    if len(found := [ranking for ranking in rankings if ranking.cards]) <= 1:
        return attrs.evolve((found or rankings)[0], exhausted=exhausted)
    top = max(ranking.scores[0] for ranking in found)
    factors = [top / (each.scores[0] or 1) * max(each.relevance.max(), _LEAST) for each in found]
    names = dict.fromkeys(name for ranking in found for name in ranking.shares)
    scaled = list(zip(factors, found, strict=True))
    shares = {
        name: np.concatenate([k * r.shares.get(name, np.zeros(len(r.cards))) for k, r in scaled])
        for name in names
    }
    cards = [card for ranking in found for card in ranking.cards]
    relevance = np.concatenate([ranking.relevance for ranking in found])
    surest = {cards[row].number: relevance[row] for row in relevance.argsort()}
    merged = Ranking.of(cards, shares, exhausted=exhausted)
    merged = merged.only(np.sort(np.unique([c.number for c in merged.cards], return_index=True)[1]))
    return attrs.evolve(merged, relevance=np.array([surest[card.number] for card in merged.cards]))
