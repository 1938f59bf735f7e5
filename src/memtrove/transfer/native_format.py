"""Our own format: a header line, then a line for each memory with its history.

Files outlive releases, so every name that is written is listed here, whatever the model gains.
"""

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Self

import attrs

from memtrove.agents.working_state import Note
from memtrove.conversations.profile_choices import PINNED, REMOVED
from memtrove.errors import InvalidInput
from memtrove.memories import drafts
from memtrove.memories.drafts import NewMemory
from memtrove.model import checks, codec, days, policies, times
from memtrove.model.filters import Space
from memtrove.model.limits import Limits
from memtrove.model.memory import Event, EventKind, Memory, Status, new_id
from memtrove.model.policies import TypePolicy
from memtrove.model.records import Record
from memtrove.model.zones import ending_in
from memtrove.transfer.erasures import Erased
from memtrove.transfer.project_state import ProjectState

VERSION = 1

_TIMES = ("created_at", "updated_at", "confirmed_at")
_DAYS = ("occurred_at", "expires_at")
"""A calendar day in these is written as a midnight in UTC, whatever the zone."""
_REQUIRED = ("id", "content", "type", "project", "version", *_TIMES)
_AS_IN_ADD = (
    *("visibility", "topics", "macro_topics", "domain", "confidence", "author", "thread"),
    *("occurred_at", "expires_at", "pinned", "key", "metadata"),
)
_MEMORY = (*_REQUIRED, "agent", *_AS_IN_ADD, "sources", "status")
_RECORD = ("hidden", "supersedes", "used_by", "uses")
_EVENT = ("id", "kind", "at", "agent", "session_id", "detail")
_OPTIONAL = ("working_state", "branches", "activity", "projects", "erased", "timezone", "profile")
_DISMISSAL = ("versions", "state")
_HIDING = (EventKind.FORGOTTEN, EventKind.RETIRED, EventKind.MERGED)
_MOST = 10**9
"""Bounds counts, well within what every backend's integers hold."""
_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
"""JSON allows these as they are, but terminals obey them, and some tools break lines at them."""


@attrs.frozen
class FullRecord:
    """All that a store knows of one memory, but for what it can derive again."""

    record: Record
    history: tuple[Event, ...]

    def with_each_version(self, change: Callable[[Memory], Memory]) -> "FullRecord":
        history = (attrs.evolve(event, memory=change(event.memory)) for event in self.history)
        return FullRecord(attrs.evolve(self.record, memory=change(self.record.memory)), (*history,))


@attrs.frozen(kw_only=True)
class Header:
    """The first line."""

    memories: int
    """How many lines follow: it shows when a file was cut short."""
    everything: bool
    types: Mapping[str, TypePolicy]
    working_state: Note | None = None
    branches: Mapping[str, Note] = attrs.Factory(dict)
    activity: Sequence[Mapping[str, Any]] = ()
    """A whole project's sessions, signals and earlier notes: to be read, and not imported."""
    projects: Mapping[str, ProjectState] = attrs.Factory(dict)
    erased: Mapping[str, Erased] = attrs.Factory(dict)
    """These two are in a whole store's export."""
    timezone: str | None = None
    """The store's, in a whole store's export."""
    profile: Mapping[str, str] = attrs.Factory(dict)
    """As in `ProjectState`, in one project's export."""

    def line(self) -> str:
        given = attrs.asdict(self, filter=attrs.filters.exclude(attrs.fields(Note).masked))
        members = {name: v for name, v in given.items() if v or name not in _OPTIONAL}
        return _line({"memtrove": VERSION, **members})

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        version = checks.integer(given["memtrove"], "memtrove, the format's version,", least=1)
        if version > VERSION:
            raise InvalidInput(
                f"The format is version {version}, and this memtrove reads {VERSION}: upgrade it."
            )
        given = _present(given, "The header", ("memtrove", *attrs.fields_dict(cls)))
        types = given.get("types", {})
        if isinstance(types, dict):
            known = attrs.fields_dict(TypePolicy)
            types = {name: TypePolicy(**_present(p, "A type", known)) for name, p in types.items()}
        projects = _object(given.get("projects", {}), "projects")
        return cls(
            memories=checks.integer(given.get("memories", 0), "memories", least=0),
            everything=checks.flag(given.get("everything", False), "everything"),
            types=policies.added_types(types),
            working_state=_note(given.get("working_state")),
            branches=_branches(given),
            projects={checks.identifier(n, "project"): _state(s) for n, s in projects.items()},
            erased=_erased(given.get("erased", {})),
            timezone=_optional_identifier(given, "timezone"),
            profile=_profile(given),
        )


def line(full: FullRecord) -> str:
    record = full.record
    history = [
        {**_members(event, _EVENT), "memory": _of_memory(event.memory)} for event in full.history
    ]
    members = _of_memory(record.memory) | _members(record, _RECORD)
    return _line({**members, "history": history})


@attrs.frozen
class Parser:
    """Reads lines with the checks that any input gets."""

    limits: Limits
    known: Mapping[str, TypePolicy]
    project: str | None
    """Where all memories go, unless each keeps its own."""

    def full_record(self, members: Mapping[str, Any]) -> FullRecord:
        given = _present(members, "The record", (*_MEMORY, *_RECORD, "history"), _REQUIRED)
        memory = self._memory(given)
        if (hidden := given.get("hidden")) not in (None, *_HIDING):
            raise InvalidInput(f"hidden must be {', '.join(_HIDING)}, not {checks.shown(hidden)}.")
        record = Record(
            memory,
            hidden=hidden and EventKind(hidden),
            supersedes=checks.identifiers(given.get("supersedes"), "supersedes", _MOST),
            used_by=checks.identifiers(given.get("used_by"), "used_by", _MOST),
            uses=checks.integer(given.get("uses", 0), "uses", least=0, most=_MOST),
        )
        history = []
        for number, event in enumerate(checks.several(given.get("history"), "history", _MOST), 1):
            try:
                history.append(self._event(event, memory))
            except InvalidInput as error:
                raise InvalidInput(f"In event {number} of history: {error}") from None
        created = Event(id=new_id(), kind=EventKind.CREATED, at=memory.created_at, memory=memory)
        return FullRecord(record, tuple(history or [created]))

    def _memory(self, given: Mapping[str, Any]) -> Memory:
        moments: dict[str, Any] = {name: times.moment(given[name], name) for name in _TIMES}
        type = policies.known_type(given["type"], self.known)
        project = checks.identifier(given["project"], "project")
        agent = _optional_identifier(given, "agent")
        if agent is None and given.get("visibility") == "agent":
            raise InvalidInput("visibility is 'agent', but agent is missing: name the owner.")
        # The type is set afterwards, since `add` refuses some that a store can hold.
        fields = {name: given[name] for name in _AS_IN_ADD if name in given}
        for name in _DAYS:
            if str(fields.get(name))[10:] == "T00:00:00+00:00":
                fields[name] = times.moment(fields[name][:10], name)
        new = NewMemory(given["content"], **fields)
        draft = drafts.draft(
            new,
            project=self.project or project,
            agent=agent,
            now=moments["created_at"],
            limits=self.limits,
            known=self.known,
        )
        status = checks.choice(given["status"], "status", Status) if "status" in given else None
        memory = attrs.evolve(
            draft.memory,
            id=checks.identifier(given["id"], "id"),
            type=type,
            author=draft.memory.author if "author" in given else None,
            version=checks.integer(given["version"], "version", least=1, most=_MOST),
            sources=checks.identifiers(given.get("sources"), "sources", _MOST),
            status=status,
            **moments,
        )
        memory = drafts.with_derived_fields(memory)
        if status not in (None, memory.status):
            raise InvalidInput(f"status '{status}' contradicts the type {type!r}: correct one.")
        return memory

    def _event(self, members: object, latest: Memory) -> Event:
        given = _present(members, "It", (*_EVENT, "memory"), ("id", "kind", "at", "memory"))
        memory = self._memory(_present(given["memory"], "memory", _MEMORY, _REQUIRED))
        if (memory.id, Space.of(memory)) != (latest.id, Space.of(latest)):
            raise InvalidInput("memory has another id or owner than the record: make them agree.")
        if memory.version > latest.version:
            raise InvalidInput("memory has a later version than the record: make them agree.")
        return Event(
            id=checks.identifier(given["id"], "id"),
            kind=checks.choice(given["kind"], "kind", EventKind),
            at=times.moment(given["at"], "at"),
            agent=_optional_identifier(given, "agent"),
            session_id=_optional_identifier(given, "session_id"),
            detail=_optional_identifier(given, "detail"),
            memory=memory,
        )


def _state(members: object) -> ProjectState:
    given = _present(members, "A project", attrs.fields_dict(ProjectState))
    dismissals = {}
    for key, each in _object(given.get("dismissals", {}), "dismissals").items():
        versions = _present(each, "A dismissal", _DISMISSAL, _DISMISSAL)["versions"]
        for version in _object(versions, "versions").values():
            checks.integer(version, "version", least=1, most=_MOST)
        dismissals[checks.identifier(key, "A dismissal's key")] = each
    language, timezone = (_optional_identifier(given, name) for name in ("language", "timezone"))
    note = _note(given.get("working_state"))
    return ProjectState(note, language, dismissals, _branches(given), timezone, _profile(given))


def _profile(given: Mapping[str, Any]) -> dict[str, str]:
    choices = _object(given.get("profile", {}), "profile")
    for id, choice in choices.items():
        if choice not in (PINNED, REMOVED):
            raise InvalidInput(f"profile: {checks.shown(id)} must be {PINNED!r} or {REMOVED!r}.")
    return {checks.identifier(id, "A line's id"): choice for id, choice in choices.items()}


def _branches(given: Mapping[str, Any]) -> dict[str, Note]:
    notes = _object(given.get("branches", {}), "branches").items()
    return {checks.identifier(name, "branch"): n for name, each in notes if (n := _note(each))}


def _erased(members: object) -> dict[str, Erased]:
    checks.metadata({"erased": members}, Limits(metadata_bytes=_MOST))
    try:
        erased = codec.from_json(members, dict[str, Erased])
    except (ValueError, TypeError, KeyError, AttributeError):
        raise InvalidInput("erased is damaged: export the store again.") from None
    return {checks.identifier(project, "project"): each for project, each in erased.items()}


def _object(value: object, what: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InvalidInput(f"{what} must be an object, not {checks.shown(value)}.")
    return value


def _note(members: object) -> Note | None:
    if members is None:
        return None
    required = ("content", "updated_at", "expires_at")
    given = _present(members, "working_state", (*required, "author"), required)
    return Note(
        checks.text(given["content"], "working_state", _MOST),
        times.moment(given["updated_at"], "updated_at"),
        times.moment(given["expires_at"], "expires_at"),
        _optional_identifier(given, "author"),
    )


def _of_memory(memory: Memory) -> dict[str, Any]:
    members = _members(ending_in(memory, UTC), _MEMORY)
    return members | {name: days.to_text(members[name]) for name in _DAYS if name in members}


def _members(value: Any, names: tuple[str, ...]) -> dict[str, Any]:
    """The fields with these names, unless they are at their defaults."""
    fields = attrs.fields_dict(type(value))
    members = {name: getattr(value, name) for name in names}
    return {name: each for name, each in members.items() if each not in (fields[name].default, {})}


def _line(members: Mapping[str, Any]) -> str:
    text = json.dumps(
        members, ensure_ascii=False, separators=(",", ":"), default=datetime.isoformat
    )
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _present(
    members: object, what: str, known: Collection[str], required: Collection[str] = ()
) -> dict[str, Any]:
    """The members that are not null, all of them known."""
    given = checks.arguments(members, what, known=known, required=required)
    return {name: value for name, value in given.items() if value is not None}


def _optional_identifier(given: Mapping[str, Any], name: str) -> str | None:
    return checks.identifier(given[name], name) if name in given else None
