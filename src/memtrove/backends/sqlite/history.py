"""Each memory's events. An event holds the memory as it then was.

Most memories never change, so their first event would only repeat their record. It is kept in
`first_events` without the memory and what follows from that, and gets a copy of the record just
before the memory changes.
"""

import json
import sqlite3
from typing import Any

from memtrove.model import codec, writes
from memtrove.model.memory import Event, EventKind


def append(db: sqlite3.Connection, event: Event) -> None:
    rows = db.execute(
        """SELECT number, record,
            EXISTS (SELECT 1 FROM first_events f WHERE f.number = m.number)
            OR EXISTS (SELECT 1 FROM events e WHERE e.number = m.number)
        FROM memories m WHERE project = ? AND id = ?""",
        (event.memory.project, event.memory.id),
    ).fetchall()
    writes.require(bool(rows))
    (number, record, has_events), text = rows[0], codec.dumps(event)
    if not has_events and record.startswith('{"memory":' + codec.dumps(event.memory)):
        fields = json.loads(text)
        implied = _implied(fields["memory"])
        rest = {name: value for name, value in fields.items() if value != implied.get(name)}
        db.execute("INSERT INTO first_events VALUES (?, ?, NULL)", (number, codec.dumps(rest)))
    else:
        db.execute("INSERT INTO events (number, event) VALUES (?, ?)", (number, text))


def before_replacing(db: sqlite3.Connection, number: int, record: str) -> None:
    """Call this before the memory's row is given *record*."""
    db.execute(
        """UPDATE first_events SET record = (
            SELECT m.record FROM memories m WHERE m.number = :number
            AND json_extract(m.record, '$.memory') IS NOT json_extract(:record, '$.memory')
        ) WHERE number = :number AND record IS NULL""",
        {"number": number, "record": record},
    )


def read(db: sqlite3.Connection, number: int) -> list[Event]:
    """In one statement, so that a commit cannot come between the tables."""
    rows = db.execute(
        """SELECT 0, f.event, coalesce(f.record, m.record)
        FROM first_events f JOIN memories m USING (number) WHERE number = :number
        UNION ALL SELECT serial, event, NULL FROM events WHERE number = :number ORDER BY 1""",
        {"number": number},
    ).fetchall()
    return [
        codec.from_json(_implied(json.loads(record)["memory"]) | json.loads(event), Event)
        if record
        else codec.loads(event, Event)
        for _, event, record in rows
    ]


def _implied(memory: dict[str, Any]) -> dict[str, Any]:
    return {"kind": EventKind.CREATED, "at": memory["created_at"], "memory": memory}
