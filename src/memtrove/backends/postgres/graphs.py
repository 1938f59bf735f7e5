"""An HNSW graph for each large space.

One graph over all projects would make every write pay for it, and every search wade through
other tenants' vectors. A small space is scanned faster than a graph is walked, and exactly.

Above 2,000 dimensions a graph has half precision. A search falls back to the scan if the graph
cannot fill a page for its filter, or if it ends among repeated texts. Thousands of identical
vectors in one space still weaken the graph, so that it misses some other memories.
"""

from typing import NamedTuple

from memtrove.backends.postgres.connection import Connection, quoted

SMALLEST = 5_000
"""Chunks. Fewer than this, in a space or under a label, are scanned."""

_RETRY_EVERY = 1_000
_LARGEST_VECTOR, _LARGEST_HALFVEC = 2_000, 4_000
"""The dimensions that pgvector can index."""


class Graph(NamedTuple):
    """An index over one space's vectors."""

    project: str
    space: int
    size: int


def is_due(before: int, after: int, size: int) -> bool:
    """Whether to build one for a space without, now that its count of chunks has changed.

    A build that failed, say for want of a privilege, is not tried again at every write.
    """
    grew = before < SMALLEST or before // _RETRY_EVERY < after // _RETRY_EVERY
    return after >= SMALLEST and grew and 0 < size <= _LARGEST_HALFVEC


def indexed_type(size: int) -> str:
    return f"{_kind(size)}({size})"


def build(db: Connection, graph: Graph) -> None:
    """The caller is in a transaction, and has locked the whole store."""
    project, space, size = graph
    if db.write(
        "UPDATE spaces SET graphed = true "
        "WHERE project = %(project)s AND space = %(space)s AND chunks > 0 AND NOT graphed",
        {"project": project, "space": space},
    ):
        db.run(
            "SET LOCAL lock_timeout = '5s'; "
            f"CREATE INDEX IF NOT EXISTS graph_{space % 2**64:016x} ON vectors USING hnsw "
            f"((embedding::{indexed_type(size)}) {_kind(size)}_ip_ops) "
            f"WHERE {covered(space, size)}"
        )


def covered(space: int, size: int) -> str:
    """The rows in a graph. A query must spell this out, or the planner cannot use it."""
    return f"space = {space} AND size = {size}"


def drop_all(db: Connection) -> None:
    for (name,) in db.rows(
        "SELECT indexname FROM pg_indexes WHERE schemaname = %(schema)s "
        "AND tablename = 'vectors' AND starts_with(indexname, 'graph_')",
        {"schema": db.schema},
    ):
        db.run(f"DROP INDEX {quoted(name)}")


def _kind(size: int) -> str:
    return "vector" if size <= _LARGEST_VECTOR else "halfvec"
