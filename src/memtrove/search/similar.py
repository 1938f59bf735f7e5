"""Finding memories that look alike, so that a caller can decide. Nothing here merges."""

import math

import attrs
import numpy as np

from memtrove.engine import entries, languages
from memtrove.engine.handle import Handle
from memtrove.memories.succession import Succession
from memtrove.model import checks, times
from memtrove.model.filters import Filter
from memtrove.model.memory import Memory
from memtrove.model.records import Record
from memtrove.model.results import Hit
from memtrove.text import bm25, traits
from memtrove.text.analysis import Analyzer
from memtrove.text.keywords import Keywords
from memtrove.text.snippets import estimate_tokens, snippet

_SAME_MEANING, _SAME_WORDING = 0.75, 0.5
"""A cosine, and the share of terms that two texts have in common. Either is enough."""

_SPARE = 12

_LEAST_CORRECTED, _NEARLY_AS_CLOSE, _FOR_WORDING = 0.29, 0.12, 0.1
_STANDS_OUT, _MORE_PER_TERM, _LESS_FOR_A_CHANGE = 0.09, 0.029, 0.08
_ONE_CLAIM, _MANY_CLAIMS = 8, 18
"""Terms. The more a text says, the more it has in common with others without correcting them."""
_BACKGROUND, _USUAL_BACKGROUND = slice(3, 10), 0.12


@attrs.frozen
class _Neighbour:
    memory: Memory
    meaning: float
    wording: float

    @property
    def closeness(self) -> float:
        return max(self.meaning + _FOR_WORDING * self.wording, self.wording)

    @property
    def is_alike(self) -> bool:
        return self.meaning >= _SAME_MEANING or self.wording >= _SAME_WORDING

    def hit(self, terms: list[str], analyzer: Analyzer) -> Hit:
        by_meaning = self.meaning >= self.wording
        name, score = ("meaning", self.meaning) if by_meaning else ("wording", self.wording)
        return Hit(
            memory=self.memory,
            score=score,
            relevance=score,
            snippet=snippet(self.memory.content, terms, analyzer.terms),
            est_tokens=estimate_tokens(self.memory.content),
            explanation={name: score},
        )


def similar(handle: Handle, id: str, limit: int) -> list[Hit]:
    limit = checks.integer(limit, "limit", least=1, most=handle.limits.results)
    return look_alikes(handle, handle.find(id), handle.visible(), limit, reworded=True)


def look_alikes(
    handle: Handle, record: Record, among: Filter, limit: int, *, reworded: bool = False
) -> list[Hit]:
    """The live, current memories most like *record*, the closest first.

    With *reworded*, also what it may correct in other words.
    """
    now, analyzer = handle.now(), languages.for_queries(handle)
    where = attrs.evolve(among, live_at=times.micros(now))
    terms = _terms(record.memory, analyzer)
    cosines = _by_meaning(handle, record, where, limit + _SPARE)
    numbers = (cosines.keys() | _by_wording(handle, terms, where, limit + _SPARE)) - {record.number}
    others = handle.records(attrs.evolve(where, numbers=numbers))
    foreign = [
        r for r in (record, *others) if cosines and analyzer.guess(r.memory.content).is_foreign
    ]
    if foreign and handle.core.is_english_only(handle.core.settings()):
        cosines = {} if foreign[0] is record else cosines | {each.number: 0.0 for each in foreign}
    succession = Succession.of(handle, others, now)
    neighbours = [
        _Neighbour(
            other.memory,
            cosines.get(other.number, 0.0),
            _overlap(set(terms), set(_terms(other.memory, analyzer))),
        )
        for other in others
        if entries.says_something(other.memory) and succession.is_current(other.memory)
    ]
    bar = _bar_for_a_correction(record.memory, terms, neighbours) if reworded else math.inf
    hits = [n.hit(terms, analyzer) for n in neighbours if n.is_alike or n.closeness >= bar]
    return sorted(hits, key=lambda hit: -hit.score)[:limit]


def _terms(memory: Memory, analyzer: Analyzer) -> list[str]:
    return list(Keywords.of(memory.content, analyzer, analyzer.guess(memory.content)).shares)


def _bar_for_a_correction(new: Memory, terms: list[str], neighbours: list[_Neighbour]) -> float:
    """How close a claim has to be for *new* to be taken for its correction.

    No fixed cosine will do, since one project's notes are all near each other. What is corrected
    is the nearest, or nearly, and stands out from the rest of the neighbourhood.
    """
    ranked = sorted((neighbour.closeness for neighbour in neighbours), reverse=True)
    background = float(np.mean(ranked[_BACKGROUND] or _USUAL_BACKGROUND))
    lead = _STANDS_OUT + _MORE_PER_TERM * max(min(len(terms), _MANY_CLAIMS) - _ONE_CLAIM, 0)
    if traits.traits(new.content) & traits.CHANGE:
        lead -= _LESS_FOR_A_CHANGE
    return max(_LEAST_CORRECTED, background + lead, max(ranked, default=0) - _NEARLY_AS_CLOSE)


def _by_meaning(handle: Handle, record: Record, where: Filter, limit: int) -> dict[int, float]:
    for chunks in handle.storage.vectors(handle.visible(numbers=[record.number])).values():
        centre = chunks.mean(axis=0)
        centre /= np.linalg.norm(centre) or 1
        scale = handle.core.scale(handle.core.settings())
        nearest = handle.core.backend.vector_index.nearest(centre, where, limit)
        return {number: min(scale(cosine), 1.0) for number, cosine in nearest}
    return {}


def _by_wording(handle: Handle, terms: list[str], where: Filter, limit: int) -> set[int]:
    index = handle.core.backend.text_index
    weights = bm25.weights(index.statistics(terms, handle.spaces))
    return {number for number, _ in index.match(weights, where, limit)}


def _overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / max(len(one), len(other), 1)
