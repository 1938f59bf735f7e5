"""Turns memories before and after into a few statements, however many memories there are."""

import collections
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from memtrove.backends.postgres import graphs
from memtrove.backends.postgres.connection import Connection, Reals
from memtrove.errors import BackendError
from memtrove.model.records import Vectors

LARGEST_SIZE = 16_000
"""The dimensions that pgvector can store."""


class Indexed(NamedTuple):
    """The columns of a memory that the rows in other tables follow from."""

    project: str
    space: int
    number: int
    version: int
    happened: int
    expires: int
    hidden: bool
    length: int
    chunks: int
    thread: int | None
    position: int | None
    labels: Sequence[int]
    terms: str


_KEY = ("project", "space", "number")
_COLUMNS = {"labels": (*_KEY, "label"), "postings": (*_KEY, "term", "count", "length")}
_TABLES = ("memories", "labels", "postings", "vectors", "events")


def _given(table: str) -> str:
    return f"json_populate_recordset(NULL::{table}, %({table})s::json)"


def _found(table: str, key: Sequence[str]) -> str:
    """A condition for the rows with the given keys, each looked up by itself."""
    same = " AND ".join(f"t.{column} = k.{column}" for column in key)
    # A ctid is unique only within a partition. The project is tested in a way that no index serves.
    return (
        "project IS NOT DISTINCT FROM %(project)s "
        f"AND ctid = ANY(ARRAY(SELECT t.ctid FROM {_given(table)} "
        f"k CROSS JOIN LATERAL (SELECT ctid FROM {table} t WHERE {same} OFFSET 0) t))"
    )


_REMOVE = f"""
    WITH a AS (DELETE FROM labels WHERE {_found("labels", (*_KEY, "label"))}),
    b AS (DELETE FROM postings WHERE {_found("postings", (*_KEY, "term"))}),
    c AS (DELETE FROM vectors WHERE {_found("vectors", _KEY)}),
    d AS (DELETE FROM events WHERE {_found("events", ("project", "number"))})
    DELETE FROM memories WHERE {_found("memories", _KEY)}
"""

_MOVE_VECTORS = """
    UPDATE vectors SET space = %(space)s, happened = %(happened)s, expires = %(expires)s,
        hidden = %(hidden)s
    WHERE project = %(project)s AND space = %(old_space)s AND number = %(number)s
"""

_INSERT = f"""
    WITH a AS (INSERT INTO memories SELECT * FROM {_given("memories")}),
    b AS (INSERT INTO labels SELECT * FROM {_given("labels")}),
    c AS (INSERT INTO postings SELECT * FROM {_given("postings")}),
    d AS (
        INSERT INTO vectors SELECT project, space, number, happened, expires, chunk, size, hidden,
            (%(values)s::real[])[(place - 1) * size + 1 : place * size]::vector
        FROM {_given("vectors")} WITH ORDINALITY v (
            project, space, number, happened, expires, chunk, size, hidden, embedding, place
        )
    )
    INSERT INTO spaces AS s
    SELECT project, space, stored, documents, total_length, chunks FROM {_given("spaces")}
    ON CONFLICT (project, space) DO UPDATE SET
        stored = s.stored + excluded.stored,
        documents = s.documents + excluded.documents,
        total_length = s.total_length + excluded.total_length,
        chunks = s.chunks + excluded.chunks
    RETURNING space, stored, chunks, graphed
"""


class Batch:
    """Collects changes to different memories of one project."""

    def __init__(self, project: str) -> None:
        self.project = project
        self._removed: dict[str, list[dict[str, Any]]] = {name: [] for name in _TABLES}
        self._inserted: dict[str, list[dict[str, Any]]] = {name: [] for name in _TABLES}
        self._moved: list[dict[str, Any]] = []
        self._matrices: list[Vectors] = []
        self._tallies: dict[int, collections.Counter[str]] = {}

    def put(
        self, old: Indexed | None, new: Indexed, rest: dict[str, Any], vectors: Vectors | None
    ) -> None:
        """*rest* holds the memory's other columns."""
        self._replace(old, new)
        self._inserted["memories"].append(new._asdict() | rest)
        if old and old.chunks:
            if vectors is not None:
                self._removed["vectors"].append(_key(old))
            elif _filtered_by(old) != _filtered_by(new):
                self._moved.append(_filtered_by(new) | {"old_space": old.space})
        if vectors is not None and len(vectors):
            if (size := vectors.shape[1]) > LARGEST_SIZE:
                raise BackendError(
                    f"The vectors have {size:,} dimensions, and pgvector stores at most "
                    f"{LARGEST_SIZE:,}: use an embedder with fewer."
                )
            self._matrices.append(vectors)
            row = _filtered_by(new) | {"size": size}
            self._inserted["vectors"] += (row | {"chunk": i} for i in range(len(vectors)))

    def erase(self, old: Indexed) -> None:
        self._replace(old, None)
        self._removed["vectors"].append(_key(old))
        self._removed["events"].append(_key(old))

    def write(self, db: Connection) -> list[graphs.Graph]:
        """Returns the graphs that have become worth building."""
        if self._removed["memories"]:
            db.write(_REMOVE, _as_json(self._removed) | {"project": self.project})
        for move in self._moved:
            db.write(_MOVE_VECTORS, move)
        tallies = [{"project": self.project, "space": k, **v} for k, v in self._tallies.items()]
        values = np.concatenate(self._matrices or [np.empty((0, 0), np.float32)])
        totals = db.rows(
            _INSERT, _as_json(self._inserted | {"spaces": tallies}) | {"values": Reals.of(values)}
        )
        due, size = [], values.shape[1]
        for space, stored, chunks, graphed in totals:
            if not stored:
                db.write(
                    "DELETE FROM spaces WHERE project = %(project)s AND space = %(space)s",
                    {"project": self.project, "space": space},
                )
            if not graphed and graphs.is_due(chunks - self._tallies[space]["chunks"], chunks, size):
                due.append(graphs.Graph(self.project, space, size))
        return due

    def _replace(self, old: Indexed | None, new: Indexed | None) -> None:
        if old:
            self._removed["memories"].append(_key(old))
            self._tally(old, -1)
        if new:
            self._tally(new, +1)
        before, after = _derived(old), _derived(new)
        for tables, changed in ((self._removed, before - after), (self._inserted, after - before)):
            for table, *row in changed:
                tables[table].append(dict(zip(_COLUMNS[table], row, strict=True)))

    def _tally(self, memory: Indexed, sign: int) -> None:
        shown = 0 if memory.hidden else sign
        self._tallies.setdefault(memory.space, collections.Counter()).update(
            stored=sign,
            documents=shown,
            total_length=shown * memory.length,
            chunks=sign * memory.chunks,
        )


def _key(memory: Indexed) -> dict[str, Any]:
    return {"project": memory.project, "space": memory.space, "number": memory.number}


def _filtered_by(memory: Indexed) -> dict[str, Any]:
    times = {"happened": memory.happened, "expires": memory.expires}
    return _key(memory) | times | {"hidden": memory.hidden}


def _derived(memory: Indexed | None) -> set[tuple[Any, ...]]:
    """Its labels and postings: each the name of a table, and then its `_COLUMNS`."""
    if memory is None:
        return set()
    key, counts = memory[:3], collections.Counter(() if memory.hidden else memory.terms.split())
    postings = {("postings", *key, term, count, memory.length) for term, count in counts.items()}
    return postings | {("labels", *key, label) for label in memory.labels}


def _as_json(tables: dict[str, list[dict[str, Any]]]) -> dict[str, Any]:
    return {name: json.dumps(rows, ensure_ascii=False) for name, rows in tables.items()}
