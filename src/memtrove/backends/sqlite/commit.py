"""Applies one commit's writes inside an open transaction."""

import secrets
import sqlite3
from collections.abc import Sequence
from typing import assert_never

import numpy as np

from memtrove.backends.sqlite import history, queries
from memtrove.model import codec, precision, writes
from memtrove.model.memory import Memory
from memtrove.model.records import Card, Item, Vectors
from memtrove.protocols import Mark

LOG_LENGTH = 25_000
"""Commits. An index that is further behind starts over from an index on disk."""

HEAD = "SELECT commits, changes, token FROM log ORDER BY 1 DESC LIMIT 1"

_INDEXED = ("hidden", "space", "happened", "expires", "labels", "terms")
"""What the keyword and vector indexes hold, beside the vectors."""
_RANKED = tuple(field for field in Card._fields if field not in _INDEXED)
"""A write that changes only these is logged with a negative number, for the card index alone."""

_VECTORS = ("vectors", "packed_vectors")


def pack(numbers: Sequence[int]) -> bytes:
    return np.array(numbers, "<i8").tobytes()


def unpack(data: bytes) -> list[int]:
    return list(np.frombuffer(data, "<i8").tolist())


def head(db: sqlite3.Connection) -> Mark:
    return Mark(*db.execute(HEAD).fetchone())


class Commit:
    """Collects what the writes change, for the log."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._start = head(db)
        self._changed: list[int] = []
        self._starts_over = False

    def run(self, commit: Sequence[writes.Write]) -> None:
        for write in commit:
            self._apply(write)
        if self._changed or self._starts_over:
            commits, changes = self._start.commits + 1, self._start.changes + len(self._changed)
            self._db.execute(
                "INSERT INTO log VALUES (?, ?, ?, ?)",
                (commits, changes, secrets.randbits(63), pack(self._changed)),
            )
            if self._starts_over or commits % 256 == 0:
                keep = 0 if self._starts_over else LOG_LENGTH
                self._db.execute("DELETE FROM log WHERE commits < ?", (commits - keep,))

    def _apply(self, write: writes.Write) -> None:
        db = self._db
        match write:
            case writes.Put():
                self._put(write)
            case writes.Log(event):
                history.append(db, event)
            case writes.Expect(where, versions):
                writes.require(
                    set(db.execute(*queries.select("m.number, m.version", where))) == versions
                )
            case writes.Erase(record):
                self._erase(record.memory)
            case writes.ExpectItem(item):
                self._expect_item(item)
            case writes.PutItem(item):
                row = (*self._expect_item(item), item.version + 1, codec.dumps(item.data))
                db.execute("REPLACE INTO items VALUES (?, ?, ?, ?, ?)", row)
            case writes.EraseItem(item):
                address = self._expect_item(item)
                db.execute("DELETE FROM items WHERE project = ? AND kind = ? AND key = ?", address)
            case writes.DropVectors():
                for table in _VECTORS:
                    db.execute(f"DELETE FROM {table}")
                db.execute("UPDATE memories SET embedded = 0 WHERE embedded")
                self._starts_over = True
            case _:
                assert_never(write)

    def _expect_item(self, item: Item) -> tuple[str, str, str]:
        address = item.project, item.kind, item.key
        stored = self._db.execute(
            "SELECT version FROM items WHERE project = ? AND kind = ? AND key = ?", address
        ).fetchone()
        writes.require((stored[0] if stored else 0) == item.version)
        return address

    def _stored(self, memory: Memory, version: int) -> sqlite3.Row | None:
        cursor = self._db.cursor()
        cursor.row_factory = sqlite3.Row
        row: sqlite3.Row | None = cursor.execute(
            f"SELECT version, embedded, {', '.join(_INDEXED + _RANKED)} "
            "FROM memories WHERE project = ? AND id = ?",
            (memory.project, memory.id),
        ).fetchone()
        writes.require((row["version"] if row else 0) == version)
        return row

    def _put(self, put: writes.Put) -> None:
        record, memory, entry = put.record, put.record.memory, put.entry
        old = self._stored(memory, put.expected)
        # The count of changes so far is a number that no memory has had.
        number = old["number"] if old else self._start.changes + len(self._changed) + 1
        stays = old is not None and old["thread"] == entry.thread
        position = old["position"] if old and stays else self._next_position(entry.thread)
        embedded = bool(old and old["embedded"]) if put.vectors is None else len(put.vectors) > 0
        text = codec.dumps(record)
        row = Card.of(memory, entry, number, position)._asdict() | {
            "space": entry.space,
            "expires": entry.expires,
            "project": memory.project,
            "id": memory.id,
            "version": memory.version,
            "hidden": record.hidden is not None,
            "embedded": embedded,
            "labels": pack(entry.labels),
            "record": text,
        }
        if old:
            history.before_replacing(self._db, number, text)
        self._db.execute(
            f"{'REPLACE' if old else 'INSERT'} INTO memories ({', '.join(row)}) "
            f"VALUES ({', '.join('?' * len(row))})",
            tuple(row.values()),
        )
        self._relabel(number, set(unpack(old["labels"]) if old else ()), set(entry.labels))
        if put.vectors is not None and old:
            self._delete(number, *_VECTORS)
        if put.vectors is not None and embedded:
            self._add_vectors(number, put.vectors)
        if old is None or put.vectors is not None or any(old[c] != row[c] for c in _INDEXED):
            self._changed.append(number)
        elif any(old[column] != row[column] for column in _RANKED):
            self._changed.append(-number)

    def _next_position(self, thread: int | None) -> int | None:
        if thread is None:
            return None
        query = "SELECT coalesce(max(position) + 1, 0) FROM memories WHERE thread = ?"
        return int(self._db.execute(query, (thread,)).fetchone()[0])

    def _relabel(self, number: int, old: set[int], new: set[int]) -> None:
        for statement, labels in (
            ("DELETE FROM labels WHERE label = ? AND number = ?", old - new),
            ("INSERT INTO labels VALUES (?, ?)", new - old),
        ):
            if labels:
                self._db.executemany(statement, [(label, number) for label in labels])

    def _add_vectors(self, number: int, vectors: Vectors) -> None:
        table, data = "packed_vectors", precision.packed(vectors)
        if data is None:
            table, data = "vectors", vectors.astype("<f4", copy=False).tobytes()
        self._db.execute(f"INSERT INTO {table} VALUES (?, ?, ?)", (number, len(vectors), data))

    def _delete(self, number: int, *tables: str) -> None:
        for table in tables:
            self._db.execute(f"DELETE FROM {table} WHERE number = ?", (number,))

    def _erase(self, memory: Memory) -> None:
        if old := self._stored(memory, memory.version):
            self._relabel(old["number"], set(unpack(old["labels"])), set())
            self._delete(old["number"], "memories", "events", "first_events", *_VECTORS)
            self._changed.append(old["number"])
