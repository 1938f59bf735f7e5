"""What changed between two versions of a memory, for marking on the page."""

import collections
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
_LINE = re.compile(r"([^\r\n]*)(\r\n|\r|\n)")
_SHORT, _MOST_COMPARED = 200, 1_500
"""Words. Comparing takes quadratic time, so a text that is not short is first cut into parts."""
_ANCHOR, _TRIES = 8, 8
"""How many words in a row both texts must have for a cut there, and how many places are tried."""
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
    pieces = []
    compared = _compared(_WORD.findall(old), _WORD.findall(new))
    for kind, run in itertools.groupby((p for p in compared if p.text), key=lambda p: p.kind):
        text = "".join(piece.text for piece in run)
        if kind == "same" and len(text) > 3 * _CONTEXT:
            text = f"{text[:_CONTEXT]} … {text[-_CONTEXT:]}"
        pieces.append(Piece(kind, text))
    return pieces


def with_line_ends(typed: str, like: str) -> str:
    """A browser sends all line ends alike. Each line gets its own back, a new one the commonest."""
    own = collections.defaultdict[str, collections.deque[str]](collections.deque)
    for line, end in _LINE.findall(like):
        own[line].append(end)
    ends = collections.Counter(itertools.chain(*own.values()))
    usual = max(ends, key=ends.__getitem__, default="\n")
    return _LINE.sub(lambda at: at[1] + (own[at[1]].popleft() if own[at[1]] else usual), typed)


def _compared(before: list[str], after: list[str]) -> Iterator[Piece]:
    head = _shared(before, after)
    tail = _shared(before[head:][::-1], after[head:][::-1])
    old, new = before[head : len(before) - tail], after[head : len(after) - tail]
    yield Piece("same", "".join(before[:head]))
    if max(len(old), len(new)) >= _SHORT and (cut := _cut(old, new)):
        yield from _compared(old[: cut[0]], new[: cut[1]])
        yield from _compared(old[cut[0] :], new[cut[1] :])
    else:
        if max(len(old), len(new)) > _MOST_COMPARED:
            old, new = ["".join(old)], ["".join(new)]
        for kind, a, a_end, b, b_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
            yield Piece("same" if kind == "equal" else "removed", "".join(old[a:a_end]))
            yield Piece("added", "" if kind == "equal" else "".join(new[b:b_end]))
    yield Piece("same", "".join(before[len(before) - tail :]))


def _cut(old: list[str], new: list[str]) -> tuple[int, int] | None:
    """A place in each text at which both go on alike, as near to the middle as can be found."""
    places = (len(old) * step // _TRIES for step in range(1, _TRIES))
    for at in sorted(filter(None, places), key=lambda at: abs(2 * at - len(old))):
        anchor = old[at : at + _ANCHOR]
        found = [i for i, w in enumerate(new) if w == anchor[0] and new[i : i + _ANCHOR] == anchor]
        if found:
            return at, min(found, key=lambda i: abs(i - at))
    return None


def _shared(one: list[str], other: list[str]) -> int:
    """How many words the two lists start with in common."""
    same = itertools.takewhile(bool, map(operator.eq, one, other))
    return sum(same)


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
