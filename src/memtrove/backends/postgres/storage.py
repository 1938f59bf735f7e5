"""The `Storage` over a PostgreSQL schema. Each read is one statement, and so one snapshot.

A search among turns makes ten or eleven reads. They are not sent together: over loopback, that
would save only a tenth of a search.
"""

import json
import logging
from collections.abc import Sequence
from typing import Any

import psycopg

from memtrove.backends.postgres import (
    commit,
    graphs,
    locks,
    queries,
    schema,
    vectors,
)
from memtrove.backends.postgres.connection import Connection, Row, cause, integers, quoted
from memtrove.backends.postgres.pool import Pool
from memtrove.errors import BackendError, Conflict
from memtrove.model import codec
from memtrove.model.arrays import Cards
from memtrove.model.filters import Filter, Space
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
_SPACES = f"""
    SELECT s.project, s.space, t.* FROM spaces s CROSS JOIN LATERAL (
        SELECT count(*), max(confirmed) FROM memories m
        WHERE {queries.here("m")} AND NOT hidden AND expires > %(live_at)s
    ) t WHERE starts_with(s.project, %(prefix)s) AND s.stored > 0
"""
_MEMBERS = f"""
    SELECT m.record FROM unnest(%(projects)s::text[], %(spaces)s::bigint[]) s (project, space)
    CROSS JOIN LATERAL (SELECT record FROM memories m WHERE {queries.here("m")} LIMIT 1) m
"""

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

    def records(
        self, where: Filter, *, before: int | None = None, limit: int | None = None
    ) -> list[Record]:
        columns = "m.number, m.record"
        if before is None and limit is None:
            rows = sorted(self._select(columns, where), reverse=True)
        else:
            most = 2**63 - 1
            page = {
                "before": most if before is None else before,
                "limit": most if limit is None else limit,
            }
            rows = self._pool.rows(queries.newest(columns, where), queries.parameters(where) | page)
        return [codec.loads(text, Record, number=number) for number, text in rows]

    def cards(self, where: Filter) -> list[Card]:
        return list(map(Card._make, self._select(_CARD, where)))

    def candidates(self, where: Filter) -> Cards:
        rows = self._select(_CODED_CARD, where)
        return Cards.of(
            [r[:-1] if r[-1] is None else (*r[:_TERMS], r[-1], *r[_TERMS + 1 : -1]) for r in rows]
        )

    def vectors(self, where: Filter) -> dict[int, Vectors]:
        return vectors.by_number(self._pool, where)

    def count(self, where: Filter) -> int:
        return int(self._select("count(*)", where)[0][0])

    def numbers(self, where: Filter) -> list[int]:
        return [number for (number,) in self._select("m.number", where)]

    def space_totals(self, prefix: str, live_at: int) -> list[SpaceTotal]:
        rows = self._pool.rows(_SPACES, {"prefix": prefix, "live_at": live_at})
        spaces = {space.code: space for space in (Space(row[0]) for row in rows)}
        # A private space's owner is stored only in its records.
        if private := [row[:2] for row in rows if row[1] not in spaces]:
            projects, codes = zip(*private, strict=True)
            wanted = {"projects": list(projects), "spaces": integers(codes)}
            for (text,) in self._pool.rows(_MEMBERS, wanted):
                space = Space.of(codec.loads(text, Record).memory)
                spaces[space.code] = space
        return [SpaceTotal(spaces[code], *rest) for _, code, *rest in rows if code in spaces]

    def thread_totals(self, where: Filter) -> list[ThreadTotal]:
        grouped = "WHERE m.thread IS NOT NULL GROUP BY m.thread"
        rows = self._select("max(m.number), count(*), max(m.happened)", where, grouped)
        return list(map(ThreadTotal._make, rows))

    def stamps(self, where: Filter) -> list[tuple[int, int, int]]:
        return self._select("m.number, m.version, m.confirmed", where)

    def values(self, where: Filter, field: str) -> dict[int, Any]:
        rows = self._select(_FIELD, where, field=field)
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

    def items(
        self, project: str | None, kind: str | None = None, key: str | None = None
    ) -> list[Item]:
        given = {"project": project, "kind": kind, "key": key}
        wanted = " AND ".join(f"{name} = %({name})s" for name in given if given[name] is not None)
        query = f"SELECT project, kind, key, data, version FROM items WHERE {wanted}"
        rows = self._pool.rows(query, given)
        return [Item(name, kind, key, json.loads(data), n) for name, kind, key, data, n in rows]

    def scrub(self) -> None:
        """Free the dead rows and index entries, without stopping anyone.

        Their bytes stay in the server's files until they are overwritten, and its write-ahead
        log, replicas and backups are out of a client's reach.

        This is the one step of a purge that grows with the store. The indexes hold terms, vectors
        and projects' names, and the server frees their entries only by reading them whole.
        """

        def vacuum(db: Connection) -> None:
            tables = ", ".join(f"{quoted(db.schema)}.{table}" for table in schema.TABLES)
            # VACUUM runs outside a transaction, where no limit on its wait for this lock applies.
            db.begin(f"LOCK {tables} IN SHARE UPDATE EXCLUSIVE MODE; COMMIT")
            db.run(f"VACUUM (INDEX_CLEANUP ON, TRUNCATE OFF) {tables}")

        self._pool.run(vacuum, writing=True)

    def close(self) -> None:
        self._pool.close()

    def _select(self, columns: str, where: Filter, rest: str = "", **more: str) -> list[Row]:
        query = f"{queries.select(columns, where)} {rest}"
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
    try:
        db.run("COMMIT")
    except psycopg.Error as error:
        if not db.is_lost:
            raise
        raise BackendError(
            f"The connection to PostgreSQL was lost while committing ({cause(error)}). The write "
            "is stored either whole or not at all: read to find out which before you repeat it."
        ) from error
    return due
