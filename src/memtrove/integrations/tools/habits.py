"""What models and clients really send: other names for an argument, and fillers.

In strict mode a model must give every argument. Where it does not send null, it fills those that
it has no use for with `""`, `[]`, `{}`, `[""]`, `0` or `false`.
"""

from collections.abc import Collection, Mapping
from typing import Any

from memtrove.errors import InvalidInput
from memtrove.integrations.tools.arguments import Schema

_ADDED_BY_CLIENTS = ("wait_for_previous",)  # Gemini CLI's own scheduling flag

_SYNONYMS = (
    ("type", "entry_type", "types"),
    ("topics", "tags"),
    ("add_topics", "add_tags"),
    ("remove_topics", "remove_tags"),
)

_CLEARING: dict[str, object] = {"domain": "", "set_summary": "", "metadata": {}}
"""Blanks that clear a field when they are meant."""
_NEVER_EMPTY = ("topics", "macro_topics", "memories")
_NEVER_ZERO = ("limit", "if_version")


def is_blank(value: object) -> bool:
    if isinstance(value, list):
        return all(map(_is_blank_item, value))
    return value is None or (isinstance(value, str | dict) and not value)


def without_blank_items(name: str, value: object, schema: Schema) -> object:
    """A list without its blanks. A batch of claims keeps them, since results go by position."""
    if schema["type"] != "array" or value == "":
        return value
    if is_blank(value if isinstance(value, list) else [value]):
        return []
    if isinstance(value, list) and name != "memories":
        return [item for item in value if not _is_blank_item(item)]
    return value


def renamed(arguments: Mapping[str, Any], known: Collection[str]) -> dict[str, Any]:
    """*arguments* under the *known* names. Unknown ones are kept, to be refused."""
    own = {other: name for names in _SYNONYMS for name in names if name in known for other in names}
    found: dict[str, Any] = {}
    for given, value in arguments.items():
        if given in _ADDED_BY_CLIENTS:
            continue
        name = own.get(given, given)
        if given == "types" != name and isinstance(value, list):
            value = _single([item for item in value if not _is_blank_item(item)])
        if is_blank(found.get(name)):
            found[name] = value
        elif not is_blank(value) and _single(value) != _single(found[name]):
            raise InvalidInput(f"{name} is given twice, under two of its names: give it once.")
    return found


def without_fillers(
    optional: Mapping[str, Any], schemas: Mapping[str, Schema]
) -> tuple[dict[str, Any], list[str]]:
    """The *optional* arguments that are meant, and the names of the doubtful ones left out.

    A zero, a false or a clearing blank is meant, unless another argument is plainly a filler.
    """
    has_blanks = any(map(is_blank, optional.values()))
    filling_in = has_blanks and any(
        _cannot_be_meant(name, value, schemas[name]) for name, value in optional.items()
    )
    doubtful = [
        name for name, value in optional.items() if _is_doubtful(name, value, schemas[name])
    ]
    ignored = doubtful if filling_in else []
    meant = {
        name: value
        for name, value in optional.items()
        if name not in ignored and (name in doubtful or not is_blank(value))
    }
    return meant, ignored


def _is_doubtful(name: str, value: object, schema: Schema) -> bool:
    """Whether *value* says something, and is also what a model would fill in."""
    if schema["type"] in ("integer", "number", "boolean"):
        return isinstance(value, int | float) and not value
    if name == "edit_step":
        return value == {"index": 0, "text": ""}
    return name in _CLEARING and value == _CLEARING[name]


def _cannot_be_meant(name: str, value: object, schema: Schema) -> bool:
    if _is_doubtful(name, value, schema):
        return name in (*_NEVER_ZERO, "edit_step")
    if value == [] and schema["type"] == "array":
        return name in _NEVER_EMPTY
    return is_blank(value) and (name, value) != ("project", "")


def _is_blank_item(item: object) -> bool:
    if isinstance(item, dict):
        return all(each in (None, "") for each in item.values())
    return item is None or (isinstance(item, str) and not item.strip())


def _single(value: object) -> object:
    return value[0] if isinstance(value, list) and len(value) == 1 else value
