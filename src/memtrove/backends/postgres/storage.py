"""The `Storage` over a PostgreSQL schema. Each read is one statement, and so one snapshot."""

import json
import logging
from collections.abc import Sequence
from typing import Any

import psycopg

from memtrove import waiting
from memtrove.backends.postgres import (
    commit,
    graphs,
    locks,
    queries,
    schema,
    totals,
    vectors,
)
from memtrove.backends.postgres.connection import Connection, Row, cause, quoted
from memtrove.backends.postgres.pool import Pool
from memtrove.errors import BackendError, Conflict
from memtrove.model import codec
from memtrove.model.arrays import Cards
from memtrove.model.filters import Filter
from memtrove.model.memory import Event
from memtrove.model.records import Card, Item, Record, SpaceTotal, ThreadTotal, Vectors
from memtrove.model.writes import Write
from memtrove.protocols import Storage

_CARD = ", ".join(f"m.{field}" for field in Card._fields)
_CODED_CARD = _CARD.replace("m.terms", "m.codes") + ", CASE WHEN m.codes IS NULL THEN m.terms END"
"""A row that was last written before format 3 has only its terms."""
_TERMS = Card._fields.index("terms")
_HAS_NUL = r"strpos(m.record, E'\\u0000') > 0"
_FIELD = (
    f"m.number, {_HAS_NUL}, CASE WHEN {_HAS_NUL} THEN m.record "
    "ELSE (m.record::json -> 'memory' -> %(field)s::text)::text END"
)
"""The server cannot read JSON that holds an escaped NUL, so such a record is sent whole."""

_log = logging.getLogger("memtrove")


class PostgresStorage(Storage):
    """Any number of hosts may have it open. They keep no state."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    def commit(self, writes: Sequence[Write], /) -> None:
        def apply(db: Connection) -> list[graphs.Graph]:
            _begin(db, locks.needed(writes))
            return _apply(db, writes)

        for graph in self._pool.run(apply, writing=True):
            self._try_to_build(graph)

    def try_commit(self, writes: Sequence[Write], /) -> bool:
        def apply(db: Connection) -> bool:
            _begin(db, {})
            if not locks.try_to_take(db, locks.needed(writes)):
                db.run("ROLLBACK")
                return False
            _apply(db, writes)  # A graph that is due is left to the next commit that may wait.
            return True

        try:
            return waiting.at_most(0, lambda: self._pool.run(apply, writing=True))
        except waiting.Busy:
            return False

    def records(
        self, where: Filter, *, before: int | None = None, limit: int | None = None
    ) -> list[Record]:
        columns = "m.number, m.record"
        if before is None and limit is None:
            rows = sorted(self._read(queries.select(columns, where), where), reverse=True)
        else:
            most = 2**63 - 1
            page = {
                "before": most if before is None else before,
                "limit": most if limit is None else limit,
            }
            rows = self._read(queries.newest(columns, where), where, **page)
        return [codec.loads(text, Record, number=number) for number, text in rows]

    def cards(self, where: Filter) -> list[Card]:
        return list(map(Card._make, self._read(queries.select(_CARD, where), where)))

    def candidates(self, where: Filter) -> Cards:
        rows = self._read(queries.select(_CODED_CARD, where), where)
        return Cards.of(
            [r[:-1] if r[-1] is None else (*r[:_TERMS], r[-1], *r[_TERMS + 1 : -1]) for r in rows]
        )

    def vectors(self, where: Filter) -> dict[int, Vectors]:
        return vectors.by_number(self._pool, where)

    def count(self, where: Filter) -> int:
        return int(self._read(queries.select("count(*)", where), where)[0][0])

    def numbers(self, where: Filter) -> list[int]:
        return [number for (number,) in self._read(queries.select("m.number", where), where)]

    def space_totals(self, prefix: str, live_at: int) -> list[SpaceTotal]:
        return self._pool.run(lambda db: totals.of_spaces(db, prefix, live_at))

    def thread_totals(self, where: Filter) -> list[ThreadTotal]:
        return self._pool.run(lambda db: totals.of_threads(db, where))

    def stamps(self, where: Filter) -> list[tuple[int, int, int]]:
        return self._read(queries.select("m.number, m.version, m.confirmed", where), where)

    def values(self, where: Filter, field: str) -> dict[int, Any]:
        rows = self._read(queries.select(_FIELD, where), where, field=field)
        found = {
            number: json.loads(text)["memory"].get(field) if whole else json.loads(text or "null")
            for number, whole, text in rows
        }
        return {number: value for number, value in found.items() if value is not None}

    def history(self, record: Record) -> list[Event]:
        rows = self._pool.rows(
            "SELECT event FROM events WHERE project = %(project)s AND number = %(number)s "
            "ORDER BY serial",
            {"project": record.memory.project, "number": record.number},
        )
        return [codec.loads(text, Event) for (text,) in rows]

    def items(self, project: str, kind: str | None = None, key: str | None = None) -> list[Item]:
        given = {"project": project, "kind": kind, "key": key}
        wanted = " AND ".join(f"{name} = %({name})s" for name in given if given[name] is not None)
        rows = self._pool.rows(f"SELECT kind, key, data, version FROM items WHERE {wanted}", given)
        return [Item(project, kind, key, json.loads(data), n) for kind, key, data, n in rows]

    def scrub(self) -> None:
        """Free the dead rows and index entries, without stopping anyone.

        Their bytes stay in the server's files until they are overwritten, and its write-ahead
        log, replicas and backups are out of a client's reach.
        """

        def vacuum(db: Connection) -> None:
            tables = ", ".join(f"{quoted(db.schema)}.{table}" for table in schema.TABLES)
            # VACUUM runs outside a transaction, where no limit on its wait for this lock applies.
            db.begin(f"LOCK {tables} IN SHARE UPDATE EXCLUSIVE MODE; COMMIT")
            db.run(f"VACUUM (INDEX_CLEANUP ON, TRUNCATE OFF) {tables}")

        self._pool.run(vacuum, writing=True)

    def close(self) -> None:
        self._pool.close()

    def _read(self, query: str, where: Filter, **more: int | str) -> list[Row]:
        return self._pool.rows(query, queries.parameters(where) | more)

    def _try_to_build(self, graph: graphs.Graph) -> None:
        """The commit is safe already, and without the graph searches are only slower."""

        def build(db: Connection) -> None:
            _begin(db, {locks.STORE: True})
            graphs.build(db, graph)
            db.run("COMMIT")

        try:
            self._pool.run(build, writing=True)
        except BackendError as error:
            _log.warning("A large project is searched without a graph for now: %s", error)


def _begin(db: Connection, claims: dict[str, bool]) -> None:
    """Open a transaction that may write, with the locks in *claims*."""
    db.begin(f"{schema.declaration()}; {locks.taking(db.schema, claims)}")


def _apply(db: Connection, writes: Sequence[Write]) -> list[graphs.Graph]:
    """Apply *writes* and end the open transaction. Returns the graphs that are due."""
    try:
        due = commit.apply(db, writes)
    except Conflict:
        db.run("ROLLBACK")
        raise
    _finish(db)
    return due


def _finish(db: Connection) -> None:
    try:
        db.run("COMMIT")
    except psycopg.Error as error:
        if not db.is_lost:
            raise
        raise BackendError(
            f"The connection to PostgreSQL was lost while committing ({cause(error)}). The write "
            "is stored either whole or not at all: read to find out which before you repeat it."
        ) from error
