"""`Countable` and `Scannable` for any storage: its own methods, or else worked out by reading."""

from typing import Any

import attrs

from memtrove.engine.handle import Handle
from memtrove.model import codec, times, totals
from memtrove.model.filters import Filter, Space
from memtrove.model.totals import SpaceTotal, ThreadTotal
from memtrove.protocols import Countable, Scannable


def countable(handle: Handle) -> Countable:
    storage = handle.storage
    return storage if isinstance(storage, Countable) else _Fallback(handle)


def scannable(handle: Handle) -> Scannable:
    storage = handle.storage
    return storage if isinstance(storage, Scannable) else _Fallback(handle)


@attrs.frozen
class _Fallback:
    """Implements `Countable` and `Scannable` with the methods that every storage has."""

    _handle: Handle

    def numbers(self, where: Filter) -> list[int]:
        return [card.number for card in self._handle.storage.cards(where)]

    def stamps(self, where: Filter) -> list[tuple[int, int, int]]:
        return [
            (record.number, record.memory.version, times.micros(record.memory.confirmed_at))
            for record in self._handle.scan(where)
        ]

    def values(self, where: Filter, field: str) -> dict[int, Any]:
        records = self._handle.records(where)
        return {record.number: codec.to_json(getattr(record.memory, field)) for record in records}

    def space_totals(self, prefix: str, live_at: int) -> list[SpaceTotal]:
        now = times.from_micros(live_at)
        return totals.of_spaces(
            (Space.of(memory), times.micros(memory.confirmed_at) if record.is_live(now) else None)
            for record in self._handle.scan(Filter(spaces=None, hidden=None))
            if (memory := record.memory).project.startswith(prefix)
        )

    def thread_totals(self, where: Filter) -> list[ThreadTotal]:
        return totals.of_threads(self._handle.storage.cards(where))
