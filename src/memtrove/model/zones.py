"""Time zones by name, and a memory's times in one."""

import contextlib
import functools
import re
import warnings
from datetime import UTC, datetime, tzinfo
from typing import Any

import attrs

from memtrove.errors import InvalidInput
from memtrove.model import checks, times
from memtrove.model.memory import Memory


def named(given: object) -> tzinfo:
    """The zone for a name such as "Europe/Warsaw", in any case, or an offset such as "+02:00"."""
    if isinstance(given, tzinfo):
        return given
    name = checks.identifier(given, "timezone").strip()
    with contextlib.suppress(ValueError, LookupError, OSError):
        if re.fullmatch(r"(?i)(?:utc)?(?:[+-]\d\d:?\d\d|Z)?", name):
            return stored(name.upper())
        return stored(_names()[name.lower()])
    raise InvalidInput(
        f"timezone {checks.shown(name)} is unknown: give a name such as 'Europe/Warsaw', "
        "or an offset such as '+02:00'."
    )


def name_of(given: object) -> str:
    """The name under which a zone is stored. A `tzinfo` must have one, or a fixed offset."""
    zone = named(given)
    if isinstance(given, tzinfo):
        offset = zone.utcoffset(None)
        zone = named(str(zone) if offset is None else f"{datetime.now(zone):%z}")
    return str(zone)


@functools.cache
def stored(name: str) -> tzinfo:
    """The zone for what `name_of` has given. It imports no more than it needs, for a hook."""
    offset = name.removeprefix("UTC")
    if offset in ("", "Z"):
        return UTC
    if offset[0] in "+-":
        return datetime.fromisoformat(f"2000-01-01T00:00{offset}").tzinfo or UTC
    import zoneinfo

    return zoneinfo.ZoneInfo(name)


def of_machine() -> str:
    """The name of this machine's zone or, where it has none, of its present offset."""
    import tzlocal

    try:
        with warnings.catch_warnings(action="ignore"):
            name = name_of(str(tzlocal.reload_localzone()))
    except (InvalidInput, LookupError, ValueError, OSError):
        name = name_of(datetime.now().astimezone().tzinfo)
    return "UTC" if name == "Etc/UTC" else name


def in_zone(memory: Memory, zone: tzinfo) -> Memory:
    """*memory* with its times as the clocks of *zone* show them."""
    fields = attrs.asdict(memory, recurse=False).items()
    local: dict[str, Any] = {
        n: times.local(at, zone) for n, at in fields if isinstance(at, datetime)
    }
    return attrs.evolve(memory, **local)


def ending_in(memory: Memory, zone: tzinfo) -> Memory:
    """*memory*, whose last day, if it has one, ends at midnight in *zone*."""
    if memory.expires_at is None or not times.is_day(memory.expires_at):
        return memory
    return attrs.evolve(memory, expires_at=times.day(memory.expires_at, zone))


@functools.cache
def _names() -> dict[str, str]:
    """The file "localtime" is left out, since it is another zone on each machine."""
    import zoneinfo

    return {each.lower(): each for each in zoneinfo.available_timezones() - {"localtime"}}
