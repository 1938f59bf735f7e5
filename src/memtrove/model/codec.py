"""The one mapping between our values and JSON. What it writes is the stored format."""

import functools
import json
from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

import attrs

if TYPE_CHECKING:
    import cattrs

T = TypeVar("T")

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def to_json(value: object) -> Any:
    """*value* as plain JSON data, with every field."""
    return _converter(omit_defaults=False).unstructure(value)


def from_json(data: Any, cls: type[T]) -> T:
    return _converter(omit_defaults=True).structure(data, cls)


def dumps(value: object) -> str:
    """Return *value* as compact JSON text, without the fields that are at their defaults."""
    return _encode(_converter(omit_defaults=True).unstructure(value))


def loads(text: str, cls: type[T]) -> T:
    """Read what `dumps` wrote.

    Args:
        text: The JSON text.
        cls: The class of the value, such as `Record` or `Event`.

    Returns:
        An instance of that class.

    Raises:
        ValueError: The text is not JSON, or a field has a value that the class cannot hold.
        KeyError: A required field is missing.
    """
    return from_json(json.loads(text), cls)


def unknown_fields(stored: Mapping[str, Any], known: Mapping[str, Any]) -> dict[str, Any]:
    """The parts of *stored* that are missing from *known*, at any depth."""
    unknown = {}
    for name, value in stored.items():
        if name not in known:
            unknown[name] = value
        elif _are_dicts(value, known[name]) and (inner := unknown_fields(value, known[name])):
            unknown[name] = inner
    return unknown


def with_fields(data: Mapping[str, Any], unknown: Mapping[str, Any]) -> dict[str, Any]:
    """*data* with the fields that `unknown_fields` found put back in their places."""
    merged = {**unknown, **data}
    for name, value in unknown.items():
        if _are_dicts(value, data.get(name)):
            merged[name] = with_fields(data[name], value)
    return merged


def _are_dicts(*values: object) -> bool:
    return all(isinstance(value, dict) for value in values)


@functools.cache
def _converter(*, omit_defaults: bool) -> "cattrs.Converter":
    import cattrs

    converter = cattrs.Converter(
        omit_if_default=omit_defaults,
        detailed_validation=False,
        unstruct_collection_overrides={tuple: list},
    )
    converter.register_unstructure_hook(datetime, datetime.isoformat)
    converter.register_structure_hook(datetime, lambda text, _: datetime.fromisoformat(text))
    _keep_unknown_fields(converter, omit_defaults=omit_defaults)
    return converter


def _keep_unknown_fields(converter: "cattrs.Converter", *, omit_defaults: bool) -> None:
    """Carry what a newer version stored in a record through `Record.unknown`, and back."""
    from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override

    # Imported here, since these modules import this one.
    from memtrove.model.memory import Memory
    from memtrove.model.records import Record

    record_fields = attrs.fields_dict(Record).keys() - {"unknown"}
    memory_fields = set(attrs.fields_dict(Memory))
    omitted = override(omit=True)
    read = make_dict_structure_fn(Record, converter, unknown=omitted)
    write = make_dict_unstructure_fn(Record, converter, omit_defaults, unknown=omitted)

    def read_record(data: dict[str, Any], _: type) -> Record:
        record = read(data, Record)
        if data.keys() <= record_fields and data["memory"].keys() <= memory_fields:
            return record
        return attrs.evolve(record, unknown=unknown_fields(data, to_json(record)))

    converter.register_structure_hook(Record, read_record)
    converter.register_unstructure_hook(Record, lambda each: with_fields(write(each), each.unknown))
