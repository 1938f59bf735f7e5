"""How a memory reads in a context."""

import itertools
import re

from memtrove.engine.handle import Handle
from memtrove.model import places, speakers
from memtrove.model.memory import Event, EventKind, Memory, happened
from memtrove.model.records import Record

_LOW_CONFIDENCE = 0.5
_CONFIRMING = (EventKind.USED, EventKind.MATCHED, EventKind.UPDATED)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def label(handle: Handle, memory: Memory, overruled_by: Record | None) -> str:
    """What stands before a memory's text: its kind, its date, and any reason for caution."""
    events = _telling_history(handle, memory)
    parts = [memory.type, *([str(memory.status)] if memory.type == "task" else [])]
    written = _written(memory, events)
    if memory.occurred_at is None:
        parts.append(str((written.at if written else memory.created_at).date()))
    else:
        parts.append(str(memory.occurred_at.date()))
        if written and written.kind == EventKind.EDITED:
            parts.append(f"edited {written.at.date()}")
    if name := speakers.name_of(memory):
        parts.append(f"by {memory.author} {name}")
    elif memory.author not in (None, memory.agent):
        parts.append(f"by {memory.author}")
    if _is_reported_stale(events, written):
        parts.append("reported stale")
    elif memory.confidence < _LOW_CONFIDENCE:
        parts.append("low confidence")
    if overruled_by:
        parts.append(f"subordinate to directive {overruled_by.memory.id}")
    return ", ".join(parts)


def line(memory: Memory, label: str, text: str) -> str:
    """One line, so that stored text can never start a heading or an entry."""
    return one_line(f"- [{memory.id}] ({label}) {places.before(text, memory)}") + "\n"


def one_line(text: str) -> str:
    """*text* with a sign for each line break, and without control characters."""
    return _CONTROL.sub("", " ⏎ ".join(filter(None, map(str.strip, text.splitlines()))))


def _telling_history(handle: Handle, memory: Memory) -> list[Event]:
    """Its events, if they could change its label. New text confirms, and `stale` costs trust."""
    confirmed_later = memory.confirmed_at.date() != happened(memory).date()
    doubted = memory.confidence < 1 or memory.type == "directive"
    if memory.version == 1 or not (confirmed_later or doubted):
        return []
    stored = handle.records(handle.visible(ids=[memory.id], hidden=None))
    own = [record for record in stored if record.memory.project == memory.project]
    events = handle.storage.history(own[0]) if own else []
    return [event for event in events if event.memory.version <= memory.version]


def _written(memory: Memory, events: list[Event]) -> Event | None:
    """The event that gave it its present text, unless it has never had another."""
    for before, event in reversed(list(itertools.pairwise(events))):
        if before.memory.content != memory.content:
            return event
    return None


def _is_reported_stale(events: list[Event], written: Event | None) -> bool:
    """Whether someone called this text stale, and nobody has vouched for it since."""
    for before, event in reversed(list(itertools.pairwise(events))):
        trusted_more = event.memory.confidence > before.memory.confidence
        if event is written or event.kind in _CONFIRMING or trusted_more:
            return False
        if event.kind == EventKind.STALE and event.memory.version > before.memory.version:
            return True
    return False
