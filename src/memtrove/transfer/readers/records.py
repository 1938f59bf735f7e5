"""What the readers yield, and the rules that every format's records share."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from datetime import date, datetime, timedelta, timezone, tzinfo
from typing import Any

import attrs

from memtrove.errors import InvalidInput
from memtrove.model import checks, times
from memtrove.model.limits import Limits
from memtrove.model.policies import TASK_TYPES
from memtrove.model.values import Value
from memtrove.transfer.readers import dates
from memtrove.transfer.readers.source import Source
from memtrove.transfer.readers.values import composed, folded, identifier

UNZONED = timezone(timedelta(), "unzoned")
"""Marks a time that is read in the zone of the project that it goes to. Until then it counts as
UTC, so that a record's fingerprint does not depend on any zone."""
DERIVED_KEY = "import:"
"""Starts a key that is made from all that its record says."""

_STRAY_BYTE = re.compile("[\udc80-\udcff]")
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

    `user` is whose memory it was: a person, or else an account, an agent or a project.
    `formerly` is the record as an earlier release read it, if that was otherwise.
    """

    source: str
    line: int
    fields: dict[str, Any]
    user: str | None = None
    created_at: datetime | None = None
    formerly: "Found | None" = None
    is_person: bool = False

    @property
    def names_its_user(self) -> bool:
        """Whether a memory that equals it can only be that user's, and was not added by hand."""
        has_unique_key = self.fields.get("key", "").startswith((DERIVED_KEY, "mem0:", "claude:"))
        return has_unique_key or repr(self.user) in str(self.fields.get("metadata"))


@attrs.frozen
class Problem(Value):
    """A record that was not read, and why."""

    source: str
    line: int
    message: str


class MixedOwners(Exception):
    """The file may hold several people's memories, so none of it is read. No row's fault."""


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

    source: Source
    limits: Limits
    types: Collection[str] = ()
    zone: tzinfo | None = None
    _repeats: Counter[str] = attrs.field(init=False, factory=Counter)
    first_values: dict[str, object] = attrs.field(init=False, factory=dict)
    """The first value in each column that may name a person."""
    _owners: dict[tuple[str | None, str], str] = attrs.field(init=False, factory=dict)

    def problem(self, line: int, message: object) -> Problem:
        return Problem(self.source.name, line, str(message))

    def moment(
        self, field: str, value: object, order: Callable[[], dates.Order] = lambda: None
    ) -> datetime:
        """Read a calendar day, or a time in UTC, or one that is `UNZONED`."""
        when = dates.parse(field, value, order)
        if not isinstance(when, datetime):
            return times.day(when)
        if not (when.tzinfo or self.zone):
            self.source.note(
                "Times without a time zone were assumed to be in the project's, or else UTC. "
                "Name another with timezone= (--timezone)."
            )
            return when.replace(tzinfo=UNZONED)
        return times.moment(when.replace(tzinfo=when.tzinfo or self.zone), field)

    def expiry(self, value: object, order: Callable[[], dates.Order] = lambda: None) -> date | str:
        """Like `moment`, but a date stays a date, because a memory lives through that day."""
        if isinstance(value, str) and folded(value) == "never":
            return "never"
        when = dates.parse("expires_at", value, order)
        return self.moment("expires_at", value, order) if isinstance(when, datetime) else when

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
        person: str | None = None,
        created_at: datetime | None = None,
        has_id: bool = False,
    ) -> Found:
        """Tidy and check the fields, and key them where `add` would not know them again.

        *user* is part of such a key, which stores hold. *person* is not, and outranks it as owner.
        """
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
        digest = fingerprint([fields, user, created_at])
        user = composed(person or user or "") or None
        self._check(fields, user)
        if "key" in fields:
            if self._owners.setdefault((user, fields["key"]), digest) != digest:
                raise InvalidInput(
                    "An earlier, different record has the same id or key,"
                    f" {checks.shown(fields['key'])}: give each its own."
                )
        # Tasks and thread members never match by text, and nor does a memory that has expired.
        elif has_id or fields.get("type") in TASK_TYPES or fields.keys() & {"thread", "expires_at"}:
            self._repeats[digest] += 1
            fields["key"] = f"{DERIVED_KEY}{digest}:{self._repeats[digest]}"
        return Found(self.source.name, line, fields, user, created_at, is_person=bool(person))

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
        if any(isinstance(value, str) and _STRAY_BYTE.search(value) for value in written):
            raise InvalidInput(
                "The record holds bytes that are not text in the file's encoding:"
                " save the file as UTF-8, or name its encoding with encoding= (--encoding)."
            )
        checks.text(fields["content"], "content", self.limits.content)
        checks.metadata(metadata, self.limits)
        for name in ("topics", "macro_topics"):
            checks.topics(fields.get(name), name, self.limits)
        for name in ("key", "author", "thread", "domain"):
            checks.optional_name(fields.get(name), name, self.limits)
        checks.optional_name(user, "user", self.limits)


def fingerprint(record: object) -> str:
    """Hash all that a record says, so that only an identical one can take its place."""
    text = json.dumps(record, sort_keys=True, ensure_ascii=False, default=str)
    return hashlib.sha256(composed(text).encode(errors="surrogatepass")).hexdigest()[:32]
