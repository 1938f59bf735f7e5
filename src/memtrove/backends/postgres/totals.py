"""The queries that sum up spaces and threads."""

from memtrove.backends.postgres import queries
from memtrove.backends.postgres.connection import Connection, integers
from memtrove.model import codec
from memtrove.model.filters import Filter, Space
from memtrove.model.records import Record, SpaceTotal, ThreadTotal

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


def of_spaces(db: Connection, prefix: str, live_at: int) -> list[SpaceTotal]:
    rows = db.rows(_SPACES, {"prefix": prefix, "live_at": live_at})
    spaces = {space.code: space for space in (Space(row[0]) for row in rows)}
    # A private space's owner is stored only in its records.
    if private := [row for row in rows if row[1] not in spaces]:
        wanted = {
            "projects": [row[0] for row in private],
            "spaces": integers(r[1] for r in private),
        }
        for (text,) in db.rows(_MEMBERS, wanted):
            space = Space.of(codec.loads(text, Record).memory)
            spaces[space.code] = space
    return [SpaceTotal(spaces[code], *rest) for _, code, *rest in rows if code in spaces]


def of_threads(db: Connection, where: Filter) -> list[ThreadTotal]:
    matches = queries.select("max(m.number), count(*), max(m.happened)", where)
    query = f"{matches} WHERE m.thread IS NOT NULL GROUP BY m.thread"
    return list(map(ThreadTotal._make, db.rows(query, queries.parameters(where))))
