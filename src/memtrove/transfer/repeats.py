"""Finds the items that a store has had already, so that an import need not touch them.

`add` takes a repeat for a confirmation, brings back what was forgotten, and replaces by key.
None of that may happen just because a file was read twice.
"""

import collections
import json
from collections.abc import Mapping
from datetime import UTC, datetime, tzinfo
from typing import Any

import attrs

from memtrove.engine import timezones
from memtrove.engine.handle import Handle
from memtrove.errors import InvalidInput
from memtrove.memories import drafts
from memtrove.memories.claims import claim_of, labels_of
from memtrove.memories.drafts import NewMemory
from memtrove.model import codec
from memtrove.model.memory import EventKind, Memory
from memtrove.model.records import Record
from memtrove.model.zones import ending_in
from memtrove.transfer.readers import Found
from memtrove.transfer.readers.records import DERIVED_KEY, UNZONED, fingerprint, keep

_ADDING = (EventKind.CREATED, EventKind.UPDATED)


@attrs.frozen
class Known:
    """The stored memory that an item is, or whose key it has."""

    record: Record
    differs: bool
    version: int
    """The last version that was added, as against edited."""


@attrs.frozen
class Draft:
    """A record as it would be stored, and the stored memory that it repeats."""

    record: Record
    plain: Memory
    """With its secrets, as an earlier import may have stored it."""
    known: Known | None


def drafted(handle: Handle, batch: Mapping[str, Found]) -> dict[str, Draft | InvalidInput]:
    """Each record's draft, or its refusal. It is known with its secrets masked or not."""
    results: dict[str, Draft | InvalidInput] = {}
    forms: dict[str, tuple[NewMemory, Record, list[Memory]]] = {}
    types, limits = handle.core.settings().policies, handle.limits
    zones = timezones.ever(handle)
    for key, found in batch.items():
        # An earlier import may have read its times in an earlier zone.
        is_unzoned = any(map(_is_unzoned, (found.created_at, *found.fields.values())))
        memories: list[Memory] = []
        try:
            for zone in reversed(zones if is_unzoned else zones[:1]):
                item = _as_new(found, zone)
                plain = drafts.draft(
                    item,
                    project=handle.project,
                    agent=handle.agent,
                    now=handle.now(),
                    zone=zones[0],
                    limits=limits,
                    known=types,
                )
                screened = handle.secrets.screen_record(plain, limits)
                if screened != plain:
                    screened = _rekeyed(screened, found)
                    memories.append(screened.memory)
                memories.append(plain.memory)
            forms[key] = item, screened, memories
        except InvalidInput as error:
            results[key] = error
    claims = [claim_of(each) for *_, memories in forms.values() for each in memories]
    wanted = labels_of(handle.project, claims)
    holders = collections.defaultdict(list)
    for record in handle.records(handle.own(labels=[wanted], hidden=None)) if wanted else []:
        holders[claim_of(record.memory)].append(record)
    for key, (item, screened, memories) in forms.items():
        knowns = (_known(handle, item, each, holders[claim_of(each)]) for each in memories)
        best = min(filter(None, knowns), key=lambda known: known.differs, default=None)
        results[key] = Draft(screened, memories[-1], best)
    return results


def among(handle: Handle, batch: Mapping[str, Found]) -> dict[str, Known]:
    """The memories that records became, for those that the project holds just as they are."""
    return {
        key: draft.known
        for key, draft in drafted(handle, batch).items()
        if isinstance(draft, Draft) and draft.known and not draft.known.differs
    }


def _rekeyed(masked: Record, found: Found) -> Record:
    """A key that was made from the unmasked record would let its reader test guesses."""
    memory = masked.memory
    _, _, nth = (memory.key or "").removeprefix(DERIVED_KEY).partition(":")
    if not (nth and str(memory.key).startswith(DERIVED_KEY)):  # a chat's is made from its ids
        return masked
    said = {name: getattr(memory, name, None) for name in found.fields if name != "key"}
    digest = fingerprint([said, found.user, found.created_at])
    key = f"{DERIVED_KEY}{digest}:{nth}"
    return attrs.evolve(masked, memory=attrs.evolve(memory, key=key))


def _is_unzoned(value: object) -> bool:
    return isinstance(value, datetime) and value.tzinfo is UNZONED


def _as_new(found: Found, zone: tzinfo) -> NewMemory:
    given: dict[str, Any] = {**found.fields, "created_at": found.created_at}
    fields = {n: v.replace(tzinfo=zone) if _is_unzoned(v) else v for n, v in given.items()}
    created_at = fields.pop("created_at")
    if created_at and fields.setdefault("occurred_at", created_at) != created_at:
        fields["metadata"] = dict(fields.get("metadata", ()))
        keep(fields["metadata"], "created_at", created_at.isoformat())
    return NewMemory(**fields)


def _known(handle: Handle, item: NewMemory, new: Memory, holders: list[Record]) -> Known | None:
    for record in holders:
        memory = record.memory
        if new.key is not None:
            if _came_from(memory, item, new):
                return Known(record, False, memory.version)
            # Edits since it was last added are the user's, and no change in the source.
            last = as_added(handle, record)
            return Known(record, not _came_from(last, item, new), last.version)
        if record.hidden == EventKind.FORGOTTEN or (
            {*memory.topics, *memory.macro_topics} >= {*new.topics, *new.macro_topics}
            and memory.confidence >= new.confidence
            and memory.pinned >= new.pinned
            and (memory.expires_at is None or new.expires_at is not None)
        ):
            return Known(record, False, memory.version)
    return None


def as_added(handle: Handle, record: Record) -> Memory:
    """The memory as it was last added, before any edits."""
    events = handle.storage.history(record) if record.memory.version > 1 else []
    return next((e.memory for e in reversed(events) if e.kind in _ADDING), record.memory)


def _came_from(version: Memory, item: NewMemory, new: Memory) -> bool:
    """Whether they agree in all but what depends on who added the item, and when."""
    names = ["id", "agent", "version", "created_at", "updated_at", "confirmed_at", "sources"]
    names += ["author"] if item.author is None else []
    names += ["expires_at"] if item.ephemeral and item.expires_at is None else []
    return is_same(version, attrs.evolve(new, **{name: getattr(version, name) for name in names}))


def is_same(one: Memory, other: Memory) -> bool:
    """Stricter than equality, which takes a 1 in the metadata for `True`."""
    forms = {json.dumps(codec.to_json(ending_in(m, UTC)), sort_keys=True) for m in (one, other)}
    return len(forms) == 1
