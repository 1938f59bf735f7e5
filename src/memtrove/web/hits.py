"""A search's hits as the page shows them: with the matched words, and the reasons in words."""

import collections
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import attrs

from memtrove.model.results import Hit
from memtrove.store import MemoryStore
from memtrove.web import wording
from memtrove.web.visit import Slice, Visit

_HITS = 20
_RELEVANT = 0.3
"""What `context` asks of a hit."""
_MOST_REASONS, _MOST_WORDS = 3, 6
_NOTABLE = 0.1
"""A signal with less than this part of the score is no reason."""
_STRONGER = 1.05
_WITHOUT_A_THREAD = {
    "window": "keywords",
    "thread_keywords": "keywords",
    "thread_meaning": "meaning",
    "opening": "substance",
}
"""A memory outside threads is its own thread, so these signals only repeat its own."""
_USUAL = {"strength", "role", "length", "substance", "opening"}
"""Nearly every hit has these. They are a reason only where they decide the order."""


@attrs.frozen
class Shown:
    hit: Hit
    relevance: float
    """Its own, but no more than that of a hit above it."""
    marks: list[tuple[int, int]]
    """The matched words in its snippet."""
    shares: dict[str, float]
    reasons: list[str]

    @property
    def passage(self) -> str | None:
        """Where the snippet lies in a longer text, for a link."""
        text, content = self.hit.snippet.strip("…"), self.hit.memory.content
        start = content.find(text)
        return (
            f"{start}-{start + len(text)}" if start >= 0 and self.hit.snippet != content else None
        )


@attrs.frozen
class Found:
    page: Slice[Shown]
    any_relevant: bool
    embedder_failed: bool


def search(visit: Visit, query: str, filters: dict[str, Any]) -> Found:
    """The pages before this one are read too, since relevance must fall across them."""
    store, wanted = visit.store, visit.offset + _HITS + 1
    hits: list[Hit] = []
    offset: int | None = 0
    failed = False
    while offset is not None and offset < wanted:
        limit = min(wanted - offset, store.limits.results)
        found = store.search(query, limit=limit, offset=offset, **filters)
        hits, offset, failed = hits + found.hits, found.next_offset, found.embedder_failed
    falling = itertools.accumulate((hit.relevance for hit in hits), min)
    page = visit.slice(zip(hits, [*hits[1:], None], falling, strict=False), size=_HITS)
    marks = store.matches(query, [hit.snippet for hit, _, _ in page.items])
    shown = [
        Shown(hit, relevance, spans, _shares(hit), _reasons(store, query, hit, below, spans))
        for (hit, below, relevance), spans in zip(page.items, marks, strict=True)
    ]
    any_relevant = any(hit.relevance >= _RELEVANT for hit in hits)
    return Found(Slice(shown, page.previous, page.next), any_relevant, failed)


def _shares(hit: Hit, beside: Hit | None = None) -> dict[str, float]:
    """Each signal's share of the score, the largest first, as they are named for *beside*."""
    folded = {} if (beside or hit).memory.thread else _WITHOUT_A_THREAD
    shares = collections.defaultdict[str, float](float)
    for name, share in hit.explanation.items():
        shares[folded.get(name, name)] += share
    return dict(sorted(shares.items(), key=lambda each: -each[1]))


def _reasons(
    store: MemoryStore, query: str, hit: Hit, below: Hit | None, marks: Sequence[tuple[int, int]]
) -> list[str]:
    """Which words match, what else counts most, and what puts it above the hit *below*."""
    shares = _shares(hit)
    sentences = {name: wording.reason(name) for name, share in shares.items() if share > 0}
    sentences.pop("keywords", None)
    if hit.relevance < _RELEVANT:
        sentences |= {name: text for name, text in wording.NOT_NEAR.items() if name in sentences}
    words = " ".join(_matched(store, query, hit, marks))
    notable = [n for n in sentences if shares[n] >= _NOTABLE * hit.score and n not in _USUAL]
    if words:
        sentences["keywords"], notable = words, ["keywords", *notable]
    theirs = _shares(below, hit) if below and below.score < hit.score else shares
    leads = {name: share - theirs.get(name, 0) for name, share in shares.items()}
    # Its share grows with the match, so it leads even where the two are equally strong.
    if below and store.strength(hit.memory.id) < _STRONGER * store.strength(below.memory.id):
        leads.pop("strength", None)
    deciding = max(leads, key=leads.__getitem__, default="")
    if deciding in sentences and leads[deciding] > 0:
        sentences[deciding] += " This does most to put it above the next hit."
        if deciding not in notable[:_MOST_REASONS]:
            notable = [*notable[: _MOST_REASONS - 1], deciding]
    reasons = [sentences[name] for name in notable[:_MOST_REASONS]]
    return reasons or ["It has none of your words, and little else speaks for it."]


def _matched(
    store: MemoryStore, query: str, hit: Hit, marks: Sequence[tuple[int, int]]
) -> Iterator[str]:
    words = {hit.snippet[a:b].casefold(): hit.snippet[a:b] for a, b in marks}
    topics = hit.memory.topics + hit.memory.macro_topics
    tagged = list(itertools.compress(topics, store.matches(query, topics))) if topics else []
    for where, found in (("text", list(words.values())), ("topics", tagged)):
        if found:
            quoted = ", ".join(f"“{each}”" for each in found[:_MOST_WORDS])
            yield f"Your words match {quoted} in its {where}."
