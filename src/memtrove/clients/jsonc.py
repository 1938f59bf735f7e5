"""Changes a JSON document in place, so that its comments and layout stay as they are."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_STRING = r'"(?>[^"\\]|\\.)*+"'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[]}}])")
_SEPARATORS = re.compile(r"[\s,:]*")
_INDENT = re.compile(r'^([ \t]+)"', re.MULTILINE)
_decode = json.JSONDecoder().raw_decode

_Route = tuple[str | int, ...]


class _Child(NamedTuple):
    """Where a member of an object, or an item of a list, stands in the text."""

    key: str | int
    start: int
    value_start: int
    end: int


def loads(text: str, *, comments: bool = True, trailing_commas: bool = True) -> Any:
    text = _blanked(_COMMENT, text) if comments else text
    return json.loads(_blanked(_TRAILING_COMMA, text) if trailing_commas else text)


def changed(text: str, wanted: Any) -> str:
    """*text* with the fewest edits that make its value *wanted*."""
    return _changed(text, (), loads(text), wanted)


def _changed(text: str, route: _Route, old: Any, new: Any) -> str:
    if old == new:
        return text
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            if key in new:
                text = _changed(text, (*route, key), old[key], new[key])
            else:
                text = _removed(text, route, key)
        added = [(f"{_dumped(key, '')}: ", new[key]) for key in new if key not in old]
    elif isinstance(old, list) and isinstance(new, list):
        kept = 0
        for place, item in enumerate(old):
            if len(old) - place > len(new) - kept and new[kept : kept + 1] != [item]:
                text = _removed(text, route, kept)
            else:
                text = _changed(text, (*route, kept), item, new[kept])
                kept += 1
        added = [("", item) for item in new[kept:]]
    else:
        start, end = _span(_blanked(_COMMENT, text), route)
        return text[:start] + json.dumps(new, ensure_ascii=False) + text[end:]
    for label, value in added:
        text = _appended(text, route, label, value)
    return text


def _appended(text: str, route: _Route, label: str, value: Any) -> str:
    plain = _blanked(_COMMENT, text)
    start, end = _span(plain, route)
    step = found[1] if (found := _INDENT.search(plain)) else "  "
    margin = f"\n{step * len(route)}"
    new = f"\n{label}{_dumped(value, step)}".replace("\n", margin + step)
    code_end, at = len(plain[: end - 1].rstrip()), len(text[: end - 1].rstrip())
    last = plain[code_end - 1]
    if last == ",":
        new += ","
    elif code_end - 1 > start:
        text, at = f"{text[:code_end]},{text[code_end:]}", at + 1
    elif "\n" not in text[start:end]:
        new += margin
    return text[:at] + new + text[at:]


def _removed(text: str, route: _Route, key: str | int) -> str:
    plain = _blanked(_COMMENT, text)
    start, end = _span(plain, route)
    child = _child(plain, start, key)
    before, after = text[: child.start].rstrip(), text[child.end :]
    if len(before) > len(plain[: child.start].rstrip()) and "\n" not in text[child.end : end]:
        before += "\n"  # It ends in a comment, which must not swallow what follows.
    if plain[child.end :].lstrip().startswith(","):
        comma = plain.index(",", child.end) - child.end
        after = after[:comma] + after[comma + 1 :]
    elif (comma := len(plain[: child.start].rstrip()) - 1) > start:
        before = before[:comma] + before[comma + 1 :]
    elif len(before) == start + 1:
        after = after.lstrip()
    return before + after


def _span(plain: str, route: _Route) -> tuple[int, int]:
    """Where the value at the end of *route* starts and ends."""
    start, end = len(plain) - len(plain.lstrip()), len(plain.rstrip())
    for key in route:
        _, _, start, end = _child(plain, start, key)
    return start, end


def _child(plain: str, start: int, key: str | int) -> _Child:
    """Of a key that is there twice, the last counts, as it does for a parser."""
    return [child for child in _children(plain, start) if child.key == key][-1]


def _children(plain: str, start: int) -> Iterator[_Child]:
    values = _blanked(_TRAILING_COMMA, plain)
    place, at = 0, _skipped(values, start + 1)
    while values[at] not in "]}":
        key, after_key = _decode(values, at) if values[start] == "{" else (place, at)
        value_start = _skipped(values, after_key)
        end = _decode(values, value_start)[1]
        yield _Child(key, at, value_start, end)
        place, at = place + 1, _skipped(values, end)


def _skipped(text: str, at: int) -> int:
    return match.end() if (match := _SEPARATORS.match(text, at)) else at


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """*text* with spaces for what *pattern* finds outside strings, so that positions hold."""
    return pattern.sub(lambda found: found[1] or re.sub(".", " ", found[0]), text)


def _dumped(value: Any, indent: str) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)
