"""Turns a caller's argument into a clean value, or says what is wrong with it."""

import itertools
import json
import math
import numbers
import os
import re
import reprlib
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any, TypeVar

from memtrove.errors import InvalidInput
from memtrove.model.limits import Limits

E = TypeVar("E", bound=StrEnum)

MAX_MACRO_TOPICS = 3
MAX_IDENTIFIER = 256
_MOST_PROJECTS = 64
"""Projects, agents, types and ids go into database keys, so their bound is not configurable."""

UNSTORABLE = re.compile("[\0\ud800-\udfff]")

_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 80


def shown(value: object) -> str:
    """*value* for an error message: short, and with control characters escaped."""
    try:
        return _brief.repr(value)
    except ValueError:  # an integer with more digits than Python will print
        return f"a huge {type(value).__name__}"


def text(value: object, field: str, limit: int, *, blank: bool = False) -> str:
    if not isinstance(value, str):
        raise InvalidInput(f"{field} must be text, not {type(value).__name__}.")
    if len(value) > limit:
        raise InvalidInput(
            f"{field} has {len(value):,} characters and the limit is {limit:,}: "
            "shorten or split it."
        )
    if not blank and (not value or value.isspace()):
        raise InvalidInput(f"{field} is blank: give it some text.")
    if found := UNSTORABLE.search(value):
        what = "a NUL character" if found.group() == "\0" else "a lone surrogate"
        raise InvalidInput(f"{field} has {what} at position {found.start()}: remove it.")
    return str.__str__(value)


def identifier(value: object, field: str) -> str:
    return text(value, field, MAX_IDENTIFIER)


def optional_name(value: object, field: str, limits: Limits) -> str | None:
    return None if value is None else text(value, field, limits.name_length)


def path(value: object, field: str, what: str) -> Path:
    """With a leading `~` expanded. *what* says what it has to be."""
    name = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(name, str) or not name or "\0" in name:
        raise InvalidInput(f"{field} must be {what}, not {shown(value)}.")
    return Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib raises for an unknown user)


def flag(value: object, field: str) -> bool:
    if not isinstance(value, bool):
        raise InvalidInput(f"{field} must be True or False, not {shown(value)}.")
    return value


def optional_callable(value: object, field: str, shape: str) -> None:
    if not (value is None or callable(value)):
        raise InvalidInput(f"{field} must be a callable, {shape}, not {type(value).__name__}.")


def integer(value: object, field: str, *, least: int, most: int = 2**62) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise InvalidInput(f"{field} must be a whole number, not {shown(value)}.")
    if not least <= int(value) <= most:
        bound = f"at least {least}" if int(value) < least else f"at most {most:,}"
        raise InvalidInput(f"{field} must be {bound}, not {shown(value)}.")
    return int(value)


def number(value: Any, field: str, *, least: float, most: float) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise InvalidInput(f"{field} must be a number, not {shown(value)}.")
    if not (value <= most and not value < least):
        raise InvalidInput(f"{field} must be from {least:g} to {most:g}, not {shown(value)}.")
    return float(value)


def confidence(value: object) -> float:
    return number(value, "confidence", least=0, most=1)


def token(value: object) -> str:
    """Short text without the space around it. Anything else gives "", and is never copied."""
    return value.strip() if isinstance(value, str) and len(value) <= MAX_IDENTIFIER else ""


def choice(value: object, field: str, options: type[E]) -> E:
    if (name := token(value).lower()) in list(options):
        return options(name)
    raise InvalidInput(f"{field} must be one of {', '.join(options)}, not {shown(value)}.")


def several(value: object, field: str, limit: int) -> tuple[Any, ...]:
    """The items of a list. A bare string is one item, never its letters."""
    if value is None:
        return ()
    if isinstance(value, str):
        return (value,)
    if isinstance(value, bytes | Mapping) or not isinstance(value, Iterable):
        raise InvalidInput(f"{field} must be a list, not {type(value).__name__}.")
    items = tuple(itertools.islice(value, limit + 1))
    if len(items) > limit:
        raise InvalidInput(f"{field} has more than {limit:,} items, the limit: give fewer.")
    return items


def identifiers(value: object, field: str, limit: int) -> tuple[str, ...]:
    return tuple(dict.fromkeys(identifier(item, field) for item in several(value, field, limit)))


def projects(value: object, field: str) -> tuple[str, ...]:
    return identifiers(value, field, _MOST_PROJECTS)


def topics(value: object, field: str, limits: Limits) -> tuple[str, ...]:
    """Lower-cased, in order, without repeats."""
    given = several(value, field, limits.topics)
    names = (text(item, f"an item of {field}", limits.topic_length) for item in given)
    return tuple(dict.fromkeys(unicodedata.normalize("NFC", n.strip().lower()) for n in names))


def macro_topics(value: object, field: str, limits: Limits) -> tuple[str, ...]:
    return several(topics(value, field, limits), field, MAX_MACRO_TOPICS)


def domain(value: object, limits: Limits) -> str | None:
    """The path without empty segments, or `None` if nothing is left."""
    if value is None:
        return None
    segments = text(value, "domain", limits.name_length, blank=True).split("/")
    return "/".join(filter(None, map(str.strip, segments))) or None


def metadata(value: object, limits: Limits) -> dict[str, Any]:
    """A private copy of a JSON object."""
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise InvalidInput(f"metadata must be a JSON object, not {type(value).__name__}.")
    too_large = InvalidInput(
        f"metadata is over the limit of {limits.metadata_bytes:,} bytes: store less in it."
    )
    room = limits.metadata_bytes  # counted on the way, so that a vast value is never copied

    def copy(item: object, depth: int) -> Any:
        nonlocal room
        room -= len(item) + 1 if isinstance(item, str) else 1
        if room < 0:
            raise too_large
        if item is None or isinstance(item, str | int):
            return item
        if isinstance(item, float) and math.isfinite(item):
            return item
        if not isinstance(item, Mapping | list | tuple):
            raise InvalidInput(f"metadata holds {shown(item)}, which is not JSON: convert it.")
        if depth > limits.metadata_depth:
            raise InvalidInput(
                f"metadata is nested more than {limits.metadata_depth} levels deep: flatten it."
            )
        if not isinstance(item, Mapping):
            return [copy(each, depth + 1) for each in item]
        if not all(isinstance(key, str) for key in item):
            raise InvalidInput("metadata has a key that is not text: JSON keys are strings.")
        return {copy(key, depth): copy(each, depth + 1) for key, each in item.items()}

    copied: dict[str, Any] = copy(value, 1)
    try:
        size = len(json.dumps(copied, ensure_ascii=False, separators=(",", ":")).encode())
    except UnicodeEncodeError:
        raise InvalidInput("metadata has a lone surrogate: remove it.") from None
    except ValueError:
        raise InvalidInput("metadata has a number too long for JSON: store it as text.") from None
    if size > limits.metadata_bytes:
        raise too_large
    return copied


def arguments(
    given: object, what: str, *, known: Collection[str], required: Collection[str] = ()
) -> Mapping[str, Any]:
    """A mapping of argument names, all of them known."""
    if not isinstance(given, Mapping):
        raise InvalidInput(f"{what} must be a mapping of arguments, not {type(given).__name__}.")
    for name in given:
        if name not in known:
            import difflib

            close = difflib.get_close_matches(str(name)[:MAX_IDENTIFIER], known, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"it takes {', '.join(known)}."
            raise InvalidInput(f"{what} has no argument {shown(name)}: {hint}")
    for name in required:
        if given.get(name) is None:
            raise InvalidInput(f"{what} has no {name}: give it one.")
    return given
