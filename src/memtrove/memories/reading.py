"""Reading memories without a query."""

from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import Any

import attrs

from memtrove.engine import languages
from memtrove.engine.handle import Handle
from memtrove.engine.labels import By
from memtrove.errors import InvalidInput, NotFound
from memtrove.filters.postfilter import PostFilter
from memtrove.filters.selection import Selection
from memtrove.memories.succession import Succession, presented
from memtrove.model import checks, policies, times
from memtrove.model.batches import batched
from memtrove.model.memory import Event, EventKind, Memory
from memtrove.model.records import Record
from memtrove.model.results import Stats
from memtrove.text.analysis import AUTO

_PAGE = 256
_MOST_IDS = 1_000_000
_NEAR_A_BOUND = 2 * 86_400 * 1_000_000
"""Microseconds. So near to `since` or `until`, the zone decides where a calendar day falls."""


class Order(StrEnum):
    """Which memories `list` gives first."""

    NEWEST = "newest"
    OLDEST = "oldest"


def get(handle: Handle, id: str | None, key: str | None) -> Memory:
    if (id is None) == (key is None):
        raise InvalidInput("get takes an id or a key: give exactly one.")
    now = handle.now()
    if id is not None:
        return presented(handle, handle.find(id), now)
    key = checks.text(key, "key", handle.limits.name_length)
    for record in handle.nearest_first(
        handle.records(handle.visible(labels=handle.label(By.KEY, key)))
    ):
        if record.memory.key == key:
            return presented(handle, record, now)
    raise NotFound(f"There is no memory with the key {key!r} in project {handle.project!r}.")


def listing(
    handle: Handle,
    filters: Mapping[str, object],
    *,
    ids: object,
    id_prefix: str | None,
    forgotten: bool,
    expired: bool,
    order: str,
) -> Iterator[Memory]:
    """Checks its arguments at once, and reads as it is iterated."""
    now = handle.now()
    hidden, expired = checks.flag(forgotten, "forgotten"), checks.flag(expired, "expired")
    oldest_first = checks.choice(order, "order", Order) == Order.OLDEST
    where = handle.visible(
        hidden=hidden,
        live_at=None if hidden or expired else times.micros(now),
        ids=None if ids is None else checks.identifiers(ids, "ids", _MOST_IDS),
        id_prefix=None if id_prefix is None else checks.identifier(id_prefix, "id_prefix"),
    )
    selection = Selection.parse(handle, filters, where)
    where = selection.narrow(where)

    def pages() -> Iterator[list[Record]]:
        if not (oldest_first or expired or selection.conditions):
            yield from handle.pages(where)
            return
        matching = handle.storage.numbers
        numbers = set(matching(where))
        if expired:
            numbers.difference_update(matching(attrs.evolve(where, live_at=times.micros(now))))
        postfilter = PostFilter(handle, selection.conditions)
        for batch in batched(sorted(numbers, reverse=not oldest_first), _PAGE):
            passing = postfilter.passing(batch)
            page = handle.records(attrs.evolve(where, numbers=passing)) if passing else []
            yield page[::-1] if oldest_first else page

    def memories() -> Iterator[Memory]:
        for page in pages():
            wanted = [record for record in page if selection.admits(record.memory)]
            yield from map(Succession.of(handle, wanted, now).present, wanted)

    return memories()


def count(handle: Handle, filters: Mapping[str, object], forgotten: bool, expired: bool) -> int:
    """As many as `listing` gives. Only those are read for which the labels cannot answer."""
    hidden, now = checks.flag(forgotten, "forgotten"), times.micros(handle.now())

    def passing(live_at: int | None) -> int:
        where = handle.visible(hidden=hidden, live_at=live_at)
        selection = Selection.parse(handle, filters, where)
        where = selection.narrow(where)
        needs_reading = any(
            (selection.domain, selection.entity, selection.metadata, selection.conditions)
        )
        if not (needs_reading or selection.since or selection.until):
            return handle.storage.count(where)
        numbers, sure = set(handle.storage.numbers(where)), set[int]()
        if not needs_reading:
            since = None if where.since is None else where.since + _NEAR_A_BOUND
            until = None if where.until is None else where.until - _NEAR_A_BOUND
            sure.update(handle.storage.numbers(attrs.evolve(where, since=since, until=until)))
        return len(sure) + sum(
            selection.admits(record.memory)
            for batch in batched(list(numbers - sure), _PAGE)
            for record in handle.records(attrs.evolve(where, numbers=batch))
        )

    if checks.flag(expired, "expired"):
        return max(passing(None) - passing(now), 0)
    return passing(None if hidden else now)


def domains(handle: Handle, below: object) -> dict[str, Memory]:
    now = handle.now()
    live = handle.visible(live_at=times.micros(now))
    selection = Selection(domain=checks.domain(below, handle.limits))
    named = handle.storage.values(selection.narrow(live), "domain")
    newest = {domain: number for number, domain in sorted(named.items()) if domain}
    found: dict[str, Memory] = {}
    for batch in batched(list(newest.values()), _PAGE):
        records = handle.records(attrs.evolve(live, numbers=batch))
        for memory in map(Succession.of(handle, records, now).present, records):
            if memory.domain and selection.admits(memory):
                found[memory.domain] = memory
    return dict(sorted(found.items()))


def history(handle: Handle, id: str) -> list[Event]:
    return handle.storage.history(handle.find(id, hidden=None))


def as_first_stored(handle: Handle, record: Record) -> Memory:
    events = handle.storage.history(record) if record.memory.version > 1 else []
    return events[0].memory if events else record.memory


def predecessors(handle: Handle, id: str) -> list[Memory]:
    record = handle.find(id, hidden=None)
    linked = handle.records(handle.visible(ids=record.supersedes))
    olders = [each for each in linked if each.memory.project == record.memory.project]
    if record.memory.type == "directive":  # it supersedes skills by their topics, without a link
        skills = handle.records(handle.visible(labels=handle.label(By.TYPE, "skill")))
        among = Succession.of(handle, skills, handle.now())
        olders += [s for s in skills if s not in olders and record in among.successors(s.memory)]
    olders.sort(key=lambda each: -each.number)
    return list(map(Succession.of(handle, olders, handle.now()).present, olders))


def merged_into(handle: Handle, record: Record) -> str | None:
    """The id of the memory that was kept in its place, if the archivist has merged it away."""
    if record.hidden != EventKind.MERGED:
        return None
    events = reversed(handle.storage.history(record))
    return next((event.detail for event in events if event.kind == EventKind.MERGED), None)


def strength(handle: Handle, id: str) -> float:
    memory = handle.find(id).memory
    return policies.strength(memory, handle.core.settings().policies, times.micros(handle.now()))


def stats(handle: Handle) -> Stats:
    settings, now = handle.core.settings(), times.micros(handle.now())

    def count(**conditions: Any) -> int:
        return handle.storage.count(handle.visible(**conditions))

    counts = {t: count(labels=handle.label(By.TYPE, t), live_at=now) for t in settings.policies}
    live, language = sum(counts.values()), languages.of(handle, handle.project, settings).names[0]
    return Stats(
        memories=live,
        by_type={type: count for type, count in counts.items() if count},
        expired=max(count() - live, 0),
        forgotten=count(hidden=True),
        without_vectors=count(unembedded=True, live_at=now),
        embedder=settings.values.model.id if settings.values.model else None,
        language="english" if language == AUTO else language,
        unreadable=languages.unreadable(handle, settings),
    )
