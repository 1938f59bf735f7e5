"""Of two memories that give different values for one thing, the newer comes first."""

import functools

import attrs
import numpy as np

from memtrove.model.arrays import codes
from memtrove.model.records import Vectors
from memtrove.search.ranking.columns import Candidates
from memtrove.search.ranking.query import Query
from memtrove.search.ranking.scoring import Ranking
from memtrove.text import traits

_COMPARED = 8
"""Only the best candidates are compared with each other."""
_LONGEST_CLAIM = 40
"""Terms. A longer text says too many things for a later one to outdate it."""
_LONGEST_REWORDED = 20
"""Terms. Longer texts on one subject are near in meaning without contradicting each other."""
_SAME_WORDS, _SAME_MEANING, _SAME_SUBJECT = 0.6, 0.6, 0.3
_WORSE_ANSWER = 0.15
"""By this much the newer one's cosine with the query may be lower."""
_LESS_TRUSTED = 0.75
_MARGIN = 0.01


def newer_first(query: Query, found: Candidates, ranking: Ranking, weight: float) -> Ranking:
    """Lift a memory just above those that it outdates, by at most *weight*.

    A question about the past, or about a date, leaves the order as it is.
    """
    if not weight or query.mentions or traits.is_about_the_past(query.text):
        return ranking
    rows = ranking.rows[:_COMPARED]
    best = found.columns.cards.rows.take(rows)
    fields = ("length", "traits", "happened", "confirmed", "confidence", "thread")
    cards = zip(rows.tolist(), *(best[field].tolist() for field in fields), strict=True)
    claims = [_Claim(query, found, place, *card) for place, card in enumerate(cards)]
    claims = [c for c in claims if c.length <= _LONGEST_CLAIM and not c.traits & traits.QUESTION]
    claims.sort(key=lambda claim: claim.time)
    earned = ranking.scores[:_COMPARED].tolist()
    scores = earned.copy()
    for later, new in enumerate(claims):
        for old in claims[:later]:
            needed = scores[old.place] + _MARGIN
            if scores[new.place] < needed <= earned[new.place] + weight and new.outdates(old):
                scores[new.place] = needed
    if scores == earned:
        return ranking
    lift = np.zeros(len(ranking))
    lift[:_COMPARED] = np.subtract(scores, earned)
    return ranking.with_share("recency", lift)


@attrs.frozen
class _Claim:
    query: Query
    found: Candidates
    place: int
    row: int
    length: int
    traits: int
    happened: int
    confirmed: int
    confidence: float
    thread: int

    @property
    def time(self) -> int:
        """When it was last known to hold."""
        return self.happened if self.traits & traits.DATED else self.confirmed

    @functools.cached_property
    def terms(self) -> frozenset[int]:
        return frozenset(self.found.columns.terms_of(self.row).tolist())

    @functools.cached_property
    def vector(self) -> Vectors | None:
        return self.found.meanings.first(self.row)

    def outdates(self, old: "_Claim") -> bool:
        query, speakers = self.query, self.found.columns.speakers
        if (
            self.time <= old.time
            or self.confidence < _LESS_TRUSTED * old.confidence
            or (self.thread and old.thread and speakers[self.row] != speakers[old.row])
        ):
            return False
        shared = len(self.terms & old.terms) / max(min(len(self.terms), len(old.terms)), 1)
        asked, alike = set(codes(query.keywords.forms()).tolist()), 0.0
        if self.vector is not None and old.vector is not None and query.vector is not None:
            ours, theirs = (query.scale(float(v @ query.vector)) for v in (self.vector, old.vector))
            if ours < theirs - _WORSE_ANSWER:
                return False
            alike = query.scale(float(self.vector @ old.vector))
        if max(self.length, old.length) > _LONGEST_REWORDED:
            return shared >= _SAME_WORDS and old.terms & asked <= self.terms
        reports_a_change = bool(self.traits & traits.CHANGE) and max(alike, shared) >= _SAME_SUBJECT
        if lacking := (old.terms & asked) - self.terms:
            # "Moved to Ghent" answers where someone lives. "The admin port moved" is another port.
            names = set(codes((*query.names, *query.identifiers)).tolist())
            return reports_a_change and lacking.isdisjoint(names) and self.terms & asked <= names
        return reports_a_change or shared >= _SAME_WORDS or alike >= _SAME_MEANING
