"""What a store does with a secret that is on its way in: keep it, mask it or refuse it."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Any

import attrs

from memtrove import checklist
from memtrove.errors import InvalidInput
from memtrove.model import checks
from memtrove.model.limits import Limits
from memtrove.model.memory import Memory
from memtrove.model.records import Record
from memtrove.text import secrets

_TEXTS = ("content", "domain", "author", "metadata")
_TOPICS = ("topics", "macro_topics")
_NAMES = ("key", "thread")


class Secrets(StrEnum):
    """The values of `MemoryStore.open(secrets=…)`. Each screens input that is already checked."""

    KEEP = "keep"
    MASK = "mask"
    REFUSE = "refuse"

    def screen(self, text: str, field: str, *, any_case: bool = False) -> str:
        """*text* as it may be stored."""
        if self is Secrets.MASK:
            return secrets.masked(text, any_case=any_case)
        return self.screen_name(text, field, any_case=any_case)

    def hide(self, text: str) -> str:
        """For text that there is no point in refusing, such as a query or an old note."""
        return text if self is Secrets.KEEP else secrets.masked(text)

    def screen_name(self, name: str, field: str, *, any_case: bool = False) -> str:
        """A name is refused and never masked: two names that differ would become one."""
        if self is not Secrets.KEEP and (
            found := next(secrets.find(name, any_case=any_case), None)
        ):
            raise InvalidInput(
                f"{field} holds a secret ({found.kind}) at position {found.start}: "
                "leave it out, and say where it is kept instead."
            )
        return name

    def screen_memory(self, memory: Memory, limits: Limits, old: Memory | None = None) -> Memory:
        """*memory* as it may be stored. What an edit has left as it was in *old* is not new."""
        if self is Secrets.KEEP:
            return memory
        changes = {
            field: self._screen_field(value, field)
            for field in (*_TEXTS, *_TOPICS, *_NAMES)
            if (value := getattr(memory, field)) and not (old and value == getattr(old, field))
        }
        content = changes.get("content", memory.content)
        if content != memory.content:
            checks.text(content, "content, with its secrets masked,", limits.content)
            if memory.status:  # A task repeats parts of its content.
                changes |= {
                    "steps": checklist.steps(content),
                    "summary": checklist.summary(content),
                }
        return attrs.evolve(memory, **changes)

    def screen_record(self, record: Record, limits: Limits, old: Memory | None = None) -> Record:
        memory = self.screen_memory(record.memory, limits, old)
        return record if memory is record.memory else attrs.evolve(record, memory=memory)

    def _screen_field(self, value: Any, field: str) -> Any:
        if field in _NAMES:
            return self.screen_name(value, field)
        if field in _TOPICS:
            topics = (self.screen(topic, field, any_case=True).lower() for topic in value)
            return tuple(dict.fromkeys(topics))
        return self.screen_json(value, field)

    def screen_json(self, value: Any, field: str, label: str = "") -> Any:
        """A value is read after its key, since some secrets are known only by their label."""
        if self is Secrets.KEEP:
            return value
        if isinstance(value, str):
            return self.screen(label + value, field).removeprefix(label)
        if isinstance(value, list):
            return [self.screen_json(each, field) for each in value]
        if isinstance(value, dict):
            keys = (self.screen_name(key, f"A key of {field}") for key in value)
            return {key: self.screen_json(value[key], field, f"{key} = ") for key in keys}
        return value


def kinds_in(memory: Memory) -> set[str]:
    """The kinds of secret that stand anywhere in *memory*."""
    return {
        secret.kind
        for field in (*_TEXTS, *_TOPICS, *_NAMES)
        for text in _strings(getattr(memory, field))
        for secret in secrets.find(text, any_case=field in _TOPICS)
    }


def _strings(value: object, label: str = "") -> Iterator[str]:
    if isinstance(value, str):
        yield label + value
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _strings(each)
    elif isinstance(value, dict):
        for key, each in value.items():
            yield key
            yield from _strings(each, f"{key} = ")
