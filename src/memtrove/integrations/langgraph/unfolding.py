"""A search's hits one by one: LangGraph wants each duplicate that `search` folds away."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from memtrove.errors import NotFound
from memtrove.integrations.langgraph import items
from memtrove.model.memory import Memory
from memtrove.model.results import Hit
from memtrove.store import MemoryStore
from memtrove.text.sameness import collapsing_form

_FIRST_ROUND = 20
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
    texts: set[str] = set()
    score = math.inf
    for page in _pages(store, query, filters, wanted):
        for hit in sorted(page, key=lambda hit: -hit.relevance) if by_relevance else page:
            texts.add(hit.memory.content)
            for id in [id for id in (hit.memory.id, *hit.collapsed) if id not in seen]:
                seen.add(id)
                with contextlib.suppress(NotFound):  # deleted a moment ago
                    if wanted(memory := hit.memory if id == hit.memory.id else store.get(id)):
                        score = min(score, hit.relevance if by_relevance else hit.score)
                        yield memory, score
    if len(seen) > store.limits.results:
        # That took several pages, and what a later one folds into an earlier one shows in neither.
        forms = set(map(collapsing_form, texts))
        for memory in store.list(**filters):
            if (
                memory.id not in seen
                and collapsing_form(memory.content) in forms
                and wanted(memory)
            ):
                yield memory, 0.0 if score == math.inf else score


def _pages(
    store: MemoryStore,
    query: str,
    filters: Mapping[str, Any],
    wanted: Callable[[Memory], bool] | None,
) -> Iterator[list[Hit]]:
    """Ever deeper searches, each from the top, as it can fold more twins into an early hit.

    No index knows what is *wanted*, and if few items are, the searches would go to the bottom. So
    items are tested between the rounds, and once all have been, only the wanted ones are searched.
    """
    untested: Iterator[Memory] | None = None
    passed: list[str] = []
    refused = False
    for depth in (_FIRST_ROUND * _GROWTH**round for round in itertools.count()):
        offset, limit = 0, min(depth, store.limits.results)
        while offset < depth:
            page = store.search(query, limit=limit, offset=offset, **filters)
            yield page.hits
            if page.next_offset is None:
                return
            offset = page.next_offset
            refused = refused or not (wanted is None or all(wanted(h.memory) for h in page.hits))
        if wanted and refused and len(passed) <= _MOST_NAMED:
            untested = untested or store.list(**filters)
            batch = list(itertools.islice(untested, depth * _READ_PER_HIT))
            passed += [items.address_of(memory) for memory in batch if wanted(memory)]
            if len(batch) < depth * _READ_PER_HIT and len(passed) <= _MOST_NAMED:
                if passed:
                    yield from _pages(store, query, {**filters, **items.only(passed)}, None)
                return
