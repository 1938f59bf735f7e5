"""A profile's lines: which of them change which, and which fit into a context."""

import collections
import functools
from collections.abc import Iterator, Mapping, Sequence
from datetime import tzinfo

import attrs

from memtrove.model.memory import Memory
from memtrove.model.statements import ProfileLine, Statement
from memtrove.profile import judging, shelves, wording

_ONE_AT_A_TIME = frozenset({"home", "work", "diet", "unit", "language"})
"""Subjects on which a later statement may outdate an earlier one without saying so."""
_MOST_CHANGES = 2
_VITAL, _BEARING = 2.0, 1.0
"""What is added to a line's score, which is at most 1, to give its claim to room."""


@attrs.define(eq=False, slots=False)
class Line:
    """A line of a profile, with all that decides its place in a context."""

    shown: ProfileLine
    memory: Memory
    number: int
    statement: Statement
    changed_by: list["Line"] = attrs.Factory(list)
    """Later lines that may outdate it, without which it is never given."""
    written: dict[tzinfo, tuple[str, int]] = attrs.Factory(dict)
    """Its text in a context and the tokens of that, kept from one prompt to the next."""

    @functools.cached_property
    def stems(self) -> frozenset[str]:
        return wording.stems(self.shown.text)

    @functools.cached_property
    def claim(self) -> float:
        """How much it deserves room whatever the prompt. Of two, the shorter deserves more."""
        if self.shown.pinned:
            return 2 * _VITAL + _BEARING
        is_vital = self.statement.kind in ("safety", "instruction")
        if is_vital and shelves.of(self.statement) == self.statement.kind:
            return _VITAL + self.statement.score + (self.statement.kind == "safety") / 4
        return self.statement.score * min(1, (100 / max(1, len(self.shown.text))) ** 0.25)

    @property
    def is_weak(self) -> bool:
        """Whether it is given only for the sake of a line that it changes."""
        return self.statement.score < judging.LEAST_SCORE and not self.shown.pinned


def linked(lines: Sequence[Line]) -> list[Line]:
    """*lines* in the order in which they were said, each knowing what changes it."""
    ordered = sorted(lines, key=lambda it: (it.shown.said_at, it.number, it.statement.start))
    latest: dict[str, Line] = {}
    changes = collections.defaultdict[str, set[int]](set)  # places, by word and by "#subject"
    for place, line in reversed(list(enumerate(ordered))):
        subjects = set(line.statement.subjects)
        about = {f"#{name}" for name in subjects}
        if not line.is_weak:
            by_word, by_subject = (
                {at for each in keys for at in changes.get(each, ())}
                for keys in (line.stems if changes else (), about)
            )
            later = [at for at in by_word | by_subject if ordered[at].memory is not line.memory]
            later.sort(key=lambda at: (at in by_subject, at in by_word, at), reverse=True)
            nearest = later[:_MOST_CHANGES] + [at for at in later if at in by_word][:1]
            restated = [latest[name] for name in sorted(subjects & latest.keys())]
            found = [ordered[at] for at in nearest] + restated
            line.changed_by = [e for e in dict.fromkeys(found) if e.memory is not line.memory]
        if line.statement.score >= shelves.LIKELY:
            latest = dict.fromkeys(subjects & _ONE_AT_A_TIME, line) | latest
        for each in line.stems | about if line.statement.changes else ():
            changes[each].add(place)
    needed = {later for line in ordered for later in line.changed_by}
    return [line for line in ordered if not line.is_weak or line in needed]


def chosen(costs: Mapping[Line, int], room: int, bearing: Mapping[Line, float]) -> list[Line]:
    """Those of the lines in *costs* that get a share of *room*, in their own order.

    Pinned lines come first, then safety and instructions, then what bears on the prompt.
    *bearing* says how much each does, from 0 to 1.
    """
    taken: set[Line] = set()
    cheapest = min(costs.values(), default=0)
    claims = {line: (line.claim + _BEARING * bearing[line], line.number) for line in costs}
    for line in sorted(costs, key=claims.__getitem__, reverse=True):
        if room < cheapest:
            break
        if line in taken or line.is_weak or costs[line] > room:
            continue
        group = {each for each in _with_changes(line) if each in costs} - taken
        if (cost := sum(costs[each] for each in group)) <= room:
            taken |= group
            room -= cost
    return [line for line in costs if line in taken]


def _with_changes(line: Line) -> Iterator[Line]:
    queue = [line]
    for each in queue:
        yield each
        queue += (later for later in each.changed_by if later not in queue)
