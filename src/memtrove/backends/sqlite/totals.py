"""The queries that sum up spaces and threads."""

import sqlite3

from memtrove.backends.sqlite import queries
from memtrove.model import codec
from memtrove.model.filters import Filter, Space
from memtrove.model.records import Record, SpaceTotal, ThreadTotal

_SPACES = """
    SELECT project, space, max(number), sum(live), max(CASE WHEN live THEN confirmed END)
    FROM (
        SELECT project, space, number, confirmed, NOT hidden AND expires > :live_at AS live
        FROM memories INDEXED BY by_id WHERE project >= :prefix AND project < :prefix || x'ff'
    ) GROUP BY project, space
"""
"""No UTF-8 text holds the byte FF, so the range ends past every name with the prefix."""


def of_spaces(db: sqlite3.Connection, prefix: str, live_at: int) -> list[SpaceTotal]:
    def named(project: str, code: int, member: int) -> Space:
        """A private space's owner is stored only in its records."""
        if code == Space(project).code:
            return Space(project)
        (text,) = db.execute("SELECT record FROM memories WHERE number = ?", (member,)).fetchone()
        return Space.of(codec.loads(text, Record).memory)

    rows = db.execute(_SPACES, {"prefix": prefix, "live_at": live_at}).fetchall()
    return [SpaceTotal(named(*row[:3]), *row[3:]) for row in rows]


def of_threads(db: sqlite3.Connection, where: Filter) -> list[ThreadTotal]:
    text, parameters = queries.select("max(m.number), count(*), max(m.happened)", where)
    rows = db.execute(f"{text} AND m.thread IS NOT NULL GROUP BY m.thread", parameters).fetchall()
    return list(map(ThreadTotal._make, rows))
