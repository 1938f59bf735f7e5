"""The `VectorIndex`: an exact scan, or a space's own graph where it has one."""

import heapq

import attrs

from memtrove.backends.postgres import graphs, queries
from memtrove.backends.postgres.pool import Pool
from memtrove.backends.postgres.storage import PostgresStorage
from memtrove.model.filters import Filter, Space
from memtrove.model.records import Vectors

_Found = list[tuple[int, float]]

_DISTANCE = "v.embedding <#> (SELECT %(vector)s::vector)"
_CHUNKS_PER_MEMORY = (2, 16)
"""How many chunks to ask a graph for, and then again if they belong to too few memories."""


class PostgresVectorIndex:
    """One round trip, and one more for each space that is large enough to have a graph."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    def vectors(self, where: Filter) -> dict[int, Vectors]:
        return PostgresStorage(self._pool).vectors(where)

    def nearest(self, vector: Vectors, where: Filter, limit: int) -> _Found:
        found: _Found = []
        rows = self._pool.rows(_scan_or_refer(where), _parameters(vector, where, limit))
        for number, cosine in rows:
            if cosine is not None:
                found.append((number, cosine))
                continue
            space = next(space for space in where.spaces or () if space.code == number)
            found += _in_large_space(self._pool, space, vector, where, limit)
        return heapq.nlargest(limit, dict(found).items(), key=lambda each: (each[1], each[0]))


def _in_large_space(pool: Pool, space: Space, vector: Vectors, where: Filter, limit: int) -> _Found:
    """A graph gives up after so many steps, so a short page is never taken at its word."""
    where = attrs.evolve(where, spaces=[space])
    values, walk = _parameters(vector, where, limit), _walk(space, len(vector), where)
    for chunks in (factor * limit for factor in _CHUNKS_PER_MEMORY):
        rows = pool.rows(walk, values | {"chunks": chunks})
        best: dict[int, float] = dict(rows)
        if len(best) >= limit:
            return list(best.items())
        if len(rows) < chunks:
            break
    return pool.rows(_scan(queries.spaces([space]), where), values)


def _parameters(vector: Vectors, where: Filter, limit: int) -> queries.Parameters:
    own = {"vector": vector, "size": len(vector), "limit": limit, "few": graphs.SMALLEST}
    return queries.parameters(where) | own


def _scan_or_refer(where: Filter) -> str:
    """The nearest in the spaces that are best scanned, then `(space, NULL)` for each other one."""
    large = "s.graphed"
    if where.labels:
        large += f" AND EXISTS ({queries.labelled()} OFFSET %(few)s)"
    return (
        f"WITH sized AS (SELECT s.*, {large} AS large FROM {queries.spaces(where.spaces)}) "
        f"({_scan('(SELECT * FROM sized WHERE NOT large) s', where)}) "
        "UNION ALL SELECT space, NULL FROM sized WHERE large"
    )


def _scan(spaces: str, where: Filter) -> str:
    within = (
        f"SELECT v.number, min({_DISTANCE}) AS distance FROM vectors v "
        f"WHERE v.size = %(size)s AND {queries.chunks(where)} GROUP BY v.number"
    )
    return (
        f"SELECT number, {_cosine('distance')} AS cosine FROM {spaces} "
        f"CROSS JOIN LATERAL ({within}) v ORDER BY cosine DESC, number DESC LIMIT %(limit)s"
    )


def _walk(space: Space, size: int, where: Filter) -> str:
    """The nearest chunks by the graph, the very nearest last."""
    kind = graphs.indexed_type(size)
    conditions = " AND ".join([graphs.covered(space.code, size), *queries.standing("v", where)])
    if where.labels:
        conditions += (
            f" AND (SELECT {queries.conditions(where)} FROM memories m "
            "WHERE m.project = v.project AND m.space = v.space AND m.number = v.number)"
        )
    return (
        f"SELECT * FROM (SELECT number, {_cosine(_DISTANCE)} AS cosine FROM vectors v "
        f"WHERE {conditions} "
        f"ORDER BY embedding::{kind} <#> (SELECT %(vector)s::{kind}) LIMIT %(chunks)s"
        ") v ORDER BY cosine"
    )


def _cosine(distance: str) -> str:
    """Rounded as the other backends do."""
    return f"round(({distance}) * -1e5::float8) / 1e5::float8"
