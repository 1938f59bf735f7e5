"""Changing a stored memory: edits, feedback, forgetting and restoring."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

import attrs

from memtrove.agents import inbox, sessions
from memtrove.engine.handle import Handle
from memtrove.engine.labels import By
from memtrove.engine.succession import presented, superseding
from memtrove.engine.transaction import Transaction, transact
from memtrove.errors import Conflict, InvalidInput
from memtrove.memories import adding, drafts
from memtrove.memories.drafts import NewMemory
from memtrove.memories.edits import Edit, differs
from memtrove.model import checks
from memtrove.model.memory import EventKind, Memory, has_expired
from memtrove.model.records import Record
from memtrove.model.results import Edited

_STALE_FACTOR = 0.5


class Verdict(StrEnum):
    """What an agent thought of a memory that it was given."""

    USED = "used"
    IRRELEVANT = "irrelevant"
    STALE = "stale"


def edit(handle: Handle, id: str, changes: Mapping[str, Any]) -> Edited:
    known = handle.core.settings().policies
    change = Edit.parse(changes, now=handle.now(), limits=handle.limits, known=known)

    def decide(transaction: Transaction) -> Edited:
        old, now = handle.find_own(id), transaction.now
        if change.if_version not in (None, old.memory.version):
            raise Conflict(
                f"if_version is {change.if_version}, but memory {id!r} is at version "
                f"{old.memory.version}: get it again, and repeat the edit if it is still needed."
            )
        record = attrs.evolve(old, memory=change.apply(old.memory, now, handle.limits))
        record = superseding(transaction, record, change.supersedes)
        changed = differs(record.memory, old.memory) or record.supersedes != old.supersedes
        # An output counts as a change, so that `if_version` makes its retry safe too.
        if changed or change.output is not None:
            transaction.save(record.revised(now), old, EventKind.EDITED)
        output = None if change.output is None else _capture(transaction, record, change.output)
        record = transaction.latest(old)
        if change.signal is not None:
            inbox.send(transaction, record, change.signal, change.collection)
        return Edited(presented(handle, record, now), output)

    return transact(handle, decide)


def feedback(
    handle: Handle, id: str, verdict: str, replacement: str | None, session_id: str | None
) -> Memory:
    said = checks.choice(verdict, "verdict", Verdict)
    if replacement is not None:
        checks.text(replacement, "replacement", handle.limits.content)
        if said != Verdict.STALE:
            raise InvalidInput("replacement only goes with the verdict 'stale': leave it out.")

    def decide(transaction: Transaction) -> None:
        old = handle.find_own(id)
        remark = f"{id} {said}"
        repeated = session_id is not None and not sessions.is_first(transaction, remark)
        if replacement is not None:
            _replace(transaction, old, replacement)
        if repeated:
            return
        if said == Verdict.USED:
            transaction.save(_used(transaction, old), old, EventKind.USED)
        elif said == Verdict.STALE and replacement is None:
            confidence = old.memory.confidence * _STALE_FACTOR
            record = old.revised(transaction.now, confidence=confidence)
            record = attrs.evolve(record, memory=drafts.settled(record.memory))
            transaction.save(record, old, EventKind.STALE)
        else:
            transaction.log(old, EventKind(said))

    transact(handle, decide, session_id=session_id)
    return presented(handle, handle.find(id, hidden=None), handle.now())


def forget(handle: Handle, id: str) -> Memory:
    def decide(transaction: Transaction) -> Memory:
        record = handle.find_own(id, hidden=None)
        if record.hidden is None:
            record = hide(transaction, record, EventKind.FORGOTTEN)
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


def _capture(transaction: Transaction, task: Record, finding: str) -> Memory:
    """Store *finding* as a fact that is linked to its task and no more visible than it."""
    fact = adding.draft(transaction.handle, _filed_with(task.memory, finding, type="fact"))
    return adding.admit(transaction, drafts.made_from(fact, [task.memory.id])).memory


def _filed_with(memory: Memory, content: str, **fields: Any) -> NewMemory:
    return NewMemory(
        content,
        topics=memory.topics,
        macro_topics=memory.macro_topics,
        domain=memory.domain,
        visibility=memory.visibility,
        **fields,
    )


def _used(transaction: Transaction, old: Record) -> Record:
    agent = transaction.handle.agent
    used_by = old.used_by if agent is None or agent in old.used_by else (*old.used_by, agent)
    record = old.revised(transaction.now, confirmed_at=transaction.now)
    return attrs.evolve(record, used_by=used_by, uses=old.uses + 1)


def _replace(transaction: Transaction, stale: Record, replacement: str) -> None:
    """Have *replacement* supersede *stale*. A single word is an id; more are the new text."""
    handle, memory = transaction.handle, stale.memory
    if replacement.isascii() and len(replacement.split()) == 1:
        old = handle.find_own(replacement)
        record = superseding(transaction, old, [memory.id])
        if record != old:
            transaction.save(record.revised(transaction.now), old, EventKind.EDITED)
        return
    successors = handle.records(handle.own(labels=handle.label(By.SUPERSEDES, memory.id)))
    if all(each.memory.content != replacement for each in successors):
        new = _filed_with(
            memory,
            replacement,
            type="skill" if memory.type == "procedure" else memory.type,
            pinned=memory.pinned,
            metadata=memory.metadata,
            supersedes=memory.id,
        )
        adding.admit(transaction, adding.draft(handle, new))
