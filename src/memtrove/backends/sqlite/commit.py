"""Applies one commit's writes inside an open transaction."""

import secrets
import sqlite3
from collections.abc import Sequence
from typing import Any, assert_never

from memtrove.backends.sqlite import cells, history, items, queries, rows, spaces
from memtrove.backends.sqlite.labels import Labels
from memtrove.model import codec, precision, times, writes
from memtrove.model.filters import Space
from memtrove.model.memory import Event, Memory
from memtrove.model.records import Vectors
from memtrove.protocols import Mark

LOG_LENGTH, LOG_CHANGES = 25_000, 2_000_000
"""The commits and the changes that the log keeps. An index that is further behind starts over."""

HEAD = "SELECT commits, changes, token FROM log ORDER BY 1 DESC LIMIT 1"

_INDEXED = ("hidden", "space", "happened", "expires", "labels", "terms")
"""What the keyword and vector indexes hold, beside the vectors."""
_RANKED = ("thread", "position", "length", "traits", "confidence", "confirmed", "pinned", "derived")
"""A write that changes only these is logged with a negative number, for the card index alone."""
_COLUMNS = (
    *("number", "project", "id", "version", "space", "hidden", "happened", "expires", "thread"),
    *("position", "length", "traits", "confidence", "confirmed", "pinned", "entry", "record"),
    *("chunks", "is_packed", "vectors"),
)
_ROW = f"memory_rows ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"
_STORED = f"""SELECT {", ".join(_COLUMNS)}, {cells.at("m.entry")}
    FROM memory_rows m WHERE project = ? AND id = ?"""

_LARGE_PROJECT = 8
"""Rewriting the store costs less than changing the keys of a project with an eighth of it."""
_MOST_FREE = 1 / 4
"""The share of the file that an erasure may leave unused."""


def head(db: sqlite3.Connection) -> Mark:
    return Mark(*db.execute(HEAD).fetchone())


class Commit:
    """Collects what the writes change, for the log."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._heap = cells.Cells(db)
        self._labels = Labels(db, self._heap)
        self._start = head(db)
        self._changed: list[int] = []
        self._starts_over = False
        self._new: dict[tuple[str, str], tuple[int, Memory]] = {}
        """The memories that it has added, and not yet changed or given an event."""
        self._erased_from: set[str] = set()

    def run(self, commit: Sequence[writes.Write]) -> None:
        for write in commit:
            self._apply(write)
        if self._erased_from:
            self._void_remains()
        self._labels.flush()
        if self._changed or self._starts_over:
            commits, changes = self._start.commits + 1, self._start.changes + len(self._changed)
            self._db.execute(
                "INSERT INTO log VALUES (?, ?, ?, ?)",
                (commits, changes, secrets.randbits(63), rows.pack(self._changed)),
            )
            if self._starts_over or commits % 256 == 0:
                keep = 0 if self._starts_over else LOG_LENGTH
                query = "DELETE FROM log WHERE commits < ? OR changes < ?"
                self._db.execute(query, (commits - keep, changes - LOG_CHANGES))

    def _apply(self, write: writes.Write) -> None:
        db = self._db
        match write:
            case writes.Put():
                self._put(write)
            case writes.Log(event):
                self._log(event)
            case writes.Expect(where, versions):
                self._labels.flush()
                query = queries.select("m.number, m.version", spaces.blinded(db, where))
                writes.require(set(db.execute(*query)) == versions)
            case writes.Erase(record):
                self._erase(record.memory)
            case writes.ExpectItem(item):
                items.expect(db, item)
            case writes.PutItem(item):
                items.put(db, self._heap, item, items.expect(db, item))
            case writes.EraseItem(item):
                items.erase(db, self._heap, item)
            case writes.DropVectors():
                held = db.execute("SELECT vectors FROM memory_rows WHERE chunks").fetchall()
                self._heap.free(*(cell for (cell,) in held))
                db.execute("UPDATE memory_rows SET chunks = 0, vectors = NULL WHERE chunks")
                self._starts_over = True
            case _:
                assert_never(write)

    def _stored(self, memory: Memory) -> dict[str, Any]:
        """Its row, with what is in its entry's cell. Empty if it has none."""
        self._new.pop((memory.project, memory.id), None)
        address = Space(memory.project).code, memory.id
        for *row, cell in self._db.execute(_STORED, address).fetchall():
            (*derived, terms), labels = next(rows.in_entry_cells([cell]))
            held = {"derived": derived, "terms": terms, "labels": labels}
            return dict(zip(_COLUMNS, row, strict=True)) | held
        return {}

    def _put(self, put: writes.Put) -> None:
        record, memory, entry = put.record, put.record.memory, put.entry
        old, heap, text = self._stored(memory), self._heap, codec.dumps(record)
        writes.require(old.get("version", 0) == put.expected)
        # The count of changes so far is a number that no memory has had.
        number = old["number"] if old else self._start.changes + len(self._changed) + 1
        stays = old and old["thread"] == entry.thread
        labels, derived = rows.pack(entry.labels), (memory.author, memory.type, entry.fold)
        is_taken = old and history.takes_over(self._db, number, old["record"], text)
        row = {"chunks": 0, "is_packed": False, "vectors": None} | old
        row |= {
            "number": number,
            "project": Space(memory.project).code,
            "id": memory.id,
            "version": memory.version,
            "space": entry.space,
            "hidden": record.hidden is not None,
            "happened": entry.happened,
            "expires": entry.expires,
            "thread": entry.thread,
            "position": old["position"] if stays else self._next_position(entry.thread),
            "length": entry.length,
            "traits": entry.traits,
            "confidence": memory.confidence,
            "confirmed": times.micros(memory.confirmed_at),
            "pinned": memory.pinned,
            "entry": heap.replace(old.get("entry"), rows.entry_cell(*derived, entry.terms, labels)),
            "record": heap.replace(None if is_taken else old.get("record"), cells.padded(text)),
            "derived": list(derived),
            "terms": entry.terms,
            "labels": labels,
        }
        if put.vectors is not None:
            row |= self._store_vectors(row["vectors"], put.vectors)
        values = [row[column] for column in _COLUMNS]
        self._db.execute(f"{'REPLACE' if old else 'INSERT'} INTO {_ROW}", values)
        added = set(entry.labels)
        if old:
            held = set(rows.unpack(old["labels"]))
            kept = held & added if old["space"] == entry.space else set()
            self._labels.remove(number, old["space"], held - kept)
            added -= kept
        else:
            self._new[memory.project, memory.id] = number, memory
        self._labels.add(number, entry.space, Space.of(memory), added)
        if not old or put.vectors is not None or any(old[c] != row[c] for c in _INDEXED):
            self._changed.append(number)
        elif any(old[column] != row[column] for column in _RANKED):
            self._changed.append(-number)

    def _next_position(self, thread: int | None) -> int | None:
        if thread is None:
            return None
        query = "SELECT coalesce(max(position) + 1, 0) FROM memory_rows WHERE thread = ?"
        return int(self._db.execute(query, (thread,)).fetchone()[0])

    def _store_vectors(self, old: int | None, vectors: Vectors) -> dict[str, Any]:
        if not len(vectors):
            self._heap.free(old)
            return {"chunks": 0, "vectors": None}
        packed = precision.packed(vectors)
        cell = self._heap.replace(old, packed or vectors.astype("<f4", copy=False).tobytes())
        return {"chunks": len(vectors), "is_packed": packed is not None, "vectors": cell}

    def _log(self, event: Event) -> None:
        number, memory = self._new.get((event.memory.project, event.memory.id), (0, None))
        if memory is event.memory:
            del self._new[memory.project, memory.id]
            history.begin(self._db, self._heap, number, event)
        else:
            writes.require(old := self._stored(event.memory))
            history.append(self._db, self._heap, old["number"], event)

    def _erase(self, memory: Memory) -> None:
        old = self._stored(memory)
        writes.require(old.get("version", 0) == memory.version)
        if old:
            self._labels.remove(old["number"], old["space"], rows.unpack(old["labels"]))
            self._heap.free(old["entry"], old["record"], old["vectors"])
            history.erase(self._db, self._heap, old["number"])
            self._db.execute("DELETE FROM memory_rows WHERE number = ?", (old["number"],))
            self._changed.append(old["number"])
            self._erased_from.add(memory.project)

    def _void_remains(self) -> None:
        """Blinded labels and terms outlast their memory, so its project's keys must go.

        What is left of the project gets new keys, or else the whole store is to be rewritten.
        """
        db, rewrites = self._db, cells.free_share(self._db) > _MOST_FREE
        for project in self._erased_from:
            query = "SELECT count(*) FROM memory_rows WHERE project = ?"
            (size,) = db.execute(query, (Space(project).code,)).fetchone()
            query = "SELECT 1 FROM memory_rows INDEXED BY by_space LIMIT 1 OFFSET ?"
            is_large = size and not db.execute(query, (_LARGE_PROJECT * size,)).fetchall()
            rewrites = rewrites or is_large
            for code in spaces.keys_in(db, project):
                query = "SELECT 1 FROM memory_rows WHERE space = ? LIMIT 1"
                if not (is_large and db.execute(query, (code,)).fetchall()):
                    self._changed += self._labels.change_key(code)
        if rewrites:
            db.execute("UPDATE rewrite SET commits = ?, is_due = 1", (self._start.commits + 1,))
