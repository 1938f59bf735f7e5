"""An item's value: as JSON that comes back unchanged, and as text to be searched."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from langgraph.store.base import get_text_at_path

from memtrove.errors import InvalidInput
from memtrove.model import checks

WHOLE = "$"
"""LangGraph's path for the whole value."""

_DEEPEST = 200
"""Well within Python's recursion limit, so what was written can be read from any call stack."""

_SURROGATE = re.compile("[\ud800-\udfff]")


def plain(value: object, field: str, depth: int = 0) -> Any:
    """*value* in dicts and lists. What JSON would refuse or quietly alter is refused."""
    if value is None or isinstance(value, str | int | float):
        return value
    if depth >= _DEEPEST:
        raise InvalidInput(f"{field} is nested more than {_DEEPEST} levels deep: flatten it.")
    if isinstance(value, list | tuple):
        return [plain(each, field, depth + 1) for each in value]
    if not isinstance(value, Mapping):
        raise InvalidInput(f"{field} holds {checks.shown(value)}, which is not JSON: convert it.")
    for key in value:
        if not isinstance(key, str):
            raise InvalidInput(f"{field} has the key {checks.shown(key)}: JSON keys are strings.")
    return {key: plain(each, field, depth + 1) for key, each in value.items()}


def dumps(value: Any) -> str:
    """JSON text that any backend can hold: NUL and lone surrogates are escaped."""
    try:
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    except ValueError:
        raise InvalidInput("value has a number too long for JSON: store it as text.") from None
    return _SURROGATE.sub(lambda found: f"\\u{ord(found.group()):x}", text)


def paths(index: object) -> tuple[str, ...]:
    """The field paths that an `index` argument names."""
    if index is False:
        return ()
    if isinstance(index, Mapping):
        raise InvalidInput(
            "index must be a list of field paths, or False: give the fields alone, "
            "and pass the embeddings to MemoryStore.open(embedder=…)."
        )
    if index is True:
        return (WHOLE,)
    return checks.identifiers(index, "index", limit=1_000)


def indexed_text(value: Any, index: Sequence[str], limit: int) -> str:
    """The text at the paths in *index*: a paragraph each, as long texts are embedded by those."""
    texts: list[str] = []
    for path in index:
        texts += [_prose(value, "\n\n")] if path == WHOLE else get_text_at_path(value, path)
    return searchable("\n\n".join(texts), limit)


def searchable(text: str, limit: int) -> str:
    """As much of *text* as a store takes, which may be nothing."""
    return checks.UNSTORABLE.sub(" ", text.strip()[:limit]).strip()


def _prose(value: Any, separator: str) -> str:
    """*value* without JSON's quotes and escapes, which would stick to its words."""
    if isinstance(value, dict):
        return separator.join(f"{key}: {_prose(each, '; ')}" for key, each in value.items())
    if isinstance(value, list):
        return ", ".join(_prose(each, "; ") for each in value)
    return value if isinstance(value, str) else json.dumps(value)
