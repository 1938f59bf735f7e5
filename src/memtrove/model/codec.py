"""The one mapping between our values and JSON. What it writes is the stored format."""

import functools
import json
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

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
    """*value* as compact text, without the fields that are at their defaults."""
    return _encode(_converter(omit_defaults=True).unstructure(value))


def loads(text: str, cls: type[T]) -> T:
    return from_json(json.loads(text), cls)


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
    return converter
