"""Dates and times as people and spreadsheets write them.

These are `2026-01-31`, `2026/1/31`, `31/01/2026`, `1/31/26`, `31.01.2026`, `31 Jan 2026`, `January
31st, 2026`, a spreadsheet's day number and a Unix time, perhaps with `14:30` or `2:30 PM`. Where
nothing settles the order, only dates with dots are taken as day first.
"""

import contextlib
import functools
import re
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, timedelta, timezone
from typing import Any, Literal

from memtrove.errors import InvalidInput
from memtrove.model.checks import shown
from memtrove.transfer.readers.values import folded

Order = Literal["day first", "month first"] | None

_LONGEST = 64
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001 (a spreadsheet knows no zones)
_DEFAULTS = datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1)  # noqa: DTZ001
"""They differ in each part, so two readings agree only on the parts that were written."""
_YEAR_LAST = re.compile(r"(?<![\d/.:-])(\d\d?)[-/.](\d\d?)[-/.]\d\d")
_MONTH = r"(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY, _YEAR = r"\d\d?(?:st|nd|rd|th)?", r"(?:19|20)\d\d"
_IN_TEXT = re.compile(
    rf"(?<![\d.])(?:{_YEAR}(?:[-/.年]\d\d?[-/.月]\d\d?|\d{{4}}(?:\d{{4}}|\d{{6}})?)"
    rf"|\d\d?[-/.]\d\d?[-/.]{_YEAR}"
    rf"|(?:{_DAY}[- ]{_MONTH}|\b{_MONTH}[- ]{_DAY}),?[- ]{_YEAR})(?!\d)"
)


def order_of(texts: Iterable[str]) -> Order:
    """Tell from dates such as 31/01/2026 which way round a file writes day and month."""
    seen: set[Order] = set()
    for match in filter(None, (_YEAR_LAST.search(_tidy(text[:_LONGEST])) for text in texts)):
        first, second = int(match[1]), int(match[2])
        if min(first, second) <= 12 < max(first, second) <= 31:
            seen.add("day first" if first > second else "month first")
    return seen.pop() if len(seen) == 1 else None


def parse(field: str, value: object, order: Callable[[], Order] = lambda: None) -> date:
    """A date, or a time that may lack its zone. `order` is asked only when in doubt."""
    text, cause = _tidy(str(value)[: _LONGEST + 1]), "is not a date"
    numbers = _YEAR_LAST.search(text)
    first, second = map(int, numbers.groups()) if numbers else (0, 0)
    in_doubt = first != second and max(first, second) <= 12
    if in_doubt and order() is None and "." not in text.partition(":")[0]:
        cause = "is ambiguous, as nothing shows whether the day or the month comes first"
    elif len(text) <= _LONGEST:
        with contextlib.suppress(ValueError, ArithmeticError):
            return _when(text, day_first=in_doubt and order() != "month first")
    raise InvalidInput(f"{field} {shown(value)} {cause}: write it as YYYY-MM-DD.")


def find(text: str) -> date | None:
    """The first whole date in a heading or a file's name, unless it is ambiguous."""
    if match := _IN_TEXT.search(folded(text).replace("_", "-")):
        with contextlib.suppress(InvalidInput):
            return parse("date", match[0][:8] if match[0].isdigit() else match[0])
    return None


def _tidy(text: str) -> str:
    """Spell separators as dateutil knows them. It would also read "GMT+2" as two hours west."""
    text = re.sub(r"(?<=\d\.) (?=\d+\.|\d{2,4}\b(?!:))|(?:utc|gmt) ?(?=[+-])|日", "", folded(text))
    return re.sub("[年月]", "-", text).removesuffix(".").upper()


def _when(text: str, day_first: bool) -> date:
    if re.fullmatch(r"[2-7]\d{4}([.,]\d+)?", text):  # a spreadsheet's count of days
        when = _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
        return when.date() if text.isdigit() else when
    if re.fullmatch(r"\d{10}(\.\d+|\d{3})?", text):  # Unix time, in seconds or milliseconds
        return datetime.fromtimestamp(float(text) / (1000 if float(text) > 1e10 else 1), UTC)
    from dateutil import parser

    read = functools.partial(parser.parse, text, dayfirst=day_first, tzinfos=_zone)
    one, other = (read(default=default) for default in _DEFAULTS)
    if one.date() != other.date() or (len(text) < 8 and text.isdigit()):
        raise ValueError(text)
    return one if one == other else one.date()


def _zone(name: str | None, offset: int | None) -> Any:
    if name and offset is None:  # "IST" is Indian, Irish or Israeli time
        raise ValueError(name)
    return None if offset is None else timezone(timedelta(seconds=offset))
