"""Which memories are as they were at some moment, and what the others were like."""

import collections
import functools
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime

import attrs

from memtrove.engine.handle import Handle
from memtrove.model import times
from memtrove.model.batches import batched
from memtrove.model.memory import Event, EventKind
from memtrove.model.records import Record

_BATCH = 2_000

_Address = tuple[str, str]


@attrs.frozen
class Versions:
    """What a handle's memories were at one moment. Those that were added later are in neither."""

    unchanged: set[int]
    """The numbers of those that are stored as they were."""
    changed: list[tuple[Record, Record]]
    """Each of the others as it was, and as it is."""


def versions_at(handle: Handle, moment: datetime) -> Versions:
    """Only the memories that have changed since *moment* are loaded."""
    storage, where, then = handle.storage, handle.visible(hidden=None), times.micros(moment)
    stamps = storage.stamps(where)
    unchanged = {n for n, version, confirmed in stamps if version == 1 and confirmed <= then}
    changed: list[Record] = []
    for batch in batched((number for number, version, _ in stamps if version > 1), _BATCH):
        updated = storage.values(attrs.evolve(where, numbers=batch), "updated_at")
        unchanged |= {n for n, at in updated.items() if datetime.fromisoformat(at) <= moment}
        later = handle.records(attrs.evolve(where, numbers=updated.keys() - unchanged))
        changed += (record for record in later if record.memory.created_at <= moment)
    history = functools.cache(handle.storage.history)
    olders = _superseded(handle, changed, history)
    return Versions(
        unchanged,
        [(_as_at(moment, each, olders[_address(each)], history), each) for each in changed],
    )


def _superseded(
    handle: Handle, changed: Sequence[Record], history: Callable[[Record], list[Event]]
) -> dict[_Address, list[Record]]:
    """For each changed memory, all that it ever superseded. Cutting a link changes both ends."""
    ids = {id for record in changed for id in record.supersedes}
    linked = {_address(r): r for r in handle.records(handle.visible(ids=ids, hidden=None))}
    olders: dict[_Address, list[Record]] = collections.defaultdict(list)
    for record in changed:
        project = record.memory.project
        olders[_address(record)] += filter(
            None, (linked.get((project, i)) for i in record.supersedes)
        )
        for event in history(record):
            if event.kind == EventKind.SUPERSEDED and event.detail:
                olders[project, event.detail].append(record)
    return olders


def _as_at(
    moment: datetime,
    record: Record,
    olders: Iterable[Record],
    history: Callable[[Record], list[Event]],
) -> Record:
    events = [event for event in history(record) if event.memory.updated_at <= moment]
    if not events or len(events) == len(history(record)):  # it changed without an event
        return record
    memory = events[-1].memory
    # A version's links are logged with its first event, a moment after its `updated_at`.
    committed = next(event.at for event in events if event.memory.version == memory.version)
    until = max(moment, committed)
    links = (each.memory.id for each in olders if _was_linked(history(each), memory.id, until))
    return attrs.evolve(
        record, memory=memory, hidden=_hidden_by(events), supersedes=tuple(dict.fromkeys(links))
    )


def _hidden_by(events: Sequence[Event]) -> EventKind | None:
    for event in reversed(events):
        if event.kind in (EventKind.RESTORED, EventKind.UPDATED):
            return None
        merged_away = event.kind == EventKind.MERGED and event.detail  # and not the one kept
        if merged_away or event.kind in (EventKind.FORGOTTEN, EventKind.RETIRED):
            return event.kind
    return None


def _was_linked(events: Sequence[Event], successor: str, until: datetime) -> bool:
    """Whether the memory with these *events* was superseded by *successor*.

    A private successor leaves no event, and its link is taken to be as old as itself.
    """

    def links(event: Event) -> bool:
        return event.kind == EventKind.SUPERSEDED and event.detail == successor

    if not any(map(links, events)):
        return True
    linked, content = False, None
    for event in (event for event in events if event.at <= until):
        cuts = event.kind == EventKind.UPDATED and event.memory.content != content
        linked, content = links(event) or (linked and not cuts), event.memory.content
    return linked


def _address(record: Record) -> _Address:
    return record.memory.project, record.memory.id
