"""What a store does with a secret that is on its way in: keep it, mask it or refuse it.

Backups, migrations and `reindex` change no text, whatever the policy.
"""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, TypeVar, cast

import attrs

from memtrove import checklist
from memtrove.errors import InvalidInput
from memtrove.model import checks
from memtrove.model.limits import Limits
from memtrove.model.memory import Memory
from memtrove.model.records import Record
from memtrove.screening import secrets

T = TypeVar("T")

_TEXTS = ("content", "domain", "author", "metadata")
_TOPICS = ("topics", "macro_topics")
_NAMES = ("key", "thread")


class Secrets(StrEnum):
    """The values of `MemoryStore.open(secrets=…)`. Each screens input that is already checked."""

    KEEP = "keep"
    MASK = "mask"
    REFUSE = "refuse"

    def screen(self, text: str, field: str, *, label: str = "", any_case: bool = False) -> str:
        """*text* as it may be stored. *label* is the key that it stands under."""
        found = [] if self is Secrets.KEEP else secrets.find(text, label=label, any_case=any_case)
        if found and self is Secrets.REFUSE:
            raise InvalidInput(
                f"{field} holds a secret ({found[0].kind}) at position {found[0].start}: "
                "leave it out, and say where it is kept instead."
            )
        return secrets.masked(text, found) if found else text

    def masks(self, given: object) -> tuple[str, ...]:
        """The kinds of secret that are masked when *given*, a write's arguments, is stored."""
        return tuple(sorted(kinds_in(given))) if self is Secrets.MASK else ()

    def hide(self, value: T, label: str = "") -> T:
        """For what there is no point in refusing: a query, or stored text or JSON."""
        if self is Secrets.KEEP:
            return value
        hidden: Any = value
        if isinstance(value, str):
            hidden = secrets.masked(value, secrets.find(value, label=label))
        elif isinstance(value, list):
            hidden = [self.hide(each, label) for each in value]
        elif isinstance(value, dict):
            hidden = {self.hide(key): self.hide(each, key) for key, each in value.items()}
        return cast(T, hidden)

    def screen_name(self, name: str, field: str) -> str:
        """A name is refused and never masked: two names that differ would become one."""
        return name if self is Secrets.KEEP else Secrets.REFUSE.screen(name, field)

    def screen_memory(self, memory: Memory, limits: Limits, old: Memory | None = None) -> Memory:
        """*memory* as it may be stored. What an edit has left as it was in *old* is not new."""
        if self is Secrets.KEEP:
            return memory
        changes = {
            field: screened
            for field, value in new_fields(memory, old).items()
            if (screened := self._screen_field(value, field)) != value
        }
        content = changes.get("content", memory.content)
        if content != memory.content:
            checks.text(content, "content, with its secrets masked,", limits.content)
            if memory.status:  # A task repeats parts of its content.
                changes |= {
                    "steps": checklist.steps(content),
                    "summary": checklist.summary(content),
                }
        return attrs.evolve(memory, **changes) if changes else memory

    def screen_record(self, record: Record, limits: Limits, old: Memory | None = None) -> Record:
        memory = self.screen_memory(record.memory, limits, old)
        return record if memory is record.memory else attrs.evolve(record, memory=memory)

    def _screen_field(self, value: Any, field: str) -> Any:
        if field in _NAMES:
            return self.screen_name(value, field)
        if field in _TOPICS:
            topics = (self.screen(topic, field, any_case=True).lower() for topic in value)
            return tuple(dict.fromkeys(topics))
        if field == "domain":
            return self.screen(_as_url(value), field).replace("://", ":/")
        return self.screen_json(value, field)

    def screen_json(self, value: Any, field: str, label: str = "") -> Any:
        """A value is read after its key, since some secrets are known only by their label."""
        if self is Secrets.KEEP:
            return value
        if isinstance(value, str):
            return self.screen(value, field, label=label)
        if isinstance(value, list):
            return [self.screen_json(each, field, label) for each in value]
        if isinstance(value, dict):
            keys = (self.screen_name(key, f"A key of {field}") for key in value)
            return {key: self.screen_json(value[key], field, key) for key in keys}
        return value


def new_fields(memory: Memory, old: Memory | None = None) -> dict[str, Any]:
    """The fields of *memory* that can hold a secret, without those that *old* has too."""
    return {
        field: value
        for field in (*_TEXTS, *_TOPICS, *_NAMES)
        if (value := getattr(memory, field, None)) and not (old and value == getattr(old, field))
    }


def kinds_in(value: object, label: str = "") -> set[str]:
    """The kinds of secret that stand anywhere in *value*: a text, a memory, or arguments."""
    if isinstance(value, str):
        text = _as_url(value) if label == "domain" else value
        return {each.kind for each in secrets.find(text, label=label, any_case=label in _TOPICS)}
    if attrs.has(type(value)):  # a `Memory` or a `NewMemory`
        value = new_fields(cast(Memory, value))
    if isinstance(value, Mapping):
        held = (kinds_in(each, str(key)) for key, each in value.items() if each)
        return (kinds_in(list(value)) if label else set()).union(*held)
    if isinstance(value, list | tuple | set | frozenset):
        return set().union(*(kinds_in(each, label) for each in value))
    return set()


def _as_url(domain: str) -> str:
    """A domain has no empty segments, so a URL in it has lost a slash."""
    return domain.replace("://", ":/").replace(":/", "://")
