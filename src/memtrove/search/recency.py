"""Of two memories that give different values for one thing, the newer comes first."""

import attrs

from memtrove.model.records import Card, Vectors
from memtrove.search.candidates import Candidates
from memtrove.search.query import Query
from memtrove.search.request import Request
from memtrove.search.scoring import Ranking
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


def newer_first(request: Request, query: Query, found: Candidates, ranking: Ranking) -> Ranking:
    """Lift a memory just above those that it outdates, by at most the weight of `recency`.

    A question about the past, or about a date, leaves the order as it is.
    """
    weight = request.handle.core.options.weights.recency
    if not weight or query.mentions or traits.is_about_the_past(query.text):
        return ranking
    claims = [
        _Claim.of(row, card, query, found)
        for row, card in enumerate(ranking.cards[:_COMPARED])
        if card.length <= _LONGEST_CLAIM and not card.traits & traits.QUESTION
    ]
    claims.sort(key=lambda claim: claim.time)
    scores = ranking.scores.copy()
    for place, new in enumerate(claims):
        for old in claims[:place]:
            needed = scores[old.row] + _MARGIN
            within_reach = scores[new.row] < needed <= ranking.scores[new.row] + weight
            if within_reach and new.outdates(old, query):
                scores[new.row] = needed
    lift = scores - ranking.scores
    return ranking.with_share("recency", lift) if lift.any() else ranking


@attrs.frozen
class _Claim:
    row: int
    card: Card
    terms: frozenset[str]
    vector: Vectors | None
    nearness: float
    """Its cosine with the query."""

    @classmethod
    def of(cls, row: int, card: Card, query: Query, found: Candidates) -> "_Claim":
        chunks, terms = found.vectors.get(card.number), frozenset(card.terms.split())
        if chunks is None or query.vector is None:
            return cls(row, card, terms, None, 0.0)
        return cls(row, card, terms, chunks[0], query.scale(float(chunks[0] @ query.vector)))

    @property
    def time(self) -> int:
        """When it was last known to hold."""
        return self.card.happened if self.card.traits & traits.DATED else self.card.confirmed

    def outdates(self, old: "_Claim", query: Query) -> bool:
        ours, theirs = self.card, old.card
        if (
            self.time <= old.time
            or ours.confidence < _LESS_TRUSTED * theirs.confidence
            or (None not in (ours.thread, theirs.thread) and ours.author != theirs.author)
        ):
            return False
        shared = len(self.terms & old.terms) / max(min(len(self.terms), len(old.terms)), 1)
        alike = 0.0
        if self.vector is not None and old.vector is not None:
            if self.nearness < old.nearness - _WORSE_ANSWER:
                return False
            alike = query.scale(float(self.vector @ old.vector))
        if max(ours.length, theirs.length) > _LONGEST_REWORDED:
            return shared >= _SAME_WORDS and old.terms.intersection(query.terms) <= self.terms
        reports_a_change = bool(ours.traits & traits.CHANGE) and max(alike, shared) >= _SAME_SUBJECT
        if lacking := old.terms.intersection(query.terms) - self.terms:
            # "Moved to Ghent" answers where someone lives. "The admin port moved" is another port.
            names = {*query.names, *query.identifiers}
            held = self.terms.intersection(query.terms)
            return reports_a_change and lacking.isdisjoint(names) and held <= names
        return reports_a_change or shared >= _SAME_WORDS or alike >= _SAME_MEANING
