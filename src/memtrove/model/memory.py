"""A memory, and the events that make up its history."""

import secrets
from datetime import datetime
from enum import StrEnum
from typing import Any

import attrs

from memtrove.model.values import Value


class Visibility(StrEnum):
    """Who can see a memory: everyone in its project, or only the agent that wrote it."""

    PROJECT = "project"
    AGENT = "agent"


class Status(StrEnum):
    """Where a task stands."""

    PENDING = "pending"
    ACTIVE = "active"
    BLOCKED = "blocked"
    REVIEW = "review"
    DONE = "done"


@attrs.frozen
class Step(Value):
    """One checkbox of a task."""

    text: str
    done: bool


@attrs.frozen(kw_only=True)
class Memory(Value):
    """One version of something remembered. Times are in UTC, and a date is a midnight."""

    id: str
    content: str
    type: str
    project: str
    agent: str | None = None
    """The agent that created it."""
    visibility: Visibility = Visibility.PROJECT
    topics: tuple[str, ...] = ()
    macro_topics: tuple[str, ...] = ()
    domain: str | None = None
    confidence: float = 1.0
    author: str | None = None
    thread: str | None = None
    occurred_at: datetime | None = None
    expires_at: datetime | None = None
    """The first moment at which it is no longer live."""
    pinned: bool = False
    key: str | None = None
    metadata: dict[str, Any] = attrs.field(factory=dict, hash=False)
    version: int
    created_at: datetime
    updated_at: datetime
    confirmed_at: datetime
    sources: tuple[str, ...] = ()
    """The ids of the memories that it was made from."""
    superseded_by: str | None = None
    """Its nearest live successor, among those that the reading handle can see."""
    status: Status | None = None
    steps: tuple[Step, ...] = ()
    summary: str | None = None


class EventKind(StrEnum):
    """What happened to a memory."""

    CREATED = "created"
    MATCHED = "matched"
    UPDATED = "updated"
    EDITED = "edited"
    SUPERSEDED = "superseded"
    SIGNALLED = "signalled"
    USED = "used"
    IRRELEVANT = "irrelevant"
    STALE = "stale"
    FORGOTTEN = "forgotten"
    RESTORED = "restored"
    RETIRED = "retired"
    MERGED = "merged"
    PROMOTED = "promoted"


@attrs.frozen(kw_only=True)
class Event(Value):
    """One entry in a memory's history, with the memory as that left it."""

    id: str
    kind: EventKind
    at: datetime
    agent: str | None = None
    session_id: str | None = None
    detail: str | None = None
    """The other party, if any: a successor's id, a signal's recipient."""
    memory: Memory


def new_id() -> str:
    """Sixty-four random bits: short in a prompt, and a clash is caught at the commit."""
    return secrets.token_hex(8)


def has_expired(memory: Memory, now: datetime) -> bool:
    return memory.expires_at is not None and memory.expires_at <= now


def happened(memory: Memory) -> datetime:
    return memory.occurred_at or memory.created_at
