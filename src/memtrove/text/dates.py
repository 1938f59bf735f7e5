"""The days that a query speaks of."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from memtrove.text import foreign_dates, patterns

_MOST_MENTIONS = 4
_YEARS_BACK = 10
"""How many years back a month without a year, such as "June", may refer to."""


class Period(NamedTuple):
    """A stretch of whole days, both ends included."""

    first: date
    last: date


def find(text: str, today: date) -> list[list[Period]]:
    """For each date in *text*, the periods that it may mean, likeliest first."""
    return split(text, today)[0]


def split(text: str, today: date) -> tuple[list[list[Period]], str]:
    """What `find` gives, and the rest of *text* in lower case."""
    mentions, rest = _split_english(foreign_dates.in_english(text), today)
    return mentions, rest if mentions else text.lower()


def _split_english(text: str, today: date) -> tuple[list[list[Period]], str]:
    if not _HINT.search(text := text.lower()):
        return [], text
    found: list[tuple[int, int, list[Period]]] = []
    text = re.sub(r"\bmid-", "mid ", " ".join(text.split()))
    rest = text
    for pattern, read in _FORMS:
        if not _HINT.search(rest):
            break
        for match in re.finditer(rf"(?<![\w./-])(?:{pattern})(?![\w/]|[.-]\d)", rest):
            if len(found) == _MOST_MENTIONS:
                break
            with suppress(ValueError, OverflowError):
                start, end = match.span()
                periods = [_narrowed(each, text[:start], today) for each in read(match, today)]
                if periods:
                    found.append((start, end, periods))
                    rest = rest[:start] + " " * (end - start) + rest[end:]
    return _with_ranges(sorted(found), text), rest


_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7}
_COUNTS |= {"eight": 8, "nine": 9, "ten": 10, "a couple of": 2, "a few": 3, "few": 3}
_COUNTS |= {"eleven": 11, "twelve": 12, "a couple": 2, "couple of": 2, "couple": 2, "several": 4}
UNITS = {"day": 1, "night": 1, "week": 7, "fortnight": 14, "month": 30, "year": 365}
_STEPS = {"last": -1, "previous": -1, "this": 0, "next": 1}
_NEAR_DAYS = {"day before yesterday": -2, "yesterday": -1, "last night": -1, "tomorrow": 1}
_NEAR_DAYS |= {"night before last": -2, "day after tomorrow": 2, "today": 0, "tonight": 0}
_NEAR_DAYS |= {f"this {part}": 0 for part in ("morning", "afternoon", "evening")}

_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_AND_YEAR = rf"(?:(?:, ?| of | ){_YEAR})"
SPAN = rf"(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)}) (?P<unit>{'|'.join(UNITS)})s?"
_STEP = rf"(?P<step>{'|'.join(_STEPS)})"
_WEEKDAY = rf"(?P<weekday>{'|'.join(_WEEKDAYS)}|mon|tues?|weds?|thur?s?|fri)"
_FULL_WEEKDAY = rf"(?P<weekday>{'|'.join(_WEEKDAYS)})"
_SEASON = rf"(?P<season>{'|'.join(_SEASONS)})"
# Alone, "may", "march" and "spring" are as often other words: a date needs one of these before.
_LEAD = "|".join(
    rf"(?<=\b{word} )"
    for word in "in of during since until from over early mid late last this".split()  # noqa: SIM905
)
_HINT = patterns.lazy(
    rf"\d|day|night|morrow|morning|noon|evening|week|month|year|t (?:mon|tue|wed|thu|fri)"
    rf"|\b{_MONTH}|{'|'.join(_SEASONS)}"
)
_BEFORE_OR_AFTER = patterns.lazy(
    rf"\b(?:(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)}) )?"
    rf"(?P<unit>day|weekend|week|month|{'|'.join(_WEEKDAYS)})s? "
    r"(?P<side>before|prior to|after) (?:the )?$"
)
_PART = patterns.lazy(
    r"\b(?:(early|start of|beginning of|first week of)|(mid|middle of|(?:second|third) week of)"
    r"|(late|end of|last week of)) (?:the )?$"
)


def _months(year: int, month: int, count: int = 1) -> Period:
    """*count* months from the given one, which may lie outside 1 to 12."""
    first, after = (divmod(year * 12 + month - 1 + step, 12) for step in (0, count))
    return Period(date(first[0], first[1] + 1, 1), date(after[0], after[1] + 1, 1) - timedelta(1))


def _days(first: date, count: int = 1) -> Period:
    return Period(first, first + timedelta(count - 1))


def count(text: str | None) -> int:
    return 1 if text is None else _COUNTS.get(text) or int(text)


def _calendar(match: re.Match[str], today: date) -> Iterator[Period]:
    """A day, month, season or year. Without a year, each such one that has begun."""
    parts = match.groupdict()
    named = parts.get("year")
    for year in [int(named)] if named else range(today.year, today.year - _YEARS_BACK, -1):
        month = parts.get("month")
        if season := parts.get("season"):
            period = _months(year, _SEASONS[season], 3)
        elif month is None:
            period = _months(year, 1, 12)
        else:
            number = int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
            try:
                day = parts.get("day")
                period = _days(date(year, number, int(day))) if day else _months(year, number)
            except ValueError:
                continue
        if named or period.first <= today:
            yield period


def _numeric(match: re.Match[str], today: date) -> Iterator[Period]:
    """03/04/2024 is a day in March to some and in April to others: both count."""
    one, other, year = int(match["one"]), int(match["other"]), int(match["year"])
    for month, day in dict.fromkeys([(one, other), (other, one)]):
        with suppress(ValueError):
            yield _days(date(year if year > 99 else 2000 + year, month, day))


def _near_day(match: re.Match[str], today: date) -> Iterator[Period]:
    yield _days(today + timedelta(_NEAR_DAYS[match[0]]))


def _ago(match: re.Match[str], today: date) -> Iterator[Period]:
    unit = UNITS[match["unit"]]
    back = count(match["count"]) * unit
    if unit == 1 and re.search("few|couple|several", match["count"]):
        yield _days(today - timedelta(back + 2), 4)
    else:
        length = 7 if match["unit"] == "fortnight" else unit
        yield _days(today - timedelta(back + length // 2), length)


def _lately(match: re.Match[str], today: date) -> Iterator[Period]:
    yield _days(today - timedelta(7), 7)


def _day_of_month(match: re.Match[str], today: date) -> Iterator[Period]:
    day = int(match["day"])
    yield _days(_months(today.year, today.month - (day > today.day)).first.replace(day=day))


def _past(match: re.Match[str], today: date) -> Iterator[Period]:
    days = count(match.groupdict().get("count")) * UNITS[match["unit"]]
    yield Period(today - timedelta(days), today)


def _stepped(match: re.Match[str], today: date) -> Iterator[Period]:
    step, unit = _STEPS.get(match["step"], -2), match["unit"]
    monday = today + timedelta(7 * step - today.weekday())
    if unit == "year":
        yield _months(today.year + step, 1, 12)
    elif unit == "month":
        yield _months(today.year, today.month + step)
    elif unit == "week":
        yield _days(monday, 7)
    else:
        yield _days(monday + timedelta(5), 2)


def _weekend(match: re.Match[str], today: date) -> Iterator[Period]:
    yield _days(today - timedelta((today.weekday() - 5) % 7), 2)


def _weekday(match: re.Match[str], today: date) -> Iterator[Period]:
    """The latest such day. Said later in the same week, "last Monday" may be the one before."""
    weekday = [name[:3] for name in _WEEKDAYS].index(match["weekday"][:3])
    back = (today.weekday() - weekday) % 7
    if "next" in match[0]:
        yield _days(today + timedelta(7 - back))
    elif "week" in match[0]:
        yield _days(today - timedelta(today.weekday() - weekday + 7))
    else:
        yield _days(today - timedelta(back or 7))
        if not back and not match[0].startswith("last"):
            yield _days(today)
        elif weekday < today.weekday() and match[0].startswith("last"):
            yield _days(today - timedelta(back + 7))


# The more exact forms come first, and take their words out of the text.
_FORMS: tuple[tuple[str, Callable[[re.Match[str], date], Iterator[Period]]], ...] = (
    (rf"{_YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?:t[\d:.+z-]+)?", _calendar),
    (r"(?P<one>\d\d?)[-/.](?P<other>\d\d?)[-/.]" + _YEAR, _numeric),
    (r"(?P<one>\d\d?)/(?P<other>\d\d?)/(?P<year>\d\d)", _numeric),
    (rf"{_YEAR}-(?P<month>\d\d)", _calendar),
    (rf"{_DAY}(?: of |[ -]){_MONTH}(?:(?:, ?|[ -]){_YEAR})?", _calendar),
    (rf"{_MONTH} (?:the )?{_DAY}{_AND_YEAR}?", _calendar),
    (rf"{_MONTH}{_AND_YEAR}", _calendar),
    (rf"{_SEASON}{_AND_YEAR}", _calendar),
    (rf"(?:{_LEAD}){_MONTH}", _calendar),
    (rf"(?:{_LEAD})(?:the )?{_SEASON}", _calendar),
    (_YEAR, _calendar),
    (rf"{SPAN} (?:ago|back)(?: today)?", _ago),
    ("|".join(_NEAR_DAYS), _near_day),
    (r"the other (?:day|night|evening)", _lately),
    (rf"{_WEEKDAY} (?:of )?last week", _weekday),
    (r"(?P<unit>weekend|week|month|year) (?P<step>before last)", _stepped),
    (rf"(?:last|past) {SPAN}", _past),
    (r"(?:past|the last) (?P<unit>day|week|fortnight|month|year)(?! of| before)", _past),
    (rf"{_STEP} (?P<unit>weekend|week|month|year)(?! of| before)", _stepped),
    (r"(?:(?:over|at|on|during|from) the|this past) weekend(?! of| before| after)", _weekend),
    (rf"(?:last|on|this|past|next|from|since) {_WEEKDAY}(?! before| after)", _weekday),
    (
        rf"{_FULL_WEEKDAY}(?='s| morning| afternoon| evening| night|\W*$)",
        _weekday,
    ),
    (rf"(?:(?<=ed )|(?<=you )|(?<=about )|(?<=spoke )){_FULL_WEEKDAY}", _weekday),
    (r"on the (?P<day>\d\d?)(?:st|nd|rd|th)(?! [a-z]*[^\W\d]{4})", _day_of_month),
)


def _narrowed(period: Period, lead: str, today: date) -> Period:
    """Apply the words before a date: "the week before", "the end of"."""
    lead = lead[-40:]
    if lead.endswith("since "):
        return Period(period.first, max(period.last, today))
    if match := _BEFORE_OR_AFTER.search(lead):
        reach = timedelta(count(match["count"]) * UNITS.get(match["unit"], 7))
        if match["side"] == "after":
            return Period(period.last, period.last + reach)
        return Period(period.first - reach, period.first)
    if match := _PART.search(lead):
        quarter = (period.last - period.first) / 4
        first = period.first + quarter * ((match.lastindex or 1) - 1)
        return Period(first, first + 2 * quarter)
    return period


def _with_ranges(found: list[tuple[int, int, list[Period]]], text: str) -> list[list[Period]]:
    """Join the two ends of "between A and B" or "from A to B" into one period."""
    if len(found) == 2:
        (start, end, firsts), (next_start, _, lasts) = found
        link = text[end:next_start].strip()
        if link in ("to", "until", "through") or (
            link == "and" and text[:start].endswith("between ")
        ):
            last = lasts[0].last
            starts = [period.first for period in firsts if period.first <= last]
            if starts:
                return [[Period(max(starts), last)]]
    return [periods for _, _, periods in found]
