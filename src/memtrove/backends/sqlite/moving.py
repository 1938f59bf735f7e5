"""The rest of the way to format 5: users' bytes move from the old tables into cells.

It takes many short transactions, so that a process that is killed loses little.
"""

import json
import sqlite3
from typing import Any

from memtrove.backends.sqlite import cells, items, rows
from memtrove.backends.sqlite.labels import Labels
from memtrove.model.filters import Space
from memtrove.model.records import Item

OLD_TABLES = "memories", "vectors", "packed_vectors", "first_events", "events", "items"

_AT_ONCE = 5_000
_PLAIN = """number, id, version, space, hidden, happened, expires, thread, position, length,
    traits, confidence, confirmed, pinned"""
_MEMORIES = f"""SELECT project, record, author, type, fold, terms, labels,
        coalesce(p.chunks, v.chunks, 0), p.data IS NOT NULL, coalesce(p.data, v.data), {_PLAIN}
    FROM old_memories
    LEFT JOIN old_packed_vectors p USING (number) LEFT JOIN old_vectors v USING (number)
    WHERE number <= ? ORDER BY number"""
_INSERT = f"""INSERT INTO memory_rows (project, entry, record, chunks, is_packed, vectors, {_PLAIN})
    VALUES ({", ".join("?" * 20)})"""


def is_unfinished(db: sqlite3.Connection) -> bool:
    return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = 'old_items'").fetchall())


def step(db: sqlite3.Connection) -> None:
    """Move some rows, inside an open transaction. Once there are none, drop the old tables."""
    heap = cells.Cells(db)
    query = "SELECT max(number) FROM (SELECT number FROM old_memories ORDER BY 1 LIMIT ?)"
    if last := db.execute(query, (_AT_ONCE,)).fetchall()[0][0]:
        _move_memories(db, heap, last)
    elif found := db.execute("SELECT * FROM old_items LIMIT ?", (_AT_ONCE,)).fetchall():
        for project, kind, key, version, data in found:
            items.put(db, heap, Item(project, kind, key, json.loads(data), version - 1), None)
        query = "DELETE FROM old_items WHERE project = ? AND kind = ? AND key = ?"
        db.executemany(query, [row[:3] for row in found])
    else:
        for table in OLD_TABLES:
            db.execute(f"DROP TABLE old_{table}")
        # Each copy of an old database gets other keys, so it must not use another's index.
        db.execute("UPDATE log SET token = random()")


def _move_memories(db: sqlite3.Connection, heap: cells.Cells, last: int) -> None:
    def take(table: str) -> list[tuple[Any, ...]]:
        found = db.execute(f"SELECT * FROM old_{table} WHERE number <= ?", (last,)).fetchall()
        db.execute(f"DELETE FROM old_{table} WHERE number <= ?", (last,))
        return found

    labels, found = Labels(db, heap), db.execute(_MEMORIES, (last,)).fetchall()
    for table in ("memories", "vectors", "packed_vectors"):
        db.execute(f"DELETE FROM old_{table} WHERE number <= ?", (last,))
    for project, record, author, type, fold, terms, own, chunks, is_packed, data, *plain in found:
        entry = heap.add(rows.entry_cell(author, type, fold, terms, own))
        held = entry, heap.add(cells.padded(record)), chunks, is_packed, data and heap.add(data)
        db.execute(_INSERT, (Space(project).code, *held, *plain))
        number, _, _, code, *_ = plain
        owner = "" if code == Space(project).code else json.loads(record)["memory"]["agent"]
        labels.add(number, code, Space(project, owner), rows.unpack(own))
    labels.flush()
    for number, *texts in take("first_events"):
        event, record = (text and heap.add(cells.padded(text)) for text in texts)
        db.execute("INSERT INTO first_events VALUES (?, ?, ?)", (number, event, record))
    for serial, number, event in take("events"):
        cell = heap.add(cells.padded(event))
        db.execute("INSERT INTO events VALUES (?, ?, ?)", (serial, number, cell))
