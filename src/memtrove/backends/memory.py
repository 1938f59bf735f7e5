"""A store with no files: the same behaviour, for tests."""

import collections
import contextlib
import copy
import functools
import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Concatenate, ParamSpec, TypeVar, assert_never

import attrs

from memtrove.backends.indexes import ExactIndex, PostingsIndex
from memtrove.model import codec, writes
from memtrove.model.filters import Filter
from memtrove.model.memory import Event, Memory
from memtrove.model.records import Card, Entry, Item, Record, Vectors
from memtrove.protocols import Backend, ChangeFeed, Mark, Row
from memtrove.system import forks, waiting

__all__ = ["open_backend"]

P = ParamSpec("P")
T = TypeVar("T")

_LOG_LENGTH = 10_000
_UNEMBEDDED = object()


def open_backend(location: str) -> Backend:
    """Make a new, empty backend that lives in memory.

    Args:
        location: Not used: each call makes a backend of its own.

    Returns:
        The storage and its two indexes.
    """
    storage = MemoryStorage()
    return Backend(storage, PostingsIndex(storage), ExactIndex(storage))


def _keys(row: Row) -> Iterator[object]:
    """All that *row* can be looked up by."""
    yield from row.entry.labels
    yield row.record.memory.id
    yield row.entry.thread, row.position
    if row.vectors is None:
        yield _UNEMBEDDED


def _exclusive(
    method: Callable[Concatenate["MemoryStorage", P], T],
) -> Callable[Concatenate["MemoryStorage", P], T]:
    """Makes *method* run with the storage's lock held."""

    @functools.wraps(method)
    def locked(self: "MemoryStorage", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._lock.run(lambda: method(self, *args, **kwargs))

    return locked


class MemoryStorage(ChangeFeed):
    """Dictionaries. All that goes in or out is copied, so that no caller can reach into them."""

    def __init__(self) -> None:
        self._lock = waiting.Lock("The lock on the store in memory")
        self._rows: dict[int, Row] = {}
        self._numbers: dict[object, set[int]] = collections.defaultdict(set)
        self._events: dict[int, tuple[str, ...]] = {}
        self._positions: dict[int | None, int] = {}
        self._items: dict[tuple[str, str, str], tuple[str, int]] = {}
        self._log: collections.deque[int] = collections.deque(maxlen=_LOG_LENGTH)
        self._head = Mark(0, 0, 0)
        self._last_number = 0
        forks.register(self._lock)

    @_exclusive
    def commit(self, commit: Sequence[writes.Write], /) -> None:
        undo = contextlib.ExitStack()
        try:
            changed = [number for write in commit for number in self._apply(write, undo)]
            dropped = any(isinstance(write, writes.DropVectors) for write in commit)
            commits, changes, token = self._head
            self._head = Mark(commits + 1, changes + len(changed), token + dropped)
        except BaseException:
            undo.close()
            raise
        self._log += changed  # Unlike a call, this leaves an interrupt no gap after the line above.

    @_exclusive
    def records(
        self, where: Filter, *, before: int | None = None, limit: int | None = None
    ) -> list[Record]:
        found = []
        for row in itertools.islice(self._select(where, before), limit):
            metadata = copy.deepcopy(row.record.memory.metadata)
            memory = attrs.evolve(row.record.memory, metadata=metadata)
            found.append(attrs.evolve(row.record, memory=memory))
        return found

    @_exclusive
    def cards(self, where: Filter) -> list[Card]:
        return [row.card for row in self._select(where)]

    @_exclusive
    def vectors(self, where: Filter) -> dict[int, Vectors]:
        rows = self._select(where)
        return {row.card.number: row.vectors for row in rows if row.vectors is not None}

    @_exclusive
    def stamps(self, where: Filter) -> list[tuple[int, int, int]]:
        rows = self._select(where)
        return [(row.card.number, row.record.memory.version, row.card.confirmed) for row in rows]

    @_exclusive
    def values(self, where: Filter, field: str) -> dict[int, Any]:
        rows = self._select(where)
        return {row.card.number: codec.to_json(getattr(row.record.memory, field)) for row in rows}

    @_exclusive
    def history(self, record: Record) -> list[Event]:
        return [codec.loads(text, Event) for text in self._events.get(record.number, ())]

    @_exclusive
    def items(
        self, project: str | None, kind: str | None = None, key: str | None = None
    ) -> list[Item]:
        if project is None or kind is None or key is None:
            addresses = list(self._items)
        else:
            addresses = [(project, kind, key)]
        return [
            Item(*address, json.loads(stored[0]), stored[1])
            for address in addresses
            if project in (None, address[0])
            and kind in (None, address[1])
            and (stored := self._items.get(address))
        ]

    def scrub(self) -> None:
        """There are no files."""

    def head(self) -> Mark:
        return self._head

    @_exclusive
    def changed(self, since: Mark, *, cards: bool = False) -> tuple[Mark, list[int]] | None:
        behind = self._head.changes - since.changes
        if since.token != self._head.token or behind > len(self._log):
            return None
        return self._head, sorted(set(itertools.islice(reversed(self._log), behind)))

    @_exclusive
    def everything(self) -> tuple[Mark, list[int]]:
        return self._head, sorted(self._rows)

    @_exclusive
    def entries(self, numbers: Sequence[int]) -> dict[int, Entry]:
        rows = self._select(Filter(spaces=None, numbers=numbers))
        return {row.card.number: row.entry for row in rows}

    def _select(self, where: Filter, before: int | None = None) -> Iterator[Row]:
        """The matches, newest first."""
        where = attrs.evolve(
            where,
            numbers=None if where.numbers is None else set(where.numbers),
            labels=[set(group) for group in where.labels],
        )
        for number in sorted(self._narrowed(where), reverse=True):
            row = self._rows.get(number)
            if row and (before is None or number < before) and row.passes(where):
                yield row

    def _narrowed(self, where: Filter) -> Iterable[int]:
        keys: Iterable[object]
        if where.numbers is not None:
            return where.numbers
        if where.ids is not None:
            keys = where.ids
        elif where.spans is not None:
            keys = [
                (thread, position)
                for thread, first, last in where.spans
                for position in range(max(first, 0), min(last, self._positions.get(thread, -1)) + 1)
            ]
        elif where.labels or where.unembedded:
            keys = where.labels[0] if where.labels else [_UNEMBEDDED]
        else:
            return self._rows
        return {number for key in keys for number in self._numbers.get(key, ())}

    def _apply(self, write: writes.Write, undo: contextlib.ExitStack) -> list[int]:
        """Do one write, leaving in *undo* how to take it back. Returns what indexes must read."""
        match write:
            case writes.Put():
                row = self._row_for(write, undo)
                undo.callback(self._set, row.card.number, self._rows.get(row.card.number))
                self._set(row.card.number, row)
                return [row.card.number]
            case writes.Log(event):
                if (old := self._stored(event.memory)) is None:
                    raise writes.conflict()
                events = *self._events.get(old.card.number, ()), codec.dumps(event)
                _assign(self._events, old.card.number, events, undo)
            case writes.Erase(record):
                old = self._stored(record.memory)
                if old is None or old.record.memory.version != record.memory.version:
                    raise writes.conflict()
                _assign(self._events, old.card.number, None, undo)
                undo.callback(self._set, old.card.number, old)
                self._set(old.card.number, None)
                return [old.card.number]
            case writes.Expect(where, versions):
                found = {(r.card.number, r.record.memory.version) for r in self._select(where)}
                writes.require(found == versions)
            case writes.ExpectItem(item) | writes.PutItem(item) | writes.EraseItem(item):
                address = item.project, item.kind, item.key
                writes.require(self._items.get(address, ("", 0))[1] == item.version)
                if isinstance(write, writes.PutItem):
                    _assign(self._items, address, (codec.dumps(item.data), item.version + 1), undo)
                elif isinstance(write, writes.EraseItem):
                    _assign(self._items, address, None, undo)
            case writes.DropVectors():
                for number, row in list(self._rows.items()):
                    undo.callback(self._set, number, row)
                    self._set(number, attrs.evolve(row, vectors=None))
            case _:
                assert_never(write)
        return []

    def _stored(self, memory: Memory) -> Row | None:
        rows = (self._rows[number] for number in self._numbers.get(memory.id, ()))
        return next((row for row in rows if row.record.memory.project == memory.project), None)

    def _row_for(self, put: writes.Put, undo: contextlib.ExitStack) -> Row:
        memory, entry = put.record.memory, put.entry
        old = self._stored(memory)
        writes.require((old.record.memory.version if old else 0) == put.expected)
        if old is None:
            self._last_number += 1
        position = None
        if old and old.entry.thread == entry.thread:
            position = old.position
        elif entry.thread is not None:
            used = range(self._positions.get(entry.thread, -1), -1, -1)  # The last may have gone.
            position = next((p + 1 for p in used if (entry.thread, p) in self._numbers), 0)
            _assign(self._positions, entry.thread, position, undo)
        vectors = old.vectors if old else None
        if put.vectors is not None:
            vectors = put.vectors.copy() if len(put.vectors) else None
        number = old.card.number if old else self._last_number
        record = codec.loads(codec.dumps(put.record), Record, number=number)
        return Row(record, entry, position, vectors)

    def _set(self, number: int, row: Row | None) -> None:
        """Replace or remove a row. This also takes back a call that an interrupt cut short."""
        if old := self._rows.pop(number, None):
            for key in _keys(old):
                self._numbers[key].discard(number)
                if not self._numbers[key]:
                    del self._numbers[key]
        if row:
            self._rows[number] = row
            for key in _keys(row):
                self._numbers[key].add(number)


def _assign(table: dict[Any, Any], key: object, value: object, undo: contextlib.ExitStack) -> None:
    """Set *key*, or with `None` remove it."""

    def put(value: object) -> None:
        table.pop(key, None)
        if value is not None:
            table[key] = value

    undo.callback(put, table.get(key))
    put(value)
