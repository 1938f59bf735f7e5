"""Changing a stored memory: edits, forgetting and restoring."""

from collections.abc import Mapping
from typing import Any

import attrs

from memtrove.engine import timezones
from memtrove.engine.handle import Handle
from memtrove.engine.transaction import Transaction, transact
from memtrove.errors import Conflict
from memtrove.memories import adding, drafts, reading, signals
from memtrove.memories.drafts import NewMemory
from memtrove.memories.edits import Edit, differs
from memtrove.memories.succession import Succession, presented, superseding
from memtrove.model.memory import EventKind, Memory, has_expired
from memtrove.model.records import Record
from memtrove.model.results import Edited
from memtrove.screening import policy

DISCARDED = "discarded branch"
"""The detail of the event that retires a memory because its conversation went another way."""


def edit(handle: Handle, id: str, changes: Mapping[str, Any]) -> Edited:
    known = handle.core.settings().policies
    now, zone = handle.now(), timezones.of(handle)
    change = Edit.parse(changes, now=now, zone=zone, limits=handle.limits, known=known)

    def decide(transaction: Transaction) -> Edited:
        old, now = handle.find_own(id), transaction.now
        if change.if_version not in (None, version := old.memory.version):
            raise Conflict(
                f"if_version is {change.if_version}, but memory {old.memory.id!r} is at version "
                f"{version}: get it again, and repeat the change if it is still needed."
            )
        record = attrs.evolve(old, memory=change.apply(old.memory, now, handle.limits))
        masked = handle.secrets.masks([policy.new_fields(record.memory, old.memory), change.output])
        record = handle.secrets.screen_record(record, handle.limits, old.memory)
        if change.supersedes:  # They are not written, so nothing else would notice their change.
            transaction.read(handle.own(ids=change.supersedes))
        record = superseding(transaction, record, change.supersedes)
        changed = differs(record.memory, old.memory) or record.supersedes != old.supersedes
        # An output counts as a change, so that `if_version` makes its retry safe too.
        if changed or change.output is not None:
            transaction.save(record.revised(now), old, EventKind.EDITED)
        if change.reinstate and Succession.of(handle, [old], now).reinstate(
            transaction, old.memory
        ):
            transaction.log(transaction.latest(old), EventKind.RESTORED)
        output = None if change.output is None else _capture(transaction, record, change.output)
        record = transaction.latest(old)
        if change.signal is not None:
            signals.send(transaction, record, change.signal, change.collection)
        return Edited(presented(handle, record, now), output, masked)

    edited = transact(handle, decide)
    if change.reinstate:  # The links were still there when it was presented.
        return attrs.evolve(edited, memory=reading.get(handle, id, None))
    return edited


def forget(handle: Handle, id: str) -> Memory:
    def decide(transaction: Transaction) -> Memory:
        record = handle.find_own(id, hidden=None)
        if record.hidden is None:
            record = hide(transaction, record, EventKind.FORGOTTEN)
            keep_discarded(transaction, record)
        return presented(handle, record, transaction.now)

    return transact(handle, decide)


def restore(handle: Handle, id: str) -> Memory:
    def decide(transaction: Transaction) -> Memory:
        old, now = handle.find_own(id, hidden=None), transaction.now
        record, expired = old, has_expired(old.memory, now)
        if old.hidden is not None or expired:
            record = old.revised(now, expires_at=None if expired else old.memory.expires_at)
            record = attrs.evolve(record, hidden=None)
            transaction.save(record, old, EventKind.RESTORED)
        return presented(handle, record, now)

    return transact(handle, decide)


def hide(
    transaction: Transaction, old: Record, why: EventKind, detail: str | None = None
) -> Record:
    record = attrs.evolve(old.revised(transaction.now), hidden=why)
    transaction.save(record, old, why, detail)
    return record


def unhide(transaction: Transaction, old: Record) -> None:
    record = attrs.evolve(old.revised(transaction.now), hidden=None)
    transaction.save(record, old, EventKind.RESTORED)


def keep_discarded(transaction: Transaction, leaving: Record) -> None:
    """Retire the branch that a message discarded, or it would be current again without it."""
    memory, handle = leaving.memory, transaction.handle
    if memory.type == "message" and memory.thread and leaving.supersedes:
        for older in map(transaction.latest, handle.records(handle.own(ids=leaving.supersedes))):
            if (older.memory.type, older.memory.thread) == ("message", memory.thread):
                hide(transaction, older, EventKind.RETIRED, DISCARDED)


def _capture(transaction: Transaction, task: Record, finding: str) -> Memory:
    """Store *finding* as a fact that is linked to its task and no more visible than it."""
    fact = adding.draft(transaction.handle, draft_like(task.memory, finding, type="fact"))
    return adding.admit(transaction, drafts.made_from(fact, [task.memory.id])).memory


def draft_like(memory: Memory, content: str, **fields: Any) -> NewMemory:
    """A new memory with the topics, domain and visibility of *memory*."""
    return NewMemory(
        content,
        topics=memory.topics,
        macro_topics=memory.macro_topics,
        domain=memory.domain,
        visibility=memory.visibility,
        **fields,
    )
