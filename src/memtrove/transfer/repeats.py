"""Finds the items that a store has had already, so that an import need not touch them.

`add` takes a repeat for a confirmation, brings back what was forgotten, and replaces by key.
None of that may happen just because a file was read twice.
"""

import collections
from collections.abc import Sequence

import attrs

from memtrove.engine.handle import Handle
from memtrove.memories.claims import claim_of, labels_of
from memtrove.memories.drafts import NewMemory
from memtrove.model.memory import EventKind, Memory
from memtrove.model.records import Record
from memtrove.transfer.loading import is_same

_ADDING = (EventKind.CREATED, EventKind.UPDATED)


@attrs.frozen
class Known:
    """The stored memory that an item is, or whose key it has."""

    record: Record
    differs: bool
    version: int
    """The last version that was added, as against edited."""


def recognise(handle: Handle, items: Sequence[tuple[NewMemory, Memory]]) -> list[Known | None]:
    """Takes each item with its draft. `None` stands for one that is new or adds to its twin."""
    claims = [claim_of(draft) for _, draft in items]
    wanted = labels_of(handle.project, claims)
    holders = collections.defaultdict(list)
    for record in handle.records(handle.own(labels=[wanted], hidden=None)) if wanted else []:
        holders[claim_of(record.memory)].append(record)
    return [
        _known(handle, item, draft, holders[claim])
        for (item, draft), claim in zip(items, claims, strict=True)
    ]


def _known(handle: Handle, item: NewMemory, new: Memory, holders: list[Record]) -> Known | None:
    for record in holders:
        memory = record.memory
        if new.key is not None:
            if _came_from(memory, item, new):
                return Known(record, False, memory.version)
            # Edits since it was last added are the user's, and no change in the source.
            added = [e.memory for e in handle.storage.history(record) if e.kind in _ADDING]
            last = added[-1] if added else memory
            return Known(record, not _came_from(last, item, new), last.version)
        if record.hidden == EventKind.FORGOTTEN or _covers(memory, new):
            return Known(record, False, memory.version)
    return None


def _covers(twin: Memory, new: Memory) -> bool:
    return (
        {*twin.topics, *twin.macro_topics} >= {*new.topics, *new.macro_topics}
        and twin.confidence >= new.confidence
        and twin.pinned >= new.pinned
        and (twin.expires_at is None or new.expires_at is not None)
    )


def _came_from(version: Memory, item: NewMemory, new: Memory) -> bool:
    """Whether they agree in all but what depends on who added the item, and when."""
    names = ["id", "agent", "version", "created_at", "updated_at", "confirmed_at", "sources"]
    names += ["author"] if item.author is None else []
    names += ["expires_at"] if item.ephemeral and item.expires_at is None else []
    return is_same(version, attrs.evolve(new, **{name: getattr(version, name) for name in names}))
