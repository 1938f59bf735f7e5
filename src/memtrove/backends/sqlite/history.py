"""Each memory's events. An event holds the memory as it then was.

Most memories never change, so their first event would only repeat their record. It is kept in
`first_events` without the memory and what follows from that, and takes over the record's cell
when the memory changes.
"""

import json
import sqlite3
from typing import Any

import attrs

from memtrove.backends.sqlite import cells
from memtrove.model import codec
from memtrove.model.memory import Event, EventKind

_OPTIONAL = [field.name for field in attrs.fields(Event) if field.default is None]


def begin(db: sqlite3.Connection, heap: cells.Cells, number: int, event: Event) -> None:
    """For a memory that has no events, and whose record holds the event's memory."""
    rest = {
        name: value for name in ("id", *_OPTIONAL) if (value := getattr(event, name)) is not None
    }
    if event.kind != EventKind.CREATED:
        rest["kind"] = event.kind
    created = event.memory.created_at
    if (event.at, event.at.utcoffset()) != (created, created.utcoffset()):
        rest["at"] = codec.to_json(event.at)
    cell = heap.add(cells.padded(json.dumps(rest)))
    db.execute("INSERT INTO first_events VALUES (?, ?, NULL)", (number, cell))


def append(db: sqlite3.Connection, heap: cells.Cells, number: int, event: Event) -> None:
    cell = heap.add(cells.padded(codec.dumps(event)))
    db.execute("INSERT INTO events (number, event) VALUES (?, ?)", (number, cell))


def takes_over(db: sqlite3.Connection, number: int, cell: int, record: str) -> bool:
    """Whether the first event needs the *cell* of the record that *record* is about to replace."""
    query = f"""UPDATE first_events SET record = :cell WHERE number = :number AND record IS NULL
        AND json_extract(CAST({cells.at(":cell")} AS TEXT), '$.memory')
            IS NOT json_extract(:record, '$.memory')"""
    return db.execute(query, {"number": number, "cell": cell, "record": record}).rowcount > 0


def erase(db: sqlite3.Connection, heap: cells.Cells, number: int) -> None:
    for table, columns in (("first_events", "event, record"), ("events", "event")):
        where = f"FROM {table} WHERE number = ?"
        for row in db.execute(f"SELECT {columns} {where}", (number,)).fetchall():
            heap.free(*row)
        db.execute(f"DELETE {where}", (number,))


def read(db: sqlite3.Connection, number: int) -> list[Event]:
    """In one statement, so that a commit cannot come between the tables."""
    rows = db.execute(
        f"""SELECT 0, {cells.at("f.event")}, {cells.at("coalesce(f.record, m.record)")}
        FROM first_events f JOIN memory_rows m USING (number) WHERE number = :number
        UNION ALL SELECT serial, {cells.at("event")}, NULL FROM events WHERE number = :number
        ORDER BY 1""",
        {"number": number},
    ).fetchall()
    return [
        codec.from_json(_implied(json.loads(record)["memory"]) | json.loads(event), Event)
        if record
        else codec.loads(event.decode(), Event)
        for _, event, record in rows
    ]


def _implied(memory: dict[str, Any]) -> dict[str, Any]:
    return {"kind": EventKind.CREATED, "at": memory["created_at"], "memory": memory}
