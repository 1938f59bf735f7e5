"""From the arguments of `add` to a memory, and what adding it again does."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, tzinfo
from typing import Any

import attrs

from memtrove import checklist
from memtrove.errors import InvalidInput
from memtrove.model import checks, policies, times
from memtrove.model.limits import Limits
from memtrove.model.memory import Memory, Status, Visibility, new_id
from memtrove.model.records import Record
from memtrove.text import entities

Names = str | Iterable[str]
"""Several names, or just one."""


@attrs.frozen
class NewMemory:
    """The arguments of `MemoryStore.add`, as an item for `add_many`."""

    content: str
    type: str = attrs.field(default="memory", kw_only=True)
    topics: Names = attrs.field(default=(), kw_only=True)
    macro_topics: Names = attrs.field(default=(), kw_only=True)
    domain: str | None = attrs.field(default=None, kw_only=True)
    visibility: str = attrs.field(default="project", kw_only=True)
    confidence: float = attrs.field(default=1.0, kw_only=True)
    author: str | None = attrs.field(default=None, kw_only=True)
    thread: str | None = attrs.field(default=None, kw_only=True)
    occurred_at: times.When | None = attrs.field(default=None, kw_only=True)
    expires_at: times.When | None = attrs.field(default=None, kw_only=True)
    ephemeral: bool = attrs.field(default=False, kw_only=True)
    pinned: bool = attrs.field(default=False, kw_only=True)
    key: str | None = attrs.field(default=None, kw_only=True)
    metadata: Mapping[str, Any] | None = attrs.field(default=None, kw_only=True)
    supersedes: Names | None = attrs.field(default=None, kw_only=True)


_ARGUMENTS = attrs.fields_dict(NewMemory)


def as_new_memory(item: object) -> NewMemory:
    if isinstance(item, NewMemory):
        return item
    return NewMemory(**checks.arguments(item, "The item", known=_ARGUMENTS, required=["content"]))


def draft(
    new: NewMemory,
    *,
    project: str,
    agent: str | None,
    now: datetime,
    zone: tzinfo = UTC,
    limits: Limits,
    known: Mapping[str, policies.TypePolicy],
) -> Record:
    """Check every argument, and make the first version."""
    visibility = checks.choice(new.visibility, "visibility", Visibility)
    if visibility == Visibility.AGENT and agent is None:
        raise InvalidInput("visibility 'agent' needs a handle with an agent: open it with agent=….")
    when = new.occurred_at
    occurred_at = None if when is None else times.moment(when, "occurred_at", zone)
    memory = Memory(
        id=new_id(),
        content=checks.text(new.content, "content", limits.content),
        type=policies.writable_type(new.type, known),
        project=project,
        agent=agent,
        visibility=visibility,
        topics=checks.topics(new.topics, "topics", limits),
        macro_topics=checks.macro_topics(new.macro_topics, "macro_topics", limits),
        domain=checks.domain(new.domain, limits),
        confidence=checks.confidence(new.confidence),
        author=checks.optional_name(new.author, "author", limits) or agent,
        thread=checks.optional_name(new.thread, "thread", limits),
        occurred_at=occurred_at,
        expires_at=times.expiry(
            new.expires_at, ephemeral=checks.flag(new.ephemeral, "ephemeral"), now=now, zone=zone
        ),
        pinned=checks.flag(new.pinned, "pinned"),
        key=checks.optional_name(new.key, "key", limits),
        metadata=checks.metadata(new.metadata, limits),
        version=1,
        created_at=now,
        updated_at=now,
        confirmed_at=now,
    )
    supersedes = checks.identifiers(new.supersedes, "supersedes", limits.batch)
    return Record(with_derived_fields(memory), supersedes=supersedes)


def with_derived_fields(memory: Memory) -> Memory:
    """*memory* with everything that follows from its type and content."""
    if memory.type in policies.TASK_TYPES:
        open_status = memory.status if memory.status not in (None, Status.DONE) else Status.PENDING
        return attrs.evolve(
            memory,
            status=Status.DONE if memory.type == "task_done" else open_status,
            steps=checklist.steps(memory.content),
            summary=checklist.summary(memory.content),
        )
    if memory.status is not None:
        memory = attrs.evolve(memory, status=None, steps=(), summary=None)
    return attrs.evolve(memory, confidence=1.0) if memory.type == "directive" else memory


def made_from(record: Record, sources: Iterable[str]) -> Record:
    return attrs.evolve(record, memory=attrs.evolve(record.memory, sources=tuple(sources)))


def merged_with(record: Record, duplicate: Memory, now: datetime, limits: Limits) -> Record:
    """*record* after taking in what *duplicate*, the same memory said again, has to add."""
    memory = record.memory
    macro = tuple(dict.fromkeys(memory.macro_topics + duplicate.macro_topics))
    # Macro topics that find no room still filter and match as ordinary ones.
    topics = dict.fromkeys(memory.topics + duplicate.topics + macro[checks.MAX_MACRO_TOPICS :])
    sources = dict.fromkeys(id for id in memory.sources + duplicate.sources if id != memory.id)
    names = list(dict.fromkeys(entities.given(memory) + entities.given(duplicate)))
    return record.revised(
        now,
        sources=tuple(sources),
        metadata=checks.metadata(memory.metadata | {entities.KEY: names}, limits)
        if names
        else memory.metadata,
        topics=checks.several(topics.keys(), "topics, with those stored already,", limits.topics),
        macro_topics=macro[: checks.MAX_MACRO_TOPICS],
        expires_at=memory.expires_at
        and duplicate.expires_at
        and max(memory.expires_at, duplicate.expires_at),
        confidence=max(memory.confidence, duplicate.confidence),
        pinned=memory.pinned or duplicate.pinned,
        confirmed_at=max(memory.confirmed_at, duplicate.confirmed_at),
    )


def replacing(record: Record, new: Memory) -> Record:
    """*record* after its key was added again: *new*, under the old id and with its links."""
    old = record.memory
    memory = attrs.evolve(
        new,
        id=old.id,
        agent=old.agent,
        version=old.version + 1,
        created_at=old.created_at,
        sources=old.sources,
    )
    return attrs.evolve(record, memory=memory, hidden=None)
