"""What changed between two versions of a memory, for marking on the page."""

import difflib
import itertools
import json
import operator
import re
from collections.abc import Iterator
from datetime import datetime, tzinfo
from typing import Literal, NamedTuple

from memtrove.model.memory import Memory
from memtrove.web import wording

_WORD = re.compile(r"\w+\s*|\W\s*")
_MOST_COMPARED = 1_500
"""Comparing takes quadratic time, so longer texts are compared by line, and then not at all."""
_CONTEXT = 120
_FIELDS = (
    *("type", "status", "topics", "macro_topics", "domain", "pinned", "confidence"),
    *("expires_at", "occurred_at", "author", "thread", "metadata"),
)


class Piece(NamedTuple):
    kind: Literal["same", "removed", "added"]
    text: str


class Difference(NamedTuple):
    text: list[Piece]
    """Empty if the text is the same."""
    fields: list[tuple[str, str, str]]
    """The name, the old value and the new one."""


def between(old: Memory, new: Memory, zone: tzinfo) -> Difference:
    pairs = ((name, getattr(old, name), getattr(new, name)) for name in _FIELDS)
    fields = [
        (name, _value(name, was, zone), _value(name, now, zone))
        for name, was, now in pairs
        if was != now
    ]
    return Difference(marked(old.content, new.content), fields)


def marked(old: str, new: str) -> list[Piece]:
    """The two texts as one, with long unchanged stretches cut short."""
    if old == new:
        return []
    before, after = _WORD.findall(old), _WORD.findall(new)
    head = _shared(before, after)
    tail = _shared(before[head:][::-1], after[head:][::-1])
    middle = _compared(before[head : len(before) - tail], after[head : len(after) - tail])
    pieces = _same(before[:head]), *middle, _same(before[len(before) - tail :])
    return [piece for piece in pieces if piece.text]


def _compared(before: list[str], after: list[str]) -> Iterator[Piece]:
    if max(len(before), len(after)) > _MOST_COMPARED:
        before, after = ("".join(each).splitlines(keepends=True) for each in (before, after))
    if max(len(before), len(after)) > _MOST_COMPARED:
        before, after = ["".join(before)], ["".join(after)]
    for kind, a, a_end, b, b_end in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if kind == "equal":
            yield _same(before[a:a_end])
        else:
            yield Piece("removed", "".join(before[a:a_end]))
            yield Piece("added", "".join(after[b:b_end]))


def _shared(one: list[str], other: list[str]) -> int:
    """How many words the two lists start with in common."""
    same = itertools.takewhile(bool, map(operator.eq, one, other))
    return sum(same)


def _same(words: list[str]) -> Piece:
    text = "".join(words)
    if len(text) > 3 * _CONTEXT:
        text = f"{text[:_CONTEXT]} … {text[-_CONTEXT:]}"
    return Piece("same", text)


def _value(name: str, value: object, zone: tzinfo) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case None | ():
            return "none"
        case datetime():
            return (wording.expiry if name == "expires_at" else wording.minute)(value, zone)
        case tuple():
            return ", ".join(value)
        case dict():
            return json.dumps(value, ensure_ascii=False)
    return str(value)
