"""From a `Filter` to SQL. Each query names the index to use, so no plan depends on statistics.

A filter's labels have to be `spaces.blinded` first.
"""

import json
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from memtrove.model.filters import Filter, Space

_EACH = "(SELECT value FROM json_each(?))"
_AFTER_ALL = "\U0010ffff"
_MOST_WALKS = 64


class Sql(NamedTuple):
    """A piece of SQL with its parameters."""

    text: str
    parameters: tuple[Any, ...] = ()


def select(columns: str, where: Filter, *, in_order: bool = False) -> Sql:
    """One query for all the matches, as `m`. *in_order*, it can stop after the newest few."""
    conditions = [*_among(where), *_labelled(where.labels), *_plain(where)]
    if where.labels and not _is_narrow(where):
        among = f"m.number IN (SELECT number FROM labels WHERE label IN {_EACH})"
        conditions[0] = Sql(among, conditions[0].parameters)
    is_scan = where.spaces is None and (in_order or not where.unembedded)
    by_number = where.labels or _is_narrow(where) or is_scan
    source = "memory_rows m NOT INDEXED" if by_number else _by_space(where)
    return _assemble(f"SELECT {columns} FROM {source}", conditions)


def newest(columns: str, where: Filter, before: int | None, limit: int) -> Iterator[Sql]:
    """Queries among whose rows are the newest *limit* matches. Each stops once it has enough."""
    walks = _walks(columns, where) or [("m", select(columns, where, in_order=True))]
    for table, (text, parameters) in walks:
        yield Sql(
            f"{text} AND {table}.number < ? ORDER BY {table}.number DESC LIMIT ?",
            (*parameters, 2**63 - 1 if before is None else before, limit),
        )


def _walks(columns: str, where: Filter) -> list[tuple[str, Sql]]:
    """A query for each leading label, or else each space: their indexes are in write order."""
    if where.labels:
        table, column, keys = "w", "label", where.labels[0]
        source = "labels w CROSS JOIN memory_rows m ON m.number = w.number"
    else:
        table, column, keys = "m", "space", [space.code for space in where.spaces or ()]
        source = _by_space(where)
    if _is_narrow(where) or len(keys) > _MOST_WALKS:
        return []
    head, rest = f"SELECT {columns} FROM {source}", [*_labelled(where.labels[1:]), *_plain(where)]
    return [(table, _assemble(head, [Sql(f"{table}.{column} = ?", (k,)), *rest])) for k in keys]


def _by_space(where: Filter) -> str:
    return f"memory_rows m INDEXED BY {'unembedded' if where.unembedded else 'by_space'}"


def _is_narrow(where: Filter) -> bool:
    return any(x is not None for x in (where.numbers, where.spans, where.ids, where.id_prefix))


def _among(where: Filter) -> Iterator[Sql]:
    """The conditions that name a few rows outright."""
    if where.numbers is not None:
        yield Sql(f"m.number IN {_EACH}", (_array(where.numbers),))
    if where.spans is not None:
        yield Sql(
            "m.number IN (SELECT t.number FROM json_each(?) s CROSS JOIN memory_rows t "
            "INDEXED BY by_thread ON t.thread = json_extract(s.value, '$[0]') AND t.position "
            "BETWEEN json_extract(s.value, '$[1]') AND json_extract(s.value, '$[2]'))",
            (f"[{','.join(map(_array, where.spans))}]",),
        )
    if where.ids is not None:
        yield _by_id(where, f"IN {_EACH}", json.dumps(list(where.ids)))
    if where.id_prefix is not None:
        yield _by_id(where, "BETWEEN ? AND ?", where.id_prefix, where.id_prefix + _AFTER_ALL)


def _by_id(where: Filter, test: str, *parameters: str) -> Sql:
    if where.spaces is not None:
        projects = [space.project for space in where.spaces]
    elif where.project is not None:
        projects = [where.project]
    else:
        return Sql(f"m.id {test}", parameters)
    return Sql(
        "m.number IN (SELECT number FROM memory_rows INDEXED BY by_id "
        f"WHERE project IN {_EACH} AND id {test})",
        (_array([Space(project).code for project in projects]), *parameters),
    )


def _labelled(groups: Collection[Collection[int]]) -> Iterator[Sql]:
    for group in groups:
        yield Sql(
            f"EXISTS (SELECT 1 FROM labels l WHERE l.label IN {_EACH} AND l.number = m.number)",
            (_array(group),),
        )


def _plain(where: Filter) -> Iterator[Sql]:
    if where.spaces is not None:
        codes = tuple(space.code for space in where.spaces)
        yield Sql(f"m.space IN ({', '.join('?' * len(codes))})", codes)
    if where.unembedded:
        yield Sql("m.chunks = 0")
    for text, value in (
        ("m.project = ?", None if where.project is None else Space(where.project).code),
        ("m.hidden = ?", where.hidden),
        ("m.expires > ?", where.live_at),
        ("m.happened >= ?", where.since),
        ("m.happened <= ?", where.until),
    ):
        if value is not None:
            yield Sql(text, (value,))


def _assemble(head: str, conditions: list[Sql]) -> Sql:
    text = " AND ".join(condition.text for condition in conditions) or "1"
    parameters = tuple(value for condition in conditions for value in condition.parameters)
    return Sql(f"{head} WHERE {text}", parameters)


def _array(numbers: Collection[int]) -> str:
    return f"[{','.join(map(str, numbers))}]"
