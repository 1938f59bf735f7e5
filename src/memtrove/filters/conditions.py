"""The filter `where=`: comparisons on metadata."""

import operator
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import attrs

from memtrove.engine import labels
from memtrove.errors import InvalidInput
from memtrove.model import checks
from memtrove.model.limits import Limits

_ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
_OPERATORS = ("$eq", "$ne", "$in", *_ORDERS)
_MOST_CONDITIONS = 64
_MOST_VALUES = 10_000
_MISSING = object()

_Path = tuple[str, ...]


@attrs.frozen
class Condition:
    """One comparison of one metadata value."""

    paths: tuple[_Path, ...]
    """Where the value may be: a key with a dot is itself, or else a path."""
    operator: str
    operands: tuple[Any, ...]
    _forms: frozenset[Hashable] = attrs.field(init=False)

    @_forms.default
    def _comparable_operands(self) -> frozenset[Hashable]:
        return frozenset(map(_comparable, self.operands))

    def holds(self, metadata: Mapping[str, Any]) -> bool:
        value = _value_at(metadata, self.paths)
        if order := _ORDERS.get(self.operator):
            (bound,) = self.operands
            return _kind(value) is _kind(bound) and order(value, bound)
        return (_comparable(value) in self._forms) != (self.operator == "$ne")

    def leaves(self) -> list[str] | None:
        """A memory that passes has one of these `labels.leaves`; `None` if labels cannot tell."""
        if self.operator not in ("$eq", "$in") or any(isinstance(v, dict) for v in self.operands):
            return None
        return [
            leaf
            for *above, key in self.paths
            for value in self.operands
            for leaf in labels.leaves({key: value}, tuple(above))
        ]


def parse(where: object, limits: Limits) -> tuple[Condition, ...]:
    try:
        given = checks.metadata(where, limits)
    except InvalidInput as error:
        raise InvalidInput(str(error).replace("metadata", "where", 1)) from None
    return checks.several(_conditions(given, ()), "where", _MOST_CONDITIONS)


def _conditions(given: Mapping[str, Any], path: _Path) -> Iterator[Condition]:
    for key, value in given.items():
        if key.startswith("$"):
            yield _condition(path, key, value)
        elif value == {}:
            raise InvalidInput(f"where has no condition for {checks.shown(key)}: give it one.")
        elif isinstance(value, dict):
            yield from _conditions(value, (*path, key))
        else:
            yield _condition((*path, key), "$eq", value)


def _condition(path: _Path, name: str, operand: object) -> Condition:
    if name not in _OPERATORS or not path:
        raise InvalidInput(
            f"where cannot use {checks.shown(name)} there: under a metadata key, give any of "
            f'{", ".join(_OPERATORS)}, as in {{"price": {{"$gte": 5}}}}.'
        )
    if name in _ORDERS and _kind(operand) is None:
        raise InvalidInput(f"where: {name} takes a number or text, not {checks.shown(operand)}.")
    if name == "$in" and not isinstance(operand, list):
        raise InvalidInput(f"where: $in takes a list, not {checks.shown(operand)}.")
    operands = checks.several(operand, "where: $in", _MOST_VALUES) if name == "$in" else (operand,)
    split = tuple(".".join(path).split("."))
    return Condition(tuple(dict.fromkeys((path, split))), name, operands)


def _value_at(metadata: Mapping[str, Any], paths: tuple[_Path, ...]) -> Any:
    for path in paths:
        value: Any = metadata
        for key in path:
            value = value.get(key, _MISSING) if isinstance(value, dict) else _MISSING
        if value is not _MISSING:
            return value
    return _MISSING


def _kind(value: object) -> type | None:
    """Numbers are ordered among numbers, and text among text. Nothing else has an order."""
    if isinstance(value, str):
        return str
    return float if isinstance(value, int | float) and not isinstance(value, bool) else None


def _comparable(value: Any) -> Hashable:
    """Equal for equal JSON values: 1 is 1.0, and is not true."""
    if isinstance(value, dict):
        return frozenset((key, _comparable(each)) for key, each in value.items())
    if isinstance(value, list):
        return list, *map(_comparable, value)
    return isinstance(value, bool), value
