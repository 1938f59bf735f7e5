"""Finding memories that look alike, so that a caller can decide. Nothing here merges."""

import attrs
import numpy as np

from memtrove.engine import entries, languages
from memtrove.engine.handle import Handle
from memtrove.engine.succession import Succession
from memtrove.model import checks, times
from memtrove.model.filters import Filter
from memtrove.model.records import Record
from memtrove.model.results import Hit
from memtrove.text import bm25
from memtrove.text.snippets import estimate_tokens, snippet

_THRESHOLDS = {"meaning": 0.75, "wording": 0.5}
"""A cosine, and the share of terms that two texts have in common. Either is enough."""

_SPARE = 10


def similar(handle: Handle, id: str, limit: int) -> list[Hit]:
    limit = checks.integer(limit, "limit", least=1, most=handle.limits.results)
    return look_alikes(handle, handle.find(id), handle.visible(), limit)


def look_alikes(handle: Handle, record: Record, among: Filter, limit: int) -> list[Hit]:
    """The live, current memories most like *record*, the closest first."""
    now, analyzer = handle.now(), languages.for_queries(handle)
    where = attrs.evolve(among, live_at=times.micros(now))
    terms = analyzer.query_terms(record.memory.content)
    cosines = _by_meaning(handle, record, where, limit + _SPARE)
    numbers = (cosines.keys() | _by_wording(handle, terms, where, limit + _SPARE)) - {record.number}
    others = handle.records(attrs.evolve(where, numbers=numbers))
    succession = Succession.of(handle, others, now)
    hits = []
    for other in others:
        memory = other.memory
        measures = {
            "meaning": cosines.get(other.number, 0.0),
            "wording": _overlap(set(terms), set(analyzer.query_terms(memory.content))),
        }
        passed = {name: value for name, value in measures.items() if value >= _THRESHOLDS[name]}
        if passed and entries.says_something(memory) and succession.is_current(memory):
            best = max(passed, key=passed.__getitem__)
            hits.append(
                Hit(
                    memory=memory,
                    score=passed[best],
                    relevance=min(passed[best], 1.0),
                    snippet=snippet(memory.content, terms, analyzer.terms),
                    est_tokens=estimate_tokens(memory.content),
                    explanation={best: passed[best]},
                )
            )
    return sorted(hits, key=lambda hit: -hit.score)[:limit]


def _by_meaning(handle: Handle, record: Record, where: Filter, limit: int) -> dict[int, float]:
    for chunks in handle.storage.vectors(handle.visible(numbers=[record.number])).values():
        centre = chunks.mean(axis=0)
        centre /= np.linalg.norm(centre) or 1
        return dict(handle.core.backend.vector_index.nearest(centre, where, limit))
    return {}


def _by_wording(handle: Handle, terms: list[str], where: Filter, limit: int) -> set[int]:
    index = handle.core.backend.text_index
    weights = bm25.weights(index.statistics(terms, handle.spaces))
    return {number for number, _ in index.match(weights, where, limit)}


def _overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / max(len(one), len(other), 1)
