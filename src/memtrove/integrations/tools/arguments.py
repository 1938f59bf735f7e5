"""The types of the tools' arguments, their JSON Schemas, and the forms that models send."""

import ast
import copy
import json
import re
from typing import Annotated, Any, Literal, get_args, get_origin

import attrs

from memtrove.errors import InvalidInput
from memtrove.model import checks

Schema = dict[str, Any]

_JSON_TYPES: dict[object, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
}
_LIST_OF_QUOTED = re.compile(r"""\s*\[\s*["'{]""")


@attrs.frozen(eq=False)
class Shape:
    """The schema to show a model, where the Python type has to let more through.

    A framework that checked the shape itself would refuse a list sent as JSON text, and a whole
    batch for one bad entry.
    """

    schema: Schema
    strict: Schema | None = None
    """What frameworks are shown instead, if strict mode would not take `schema`."""

    def __get_pydantic_json_schema__(self, *_: object) -> Schema:
        return copy.deepcopy(self.strict or self.schema)


def nullable(schema: Schema) -> Schema:
    """*schema* with null allowed, which a model in strict mode sends for "not given"."""
    choices = {"enum": [*schema["enum"], None]} if "enum" in schema else {}
    return schema | {"type": [schema["type"], "null"]} | choices


def _record(properties: Schema, required: list[str]) -> Schema:
    return {"type": "object", "properties": properties, "required": required}


_TEXT, _INTEGER = {"type": "string"}, {"type": "integer"}
_CLAIM = _record(
    {"content": _TEXT, "type": _TEXT, "occurred_at": nullable(_TEXT)}, ["content", "type"]
)
_STEP = _record({"index": _INTEGER, "text": _TEXT}, ["index", "text"])

Texts = Annotated[list[str] | str, Shape({"type": "array", "items": _TEXT})]
Indices = Annotated[list[int] | str, Shape({"type": "array", "items": _INTEGER})]
Claims = Annotated[list[Any] | str, Shape({"type": "array", "items": _CLAIM})]
StepText = Annotated[dict[str, Any] | str, Shape(_STEP)]
Object = Annotated[  # strict mode has no objects with free keys
    dict[str, Any] | str,
    Shape({"type": "object"}, strict=_TEXT | {"description": "A JSON object, as text."}),
]


def schema_of(hint: Any) -> Schema:
    """The schema of a type hint, without any `| None`."""
    if hint in _JSON_TYPES:
        return {"type": _JSON_TYPES[hint]}
    first, *rest = get_args(hint)
    if get_origin(hint) is Annotated:
        return dict(rest[0].schema)
    if get_origin(hint) is Literal:
        return {"type": "string", "enum": [first, *rest]}
    return schema_of(first)


def understood(name: str, value: object, schema: Schema) -> object:
    """*value*, decoded if it came as JSON text and is not meant to be text.

    Whatever still has the wrong type goes on to the store, which says what it wants.
    """
    wanted = schema["type"]
    if isinstance(value, str) and wanted != "string":
        decoded = _from_json(value)
        found = _JSON_TYPES.get(type(decoded))
        if found == wanted or {found, wanted} == {"integer", "number"}:
            value = decoded
        elif wanted == "array" and _LIST_OF_QUOTED.match(value):
            raise InvalidInput(f"{name} starts like a list but is not valid JSON: send a list.")
    if (word := checks.token(value).lower()) in schema.get("enum", ()):
        return word
    if "enum" in schema and value not in ("", [], {}):
        choices = ", ".join(schema["enum"])
        raise InvalidInput(f"{name} must be one of {choices}, not {checks.shown(value)}.")
    if wanted == "integer" and isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def is_serialized_object(text: str) -> bool:
    """Whether all of *text* is an object or a list of them, as JSON or Python prints it."""
    if not text.lstrip().startswith(("{", "[")):
        return False
    try:
        value = _from_json(text) or ast.literal_eval(text.strip())
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return False
    return any(isinstance(item, dict) for item in (value if isinstance(value, list) else [value]))


def _from_json(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
