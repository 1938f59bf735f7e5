"""The namespaces of a project that hold a live item."""

import contextlib
from collections.abc import Callable, Iterator

import attrs

from memtrove.engine.handle import Handle
from memtrove.engine.selection import Selection
from memtrove.errors import BackendError, Conflict
from memtrove.integrations.langgraph import items
from memtrove.integrations.langgraph.census import FEW, KIND, Census, below
from memtrove.integrations.langgraph.items import Namespace, Stored
from memtrove.model import times
from memtrove.model.filters import Filter
from memtrove.store import MemoryStore, handle_of


def in_use(
    store: MemoryStore, prefix: Namespace, wanted: Callable[[Namespace], bool]
) -> Iterator[Namespace]:
    """The *wanted* namespaces below *prefix* that hold a live item, in order."""
    handle = handle_of(store)
    census = _census(handle, prefix)
    for namespace in filter(wanted, sorted(census.samples)):
        if census.samples[namespace].is_live(census.now) or _has_live(handle, census, namespace):
            yield namespace


def _census(handle: Handle, prefix: Namespace) -> Census:
    """Of the items below *prefix* if they are few, and else of the whole project."""
    stored = handle.item(KIND)
    most = max(FEW, len(stored.data.get("samples", ())))
    if len(first := handle.records(below(handle, prefix), limit=most + 1)) <= most:
        (census := Census(handle.now())).count(first)
        return census
    census = Census.resume(handle, stored)
    if writes := census.writes(stored):
        with contextlib.suppress(BackendError, Conflict):  # then the next call reads them again
            handle.core.try_commit(writes)
    return census


def _has_live(handle: Handle, census: Census, namespace: Namespace) -> bool:
    live = attrs.evolve(below(handle, namespace), hidden=False, live_at=times.micros(census.now))
    tagged = Selection.parse(handle, items.exactly_in(namespace), live).narrow(live)
    return _finds(handle, namespace, tagged, None) or (
        census.untagged > 0 and _finds(handle, namespace, live, census.untagged + 1)
    )


def _finds(handle: Handle, namespace: Namespace, where: Filter, before: int | None) -> bool:
    """Whether a match below *before* is an item of *namespace*. Most often the first one is."""
    size = 1
    while page := handle.records(where, before=before, limit=size):
        found = (Stored.of(record.memory) for record in page)
        if any(item and item.namespace == namespace for item in found):
            return True
        before, size = page[-1].number, min(2 * size, FEW)
    return False
