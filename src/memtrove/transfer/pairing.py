"""Which of the records that have left a file each new one is the next version of.

Two records are alike if they stand under the same heading and share half their words.
"""

import collections
import re
from collections.abc import Iterable, Mapping

from memtrove.model import places
from memtrove.model.filters import Space
from memtrove.model.memory import Memory

_WORD = re.compile(r"[\u3000-\u9fff]|\w+")
_ALIKE = 0.5
"""The least share of words in common. A wrong guess loses nothing, as history keeps both."""
_MOST_COMPARED = 500


def pairs(new: Mapping[str, Memory], gone: Iterable[Memory]) -> dict[str, str]:
    """The id of each new memory's old version: the same text anywhere, or a like one nearby."""
    by_text = collections.defaultdict(list)
    by_section: dict[object, list[tuple[str, set[str]]]] = collections.defaultdict(list)
    for old in gone:
        by_text[_setting(old), old.content].append(old.id)
        if len(section := by_section[_section(old)]) < _MOST_COMPARED:
            section.append((old.id, _words(old)))
    scored = []
    for name, memory in new.items():
        same = by_text[_setting(memory), memory.content][:_MOST_COMPARED]
        scored += [(1.0, name, id) for id in same]
        words = _words(memory) if by_section[_section(memory)] else set()
        for id, theirs in by_section[_section(memory)]:
            share = 2 * len(words & theirs) / (len(words) + len(theirs) or 1)
            if share >= _ALIKE:
                scored.append((1 + share, name, id))
    chosen: dict[str, str] = {}
    taken = set()
    for _, name, id in sorted(scored, key=lambda each: -each[0]):
        if name not in chosen and id not in taken:
            chosen[name] = id
            taken.add(id)
    return chosen


def _setting(memory: Memory) -> object:
    """What a new version cannot change. A message would keep the old one's place in its thread."""
    return Space.of(memory), memory.thread and (memory.thread, memory.author, memory.occurred_at)


def _section(memory: Memory) -> object:
    return (
        _setting(memory),
        tuple(places.of(memory.metadata)[1:]),
        str(memory.metadata.get("entity")),
    )


def _words(memory: Memory) -> set[str]:
    return set(_WORD.findall(memory.content.casefold()))
