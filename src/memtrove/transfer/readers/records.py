"""What the readers yield, and the rules that every format's records share."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

import attrs

from memtrove.errors import InvalidInput
from memtrove.model import checks
from memtrove.model.limits import Limits
from memtrove.model.policies import TASK_TYPES
from memtrove.model.values import Value
from memtrove.transfer.readers.decoding import UNDECODABLE
from memtrove.transfer.readers.values import composed, identifier

DERIVED_KEY = "import:"
"""Starts a key that is made from all that its record says."""

_NEAREST_TYPES = {
    "instruction": "skill",
    "procedure": "skill",  # only a verified session makes a procedure
    "todo": "task",
    "to_do": "task",
    "question": "open_question",
    "feedback": "preference",
    "requirement": "constraint",
    "reference": "doc",
}


@attrs.frozen
class Found:
    """A record, as the keyword arguments of `MemoryStore.add`.

    `user` is whose memory it was, in a source that keeps several people's.
    """

    source: str
    line: int
    fields: dict[str, Any]
    user: str | None = None
    created_at: datetime | None = None


@attrs.frozen
class Problem(Value):
    """A record that was not read, and why."""

    source: str
    line: int
    message: str


def keep(metadata: dict[str, Any], name: str, value: object) -> None:
    """Put a value in the metadata without overwriting one that has the same name."""
    while name in metadata:
        name += "_"
    metadata[name] = value


def record_size(limits: Limits) -> int:
    """The most characters to hold for one record; JSON may spend twelve on one of content."""
    return 12 * limits.content + limits.metadata_bytes + 4096


@attrs.define
class Records:
    """Makes one file's records, and remembers the keys that it gave them."""

    source: str
    limits: Limits
    types: Collection[str]
    _repeats: Counter[str] = attrs.field(init=False, factory=Counter)
    _owners: dict[tuple[str | None, str], str] = attrs.field(init=False, factory=dict)

    def problem(self, line: int, message: object) -> Problem:
        return Problem(self.source, line, str(message))

    def type_for(self, label: str, default: str, metadata: dict[str, Any]) -> str:
        """Give the type that a label names, or else the nearest, keeping the label."""
        name = identifier(label)
        for spelling in (label.strip().lower(), name, name.replace("_", "-")):
            if spelling in self.types and spelling != "procedure":
                return spelling
        if label.strip():
            keep(metadata, "original_type", label.strip())
        return _NEAREST_TYPES.get(name, default)

    def found(
        self,
        line: int,
        fields: dict[str, Any],
        *,
        user: str | None = None,
        created_at: datetime | None = None,
        has_id: bool = False,
    ) -> Found:
        """Tidy and check the fields, and key them where `add` would not know them again."""
        metadata = dict(fields.get("metadata", ()))
        fields = {**fields, "content": composed(fields["content"]), "metadata": metadata}
        for name, most in (
            ("topics", self.limits.topics),
            ("macro_topics", checks.MAX_MACRO_TOPICS),
        ):
            fields[name], spare = self._topics(fields.get(name, ()), most)
            if spare:
                keep(metadata, f"more_{name}", spare)
        fields = {name: value for name, value in fields.items() if value not in (None, [], {})}
        user = user and composed(user)
        self._check(fields, user)
        digest = _digest([fields, user, created_at])
        if "key" in fields:
            if self._owners.setdefault((user, fields["key"]), digest) != digest:
                raise InvalidInput(
                    "An earlier, different record has the same id or key,"
                    f" {checks.shown(fields['key'])}: give each its own."
                )
        elif has_id or _never_matched(fields):
            self._repeats[digest] += 1
            fields["key"] = f"{DERIVED_KEY}{digest}:{self._repeats[digest]}"
        return Found(self.source, line, fields, user, created_at)

    def _topics(self, names: Iterable[str], most: int) -> tuple[list[str], list[str]]:
        """Split names into those that can be topics and those that the limits leave over."""
        fitting: list[str] = []
        spare: list[str] = []
        for name in dict.fromkeys(" ".join(composed(name).lower().split()) for name in names):
            if name:
                fits = len(name) <= self.limits.topic_length and len(fitting) < most
                (fitting if fits else spare).append(name)
        return fitting, spare

    def _check(self, fields: dict[str, Any], user: str | None) -> None:
        metadata = fields.get("metadata", {})
        written = (user, *fields.values(), *fields.get("topics", ()), *metadata.values())
        if any(isinstance(value, str) and UNDECODABLE in value for value in written):
            raise InvalidInput(
                "The record holds bytes that are not text in UTF-8, UTF-16 or Windows-1252:"
                " save the file as UTF-8."
            )
        checks.text(fields["content"], "content", self.limits.content)
        checks.metadata(metadata, self.limits)
        for name in ("topics", "macro_topics"):
            checks.topics(fields.get(name), name, self.limits)
        for name in ("key", "author", "thread", "domain"):
            checks.optional_name(fields.get(name), name, self.limits)
        checks.optional_name(user, "user", self.limits)


def _never_matched(fields: dict[str, Any]) -> bool:
    """Tasks and thread members never match by text, and nor does a memory that has expired."""
    return fields.get("type") in TASK_TYPES or "thread" in fields or "expires_at" in fields


def _digest(record: object) -> str:
    """Hash all that a record says, so that only an identical one can take its place."""
    text = json.dumps(record, sort_keys=True, ensure_ascii=False, default=str)
    return hashlib.sha256(composed(text).encode()).hexdigest()[:32]
