"""The `VectorIndex`: an exact scan, or a space's own graph where it has one."""

import collections
import itertools
from collections.abc import Sequence
from operator import itemgetter

import attrs
import numpy as np

from memtrove.backends import crowds
from memtrove.backends.postgres import graphs, queries
from memtrove.backends.postgres.connection import BREADTH, Reals, Row
from memtrove.backends.postgres.pool import Pool
from memtrove.model import records
from memtrove.model.arrays import Chunks, Integers
from memtrove.model.filters import Filter, Space
from memtrove.model.records import Scored, Vectors
from memtrove.protocols import VectorIndex

_DISTANCE = "v.embedding <#> (SELECT %(vector)s::vector)"
_CHUNKS_PER_MEMORY = (2, 16)
"""How many chunks to ask for, and a graph then again, if they belong to too few memories."""


class PostgresVectorIndex(VectorIndex):
    """One round trip, and one more for each space that is large enough to have a graph."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    def chunks(self, spaces: Sequence[Space], numbers: Integers, size: int) -> Chunks:
        places = {number: place for place, number in enumerate(numbers.tolist())}
        stored = _stored(self._pool, Filter(spaces=spaces, numbers=places))
        rows = [row for row in stored if row[1] == size]
        return Chunks(_matrix(rows, size), np.array([places[row[0]] for row in rows], np.int64))

    def nearest(self, vector: Vectors, where: Filter, limit: int) -> Scored:
        """Sorting chunks is cheaper than grouping them by memory first, and mostly enough."""
        by_space = collections.defaultdict(list)
        rows = self._pool.rows(_scan_or_refer(where), _parameters(vector, where, limit))
        for code, number, cosine in rows:
            by_space[code].append((number, cosine))
        found: Scored = []
        for space in set(where.spaces or ()):
            chunks = by_space[space.code]
            best = dict(sorted(chunks, key=itemgetter(1)))
            if None in best:
                found += _in_large_space(self._pool, space, vector, where, limit)
            elif len(best) < limit and len(chunks) >= _CHUNKS_PER_MEMORY[0] * limit:
                found += _scanned(self._pool, space, vector, where, limit)
            else:
                found += best.items()
        return records.best(dict(found).items(), limit)


def by_number(pool: Pool, where: Filter) -> dict[int, Vectors]:
    """The vectors of each match that has any."""
    memories = itertools.groupby(_stored(pool, where), itemgetter(0, 1))
    return {number: _matrix(list(rows), size) for (number, size), rows in memories}


def _stored(pool: Pool, where: Filter) -> list[Row]:
    """The number, size and vector of each chunk. A memory's chunks are adjacent, and in order."""
    return pool.rows(
        f"SELECT v.* FROM {queries.walked(where)} CROSS JOIN LATERAL ("
        "SELECT number, size, vector_send(embedding) FROM vectors v "
        f"WHERE {queries.chunks(where)} ORDER BY number, chunk OFFSET 0) v",
        queries.parameters(where),
    )


def _matrix(rows: Sequence[Row], size: int) -> Vectors:
    """Each vector comes after a header, which is as long as one of its numbers."""
    cells = np.frombuffer(b"".join(map(itemgetter(2), rows)), ">f4")
    return cells.reshape(len(rows), size + 1)[:, 1:].astype(np.float32)


def _in_large_space(pool: Pool, space: Space, vector: Vectors, where: Filter, limit: int) -> Scored:
    """A graph gives up after so many steps, or ends in a crowd. A scan then takes its place."""
    where = attrs.evolve(where, spaces=[space])
    values, walk = _parameters(vector, where, limit), _walk(space, len(vector), where)
    for chunks in (max(factor * limit, BREADTH) for factor in _CHUNKS_PER_MEMORY):
        rows = pool.rows(walk, values | {"chunks": chunks})
        if crowds.is_trapped(_matrix(rows[: crowds.RIM], len(vector)), vector):
            break
        best = {number: cosine for number, cosine, _ in rows}
        if len(best) >= limit:
            return list(best.items())
        if len(rows) < chunks:
            break
    return _scanned(pool, space, vector, where, limit)


def _parameters(vector: Vectors, where: Filter, limit: int) -> queries.Parameters:
    own = {"vector": Reals.of(vector), "size": len(vector), "limit": limit, "few": graphs.SMALLEST}
    return queries.parameters(where) | own


def _scan_or_refer(where: Filter) -> str:
    """Each space's nearest chunks; or one row of nulls, if it is too large to scan."""
    large = "s.graphed"
    if where.labels:
        large += f" AND EXISTS ({queries.labelled()} OFFSET %(few)s)"
    most = f"{_CHUNKS_PER_MEMORY[0]} * %(limit)s * greatest(s.chunks / s.stored, 1)"
    return (
        f"SELECT s.space, v.* FROM (SELECT s.*, {large} AS large "
        f"FROM {queries.counted_spaces(where.spaces)} OFFSET 0) s LEFT JOIN LATERAL ("
        f"SELECT v.number, {_cosine(_DISTANCE)} AS cosine FROM vectors v "
        f"WHERE NOT s.large AND v.size = %(size)s AND {queries.chunks(where)} "
        f"ORDER BY cosine DESC, number DESC LIMIT {most}"
        ") v ON true WHERE s.large OR v.number IS NOT NULL"
    )


def _scanned(pool: Pool, space: Space, vector: Vectors, where: Filter, limit: int) -> Scored:
    """The nearest memories in one space, however many chunks they have."""
    where = attrs.evolve(where, spaces=[space])
    within = (
        f"SELECT v.number, min({_DISTANCE}) AS distance FROM vectors v "
        f"WHERE v.size = %(size)s AND {queries.chunks(where)} GROUP BY v.number"
    )
    return pool.rows(
        f"SELECT number, {_cosine('distance')} AS cosine FROM {queries.spaces(where.spaces)} "
        f"CROSS JOIN LATERAL ({within}) v ORDER BY cosine DESC, number DESC LIMIT %(limit)s",
        _parameters(vector, where, limit),
    )


def _walk(space: Space, size: int, where: Filter) -> str:
    """The nearest chunks by the graph, the very nearest last. The rim has its vectors."""
    kind = graphs.indexed_type(size)
    conditions = " AND ".join([graphs.covered(space.code, size), *queries.standing("v", where)])
    if where.labels:
        conditions += (
            f" AND (SELECT {queries.conditions(where)} FROM memories m "
            "WHERE m.project = v.project AND m.space = v.space AND m.number = v.number)"
        )
    return (
        f"SELECT number, cosine, CASE WHEN row_number() OVER (ORDER BY cosine) <= {crowds.RIM} "
        "THEN vector_send(embedding) END "
        f"FROM (SELECT number, embedding, {_cosine(_DISTANCE)} AS cosine FROM vectors v "
        f"WHERE {conditions} "
        f"ORDER BY embedding::{kind} <#> (SELECT %(vector)s::{kind}) LIMIT %(chunks)s"
        ") v ORDER BY cosine"
    )


def _cosine(distance: str) -> str:
    """Rounded as the other backends do."""
    return f"round(({distance}) * -1e5::float8) / 1e5::float8"
