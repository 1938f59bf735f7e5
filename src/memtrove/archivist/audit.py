"""Finds what deserves a look, and changes nothing."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from enum import StrEnum

import attrs

from memtrove.agents import working_state
from memtrove.engine import timezones
from memtrove.engine.handle import Handle
from memtrove.memories.dismissals import Dismissals
from memtrove.memories.succession import current
from memtrove.model import policies, times
from memtrove.model.memory import has_expired
from memtrove.model.records import Record
from memtrove.model.values import Value
from memtrove.model.zones import in_zone
from memtrove.screening import policy, secrets
from memtrove.search import similar

_FADED_BELOW = 0.25
"""A share of the memory's own confidence: what is left after two half-lives."""
_STALE_AFTER = timedelta(days=30)
_LOOK_ALIKES_EACH = 3


class FindingKind(StrEnum):
    """What the audit found."""

    EXPIRED_WORKING_STATE = "expired_working_state"
    EXPIRED = "expired"
    FADED = "faded"
    LOOK_ALIKE = "look_alike"
    STALE_TASK = "stale_task"
    MISSING_VECTOR = "missing_vector"
    INDEX_DRIFT = "index_drift"
    SECRET = "secret"


@attrs.frozen
class Finding(Value):
    """One thing to look at, and what could be done about it."""

    kind: FindingKind
    message: str
    memory_ids: tuple[str, ...] = ()


def findings(handle: Handle) -> list[Finding]:
    now = handle.now()
    live = list(current(handle, handle.own(live_at=times.micros(now)), now))
    found = [
        *_secrets(handle),
        *_expired(handle, now),
        *_neglected(handle, live, now),
        *_look_alikes(handle, live),
        *_missing_vectors(handle, now),
        *_drift(handle),
    ]
    dismissed = Dismissals.of(handle).cover
    return [
        each
        for each in found
        if not dismissed(each.kind, each.memory_ids, state(handle, each.kind, each.memory_ids))
    ]


def state(handle: Handle, kind: str, ids: Sequence[str]) -> str:
    """What a finding that names no memory rests on. When this changes, its dismissal lapses."""
    if ids:
        return ""
    if kind == FindingKind.INDEX_DRIFT:
        return str(handle.storage.count(handle.own()))
    note = working_state.look(handle)
    return note.updated_at.isoformat() if note else ""


def _secrets(handle: Handle) -> Iterator[Finding]:
    """Forgotten memories and earlier versions count: they are still on the disk."""
    notes = working_state.contents(handle)
    if kinds := {secret.kind for note in notes for secret in secrets.find(note)}:
        message = (
            f"The working state or an earlier one holds a secret ({', '.join(sorted(kinds))}): "
            "revoke the secret, and clear the working state."
        )
        yield Finding(FindingKind.SECRET, message)
    for record in handle.scan(handle.own(hidden=None)):
        history = handle.storage.history(record) if record.memory.version > 1 else ()
        versions = [record.memory, *(event.memory for event in history)]
        if kinds := set().union(*map(policy.kinds_in, versions)):
            message = (
                f"It or its history holds a secret ({', '.join(sorted(kinds))}): "
                "revoke the secret, and purge the memory."
            )
            yield Finding(FindingKind.SECRET, message, (record.memory.id,))


def _expired(handle: Handle, now: datetime) -> Iterator[Finding]:
    if (note := working_state.look(handle)) and note.expires_at <= now:
        day = times.local(note.expires_at, timezones.of(handle)).date()
        message = f"The working state expired on {day}: rewrite or clear it."
        yield Finding(FindingKind.EXPIRED_WORKING_STATE, message)
    for record in handle.scan(handle.own()):
        if has_expired(record.memory, now):
            message = "It has expired: extend it, or let the archivist retire it."
            yield Finding(FindingKind.EXPIRED, message, (record.memory.id,))


def _neglected(handle: Handle, live: list[Record], now: datetime) -> Iterator[Finding]:
    known, zone = handle.core.settings().policies, timezones.of(handle)
    for memory in (in_zone(record.memory, zone) for record in live):
        if policies.strength(memory, known, times.micros(now)) < _FADED_BELOW * memory.confidence:
            message = f"Last confirmed on {memory.confirmed_at.date()}: confirm, pin or forget it."
            yield Finding(FindingKind.FADED, message, (memory.id,))
        if memory.type == "task" and now - memory.updated_at >= _STALE_AFTER:
            message = f"Open, and unchanged since {memory.updated_at.date()}: update or close it."
            yield Finding(FindingKind.STALE_TASK, message, (memory.id,))


def _look_alikes(handle: Handle, live: list[Record]) -> Iterator[Finding]:
    """Pairs of standalone memories. Turns repeat each other, and summaries their sources."""
    reported = set()
    for record in live:
        if (one := record.memory).thread is not None:
            continue
        for hit in similar.look_alikes(handle, record, handle.own(), _LOOK_ALIKES_EACH):
            other, pair = hit.memory, frozenset((one.id, hit.memory.id))
            linked = one.id in other.sources or other.id in one.sources
            if other.thread is None and not linked and pair not in reported:
                reported.add(pair)
                message = "These look alike: if they disagree, let one supersede the other."
                yield Finding(FindingKind.LOOK_ALIKE, message, (other.id, one.id))


def _missing_vectors(handle: Handle, now: datetime) -> Iterator[Finding]:
    """Nothing is missing in a store that is meant to run on keywords alone."""
    core = handle.core
    if core.settings().values.model or core.embedding.choice(None):
        for record in handle.scan(handle.own(unembedded=True, live_at=times.micros(now))):
            message = "Only keywords find it: reindex the store with a working embedder."
            yield Finding(FindingKind.MISSING_VECTOR, message, (record.memory.id,))


def _drift(handle: Handle) -> Iterator[Finding]:
    """Count the storage before and after the index, so that a write is not taken for drift."""
    before = handle.storage.count(handle.visible())
    indexed = handle.core.backend.text_index.statistics((), handle.spaces).documents
    if indexed != before == handle.storage.count(handle.visible()):
        message = f"The index holds {indexed:,} memories and the storage {before:,}: reindex."
        yield Finding(FindingKind.INDEX_DRIFT, message)
