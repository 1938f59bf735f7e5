"""LangGraph's filters and namespace patterns, as exact tests."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from langgraph.store.base import MatchCondition

from memtrove.errors import InvalidInput
from memtrove.integrations.langgraph import values
from memtrove.model import checks

WILDCARD = "*"

Test = Callable[[Any], bool]

_EQUALITY = {"$eq": operator.eq, "$ne": operator.ne}
_ORDER = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def fields(filter: object) -> dict[str, Any]:
    """A search's `filter`, as plain JSON."""
    if not (filter is None or isinstance(filter, Mapping)):
        raise InvalidInput(f"filter must map fields to values, not be {checks.shown(filter)}.")
    wanted: dict[str, Any] = values.plain(filter or {}, "filter")
    return wanted


def having(wanted: Mapping[str, Any]) -> Test:
    """A test for values. Made up front, so a bad filter is refused even if nothing is stored."""
    tests = {path: _test(each) for path, each in wanted.items()}
    return lambda value: all(test(_field(value, path)) for path, test in tests.items())


def equalities(wanted: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    """The dotted paths that *wanted* requires to equal something, each with that."""
    for path, each in wanted.items():
        if not isinstance(each, dict):
            yield above + path, each
        elif not _has_operators(each):
            yield from equalities(each, f"{above}{path}.")
        elif "$eq" in each:
            yield above + path, each["$eq"]


def fits(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    path, size = condition.path, len(condition.path)
    end = namespace[:size] if condition.match_type == "prefix" else namespace[::-1][:size][::-1]
    return len(end) == size and all(p in (WILDCARD, e) for p, e in zip(path, end, strict=True))


def _test(wanted: Any) -> Test:
    if isinstance(wanted, list):
        tests = [_test(each) for each in wanted]
        return lambda value: (
            isinstance(value, list)
            and len(value) == len(tests)
            and all(test(each) for test, each in zip(tests, value, strict=True))
        )
    if not isinstance(wanted, dict):
        return _comparison("$eq", wanted)
    if _has_operators(wanted):
        comparisons = [_comparison(name, operand) for name, operand in wanted.items()]
        return lambda value: all(compare(value) for compare in comparisons)
    inner = having(wanted)
    return lambda value: isinstance(value, dict) and inner(value)


def _has_operators(wanted: Mapping[str, Any]) -> bool:
    return any(key.startswith("$") for key in wanted)


def _comparison(name: str, operand: Any) -> Test:
    if name in _EQUALITY:
        return lambda value: _EQUALITY[name](value, operand)
    if name not in _ORDER:
        raise InvalidInput(
            f"filter has the operator {checks.shown(name)}, which is unknown: "
            f"use one of {', '.join(_EQUALITY | _ORDER)}."
        )
    if not isinstance(operand, str | int | float):
        raise InvalidInput(f"filter: {name} takes a number or text, not {checks.shown(operand)}.")
    bound = _number(operand)

    def test(value: Any) -> bool:
        if bound is not None and (number := _number(value)) is not None:
            return bool(_ORDER[name](number, bound))
        return isinstance(value, str) and isinstance(operand, str) and _ORDER[name](value, operand)

    return test


def _number(value: Any) -> float | None:
    """*value* as a number, if it is one or spells one."""
    if not isinstance(value, str):
        return value if isinstance(value, int | float) else None
    try:
        return number if math.isfinite(number := float(value)) else None
    except ValueError:
        return None


def _field(value: Any, path: str) -> Any:
    """What *value* has under that very key, or else along its dots. `None` if nothing."""
    if not isinstance(value, dict):
        return None
    if path in value:
        return value[path]
    first, dot, rest = path.partition(".")
    return _field(value.get(first), rest) if dot else None
