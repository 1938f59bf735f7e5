"""Which memories replace which, as one handle sees it."""

import collections
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Self

import attrs

from memtrove.engine.handle import Handle
from memtrove.engine.labels import By
from memtrove.engine.transaction import Transaction
from memtrove.errors import InvalidInput
from memtrove.model import times
from memtrove.model.filters import Filter, Space
from memtrove.model.memory import EventKind, Memory
from memtrove.model.records import Record

_Links = dict[tuple[str, str], list[Record]]
"""From a project and an id to the records that directly supersede it, newest first."""


@attrs.frozen
class Succession:
    """The successors of some memories, read once."""

    _links: _Links
    _directives: Sequence[Record]
    _now: datetime

    @classmethod
    def of(
        cls, handle: Handle, records: Iterable[Record], now: datetime, *, whole: bool = False
    ) -> Self:
        """Each chain as far as its first live successor, or else the *whole* of it."""

        def links_from(ids: Iterable[str]) -> _Links:
            return _read_links(handle, ids, handle.records, lambda r: whole or not r.is_live(now))

        memories = [record.memory for record in records]
        links = links_from(memory.id for memory in memories)
        memories += (record.memory for later in links.values() for record in later)
        if not any(memory.type == "skill" and memory.topics for memory in memories):
            return cls(links, (), now)
        where = handle.visible(labels=handle.label(By.TYPE, "directive"), live_at=times.micros(now))
        directives = handle.records(where)
        links |= links_from(each.memory.id for each in directives)
        return cls(links, directives, now)

    def note(self, record: Record) -> None:
        """Add the links of a record that is not stored yet."""
        for older in record.supersedes:
            self._links[record.memory.project, older].insert(0, record)

    def reinstate(self, transaction: Transaction, memory: Memory) -> bool:
        """Cut the links that say *memory* is outdated. Returns whether there were any."""
        successors = self._links.pop((memory.project, memory.id), [])
        for successor in successors:
            old = transaction.latest(successor)
            if memory.id in old.supersedes:
                rest = tuple(id for id in old.supersedes if id != memory.id)
                record = attrs.evolve(old.revised(transaction.now), supersedes=rest)
                transaction.save(record, old, EventKind.EDITED)
        return bool(successors)

    def successors(self, memory: Memory) -> Iterator[Record]:
        """The live ones, nearest first. A chain leads on through those that are not live."""
        if not (self._links or self._directives):  # as for nearly every page of hits
            return
        seen = set()
        for record in _following(self._links, memory):
            if record.is_live(self._now):
                seen.add(record.number)
                yield record
        if memory.type == "skill" and memory.topics:
            for directive in self._directives:
                if (
                    directive.number not in seen
                    and set(memory.topics) <= set(directive.memory.topics)
                    and self.is_current(directive.memory)
                ):
                    yield directive

    def is_current(self, memory: Memory) -> bool:
        return next(self.successors(memory), None) is None

    def overruling(self, memory: Memory) -> Record | None:
        """The directive that outranks a skill by its topics, if nothing has replaced the skill."""
        if any(record.is_live(self._now) for record in _following(self._links, memory)):
            return None
        return next(self.successors(memory), None)

    def present(self, record: Record) -> Memory:
        """The memory as callers get it."""
        nearest = next(self.successors(record.memory), None)
        if nearest is None:
            return record.memory
        return attrs.evolve(record.memory, superseded_by=nearest.memory.id)


def presented(handle: Handle, record: Record, now: datetime) -> Memory:
    return Succession.of(handle, [record], now).present(record)


def current(handle: Handle, where: Filter, now: datetime) -> Iterator[Record]:
    """The matches that nothing supersedes, newest first."""
    for page in handle.pages(where):
        succession = Succession.of(handle, page, now)
        yield from (record for record in page if succession.is_current(record.memory))


def superseding(transaction: Transaction, record: Record, ids: Sequence[str]) -> Record:
    """*record* as the successor of *ids* too, and of their replacements. The caller stores it."""
    ids = [id for id in ids if id not in record.supersedes]
    if not ids:
        return record
    handle, memory = transaction.handle, record.memory
    olders = [handle.find_own(id) for id in ids]

    def read(where: Filter) -> list[Record]:
        stored = {each.memory.id: each for each in transaction.read(where)}
        return list((stored | {each.memory.id: each for each in transaction.staged()}).values())

    links = _read_links(handle, [memory.id], read, lambda _: True)
    later = {memory.id} | {each.memory.id for each in _following(links, memory)}
    if cycle := later.intersection(ids):
        raise InvalidInput(
            f"Memory {memory.id!r} cannot supersede {cycle.pop()!r}, which is itself or one of "
            "its successors: that would be a cycle. Add the right version as a new memory."
        )
    olders += [each for each in replacements(transaction, ids) if each.memory.id not in later]
    for older in olders:
        if Space.of(memory).owner in ("", Space.of(older.memory).owner):
            transaction.log(transaction.latest(older), EventKind.SUPERSEDED, memory.id)
    replaced = dict.fromkeys((*record.supersedes, *(older.memory.id for older in olders)))
    return attrs.evolve(record, supersedes=tuple(replaced))


def replacements(transaction: Transaction, ids: Sequence[str]) -> list[Record]:
    """The stored memories that stand in the place of *ids* now, newest first.

    One that replaces other memories as well says more than they did, and is not among them.
    """
    handle = transaction.handle
    links = _read_links(handle, ids, transaction.read, lambda _: True)
    later = {r.number: r for each in links.values() for r in each}
    covered, heirs = set(ids), []
    for _, heir in sorted(later.items()):
        if heir.memory.project == handle.project and covered.issuperset(heir.supersedes):
            heirs += [] if heir.memory.id in ids else [heir]
            covered.add(heir.memory.id)
    return [heir for heir in reversed(heirs) if (handle.project, heir.memory.id) not in links]


def _read_links(
    handle: Handle,
    ids: Iterable[str],
    read: Callable[[Filter], list[Record]],
    leads_on: Callable[[Record], bool],
) -> _Links:
    links: _Links = collections.defaultdict(list)
    asked: set[str] = set()
    fresh = set(ids)
    while fresh:
        asked |= fresh
        reached = set()
        for record in read(handle.visible(labels=handle.label(By.SUPERSEDES, *fresh), hidden=None)):
            for older in fresh.intersection(record.supersedes):
                links[record.memory.project, older].append(record)
                if leads_on(record):
                    reached.add(record.memory.id)
        fresh = reached - asked
    return links


def _following(links: _Links, memory: Memory) -> Iterator[Record]:
    """Everything downstream of *memory*, breadth first."""
    queue, seen = collections.deque([memory.id]), {memory.id}
    while queue:
        for record in links.get((memory.project, queue.popleft()), ()):
            if record.memory.id not in seen:
                seen.add(record.memory.id)
                queue.append(record.memory.id)
                yield record
