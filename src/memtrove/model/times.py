"""Times as callers give them, and as backends compare them."""

import re
from datetime import UTC, date, datetime, timedelta, tzinfo

from memtrove.errors import InvalidInput
from memtrove.model.checks import shown, token
from memtrove.model.days import day as day
from memtrove.model.days import is_day as is_day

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


def local(value: datetime, zone: tzinfo) -> datetime:
    """*value* as the clocks of *zone* show it. A calendar day stays that day."""
    if is_day(value):
        return day(value, zone)
    try:
        return value.astimezone(zone)
    except OverflowError:  # within hours of the year 1 or 9999
        return value


def moment(value: object, field: str, zone: tzinfo | None = None) -> datetime:
    """*value* in UTC. A date is a calendar day, and text without a zone is a time in *zone*."""
    given = _parse(value, field, zone)
    if not isinstance(given, datetime) or is_day(given):
        return day(given)
    if given.utcoffset() is None:
        raise InvalidInput(
            f"{field} is a naive time ({given.isoformat()}): "
            "give it a time zone, such as tzinfo=UTC or a final 'Z'."
        )
    try:
        return given.astimezone(UTC)
    except OverflowError:
        raise InvalidInput(f"{field} lies outside the years 1 to 9999 in UTC.") from None


def first_moment(value: object, field: str, zone: tzinfo) -> datetime:
    """As `moment`, but a date stands for its first moment in *zone*."""
    given = moment(value, field, zone)
    return day(given, zone) if is_day(given) else given


def last_moment(value: object, field: str, zone: tzinfo) -> datetime:
    """As `moment`, but a date stands for its last moment in *zone*."""
    given = _parse(value, field, zone)
    if isinstance(given, datetime):
        return first_moment(given, field, zone)
    if given == date.max:
        return datetime.max.replace(tzinfo=UTC)
    return local(day(given + timedelta(days=1), zone) - _TICK, UTC)


def bounds(
    since: datetime | None, until: datetime | None, zone: tzinfo
) -> tuple[int | None, int | None]:
    """The `micros` of both, widened to hold the calendar days that begin between them in *zone*."""
    first = last = None
    if since:
        start = local(since, zone).date()
        days_later = timedelta(day(start, zone) < since) // _TICK
        first = min(micros(since), micros(day(start)) + days_later)
    if until:
        last = max(micros(until), micros(day(local(until, zone))))
    return first, last


def expiry(
    expires_at: object, *, ephemeral: bool, now: datetime, zone: tzinfo = UTC
) -> datetime | None:
    """The first moment at which a memory is no longer live, or `None` for never."""
    if expires_at is None:
        return now + EPHEMERAL if ephemeral else None
    if token(expires_at).lower() == "never":
        return None
    given = _parse(expires_at, "expires_at", zone)
    if not isinstance(given, datetime):
        if given == date.max:
            return None
        given += timedelta(days=1)
    return first_moment(given, "expires_at", zone)


def last_day(expires_at: datetime) -> date:
    """The day that was given as an expiry."""
    return (expires_at - _TICK).date()


def _parse(value: object, field: str, zone: tzinfo | None) -> date:
    if isinstance(value, date):
        return value
    if text := token(value).upper():
        try:
            if _DAY_ONLY.fullmatch(text):
                return date.fromisoformat(text)
            given = datetime.fromisoformat(text)
            return given.replace(tzinfo=given.tzinfo or zone)
        except ValueError:
            pass
    raise InvalidInput(
        f"{field} must be a datetime, a date, or RFC 3339 text such as "
        f"'2026-03-01T09:30:00Z' or '2026-03-01', not {shown(value)}."
    )
