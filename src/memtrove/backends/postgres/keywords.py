"""The `TextIndex`: BM25 over a table of postings, since `ts_rank` is not BM25."""

from collections.abc import Collection, Mapping, Sequence

from memtrove.backends.postgres import queries
from memtrove.backends.postgres.pool import Pool
from memtrove.model.filters import Filter, Space
from memtrove.model.records import Scored, Statistics
from memtrove.protocols import TextIndex
from memtrove.text.bm25 import K1, B

_STATISTICS = f"""
    SELECT s.documents, s.total_length, ARRAY(
        SELECT (SELECT count(*) FROM postings p WHERE {queries.here("p")} AND p.term = t.term)
        FROM unnest(%(terms)s::text[]) WITH ORDINALITY t (term, place) ORDER BY place
    ) FROM {{spaces}}
"""

# Scores are rounded so that equal ones tie, in whatever order they were summed. Memories are
# read best first, and only until enough of them have passed the filter.
_MATCH = f"""
    WITH s AS MATERIALIZED (SELECT s.* FROM {{spaces}})
    SELECT s.number, s.score FROM (
        SELECT s.project, s.space, p.* FROM s CROSS JOIN LATERAL (
            SELECT p.number, round(1e4::float8 * sum(
                t.weight * p.count * {K1 + 1}::float8 / (p.count + {K1 * (1 - B)}::float8
                + p.length * (SELECT {K1 * B} * sum(documents) / sum(total_length) FROM s)::float8)
            )) / 1e4::float8 AS score
            FROM unnest(%(terms)s::text[], %(weights)s::float8[]) t (term, weight)
            CROSS JOIN LATERAL (
                SELECT number, count, length FROM postings p
                WHERE {queries.here("p")} AND p.term = t.term OFFSET 0
            ) p GROUP BY p.number
        ) p ORDER BY score DESC, number DESC OFFSET 0
    ) s
    WHERE (SELECT {{conditions}} FROM memories m WHERE {queries.here("m")} AND m.number = s.number)
    ORDER BY score DESC, number DESC LIMIT %(limit)s
"""


class PostgresTextIndex(TextIndex):
    """Reads the postings and counts that each commit keeps exact."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    def statistics(self, terms: Collection[str], spaces: Sequence[Space]) -> Statistics:
        asked = list(terms)
        query = _STATISTICS.format(spaces=queries.counted_spaces(spaces))
        rows = self._pool.rows(query, queries.parameters(Filter(spaces=spaces)) | {"terms": asked})
        return Statistics(
            documents=sum(row[0] for row in rows),
            total_length=sum(row[1] for row in rows),
            frequencies={term: sum(row[2][i] for row in rows) for i, term in enumerate(asked)},
        )

    def match(self, terms: Mapping[str, float], where: Filter, limit: int) -> Scored:
        query = _MATCH.format(
            spaces=queries.counted_spaces(where.spaces), conditions=queries.conditions(where)
        )
        own = {"terms": list(terms), "weights": list(map(float, terms.values())), "limit": limit}
        return self._pool.rows(query, queries.parameters(where) | own)
