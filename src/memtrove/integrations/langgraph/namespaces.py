"""The namespaces of a project, found without reading every item.

A census is kept beside the memories: the number of one item of each namespace, and how far the
project had been read. An item never changes its namespace, and numbers only grow, so only newer
items have to be read. It holds no names, which a purge would have to find.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterator

import attrs

from memtrove.engine.handle import Handle
from memtrove.engine.labels import By
from memtrove.errors import BackendError, Conflict
from memtrove.integrations.langgraph import items
from memtrove.integrations.langgraph.items import Namespace, Stored
from memtrove.model.batches import batched
from memtrove.model.filters import Filter, Space
from memtrove.model.records import Item, Record
from memtrove.model.writes import PutItem
from memtrove.store import MemoryStore
from memtrove.store.memory_store import handle_of

_KIND = "langgraph_census"
_FEW = 32
"""So few items are simply read, and are not worth a write to the census."""
_BATCH = 500


def in_use(
    store: MemoryStore, prefix: Namespace, wanted: Callable[[Namespace], bool]
) -> Iterator[Namespace]:
    """The *wanted* namespaces below *prefix* that hold a live item, in order."""
    handle, now = handle_of(store), store.now()
    census = handle.item(_KIND)
    most = max(_FEW, len(census.data.get("samples", ())))
    first = handle.records(_items_below(handle, prefix), limit=most + 1)
    samples = _by_namespace(first) if len(first) <= most else _samples(handle, census)
    for namespace in sorted(samples):
        if wanted(namespace) and (samples[namespace].is_live(now) or _has_live(store, namespace)):
            yield namespace


def _samples(handle: Handle, census: Item) -> dict[Namespace, Record]:
    """An item, live or not, of each namespace of the project. It brings the census up to date."""
    everything = _items_below(handle, ())
    numbers, through = census.data.get("samples", ()), census.data.get("through", 0)
    samples: dict[Namespace, Record] = {}
    for batch in batched(numbers, _BATCH):
        samples |= _by_namespace(handle.records(attrs.evolve(everything, labels=(), numbers=batch)))
    if purged := len(samples) < len(numbers):
        through = 0
    newest, read = through, 0
    records = itertools.chain.from_iterable(handle.pages(everything, 2 * _FEW))
    newer = itertools.takewhile(lambda each: each.number > through, records)
    for batch in batched(newer, _BATCH):
        samples |= _by_namespace(batch)
        newest, read = max(newest, batch[0].number), read + len(batch)
    if purged or read > _FEW:
        data = {"samples": sorted(each.number for each in samples.values()), "through": newest}
        with contextlib.suppress(BackendError, Conflict):  # then the next call reads them again
            handle.core.try_commit([PutItem(attrs.evolve(census, data=data))])
    return samples


def _items_below(handle: Handle, prefix: Namespace) -> Filter:
    """Deleted and expired ones too, since they can be put again under their old numbers."""
    labels = handle.label(By.DOMAIN, items.filters(prefix)["domain"].casefold())
    return Filter(spaces=[Space(handle.project)], labels=labels, hidden=None)


def _by_namespace(records: list[Record]) -> dict[Namespace, Record]:
    return {item.namespace: each for each in records if (item := Stored.of(each.memory))}


def _has_live(store: MemoryStore, namespace: Namespace) -> bool:
    found = map(Stored.of, store.list(**items.filters(namespace)))
    return any(item and item.namespace == namespace for item in found)
