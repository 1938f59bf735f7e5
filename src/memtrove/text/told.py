"""When a text says that something happened, as "last week" does. The wordings are English.

A wording is stored as a number among the traits. Which days it means is worked out at each
search, from the day on which it was said, so nothing stored depends on a time zone.
"""

import functools
from datetime import date, timedelta

from memtrove.text import dates, patterns
from memtrove.text.dates import Period

CALENDAR_DAY = 1 << 16
"""The trait of a memory whose time is a date."""
_SHIFTS, _MASK = (17, 24), 0x7F
"""A text's first two wordings take seven bits each."""
ANY = sum(_MASK << shift for shift in _SHIFTS)

_READ = 2_000
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = "january february march april may june july august september october november december"
_SEASONS = ("spring", "summer", "autumn", "fall", "winter")
_MOST_AGO = {"day": 14, "week": 12, "month": 12, "year": 10}

# The places are stored: changing one means a new `analysis.VERSION`.
_WORDINGS = (
    *("", "yesterday", "day before yesterday", "tomorrow", "the other day", "over the weekend"),
    *(f"{step} {unit}" for step in ("last", "next") for unit in ("weekend", "week", "month")),
    *("last year", "next year", "this weekend", "this week", "this month", "a few days ago"),
    *(f"{step} {day}" for step in ("last", "on", "next") for day in _WEEKDAYS),
    *(f"last {season}" for season in _SEASONS),
    *(f"in {month}" for month in _MONTHS.split()),
    *(f"{n} {unit} ago" for unit, most in _MOST_AGO.items() for n in range(1, most + 1)),
    *(f"in {n} {unit}" for unit in ("day", "week", "month") for n in range(1, 7)),
)
_ALIKE = {
    "last night": "yesterday",
    "this past weekend": "last weekend",
    "1 fortnight ago": "2 week ago",
}
_ALIKE |= {"at the weekend": "over the weekend", "on the weekend": "over the weekend"}
_ALIKE |= {f"this {day}": f"on {day}" for day in _WEEKDAYS}
_ALIKE |= {f"last {month}": f"in {month}" for month in _MONTHS.split()}
_PLACES = {wording: place for place, wording in enumerate(_WORDINGS)}
_PLACES |= {wording: _PLACES[same] for wording, same in _ALIKE.items()}
_WORDING = patterns.lazy(
    rf"\b(?:(?P<ahead>in )?{dates.SPAN}(?(ahead)| (?:ago|back))|(?:day before )?yesterday|tomorrow"
    r"|the other day|(?:over the|at the|on the|this past) weekend"
    r"|(?<!the )(?<!my )(?:last|next|this|on|in) (?:(?:week|month|year)(?:end)?|night"
    rf"|{'|'.join(_SEASONS)}|[a-z]{{3,6}}day|{_MONTHS.replace(' ', '|')}))\b(?! of\b|,? \d)"
)
_SIGNS = (*dates.UNITS, "tomorrow", *_SEASONS, *_MONTHS.split())
"""Every wording holds one. Most texts have none, which is quick to tell."""
_AHEAD = patterns.lazy(
    r"\b(?:will|going to|gonna|plan\w*|due|upcoming|booked|scheduled)\b|'ll\b"
    r"|\b(?:i'm|we're) \w+ing\b"
)
_IS_AHEAD = 1 << 15
"""The trait of a text whose "on Friday" or "in June" lies ahead."""


def traits(content: str) -> int:
    """The bits for the wordings in *content*."""
    text = content[:_READ].lower().replace("’", "'")
    if not any(map(text.__contains__, _SIGNS)):
        return 0
    places: dict[int, None] = {}
    is_ahead = False
    for match in _WORDING.finditer(text):
        wording = match[0]
        if match["unit"]:
            span = f"{dates.count(match['count'])} {match['unit']}"
            wording = f"in {span}" if match["ahead"] else f"{span} ago"
            if wording.endswith(" day ago") and "few" in match[0]:
                wording = "a few days ago"
        if place := _PLACES.get(wording):
            places[place] = None
            sentence = text[text.rfind(".", 0, match.start()) + 1 : match.end()]
            is_ahead |= wording.startswith(("on", "in", "this")) and bool(_AHEAD.search(sentence))
    bits = sum(place << shift for place, shift in zip(places, _SHIFTS, strict=False))
    return bits | _IS_AHEAD * is_ahead


def periods(bits: int, said_on: date) -> list[Period]:
    """The days that a text with these traits tells of."""
    places = filter(None, (bits >> shift & _MASK for shift in _SHIFTS))
    found = (_period(_WORDINGS[place], said_on, bool(bits & _IS_AHEAD)) for place in places)
    return list(filter(None, found))


def fit(told: Period, asked: Period) -> float:
    """How surely what happened in *told* lies in *asked*. "Last year" says little of one day."""
    if told.last < asked.first or asked.last < told.first:
        return 0.0
    shared = (min(told.last, asked.last) - max(told.first, asked.first)).days + 1
    return min(1.0, 7 * shared / ((told.last - told.first).days + 1))


@functools.lru_cache(maxsize=4096)
def _period(wording: str, said_on: date, is_ahead: bool) -> Period | None:
    first, *rest = wording.split()
    try:
        if first == "in" and rest[0].isdigit():
            unit = dates.UNITS[rest[1]]
            start = said_on + timedelta(int(rest[0]) * unit - unit // 2)
            return Period(start, start + timedelta(unit - 1))
        if is_ahead and first in ("on", "in"):
            said_on += timedelta(8 if first == "on" else 334)
            said_on = said_on if first == "on" else said_on.replace(day=1)
    except OverflowError:
        return None
    return next((readings[0] for readings in dates.find(wording, said_on)), None)
