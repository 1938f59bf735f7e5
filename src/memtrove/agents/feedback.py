"""Feedback: what an agent thought of a memory that it was given."""

from enum import StrEnum

import attrs

from memtrove.agents import sessions
from memtrove.engine.handle import Handle
from memtrove.engine.transaction import Transaction, transact
from memtrove.errors import InvalidInput
from memtrove.memories import adding, drafts
from memtrove.memories.editing import draft_like
from memtrove.memories.succession import presented, replacements, superseding
from memtrove.model import checks
from memtrove.model.memory import EventKind, Memory, has_expired
from memtrove.model.records import Record

_STALE_FACTOR = 0.5


class Verdict(StrEnum):
    """What an agent thought of a memory that it was given."""

    USED = "used"
    IRRELEVANT = "irrelevant"
    STALE = "stale"


def feedback(
    handle: Handle, id: str, verdict: str, replacement: str | None, session_id: str | None
) -> Memory:
    said = checks.choice(verdict, "verdict", Verdict)
    if replacement is not None:
        checks.text(replacement, "replacement", handle.limits.content)
        replacement = handle.secrets.screen(replacement, "replacement")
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
            record = attrs.evolve(record, memory=drafts.with_derived_fields(record.memory))
            transaction.save(record, old, EventKind.STALE)
        else:
            transaction.log(transaction.latest(old), EventKind(said))

    transact(handle, decide, session_id=session_id)
    return presented(handle, handle.find(id, hidden=None), handle.now())


def replace(handle: Handle, id: str, content: str) -> Memory:
    text = handle.secrets.screen(checks.text(content, "content", handle.limits.content), "content")

    def decide(transaction: Transaction) -> Memory:
        old = handle.find_own(id)
        new = _replace_by_text(transaction, old, text)
        transaction.log(transaction.latest(old), EventKind.STALE)
        return new

    return transact(handle, decide)


def _used(transaction: Transaction, old: Record) -> Record:
    agent = transaction.handle.agent
    used_by = old.used_by if agent is None or agent in old.used_by else (*old.used_by, agent)
    record = old.revised(transaction.now, confirmed_at=transaction.now)
    return attrs.evolve(record, used_by=used_by, uses=old.uses + 1)


def _replace(transaction: Transaction, stale: Record, replacement: str) -> None:
    """Have *replacement* supersede *stale*. A single word is an id, unless it is a URL."""
    handle, memory = transaction.handle, stale.memory
    if replacement.isascii() and len(replacement.split()) == 1 and "://" not in replacement:
        old = handle.find_own(replacement)
        record = superseding(transaction, old, [memory.id])
        if record != old:
            transaction.save(record.revised(transaction.now), old, EventKind.EDITED)
    else:
        _replace_by_text(transaction, stale, replacement)


def _replace_by_text(transaction: Transaction, stale: Record, replacement: str) -> Memory:
    handle, memory = transaction.handle, stale.memory
    heirs = [r for r in replacements(transaction, [memory.id]) if r.is_live(transaction.now)]
    for heir in heirs:
        if heir.memory.content == replacement:
            return heir.memory
    keyed = next((each for each in (stale, *heirs) if each.memory.key is not None), None)
    if keyed:  # A key names one memory, so it moves to the replacement.
        transaction.save(keyed.revised(transaction.now, key=None), keyed, EventKind.EDITED)
    new = draft_like(
        memory,
        replacement,
        type="skill" if memory.type == "procedure" else memory.type,
        pinned=memory.pinned,
        metadata=memory.metadata,
        key=keyed.memory.key if keyed else None,
        expires_at=None if has_expired(memory, transaction.now) else memory.expires_at,
        supersedes=memory.id,
    )
    record = adding.draft(handle, new)
    record = attrs.evolve(record, memory=attrs.evolve(record.memory, status=memory.status))
    return adding.admit(transaction, record).memory
