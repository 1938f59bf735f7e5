"""Values from their JSON, as `codec` gives them, in half the time and with no import.

Every search decodes its hits, and a command that only reads does not have to load cattrs.
"""

import json
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, TypeVar

import attrs

from memtrove.model import codec
from memtrove.model.memory import EventKind, Memory, Status, Step, Visibility
from memtrove.model.records import Record

A = TypeVar("A", bound=attrs.AttrsInstance)
_Reader = Callable[[Any], Any]

_READERS: dict[object, _Reader | None] = {
    **dict.fromkeys((str, str | None, int, bool)),
    float: float,
    dict[str, Any]: dict,
    tuple[str, ...]: tuple,
    tuple[Step, ...]: lambda steps: tuple(Step(**step) for step in steps),
    datetime: datetime.fromisoformat,
    datetime | None: datetime.fromisoformat,
    Visibility: Visibility,
    Status | None: Status,
    EventKind | None: EventKind,
    Memory: lambda data: _memory(data),
}
"""By a field's type. Those without one are as JSON has them."""


def _readers(cls: type) -> dict[str, _Reader]:
    stored = (field for field in attrs.fields(cls) if field.name != "unknown")
    return {field.name: read for field in stored if (read := _READERS[field.type])}


_IN_A_MEMORY, _IN_A_RECORD = _readers(Memory), _readers(Record)


def record(text: str, number: int) -> Record:
    """The record with this *number*, from what `codec.dumps` wrote."""
    try:
        return Record(**_converted(json.loads(text) | {"number": number}, _IN_A_RECORD))
    except (TypeError, ValueError):  # It has what only a newer version knows, or it is garbled.
        return codec.from_json(json.loads(text) | {"number": number}, Record)


def flat(data: Mapping[str, Any], cls: type[A]) -> A:
    """For a class whose fields need no converting. What only a newer version knows is left out."""
    return cls(**{name: data[name] for name in attrs.fields_dict(cls) if name in data})


def _memory(data: dict[str, Any]) -> Memory:
    return Memory(**_converted(data, _IN_A_MEMORY))


def _converted(data: dict[str, Any], readers: dict[str, _Reader]) -> dict[str, Any]:
    for name in readers.keys() & data.keys():
        data[name] = readers[name](data[name])
    return data
