"""Calendar days, and how they are told from times when stored.

A date without a time is a calendar day, the same one in every zone. It is held as a midnight whose
`tzinfo` is named "day". An `occurred_at` is that day's midnight in UTC. An `expires_at` is the
midnight that ends it in the project's zone, so that it can be compared with any other time.
"""

from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo

_DAY = "day"


def day(when: date, zone: tzinfo = UTC) -> datetime:
    """The calendar day *when*, at the moment at which it begins in *zone*."""
    start = datetime.combine(when, time.min, zone)
    return start.replace(tzinfo=timezone(start.utcoffset() or timedelta(), _DAY))


def is_day(value: datetime | None) -> bool:
    return value is not None and value.tzname() == _DAY and value.time() == time.min


def to_text(value: datetime | None) -> str | None:
    """How an `occurred_at` or an `expires_at` is stored.

    Every release has stored a day as a plain midnight. So a time that happens to be midnight is
    written with its microseconds.
    """
    if value is None:
        return None
    is_midnight = value.time() == time.min and not is_day(value)
    return value.isoformat(timespec="microseconds" if is_midnight else "auto")


def from_text(text: str | None) -> datetime | None:
    """Read what `to_text` wrote."""
    if text is None:
        return None
    value = datetime.fromisoformat(text)
    return day(value, value.tzinfo or UTC) if text[10:20] in ("T00:00:00+", "T00:00:00-") else value
