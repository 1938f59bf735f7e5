"""The library's names and values in the page's plain words."""

import json
import re
from collections.abc import Callable, Iterable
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
    "reinstated": "It is no longer replaced, and agents get it again.",
    "overruled": "A directive with its topics still overrules it. Edit or forget that directive.",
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
    "keywords": ("Words", "It has your words."),
    "meaning": ("Meaning", "It is close in meaning."),
    "exact": ("Exact term", "It has the exact term that you typed."),
    "phrase": ("Phrase", "It has your words side by side."),
    "opening": ("Start of the thread", "It is near the start of its thread."),
    "window": ("Words nearby", "Your words are in it or in the turns around it."),
    "reply": ("Reply", "It answers a question that has your words."),
    "thread_keywords": ("Words in the thread", "Its thread has your words."),
    "thread_meaning": ("Meaning of the thread", "Its thread comes close to your subject."),
    "author": ("Name", "You named its author or its subject."),
    "date": ("Date", "It is from the time that you named, or near it."),
    "answer": ("Kind of answer", "It has the kind of answer that you ask for."),
    "length": ("Length", "It is long enough to say something."),
    "substance": ("Substance", "It tells rather than asks."),
    "role": (
        "Source",
        "Notes and a user's words count for more than an assistant's, unless you ask what it said.",
    ),
    "recency": ("Later value", "It gives a later value for the same thing as another hit."),
    "reranker": ("Reranker", "The reranker puts it high."),
    "strength": ("Strength", "It is fresher or more trusted."),
    "succession": ("Taken over from what it replaces", "It replaces a memory that matches."),
    "found_late": ("Found in a later round", "It was found in a later round."),
}
"""The name of each signal's row, and the signal as a reason."""

NOT_NEAR = {
    "meaning": "It is among the nearest in meaning, though not near.",
    "thread_meaning": "Its thread is among the nearest in meaning, though not near.",
}
"""The reasons for a hit that is not relevant: some memory is always the nearest."""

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


def signal(name: str) -> str:
    return SIGNALS[name][0] if name in SIGNALS else plain(name)


def reason(name: str) -> str:
    return SIGNALS[name][1] if name in SIGNALS else f"The signal “{plain(name)}” speaks for it."


def marked(text: str, spans: Iterable[tuple[int, int]], id: str = "") -> Markup:
    """As `shown`, with the *spans* highlighted."""
    mark = Markup('<mark id="{}">').format(id) if id else Markup("<mark>")
    html, at = Markup(), 0
    for start, end in spans:
        html += shown(text[at:start]) + mark + shown(text[start:end]) + Markup("</mark>")
        at = max(start, end)
    return html + shown(text[at:])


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
    "marked": marked,
    "day": _in_the_pages_zone(day),
    "clock": _in_the_pages_zone(clock),
    "minute": _in_the_pages_zone(minute),
    "expiry": _in_the_pages_zone(expiry),
    "counted": counted,
    "json": lambda value: json.dumps(value, ensure_ascii=False, indent=2),
    "thousands": "{:,}".format,
    "percent": "{:.0%}".format,
}
