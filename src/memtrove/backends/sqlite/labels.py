"""The table that finds memories by their labels, which are blinded with their space's key."""

import sqlite3
from collections.abc import Iterable

from memtrove.backends import blinding
from memtrove.backends.sqlite import cells, rows, spaces
from memtrove.model.filters import Space


class Labels:
    """For the time of one write transaction. Call `flush` before a read, and at the end."""

    def __init__(self, db: sqlite3.Connection, heap: cells.Cells) -> None:
        self._db, self._heap = db, heap
        self._keys: dict[int, bytes] = {}
        self._waiting: list[tuple[int, int]] = []

    def add(self, number: int, code: int, space: Space, labels: Iterable[int]) -> None:
        """This also gives a new space its key."""
        key = self._key(code) or spaces.create(self._db, self._heap, code, space)
        self._waiting += [(blinding.label(key, label), number) for label in labels]

    def remove(self, number: int, code: int, labels: Iterable[int]) -> None:
        if gone := [(blinding.label(self._key(code), label), number) for label in labels]:
            self.flush()
            self._db.executemany("DELETE FROM labels WHERE label = ? AND number = ?", gone)

    def flush(self) -> None:
        """In order, so that a large commit visits each page once."""
        if self._waiting:
            self._waiting.sort(key=lambda row: row[0])
            self._db.executemany("INSERT OR IGNORE INTO labels VALUES (?, ?)", self._waiting)
            self._waiting.clear()

    def change_key(self, code: int) -> list[int]:
        """Erase the space's key, and label its memories anew. Returns their numbers."""
        query = f"SELECT number, {cells.at('m.entry')} FROM memory_rows m WHERE space = ?"
        found = dict(self._db.execute(query, (code,)).fetchall())
        packed = (rows.unpack(labels) for _, labels in rows.in_entry_cells(found.values()))
        held = dict(zip(found, packed, strict=True))
        for number, labels in held.items():
            self.remove(number, code, labels)
        space = spaces.remove(self._db, self._heap, code)
        self._keys.pop(code, None)
        for number, labels in held.items():
            self.add(number, code, space, labels)
        return list(held)

    def _key(self, code: int) -> bytes:
        if code not in self._keys:
            self._keys.update(self._db.execute(*spaces.keys_query([code])).fetchall())
        return self._keys.get(code, b"")
