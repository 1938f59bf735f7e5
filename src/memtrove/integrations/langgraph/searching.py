"""A search among the items that pass LangGraph's filter, of which no index knows all."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from memtrove.integrations.langgraph import items
from memtrove.model.memory import Memory
from memtrove.model.results import Hit
from memtrove.store import MemoryStore

_FIRST_PAGE = 20
_GROWTH = 5
_READ_PER_HIT = 50
"""Testing this many items costs about as much as a deep search spends on one hit."""
_MOST_NAMED = 5_000


def ranked(
    store: MemoryStore,
    query: str,
    filters: Mapping[str, Any],
    wanted: Callable[[Memory], bool],
    *,
    by_relevance: bool,
) -> Iterator[tuple[Memory, float]]:
    """Every *wanted* match once, best first, in the same order however far it is read."""
    seen: set[str] = set()
    score = math.inf
    for page in _pages(store, query, filters, wanted):
        for hit in sorted(page, key=lambda hit: -hit.relevance) if by_relevance else page:
            if hit.memory.id not in seen:
                seen.add(hit.memory.id)
                score = min(score, hit.relevance if by_relevance else hit.score)
                yield hit.memory, score


def _pages(
    store: MemoryStore, query: str, filters: Mapping[str, Any], wanted: Callable[[Memory], bool]
) -> Iterator[list[Hit]]:
    """The *wanted* hits of ever larger pages.

    If few items are wanted, the search would go to the bottom. So items are tested between the
    pages, and once all have been, the search starts again among those that passed.
    """
    untested: Iterator[Memory] | None = None
    passed: list[Memory] = []
    offset, limit = 0, min(_FIRST_PAGE, store.limits.results)
    while True:
        page = store.search(query, limit=limit, offset=offset, collapse=False, **filters)
        hits = [hit for hit in page.hits if wanted(hit.memory)]
        yield hits
        if page.next_offset is None:
            return
        if len(hits) < len(page.hits) and len(passed) <= _MOST_NAMED:
            untested = untested or store.list(**filters)
            batch = list(itertools.islice(untested, limit * _READ_PER_HIT))
            passed += filter(wanted, batch)
            if len(batch) < limit * _READ_PER_HIT and len(passed) <= _MOST_NAMED:
                if passed:
                    yield from _pages(store, query, {**filters, **items.only(passed)}, bool)
                return
        offset, limit = page.next_offset, min(limit * _GROWTH, store.limits.results)
