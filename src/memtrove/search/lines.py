"""How a memory reads in a context."""

import itertools
import re
from datetime import datetime, tzinfo

from memtrove.model import places, speakers, times
from memtrove.model.memory import Event, EventKind, Memory

_LOW_CONFIDENCE = 0.5
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_CONFIRMING = (EventKind.USED, EventKind.MATCHED, EventKind.UPDATED)
_RESTATING = (EventKind.MATCHED, EventKind.UPDATED)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def label(memory: Memory, events: list[Event], notes: list[str], zone: tzinfo) -> str:
    """What stands before a memory's text: its kind, its date, and any reason for caution."""
    parts = [memory.type, *([str(memory.status)] if memory.type == "task" else [])]
    written = _written(events)
    if memory.occurred_at is None:
        stated = [
            event.memory.confirmed_at
            for before, event in itertools.pairwise(events)
            if event.kind in _RESTATING and event.memory.confirmed_at > before.memory.confirmed_at
        ]
        latest = max([written.at if written else memory.created_at, *stated])
        parts.append(str(times.local(latest, zone).date()))
    else:
        parts.append(str(times.local(memory.occurred_at, zone).date()))
        if written and written.kind == EventKind.EDITED:
            parts.append(f"edited {times.local(written.at, zone).date()}")
    if name := speakers.name_of(memory):
        parts.append(f"by {memory.author} {name}")
    elif memory.author not in (None, memory.agent):
        parts.append(f"by {memory.author}")
    if is_reported_stale(events):
        parts.append("reported stale")
    elif memory.confidence < _LOW_CONFIDENCE:
        parts.append("low confidence")
    return ", ".join(parts + notes)


def line(memory: Memory, label: str, text: str) -> str:
    """One line, so that stored text can never start a heading or an entry."""
    return one_line(f"- [{memory.id}] ({label}) {places.before(text, memory)}") + "\n"


def turn(memory: Memory, label: str, text: str) -> str:
    """A message's line in its conversation. A text that begins with its speaker says who spoke."""
    label = label.removeprefix("message, ")
    if text.startswith(f"{memory.author}: ") and not speakers.name_of(memory):
        label = label.replace(f", by {memory.author}", "", 1)
    return line(memory, label, text)


def day(moment: datetime) -> str:
    """With its weekday, in English whatever the locale."""
    return f"{_WEEKDAYS[moment.weekday()]} {moment.date()}"


def one_line(text: str) -> str:
    """*text* with a sign for each line break, and without control characters."""
    return _CONTROL.sub("", " ⏎ ".join(filter(None, map(str.strip, text.splitlines()))))


def _written(events: list[Event]) -> Event | None:
    """The event that gave it its present text, unless it has never had another."""
    for before, event in reversed(list(itertools.pairwise(events))):
        if before.memory.content != event.memory.content:
            return event
    return None


def is_reported_stale(events: list[Event]) -> bool:
    """Whether someone called this text stale, and nobody has vouched for it since."""
    for before, event in reversed(list(itertools.pairwise(events))):
        trusted_more = event.memory.confidence > before.memory.confidence
        is_rewritten = event.memory.content != before.memory.content
        if is_rewritten or event.kind in _CONFIRMING or trusted_more:
            return False
        if event.kind == EventKind.STALE and event.memory.version > before.memory.version:
            return True
    return False
