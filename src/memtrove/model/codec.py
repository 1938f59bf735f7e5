"""The one mapping between our values and JSON. What it writes is the stored format."""

import functools
import json
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

import attrs

from memtrove.model import days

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


def loads(text: str, cls: type[T], **fields: object) -> T:
    """Read what `dumps` wrote.

    Args:
        text: The JSON text.
        cls: The class of the value, such as `Record` or `Event`.
        **fields: What is stored apart from the text, such as a record's `number`.

    Returns:
        An instance of that class.

    Raises:
        ValueError: The text is not JSON, or a field has a value that the class cannot hold.
        KeyError: A required field is missing.
    """
    return from_json(json.loads(text) | fields if fields else json.loads(text), cls)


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
    from cattrs import Converter, gen

    converter = Converter(
        omit_if_default=omit_defaults,
        detailed_validation=False,
        unstruct_collection_overrides={tuple: list},
    )
    converter.register_unstructure_hook(datetime, datetime.isoformat)
    converter.register_structure_hook(datetime, lambda text, _: datetime.fromisoformat(text))

    # What a newer version has stored is carried through a class's field `unknown`, and back.
    def keeps_unknown(cls: Any) -> bool:
        return attrs.has(cls) and "unknown" in attrs.fields_dict(cls)

    def reader(cls: Any) -> Callable[[Any, Any], Any]:
        read = gen.make_dict_structure_fn(cls, converter, unknown=gen.override(omit=True))
        names = attrs.fields_dict(cls).keys() - {"unknown"}
        parts = {f.name: attrs.fields_dict(f.type) for f in attrs.fields(cls) if attrs.has(f.type)}

        def read_all(data: dict[str, Any], _: type) -> Any:
            value = read(data, cls)
            if data.keys() <= names and all(data[x].keys() <= parts[x].keys() for x in parts):
                return value
            return attrs.evolve(value, unknown=unknown_fields(data, to_json(value)))

        return read_all

    def writer(cls: Any) -> Callable[[Any], Any]:
        omitted = gen.override(omit=True)
        write = gen.make_dict_unstructure_fn(cls, converter, omit_defaults, unknown=omitted)
        return lambda value: with_fields(write(value), value.unknown)

    # A calendar day is stored otherwise than a time.
    def has_days(cls: Any) -> bool:
        return attrs.has(cls) and "occurred_at" in attrs.fields_dict(cls)

    day = gen.override(struct_hook=lambda text, _: days.from_text(text), unstruct_hook=days.to_text)
    hooks: dict[str, Any] = {"occurred_at": day, "expires_at": day}
    if omit_defaults:
        converter.register_structure_hook_factory(
            has_days, lambda cls: gen.make_dict_structure_fn(cls, converter, **hooks)
        )
        converter.register_unstructure_hook_factory(
            has_days, lambda cls: gen.make_dict_unstructure_fn(cls, converter, True, **hooks)
        )
    converter.register_structure_hook_factory(keeps_unknown, reader)
    converter.register_unstructure_hook_factory(keeps_unknown, writer)
    return converter
