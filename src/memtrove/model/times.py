"""Times as callers give them, and as backends compare them."""

import re
from datetime import UTC, date, datetime, time, timedelta

from memtrove.errors import InvalidInput
from memtrove.model.checks import shown, token

When = datetime | date | str

NEVER = 2**63 - 1
EPHEMERAL = timedelta(days=90)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
_DAY_ONLY = re.compile(r"\d{4}-\d{2}-\d{2}|\d{8}")


def micros(moment: datetime) -> int:
    """Microseconds since 1970, exactly."""
    return (moment - _EPOCH) // _TICK


def from_micros(count: int) -> datetime:
    return _EPOCH + count * _TICK


def moment(value: object, field: str) -> datetime:
    """*value* in UTC. A bare date stands for its first moment."""
    return _in_utc(_parse(value, field), field, time.min)


def last_moment(value: object, field: str) -> datetime:
    """*value* in UTC. A bare date stands for its last moment."""
    return _in_utc(_parse(value, field), field, time.max)


def expiry(expires_at: object, *, ephemeral: bool, now: datetime) -> datetime | None:
    """The first moment at which a memory is no longer live, or `None` for never."""
    if expires_at is None:
        return now + EPHEMERAL if ephemeral else None
    if token(expires_at).lower() == "never":
        return None
    given = _parse(expires_at, "expires_at")
    if not isinstance(given, datetime):
        if given == date.max:
            return None
        given += timedelta(days=1)
    return moment(given, "expires_at")


def _parse(value: object, field: str) -> date:
    if isinstance(value, date):
        return value
    if text := token(value).upper():
        try:
            return (date if _DAY_ONLY.fullmatch(text) else datetime).fromisoformat(text)
        except ValueError:
            pass
    raise InvalidInput(
        f"{field} must be a datetime, a date, or RFC 3339 text such as "
        f"'2026-03-01T09:30:00Z' or '2026-03-01', not {shown(value)}."
    )


def _in_utc(value: date, field: str, time_of_day: time) -> datetime:
    if not isinstance(value, datetime):
        return datetime.combine(value, time_of_day, UTC)
    if value.utcoffset() is None:
        raise InvalidInput(
            f"{field} is a naive time ({value.isoformat()}): "
            "give it a time zone, such as tzinfo=UTC or a final 'Z'."
        )
    try:
        return value.astimezone(UTC)
    except OverflowError:
        raise InvalidInput(f"{field} lies outside the years 1 to 9999 in UTC.") from None
