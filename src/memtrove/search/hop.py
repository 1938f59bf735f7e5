"""The second hop: a query describes someone, a hit names them, and the name is searched for.

"Where does my sister work?" finds "My sister Maya called", and so "Maya has started at Siemens".
The cues are English.
"""

from collections.abc import Callable
from typing import NamedTuple

import attrs
import numpy as np

from memtrove.engine import labels
from memtrove.memories.succession import Succession
from memtrove.model.records import Record
from memtrove.search.ranking import scoring
from memtrove.search.ranking.query import Mode, Query
from memtrove.search.ranking.scoring import Ranking
from memtrove.search.request import Request
from memtrove.search.retrieval import parse
from memtrove.text import english, entities, patterns, words

_DESCRIPTION = patterns.lazy(
    r"\b(?:[Mm]y|[Oo]ur|(?!(?:What|Who|Where|When|How|It|That|There|Let)')[A-Z]\w+'s) "
    r"(?P<owned>[a-z]+(?: [a-z]+)?)"
    r"|\b[Tt]he (?P<which>[a-z]+(?: [a-z]+)?) (?:who|that|which|where|I|we)\b"
)
_SENTENCE = patterns.lazy(r"(?:\b(?:Mrs?|Ms|Dr|Prof)\.|\.(?=\w)|[^.!?\n])+")
_READ, _FOLLOWERS = 3, 2
"""How many of the best hits may give the name, and how many hits it may bring."""
_LONGEST = 2_000
_NEAR = 5
"""The most words from the description to the name."""
_COMMON, _COMMON_SHARE = 20, 0.03
"""A name in more memories than both of these leads everywhere."""
_BEHIND = 0.99


class _Bridge(NamedTuple):
    place: int
    """Of the hit that gives the name."""
    name: str


def widened(
    request: Request, query: Query, ranking: Ranking, rank: Callable[[Request, Query], Ranking]
) -> Ranking:
    """*ranking*, with the best of a second search behind the hit that led to them."""
    text = words.normalise(query.text)
    described = _DESCRIPTION.search(text) if query.mode == Mode.HYBRID else None
    if not (described and ranking):
        return ranking
    handle, best = request.handle, ranking.numbers[:_READ].tolist()
    records = {record.number: record for record in handle.records(handle.visible(numbers=best))}
    nouns = (described["owned"] or described["which"]).split()
    terms = {t for w in nouns if w not in english.STOP_WORDS for t in query.analyzer.terms(w)}
    bridges = (
        _Bridge(place, name)
        for place, number in enumerate(best)
        if number in records and request.selection.admits(records[number].memory)
        for name in _names(request, query, records[number], terms)
        if Succession.of(handle, [records[number]], request.now).is_current(records[number].memory)
    )
    bridge = next((each for each in bridges if _is_rare(request, query, each.name)), None)
    if bridge is None:
        return ranking
    naming = handle.label(labels.By.ENTITY, *entities.key(bridge.name))
    second = attrs.evolve(
        request,
        text=f"{text[: described.start()]}{bridge.name} {text[described.start() :]}",
        subjects=(),
        where=attrs.evolve(request.where, labels=[*request.where.labels, *naming]),
        excluded=request.excluded | set(best[: bridge.place + 1]),
    )
    found = rank(second, parse(second)[0])
    if not found:
        return ranking
    found = found.only(np.arange(min(len(found), _FOLLOWERS)))
    found = attrs.evolve(found, relevance=found.relevance.clip(0, ranking.relevance[bridge.place]))
    factor = _BEHIND * ranking.scores[bridge.place] / (found.scores[0] or 1)
    return scoring.join([ranking, found], [1, factor])


def _names(request: Request, query: Query, record: Record, terms: set[str]) -> list[str]:
    """The new names that stand near one of *terms* in a sentence of *record*, the nearest first."""
    text = request.handle.secrets.hide(record.memory.content)[:_LONGEST]
    known = {*query.terms, *query.analyzer.terms(record.memory.author or "")}
    near = []
    for sentence in _SENTENCE.findall(words.normalise(text)):
        if terms.isdisjoint(query.analyzer.terms(sentence)):
            continue
        said = [set(query.analyzer.terms(word)) for word in sentence.split()]
        anchors = [at for at, each in enumerate(said) if each & terms]
        for name in entities.find(sentence):
            own = set(query.analyzer.terms(name.text))
            if name.certainty and own.isdisjoint(known):
                gaps = (
                    abs(at - to) for at, each in enumerate(said) if each & own for to in anchors
                )
                near.append((min(gaps, default=_NEAR + 1), name.text))
    return [name for gap, name in sorted(near) if gap <= _NEAR]


def _is_rare(request: Request, query: Query, name: str) -> bool:
    """Whether other memories have *name* too, but only a few."""
    index, terms = request.handle.core.backend.text_index, query.analyzer.content_terms(name)
    statistics = index.statistics(terms, request.where.spaces or ())
    holders = max(statistics.frequencies.values(), default=0)
    return 1 < holders <= max(_COMMON, _COMMON_SHARE * statistics.documents)
