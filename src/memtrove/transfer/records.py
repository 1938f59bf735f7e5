"""Taking whole records out of a store, in an order in which they can be put into another."""

import collections
from collections.abc import Collection, Iterator, Sequence

import attrs

from memtrove.engine.handle import Handle
from memtrove.model.batches import batched
from memtrove.model.filters import Filter, Space
from memtrove.model.memory import Event, EventKind, Memory
from memtrove.model.records import Record

_PAGE = 256
_NAMES_A_MEMORY = (EventKind.SUPERSEDED, EventKind.MERGED)


@attrs.frozen
class FullRecord:
    """All that a store knows of one memory, but for what it can derive again."""

    record: Record
    history: tuple[Event, ...]


def scope(handle: Handle, *, everything: bool, whole_project: bool) -> Filter:
    """Selects what an export holds."""
    if whole_project:
        return handle.whole_project()
    return Filter(spaces=None, hidden=None) if everything else handle.own(hidden=None)


def write_order(handle: Handle, where: Filter) -> list[int]:
    """The numbers of the records to export, oldest first, and each thread in its own order.

    The two differ where a keyed memory was replaced by one that joined a thread.
    """
    numbers: list[int] = []
    threads: dict[int, list[tuple[int, int]]] = collections.defaultdict(list)
    for whole_page in handle.pages(where):
        page = [record for record in whole_page if not _is_deleted_item(record)]
        numbers += (record.number for record in page)
        if members := [record.number for record in page if record.memory.thread]:
            for card in handle.storage.cards(attrs.evolve(where, numbers=members)):
                threads[card.thread or 0].append((card.position or 0, card.number))
    moved = {
        place: number
        for thread in threads.values()
        for place, (_, number) in zip(sorted(n for _, n in thread), sorted(thread), strict=True)
        if place != number
    }
    return [moved.get(number, number) for number in reversed(numbers)]


def read(handle: Handle, where: Filter, numbers: Sequence[int]) -> Iterator[FullRecord]:
    """Those of *numbers* that are still stored, read a page at a time."""
    for wanted in batched(numbers, _PAGE):
        found = handle.records(attrs.evolve(where, numbers=wanted))
        stored = {r.number: r for r in found if not _is_deleted_item(r)}
        page = [_with_history(handle, stored[number]) for number in wanted if number in stored]
        secret = _private_to_others(handle, where, page)
        yield from (_without(secret, each) if secret else each for each in page)


def _with_history(handle: Handle, record: Record) -> FullRecord:
    """Events that someone has added since the record was read are left out."""
    latest = record.memory.version
    events = [event for event in handle.storage.history(record) if event.memory.version <= latest]
    if _is_item(record.memory):  # one that was put again must not show what was deleted
        deletions = [at for at, event in enumerate(events) if event.kind == EventKind.FORGOTTEN]
        events = events[deletions[-1] + 1 :] if deletions else events
    return FullRecord(record, tuple(events))


def _is_item(memory: Memory) -> bool:
    """Whether LangGraph put it. Its `delete` only forgets, but its users expect more."""
    return "langgraph" in memory.metadata and (memory.key or "").startswith("langgraph:")


def _is_deleted_item(record: Record) -> bool:
    return record.hidden == EventKind.FORGOTTEN and _is_item(record.memory)


def _private_to_others(handle: Handle, where: Filter, page: Sequence[FullRecord]) -> set[str]:
    """The ids of other agents' private memories that *page* mentions, and *where* leaves out."""
    ids: set[str] = set()
    for full in page:
        ids.update(full.record.supersedes, full.record.memory.sources)
        for event in full.history:
            ids.update(event.memory.sources)
            if event.detail and event.kind in _NAMES_A_MEMORY:
                ids.add(event.detail)
    if ids:
        ids -= {record.memory.id for record in handle.records(attrs.evolve(where, ids=ids))}
    others = handle.records(Filter(spaces=None, ids=ids, hidden=None)) if ids else []
    return {r.memory.id for r in others if Space.of(r.memory).owner not in ("", handle.agent)}


def _without(ids: Collection[str], full: FullRecord) -> FullRecord:
    def cleaned(memory: Memory) -> Memory:
        return attrs.evolve(memory, sources=tuple(id for id in memory.sources if id not in ids))

    record = full.record
    supersedes = tuple(id for id in record.supersedes if id not in ids)
    return FullRecord(
        attrs.evolve(record, memory=cleaned(record.memory), supersedes=supersedes),
        tuple(
            attrs.evolve(event, memory=cleaned(event.memory))
            for event in full.history
            if event.detail not in ids
        ),
    )
