"""From a `Filter` to SQL.

Nearly every query walks the spaces, as `s`, and looks into each by an index led by the project.
`OFFSET 0` keeps the planner from rearranging a subquery, so no plan depends on statistics.
The text depends only on which fields are set, so a few prepared statements serve every call.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from memtrove.backends.postgres.connection import integers
from memtrove.model.filters import STORE_WIDE_ZEROS, Filter, Space, is_store_wide

Parameters = dict[str, Any]
_Span = tuple[int, int, int]

_SPANS = (
    "unnest(%(threads)s::bigint[], %(firsts)s::bigint[], %(lasts)s::bigint[]) "
    "t (thread, first, last) CROSS JOIN LATERAL "
    "(SELECT * FROM memories WHERE project = s.project AND thread = t.thread "
    "AND position BETWEEN t.first AND t.last ORDER BY position OFFSET 0) m"
)
_IN_SPANS = f"SELECT number FROM {_SPANS}"
_BY_NUMBER = "memories m WHERE m.length >= 0"
"""That always holds. It lets the planner use an index that does not start with the project."""


def here(table: str) -> str:
    return f"{table}.project = s.project AND {table}.space = s.space"


def spaces(wanted: Sequence[Space] | None) -> str:
    """The `FROM` item for the spaces, with only their `project` and `space`."""
    if wanted is None:
        return "spaces s"
    pairs = ", ".join(f"(%(project{i})s, %(space{i})s)" for i in range(len(set(wanted))))
    return f"(VALUES {pairs}) s (project, space)" if pairs else "(TABLE spaces LIMIT 0) s"


def walked(where: Filter) -> str:
    """As `spaces`, for all that a filter reaches. Of the whole store's, few may have a match."""
    if where.project is not None:
        return f"(SELECT * FROM {spaces(where.spaces)} WHERE project = %(only_project)s) s"
    if where.spaces is not None:
        return spaces(where.spaces)
    if where.numbers is not None:
        holders = f"{_BY_NUMBER} AND number = ANY(%(numbers)s::bigint[])"
    elif where.labels and all(map(is_store_wide, where.labels[0])):
        holders = f"labels WHERE label & {STORE_WIDE_ZEROS} = 0"
        holders += " AND label = ANY(%(labels0)s::bigint[])"
    elif where.unembedded:
        return "(SELECT * FROM spaces WHERE EXISTS (SELECT FROM memories WHERE chunks = 0)) s"
    else:
        return spaces(None)
    return f"(SELECT DISTINCT * FROM (SELECT project, space FROM {holders} OFFSET 0) h) s"


def counted_spaces(wanted: Sequence[Space] | None) -> str:
    """The `FROM` item for the spaces, with all that their table holds."""
    return (
        f"(SELECT c.* FROM {spaces(wanted)} CROSS JOIN LATERAL "
        f"(SELECT * FROM spaces c WHERE {here('c')} OFFSET 0) c) s"
    )


def parameters(where: Filter) -> Parameters:
    """Values for every placeholder that this module writes."""
    values: Parameters = {"live_at": where.live_at, "since": where.since, "until": where.until}
    for i, space in enumerate(set(where.spaces or ())):
        values[f"project{i}"], values[f"space{i}"] = space.project, space.code
    for i, group in enumerate(where.labels):
        values[f"labels{i}"] = integers(set(group))
    if where.project is not None:
        values["only_project"] = where.project
    if where.numbers is not None:
        values["numbers"] = integers(set(where.numbers))
    if where.ids is not None:
        values["ids"] = list(set(where.ids))
    if where.id_prefix is not None:
        values["prefix"], values["beyond"] = where.id_prefix, where.id_prefix + "\U0010ffff"
    if where.spans is not None:
        spans = _apart(where.spans)
        for i, name in enumerate(("threads", "firsts", "lasts")):
            values[name] = integers(span[i] for span in spans)
    return values


def _apart(spans: Iterable[_Span]) -> list[_Span]:
    """The same stretches, with those that overlap joined."""
    apart: list[_Span] = []
    for thread, first, last in sorted(spans):
        if apart and apart[-1][0] == thread and first <= apart[-1][2]:
            apart[-1] = thread, apart[-1][1], max(last, apart[-1][2])
        else:
            apart.append((thread, first, last))
    return apart


def select(columns: str, where: Filter) -> str:
    """The query for all the matches, as `m`."""
    return (
        f"SELECT {columns} FROM {walked(where)} CROSS JOIN LATERAL ({_matches(where)} OFFSET 0) m"
    )


def newest(columns: str, where: Filter) -> str:
    """The query for the newest `limit` matches below `before`. It reads little more than those."""
    page = "ORDER BY number DESC LIMIT %(limit)s"
    is_plain = not (where.labels or where.unembedded or _named(where))
    if is_plain and where.spaces is None and where.project is None:
        below = "m.number < %(before)s"
        return f"SELECT {columns} FROM {_BY_NUMBER} AND {conditions(where)} AND {below} {page}"
    if where.labels and _named(where) is None:
        walk = _fetched(
            f"SELECT number FROM labels l WHERE {here('l')} AND label = g.label "
            "AND number < %(before)s ORDER BY number DESC",
            where,
        )
        within = (
            "SELECT DISTINCT ON (m.number) m.* FROM unnest(%(labels0)s::bigint[]) g (label) "
            f"CROSS JOIN LATERAL ({walk} ORDER BY k.number DESC LIMIT %(limit)s) m {page}"
        )
    else:
        within = f"{_matches(where)} AND m.number < %(before)s {page}"
    return f"SELECT {columns} FROM {walked(where)} CROSS JOIN LATERAL ({within}) m {page}"


def labelled() -> str:
    """The numbers in the space that have a label of the first group, once for each."""
    return (
        "SELECT l.number FROM unnest(%(labels0)s::bigint[]) g (label) CROSS JOIN LATERAL "
        f"(SELECT number FROM labels l WHERE {here('l')} AND label = g.label OFFSET 0) l"
    )


def chunks(where: Filter) -> str:
    """What a row `v` of the vectors must meet. The memories are read only if need be."""
    found = [here("v"), *standing("v", where)]
    named = _named(where)
    if where.unembedded or len(where.labels) + bool(named) > 1:
        found.append(f"v.number = {_any(f'SELECT number FROM ({_matches(where)}) m')}")
    elif named or where.labels:
        found.append(f"v.number = {_any(named or labelled())}")
    return " AND ".join(found)


def standing(table: str, where: Filter) -> Iterator[str]:
    """The conditions on the columns that memories and vectors both have."""
    if where.hidden is not None:
        yield f"{table}.hidden" if where.hidden else f"NOT {table}.hidden"
    if where.live_at is not None:
        yield f"{table}.expires > %(live_at)s"
    if where.since is not None:
        yield f"{table}.happened >= %(since)s"
    if where.until is not None:
        yield f"{table}.happened <= %(until)s"


def conditions(where: Filter) -> str:
    """What a row `m` must meet, apart from being in the space."""
    found = [*standing("m", where)]
    found += (f"m.labels && (SELECT %(labels{i})s::bigint[])" for i in range(len(where.labels)))
    if where.unembedded:
        found.append("m.chunks = 0")
    return " AND ".join(found) or "true"


def _matches(where: Filter) -> str:
    """The matches within one space."""
    numbers = _named(where) or (labelled() if where.labels else None)
    if numbers == _IN_SPANS:  # These rows are read once, and not again by their numbers.
        return f"SELECT m.* FROM {_SPANS} WHERE m.space = s.space AND {conditions(where)}"
    query = f"SELECT m.* FROM memories m WHERE {here('m')} AND {conditions(where)}"
    return f"{query} AND m.number = {_any(numbers)}" if numbers else query


def _any(numbers: str) -> str:
    """One walk down the index for all the numbers, where a join would make one for each."""
    return f"ANY(ARRAY({numbers}))"


def _fetched(numbers: str, where: Filter) -> str:
    """The matches among *numbers*, read one by one, so that a limit can stop it early."""
    return (
        f"SELECT m.* FROM ({numbers}) k CROSS JOIN LATERAL (SELECT * FROM memories m "
        f"WHERE {here('m')} AND number = k.number OFFSET 0) m WHERE {conditions(where)}"
    )


def _named(where: Filter) -> str | None:
    """The numbers of the few rows that the filter names outright, if it does."""
    ways = []
    if where.numbers is not None:
        ways.append("SELECT unnest(%(numbers)s::bigint[])")
    if where.ids is not None:
        ways.append(
            "SELECT number FROM unnest(%(ids)s::text[]) i (id) CROSS JOIN LATERAL "
            "(SELECT number FROM memories WHERE project = s.project AND id = i.id OFFSET 0) n"
        )
    if where.id_prefix is not None:
        ways.append(
            "SELECT number FROM (SELECT number FROM memories WHERE project = s.project "
            "AND id BETWEEN %(prefix)s AND %(beyond)s ORDER BY id OFFSET 0) n"
        )
    if where.spans is not None:
        ways.append(_IN_SPANS)
    return " INTERSECT ".join(ways) or None
