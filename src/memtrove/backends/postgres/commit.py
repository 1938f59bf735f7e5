"""Applies one commit's writes inside an open transaction that holds their locks."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, assert_never

from memtrove.backends.postgres import graphs, queries
from memtrove.backends.postgres.batch import Batch, Indexed
from memtrove.backends.postgres.connection import Connection, integers
from memtrove.model import codec, writes
from memtrove.model.arrays import coded
from memtrove.model.memory import Memory
from memtrove.model.records import Card, Item

_MOST_AT_ONCE = 100
"""Writes in one statement. A record can take megabytes, and a parameter holds one gigabyte."""

_WITH_ID = "FROM memories WHERE project = %(project)s AND id = k.id OFFSET 0"

# For each id: a number if it is new, the position after its thread's last, and what is stored.
_STORED = f"""
    SELECT CASE WHEN m.number IS NULL THEN nextval('numbers') END,
        coalesce((
            SELECT position + 1 FROM memories WHERE project = %(project)s AND thread = k.thread
            ORDER BY position DESC LIMIT 1
        ), 0),
        m.*
    FROM unnest(%(ids)s::text[], %(threads)s::bigint[]) WITH ORDINALITY k (id, thread, place)
    LEFT JOIN LATERAL (SELECT {", ".join(Indexed._fields)} {_WITH_ID}) m ON true
    ORDER BY place
"""

_LOG = f"""
    INSERT INTO events (project, number, event) SELECT %(project)s, m.number, k.event
    FROM unnest(%(ids)s::text[], %(events)b::text[]) WITH ORDINALITY k (id, event, place)
    CROSS JOIN LATERAL (SELECT number {_WITH_ID}) m ORDER BY place
"""

_ITEM = "project = %(project)s AND kind = %(kind)s AND key = %(key)s"


def apply(db: Connection, commit: Sequence[writes.Write]) -> list[graphs.Graph]:
    """Returns the graphs that have become worth building."""
    due: list[graphs.Graph] = []
    for run in _runs(commit):
        match write := run[0]:
            case writes.Put():
                due += _put(db, run)
            case writes.Log():
                _log(db, run)
            case writes.Erase():
                _erase(db, run)
            case writes.Expect(where, versions):
                query = queries.select("m.number, m.version", where)
                writes.require(set(db.rows(query, queries.parameters(where))) == versions)
            case writes.ExpectItem(item):
                _expect_item(db, item)
            case writes.PutItem(item):
                db.write(
                    "INSERT INTO items VALUES (%(project)s, %(kind)s, %(key)s, %(version)s, "
                    "%(data)s) ON CONFLICT (project, kind, key) "
                    "DO UPDATE SET version = excluded.version, data = excluded.data",
                    _expect_item(db, item)
                    | {"version": item.version + 1, "data": codec.dumps(item.data)},
                )
            case writes.EraseItem(item):
                db.write(f"DELETE FROM items WHERE {_ITEM}", _expect_item(db, item))
            case writes.DropVectors():
                due.clear()
                graphs.drop_all(db)
                db.run(
                    "DELETE FROM vectors; UPDATE memories SET chunks = 0 WHERE chunks > 0; "
                    "UPDATE spaces SET chunks = 0, graphed = false"
                )
            case _:
                assert_never(write)
    return due


def _runs(commit: Sequence[writes.Write]) -> Iterator[list[Any]]:
    """The writes in order, in lists that can be done at once: alike, and on different memories."""
    for _, alike in itertools.groupby(commit, _kind_and_project):
        run: dict[str, writes.Write] = {}
        for write in alike:
            id = memory.id if (memory := _memory(write)) else ""
            if id in run or len(run) == _MOST_AT_ONCE:
                yield list(run.values())
                run = {}
            run[id] = write
        yield list(run.values())


def _kind_and_project(write: writes.Write) -> tuple[type, str | None]:
    return type(write), memory.project if (memory := _memory(write)) else None


def _memory(write: writes.Write) -> Memory | None:
    if isinstance(write, writes.Log):
        return write.event.memory
    return write.record.memory if isinstance(write, writes.Put | writes.Erase) else None


def _expect_item(db: Connection, item: Item) -> dict[str, object]:
    address: dict[str, object] = {"project": item.project, "kind": item.kind, "key": item.key}
    stored = db.rows(f"SELECT version FROM items WHERE {_ITEM}", address)
    writes.require((stored[0][0] if stored else 0) == item.version)
    return address


def _stored(
    db: Connection, memories: Sequence[Memory], threads: Sequence[int | None]
) -> list[tuple[int | None, int, Indexed | None]]:
    values = {
        "project": memories[0].project,
        "ids": [memory.id for memory in memories],
        "threads": integers(thread or 0 for thread in threads),
    }
    return [
        (fresh, position, None if fresh else Indexed(*stored))
        for fresh, position, *stored in db.rows(_STORED, values)
    ]


def _put(db: Connection, puts: Sequence[writes.Put]) -> list[graphs.Graph]:
    memories = [put.record.memory for put in puts]
    stored = _stored(db, memories, [put.entry.thread for put in puts])
    numbers = iter(sorted(fresh for fresh, _, _ in stored if fresh))
    positions: dict[int, Iterator[int]] = {}
    batch = Batch(memories[0].project)
    for put, memory, (_, vacant, old) in zip(puts, memories, stored, strict=True):
        writes.require((old.version if old else 0) == put.expected)
        entry, position = put.entry, None
        if old and old.thread == entry.thread:
            position = old.position
        elif entry.thread is not None:
            position = next(positions.setdefault(entry.thread, itertools.count(vacant)))
        new = Indexed(
            project=memory.project,
            space=entry.space,
            number=old.number if old else next(numbers),
            version=memory.version,
            happened=entry.happened,
            expires=entry.expires,
            hidden=put.record.hidden is not None,
            length=entry.length,
            chunks=(old.chunks if old else 0) if put.vectors is None else len(put.vectors),
            thread=entry.thread,
            position=position,
            labels=entry.labels,
            terms=entry.terms,
        )
        rest = Card.of(memory, entry, new.number, position)._asdict() | {
            "id": memory.id,
            "codes": rf"\x{coded(entry.terms).hex()}",
            "record": codec.dumps(put.record),
        }
        batch.put(old, new, rest, put.vectors)
    return batch.write(db)


def _log(db: Connection, logs: Sequence[writes.Log]) -> None:
    values = {
        "project": logs[0].event.memory.project,
        "ids": [log.event.memory.id for log in logs],
        "events": [codec.dumps(log.event) for log in logs],
    }
    writes.require(db.write(_LOG, values) == len(logs))


def _erase(db: Connection, erasures: Sequence[writes.Erase]) -> None:
    memories = [erasure.record.memory for erasure in erasures]
    batch = Batch(memories[0].project)
    for memory, (_, _, old) in zip(memories, _stored(db, memories, ()), strict=True):
        if old is None or old.version != memory.version:
            raise writes.conflict()
        batch.erase(old)
    batch.write(db)
