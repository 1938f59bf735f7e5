"""A search's hits one by one: LangGraph wants each duplicate that `search` folds away."""

import contextlib
import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

from memtrove.errors import NotFound
from memtrove.model.memory import Memory
from memtrove.model.results import Hit
from memtrove.store import MemoryStore
from memtrove.text.sameness import collapsing_form

_FIRST_ROUND = 20
_GROWTH = 5


def ranked(
    store: MemoryStore, query: str, filters: Mapping[str, Any]
) -> Iterator[tuple[Memory, float]]:
    """Every match once, best first, in an order that does not depend on how far it is read."""
    seen: set[str] = set()
    texts: set[str] = set()
    score = math.inf
    for hit in _hits(store, query, filters):
        texts.add(hit.memory.content)
        for id in [id for id in (hit.memory.id, *hit.collapsed) if id not in seen]:
            seen.add(id)
            score = min(score, hit.score)
            with contextlib.suppress(NotFound):  # deleted a moment ago
                yield hit.memory if id == hit.memory.id else store.get(id), score
    if len(seen) > store.limits.results:
        # That took several pages, and what a later one folds into an earlier one shows in neither.
        forms = set(map(collapsing_form, texts))
        for memory in store.list(**filters):
            if memory.id not in seen and collapsing_form(memory.content) in forms:
                yield memory, score


def _hits(store: MemoryStore, query: str, filters: Mapping[str, Any]) -> Iterator[Hit]:
    """Ever deeper searches, each from the top, as it can fold more twins into an early hit."""
    for depth in (_FIRST_ROUND * _GROWTH**round for round in itertools.count()):
        offset, limit = 0, min(depth, store.limits.results)
        while offset < depth:
            page = store.search(query, limit=limit, offset=offset, **filters)
            yield from page.hits
            if page.next_offset is None:
                return
            offset = page.next_offset
