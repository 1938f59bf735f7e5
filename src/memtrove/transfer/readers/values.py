"""Dates, numbers and names as people write them."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal

from memtrove.errors import InvalidInput
from memtrove.model.checks import shown

DateOrder = Literal["day first", "month first"] | None

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_CLOCK = re.compile(
    r"(?:,? (?:at )?|t)(?P<hour>\d{1,2})(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?)"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?:z|utc|gmt)? ?(?P<offset>[+-]\d\d(?::?\d\d)?)?$"
)
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/年]|\. ?)(\d{1,2})(?:[-/月]|\. ?)(\d{1,2})[.日]?")
_YEAR_LAST = re.compile(r"(\d{1,2})(?:[-/]|\. ?)(\d{1,2})(?:[-/]|\. ?)(\d{4}|\d\d)")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_MONTH = r"(?P<month>[a-z]{3,9})"
_NAMED_MONTH = tuple(
    re.compile(rf"{first}[-/. ]+(?:of )?{second}[-/., ]+(?P<year>\d{{4}}|\d\d)")
    for first, second in ((_DAY, _MONTH), (_MONTH, _DAY))
)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LONGEST_DATE = 64


def composed(text: str) -> str:
    """Join accents to their letters, which some systems save apart."""
    return unicodedata.normalize("NFC", text)


def folded(text: str) -> str:
    """Drop differences of case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def identifier(text: str) -> str:
    """Spell a column's or a type's name one way: "Occurred At " gives "occurred_at"."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return "_".join(re.findall(r"[^\W_]+", folded(words)))


def split_names(value: object) -> list[str]:
    """Read topics from a list, or from text with commas, semicolons, bars or #tags."""
    if isinstance(value, str):
        value = [name.strip(" []'\"") for name in re.split(r"[,;|\n]|\s(?=#)", value)]
    if not isinstance(value, list):
        return []
    names = (name.strip().removeprefix("#") for name in value if isinstance(name, str))
    return [name for name in names if name]


def parse_confidence(text: str) -> float:
    spelled = folded(text).replace(",", ".")
    try:
        value = float(spelled.removesuffix("%")) / (100 if spelled.endswith("%") else 1)
        if 0 <= value <= 1:
            return value
    except ValueError:
        pass
    raise InvalidInput(f"confidence {shown(text)} is not a number from 0 to 1: write 0.9 or 90%.")


def parse_flag(field: str, text: str) -> bool:
    word = folded(text)
    if word in {"true", "yes", "y", "1", "x", "wahr", "vrai", "verdadero"}:
        return True
    if word in {"false", "no", "n", "0", "falsch", "faux", "falso"}:
        return False
    raise InvalidInput(f"{field} {shown(text)} is neither true nor false: write one of those.")


def date_order(texts: Iterable[str]) -> DateOrder:
    """Tell from dates such as 31/01/2026 which way round a file writes day and month."""
    seen: set[DateOrder] = set()
    for text in texts:
        if match := _YEAR_LAST.match(folded(text[:_LONGEST_DATE])):
            first, second = int(match[1]), int(match[2])
            if second <= 12 < first <= 31:
                seen.add("day first")
            elif first <= 12 < second <= 31:
                seen.add("month first")
    return seen.pop() if len(seen) == 1 else None


def parse_moment(
    field: str, value: object, order: Callable[[], DateOrder] = lambda: None
) -> datetime:
    """Read a time in UTC; a bare date is its midnight. `order` is asked only when in doubt."""
    when = _parse_when(field, value, order)
    return when if isinstance(when, datetime) else datetime.combine(when, time(), UTC)


def parse_expiry(value: object, order: Callable[[], DateOrder] = lambda: None) -> date | str:
    """Like `parse_moment`, but a date stays a date, because a memory lives through that day."""
    if isinstance(value, str) and folded(value) == "never":
        return "never"
    return _parse_when("expires_at", value, order)


def _parse_when(field: str, value: object, order: Callable[[], DateOrder]) -> date:
    try:
        when = _when(folded(str(value)), order)
        if isinstance(when, datetime):
            return when.replace(tzinfo=when.tzinfo or UTC).astimezone(UTC)
    except _AmbiguousError:
        cause = "is ambiguous, as nothing shows whether the day or the month comes first"
    except (ValueError, OverflowError):
        cause = "is not a date"
    else:
        return when
    raise InvalidInput(f"{field} {shown(value)} {cause}: write it as YYYY-MM-DD.")


class _AmbiguousError(Exception):
    """Day and month could stand either way round."""


def _when(text: str, order: Callable[[], DateOrder]) -> date:
    if len(text) > _LONGEST_DATE:
        raise ValueError(text)
    if re.fullmatch(r"[2-7]\d{4}", text):  # a spreadsheet's count of days
        return (_SPREADSHEET_EPOCH + timedelta(days=int(text))).date()
    if re.fullmatch(r"[2-7]\d{4}[.,]\d+", text):
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
    if re.fullmatch(r"\d{10}(\.\d+)?", text):
        return _UNIX_EPOCH + timedelta(seconds=float(text))
    if re.fullmatch(r"\d{13}", text):
        return _UNIX_EPOCH + timedelta(milliseconds=int(text))
    if re.fullmatch(r"\d{8}t.+", text):
        return datetime.fromisoformat(text.upper())
    if clock := _CLOCK.search(text):
        return datetime.combine(_day(text[: clock.start()], order), _time(clock))
    return _day(text, order)


def _time(clock: re.Match[str]) -> time:
    hour = int(clock["hour"])
    if clock["half"] and hour <= 12:
        hour = hour % 12 + (12 if clock["half"] == "p" else 0)
    return time.fromisoformat(f"{hour:02}{clock['rest']}{clock['offset'] or ''}")


def _day(text: str, order: Callable[[], DateOrder]) -> date:
    text = _WEEKDAY.sub("", text)
    if match := _YEAR_FIRST.fullmatch(text):
        return date(*map(int, match.groups()))
    if match := _YEAR_LAST.fullmatch(text):
        day, month = int(match[1]), int(match[2])
        if day != month and max(day, month) <= 12:
            chosen = order() or ("day first" if "." in text else None)
            if chosen is None:
                raise _AmbiguousError
            if chosen == "month first":
                day, month = month, day
        elif month > 12:
            day, month = month, day
        return date(_year(match[3]), month, day)
    for pattern in _NAMED_MONTH:
        if match := pattern.fullmatch(text):
            month = [name.startswith(match["month"]) for name in _MONTHS].index(True) + 1
            return date(_year(match["year"]), month, int(match["day"]))
    return date.fromisoformat(text)


def _year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) == 4 else year + (2000 if year < 69 else 1900)
