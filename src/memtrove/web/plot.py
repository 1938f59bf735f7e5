"""A memory's strength from its first day until some time from now, as points for an SVG."""

import bisect
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

import attrs

from memtrove.model import policies, times
from memtrove.model.memory import Event, Memory
from memtrove.model.policies import TypePolicy

_WIDTH, _HEIGHT = 280, 80
_STEPS = 140
_AHEAD = timedelta(days=90)


@attrs.frozen
class Plot:
    """The part after today shows how it fades if nobody confirms it."""

    past: str
    future: str
    today: tuple[float, float]
    strength: float
    start: datetime
    end: datetime


def strength_over_time(
    memory: Memory, history: Sequence[Event], types: Mapping[str, TypePolicy], now: datetime
) -> Plot:
    start, end = min(memory.created_at, now), now + _AHEAD
    moments = [event.at for event in history]

    def strength(at: datetime) -> float:
        latest = max(bisect.bisect_right(moments, at) - 1, 0)
        version = history[latest].memory if history and at < now else memory
        return policies.strength(version, types, times.micros(at))

    def point(at: datetime) -> tuple[float, float]:
        x, y = _WIDTH * ((at - start) / (end - start)), _HEIGHT * (1 - strength(at))
        return round(x, 1), round(y, 1)

    def line(first: datetime, last: datetime) -> str:
        points = (point(first + (last - first) * (step / _STEPS)) for step in range(_STEPS + 1))
        return " ".join(f"{x},{y}" for x, y in dict.fromkeys(points))

    return Plot(line(start, now), line(now, end), point(now), strength(now), start, end)
