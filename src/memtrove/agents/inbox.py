"""The signals that wait for an agent."""

from collections.abc import Iterable, Iterator

import attrs

from memtrove.engine.handle import Handle
from memtrove.engine.transaction import Transaction, transact
from memtrove.errors import NotFound
from memtrove.memories.reading import merged_into
from memtrove.memories.signals import Signal, item_kind
from memtrove.model import checks, codec
from memtrove.model.records import Item, Record
from memtrove.model.writes import EraseItem


@attrs.frozen
class Inbox:
    """The unread signals for a handle's agent, in its project."""

    _handle: Handle

    def list(self) -> list[Signal]:
        """Read the unread signals.

        A signal about a forgotten memory waits until that is restored. One about a memory that was
        merged away points to the memory that was kept.

        Returns:
            The signals, oldest first.

        Raises:
            BackendError: The store cannot be read.
        """
        unread = _deliverable(self._handle, self._items()).values()
        return sorted(unread, key=lambda signal: (signal.sent_at, signal.id))

    def ack(self, *signals: Signal | str | Iterable[Signal | str]) -> int:
        """Mark signals as read, which removes them.

        Args:
            *signals: Each is a signal, its id, its memory's id, or a list of such.

        Returns:
            How many were removed.

        Raises:
            NotFound: An id names no unread signal of this agent. None is removed then.
        """
        ids = set(_ids(signals))

        def decide(transaction: Transaction) -> int:
            items = self._items()
            shown = {id: each.memory_id for id, each in _deliverable(self._handle, items).items()}
            names = [
                (item, {item.key, item.data["memory_id"], shown.get(item.key)}) for item in items
            ]
            if unknown := ids.difference(*(known for _, known in names)):
                raise NotFound(f"There is no unread signal {min(unknown)!r}: list the inbox again.")
            read = [item for item, known in names if known & ids]
            for item in read:
                transaction.write(EraseItem(item))
            return len(read)

        return transact(self._handle, decide)

    def _items(self) -> tuple[Item, ...]:
        handle = self._handle
        return tuple(handle.storage.items(handle.project, item_kind(handle.agent or "")))


def _deliverable(handle: Handle, items: Iterable[Item]) -> dict[str, Signal]:
    """By id, the signals that lead to a memory that is not hidden."""
    signals = [codec.from_json(item.data, Signal) for item in items]
    where = handle.own(ids={signal.memory_id for signal in signals}, hidden=None)
    records = {record.memory.id: record for record in handle.records(where)}
    followed = (_followed(handle, each, records.get(each.memory_id)) for each in signals)
    return {signal.id: signal for signal in followed if signal}


def _followed(handle: Handle, signal: Signal, record: Record | None) -> Signal | None:
    """*signal*, passed on from *record* through each merge. An import can bring a cycle."""
    passed = set()
    while record and (kept := merged_into(handle, record)) and kept not in passed:
        passed.add(kept)
        if record := next(iter(handle.records(handle.own(ids=[kept], hidden=None))), None):
            versions = (event.memory for event in handle.storage.history(record))
            merged = next((m for m in versions if signal.memory_id in m.sources), record.memory)
            signal = attrs.evolve(signal, memory_id=kept, version=merged.version)
    return signal if record and record.hidden is None else None


def _ids(signals: Iterable[object]) -> Iterator[str]:
    for given in signals:
        for each in (
            given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        ):
            yield each.id if isinstance(each, Signal) else checks.identifier(each, "signal")
