"""Editing, as a pure function from a memory and a change to a new memory.

An edit that changes nothing makes no new version. Only a change of text or topics is embedded
again, and a toggle is not.
"""

import json
from collections.abc import Iterable, Mapping
from datetime import datetime, tzinfo
from typing import Any, Self, TypedDict

import attrs

from memtrove import checklist
from memtrove.errors import InvalidInput
from memtrove.memories import drafts
from memtrove.memories.drafts import Names
from memtrove.model import checks, policies, times
from memtrove.model.limits import Limits
from memtrove.model.memory import Memory, Status


class Changes(TypedDict, total=False):
    """The keyword arguments of `MemoryStore.edit`. One that is `None` counts as left out."""

    content: str | None
    type: str | None
    topics: Names | None
    add_topics: Names | None
    remove_topics: Names | None
    clear_topics: bool | None
    macro_topics: Names | None
    add_macro_topics: Names | None
    remove_macro_topics: Names | None
    ref: str | None
    artifact: str | None
    domain: str | None
    confidence: float | None
    pinned: bool | None
    metadata: Mapping[str, Any] | None
    expires_at: times.When | None
    ephemeral: bool | None
    toggle: Iterable[int] | None
    add_steps: Names | None
    remove_steps: Iterable[int] | None
    edit_step: tuple[int, str] | None
    set_summary: str | None
    set_status: str | None
    output: str | None
    supersedes: Names | None
    reinstate: bool | None
    signal: str | None
    collection: str | None
    if_version: int | None


_SURGERY = ("toggle", "add_steps", "remove_steps", "edit_step", "set_summary")


@attrs.frozen(kw_only=True)
class TopicChange:
    """Replaces a list of topics, then patches it."""

    field: str
    replace: tuple[str, ...] | None
    add: tuple[str, ...]
    remove: tuple[str, ...]
    limit: int

    @classmethod
    def parse(cls, field: str, given: Mapping[str, Any], limits: Limits, limit: int) -> Self:
        def read(name: str) -> tuple[str, ...]:
            return checks.topics(given.get(name), name, limits)

        merged = read("ref") + read("artifact") if field == "topics" else ()
        add, remove = read(f"add_{field}") + merged, read(f"remove_{field}")
        if both := set(add) & set(remove):
            raise InvalidInput(f"{field}: {min(both)!r} is both added and removed; choose one.")
        replace = read(field) if field in given else None
        return cls(field=field, replace=replace, add=add, remove=remove, limit=limit)

    def apply(self, topics: tuple[str, ...]) -> tuple[str, ...]:
        start = topics if self.replace is None else self.replace
        kept = [topic for topic in dict.fromkeys(start + self.add) if topic not in self.remove]
        if topics and not kept:
            raise InvalidInput(f"{self.field} would be left empty: keep or add at least one.")
        return checks.several(kept, self.field, max(self.limit, len(topics)))


@attrs.frozen(kw_only=True)
class Edit:
    """Checked changes. They hold nothing of the memory, so a lost race can apply them again."""

    fields: Mapping[str, Any]
    clears_topics: bool
    topics: TopicChange
    macro_topics: TopicChange
    surgery: Mapping[str, Any]
    status: Status | None
    output: str | None
    supersedes: tuple[str, ...]
    reinstate: bool
    signal: str | None
    collection: str | None
    if_version: int | None

    @classmethod
    def parse(
        cls,
        changes: Mapping[str, Any],
        *,
        now: datetime,
        zone: tzinfo,
        limits: Limits,
        known: Mapping[str, policies.TypePolicy],
    ) -> Self:
        checks.arguments(changes, "edit", known=Changes.__annotations__)
        given = {name: value for name, value in changes.items() if value is not None}

        def read(name: str, check: Any, *args: Any, **kwargs: Any) -> Any:
            return check(given[name], name, *args, **kwargs) if name in given else None

        edit = cls(
            fields=_fields(given, now, zone, limits, known),
            clears_topics=bool(read("clear_topics", checks.flag)),
            topics=TopicChange.parse("topics", given, limits, limits.topics),
            macro_topics=TopicChange.parse("macro_topics", given, limits, checks.MAX_MACRO_TOPICS),
            surgery=_checklist_arguments(given, limits),
            status=read("set_status", checks.choice, Status),
            output=read("output", checks.text, limits.output),
            supersedes=checks.identifiers(given.get("supersedes"), "supersedes", limits.batch),
            reinstate=bool(read("reinstate", checks.flag)),
            signal=read("signal", checks.identifier),
            collection=read("collection", checks.identifier),
            if_version=read("if_version", checks.integer, least=0),
        )
        if "content" in edit.fields and edit.surgery:
            raise InvalidInput(
                f"content cannot be combined with {', '.join(edit.surgery)}: "
                "put the change into the new content, or make two calls."
            )
        if edit.collection is not None and edit.signal is None:
            raise InvalidInput("collection only routes a signal: give signal too, or leave it out.")
        return edit

    def apply(self, memory: Memory, now: datetime, limits: Limits) -> Memory:
        """The edited memory, still at its old version."""
        fields = {
            **self.fields,
            "type": self._type(memory),
            "status": self.status or memory.status,
            "topics": self.topics.apply(() if self.clears_topics else memory.topics),
            "macro_topics": self.macro_topics.apply(memory.macro_topics),
        }
        if self.surgery:
            operated = checklist.operate(memory.content, **self.surgery)
            fields["content"] = checks.text(operated, "content, after this edit,", limits.content)
        corrected = fields.get("content", memory.content) != memory.content
        if corrected or fields["type"] == "task_done" != memory.type:
            fields["confirmed_at"] = now
        return drafts.with_derived_fields(attrs.evolve(memory, **fields))

    def _type(self, memory: Memory) -> str:
        asked: str | None = self.fields.get("type")
        implied = self.status and ("task_done" if self.status == Status.DONE else "task")
        if asked and implied and asked != implied:
            raise InvalidInput(
                f"type {asked!r} contradicts set_status {str(self.status)!r}: leave out type."
            )
        if (self.surgery or self.status) and (asked or memory.type) not in policies.TASK_TYPES:
            raise InvalidInput(
                f"{next(iter(self.surgery), 'set_status')} works on tasks, and this memory's "
                f"type is {asked or memory.type!r}: give type='task' to make it one."
            )
        return implied or asked or memory.type


def differs(one: Memory, other: Memory) -> bool:
    """Whether two states differ in more than the order of their topics or metadata keys."""

    def comparable(memory: Memory) -> object:
        rest = attrs.evolve(memory, topics=(), macro_topics=(), metadata={})
        metadata = json.dumps(memory.metadata, sort_keys=True)  # unlike ==, tells 1 from True
        return rest, set(memory.topics), set(memory.macro_topics), metadata

    return comparable(one) != comparable(other)


def _fields(
    given: Mapping[str, Any],
    now: datetime,
    zone: tzinfo,
    limits: Limits,
    known: Mapping[str, policies.TypePolicy],
) -> dict[str, Any]:
    """The fields that are simply replaced."""
    readers: dict[str, Any] = {
        "content": lambda value: checks.text(value, "content", limits.content),
        "type": lambda value: policies.writable_type(value, known),
        "domain": lambda value: checks.domain(value, limits),
        "confidence": checks.confidence,
        "pinned": lambda value: checks.flag(value, "pinned"),
        "metadata": lambda value: checks.metadata(value, limits),
    }
    fields = {name: read(given[name]) for name, read in readers.items() if name in given}
    if "expires_at" in given or "ephemeral" in given:
        ephemeral = checks.flag(given.get("ephemeral", False), "ephemeral")
        fields["expires_at"] = times.expiry(
            given.get("expires_at"), ephemeral=ephemeral, now=now, zone=zone
        )
    return fields


def _checklist_arguments(given: Mapping[str, Any], limits: Limits) -> dict[str, Any]:
    """The arguments for `checklist.operate`, which checks the indices against the steps."""
    surgery = {name: given[name] for name in _SURGERY if name in given}
    for name in surgery.keys() & {"toggle", "add_steps", "remove_steps"}:
        most = limits.batch if name == "add_steps" else limits.content
        surgery[name] = checks.several(surgery[name], name, most)
        if not surgery[name]:
            del surgery[name]
    if "add_steps" in surgery:
        size = sum(len(checks.text(s, "add_steps", limits.content)) for s in surgery["add_steps"])
        checks.integer(size, "the length of add_steps", least=0, most=limits.content)
    if "set_summary" in surgery:
        checks.text(surgery["set_summary"], "set_summary", limits.content, blank=True)
    if "edit_step" in surgery:
        pair = surgery["edit_step"]
        if isinstance(pair, Mapping) and pair.keys() == {"index", "text"}:
            pair = pair["index"], pair["text"]
        if not (isinstance(pair, tuple | list) and len(pair) == 2):
            raise InvalidInput(f"edit_step must be (index, text), not {checks.shown(pair)}.")
        surgery["edit_step"] = pair[0], checks.text(pair[1], "edit_step", limits.content)
    return surgery
