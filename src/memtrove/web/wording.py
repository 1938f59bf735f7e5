"""The library's names and values in the page's plain words."""

import json
import re
from collections.abc import Callable
from datetime import datetime, tzinfo
from typing import Any

import jinja2
from markupsafe import Markup, escape

from memtrove.model import times
from memtrove.text.plurals import counted

_UNSEEN = re.compile(
    "[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f"  # control characters
    "\u200b\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff"  # no width, or another direction
    "\U000e0000-\U000e007f]"  # tags, which a model reads and a person does not see
)

DONE = {
    "created": "Added.",
    "matched": "This was already remembered, so it was confirmed and not added twice.",
    "saved": "Saved.",
    "replaced": "Replaced. The old memory stays in the history, and agents get this one.",
    "pinned": "Pinned. It no longer fades, and goes into every prompt that has room.",
    "unpinned": "Unpinned.",
    "confirmed": "Confirmed as still true.",
    "forgotten": "Forgotten. It can still be restored.",
    "restored": "Restored.",
    "purged": "Erased for good.",
    "cleared": "Cleared.",
    "undone": "The earlier note is back.",
    "tidied": "Done. Whatever was hidden can be restored.",
    "outdated": "That proposal no longer holds, so nothing was changed.",
    "skipped": "Left as it is. It is listed again if its text changes.",
    "indexed": "The indexes are up to date.",
}

EVENTS = {
    "created": "Added",
    "matched": "Added again",
    "updated": "Rewritten under its key",
    "superseded": "Replaced",
    "signalled": "Sent to an agent",
    "used": "Confirmed",
    "irrelevant": "Marked as irrelevant",
    "stale": "Marked as out of date",
    "retired": "Retired",
    "merged": "Merged with a duplicate",
    "promoted": "Promoted to a doc",
}

SIGNALS = {
    "keywords": "Has your words",
    "meaning": "Is close in meaning",
    "exact": "Has the exact term",
    "phrase": "Has your words side by side",
    "opening": "Is near the start of its thread",
    "window": "Your words are in or near it",
    "reply": "Answers a matching question",
    "thread_keywords": "Your words are in it or its thread",
    "thread_meaning": "It or its thread is on the subject",
    "author": "You named its author or subject",
    "date": "Is from the time that you named",
    "answer": "Has the kind of answer asked for",
    "length": "Is long enough to say something",
    "substance": "Tells rather than asks",
    "role": "Was said by the right side of the chat",
    "recency": "Gives a later value for the same thing",
    "reranker": "The reranker puts it high",
    "strength": "Is trusted and has not faded",
}

CONCERNS = {
    "look_alike": "Look-alikes",
    "expired": "Expired",
    "faded": "Faded",
    "stale_task": "Neglected tasks",
    "expired_working_state": "Working state",
    "missing_vector": "Not searchable by meaning",
    "index_drift": "Index out of step",
    "secret": "Secrets",
    "retire": "To retire",
    "merge": "To merge",
    "merge_and_promote": "To merge and promote",
    "promote": "To promote",
    "summarize": "To sum up",
}

ADVICE = {
    "look_alike": "These look alike. If they disagree, pick the right one to replace the other.",
    "expired": "This has expired, so agents no longer find it.",
    "missing_vector": "Only its words find this, since the model was not there when it was added.",
    "retire": "Hide this, since it has expired.",
    "merge": "These say the same. Keep the first, and hide the others.",
    "merge_and_promote": "These say the same, and are used often. Keep the first, as a doc.",
    "promote": "This is used often. Make it a doc, which does not fade.",
    "summarize": "These are related. Have a summary written, and keep them too.",
}


def plain(name: str) -> str:
    """A name such as `open_question`, for whatever the tables above don't list."""
    return name.replace("_", " ").capitalize()


def shown(text: object, most: int | None = None) -> Markup:
    """Stored text as HTML, with its invisible characters spelled out for the reviewer."""
    text = str(text)
    if most is not None and len(text) > most:
        text = f"{text[:most].rstrip()}…"
    spelled = _UNSEEN.sub(lambda c: f'<span class="unseen">U+{ord(c[0]):04X}</span>', escape(text))
    return Markup(spelled)


def day(moment: datetime, zone: tzinfo) -> str:
    moment = times.local(moment, zone)
    return f"{moment.day} {moment:%b} {moment.year}"


def clock(moment: datetime, zone: tzinfo) -> str:
    """The time of day, which a calendar day lacks."""
    return "" if times.is_day(moment) else f"{times.local(moment, zone):%H:%M}"


def minute(moment: datetime, zone: tzinfo) -> str:
    return ", ".join(filter(None, (day(moment, zone), clock(moment, zone))))


def expiry(moment: datetime, zone: tzinfo) -> str:
    if times.is_day(moment):
        return day(times.day(times.last_day(moment)), zone) + ", end of day"
    return minute(moment, zone)


def _in_the_pages_zone(show: Callable[[datetime, tzinfo], str]) -> Callable[..., str]:
    return jinja2.pass_context(lambda page, moment: show(moment, page["zone"]))


FILTERS: dict[str, Callable[..., Any]] = {
    "plain": plain,
    "shown": shown,
    "day": _in_the_pages_zone(day),
    "clock": _in_the_pages_zone(clock),
    "minute": _in_the_pages_zone(minute),
    "expiry": _in_the_pages_zone(expiry),
    "counted": counted,
    "json": lambda value: json.dumps(value, ensure_ascii=False, indent=2),
    "thousands": "{:,}".format,
    "percent": "{:.0%}".format,
}
