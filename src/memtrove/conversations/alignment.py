"""Which of the messages that a caller sends a thread has already.

Messages are known by their place among the others, never by their text alone. Where that leaves
a doubt, they count as new: a message stored twice does less harm than one that is lost.
"""

import bisect
import collections
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs

from memtrove.conversations.slots import Sent, Slot

Pairs = dict[int, int]
"""From the index of a sent message to that of its slot, in the order sent."""

_TELLING_START = 2
"""This many messages that equal the thread's first ones are no coincidence."""
_TELLING_RUN = 3
"""Nor are this many in a row anywhere else. Two can be: "yes", and the same reply as before."""
_NEARBY = 32
"""How many slots with one text are tried after the last match, and as many at the thread's end."""


class _Run(NamedTuple):
    """Sent messages that equal slots in a row."""

    start: int
    slot: int
    size: int

    @property
    def end(self) -> int:
        return self.slot + self.size


def align(sent: Sequence[Sent], slots: Sequence[Slot], *, whole: bool, day: int | None) -> Pairs:
    """Pair each message that is sent again with its slot.

    Args:
        sent: The whole conversation, parts of it, or only its new messages.
        slots: The thread's last ones.
        whole: Whether those are all of the thread.
        day: The ordinal of the date that the caller gave, if any.
    """
    pairs = _Comparison(sent, slots, whole, by_id=True).pairs()
    if len(pairs) < len(sent) and any(each.message.id for each in sent):
        # Some clients make up new ids for the whole conversation each time that they send it.
        blind = _Comparison(sent, slots, whole, by_id=False).pairs()
        agrees = all(blind.get(at) == slot for at, slot in pairs.items())
        if agrees and whole and _is_history(sent, slots, blind):
            pairs = blind
    known = [slots[slot] for slot in pairs.values()]
    days = {slot.day for slot in known} - {None}
    is_certain = any(slots[slot].has_id_of(sent[at]) for at, slot in pairs.items())
    if day is None or day in days or len(days) != 1 or is_certain:
        return pairs
    if has_several_turns(sent):
        is_said_again = len(pairs) == len(sent) and not any(slot.withdrawn for slot in known)
    else:
        is_said_again = len(pairs) == len(sent) or max(pairs.values()) < tip_of(slots)
    if not is_said_again:
        return pairs
    that_day = [index for index, slot in enumerate(slots) if slot.day == day]
    again = _Comparison(sent, [slots[index] for index in that_day], True, by_id=True).pairs()
    return {at: that_day[slot] for at, slot in again.items()}


def has_several_turns(sent: Sequence[Sent]) -> bool:
    speakers = itertools.groupby(each.message.author for each in sent)
    return [author for author, _ in speakers].count("user") > 1


def tip_of(slots: Sequence[Slot]) -> int:
    """The index of the last current message, or -1."""
    return next((at for at in reversed(range(len(slots))) if slots[at].is_current), -1)


def _is_history(sent: Sequence[Sent], slots: Sequence[Slot], pairs: Pairs) -> bool:
    """Whether *sent* is the thread from its start, and not one turn that is said again."""
    if pairs.get(0) != 0 or len(pairs) < _TELLING_START:
        return False
    has_withdrawn = any(slots[slot].withdrawn for slot in pairs.values())
    return len(pairs) < len(sent) or (has_withdrawn and has_several_turns(sent))


def _enclose_a_summary(runs: Sequence[_Run]) -> bool:
    """Whether they are a summary, what it was stored after, and what was stored after it."""
    match runs:
        case summary, kept, later:
            is_unbroken = later.start == summary.start + summary.size + kept.size
            return is_unbroken and (kept.end, summary.end) == (summary.slot, later.slot)
    return False


@attrs.define
class _Comparison:
    """One pass over the sent messages, which takes the longest run at each step."""

    sent: Sequence[Sent]
    slots: Sequence[Slot]
    whole: bool
    by_id: bool
    _tip: int = attrs.field(init=False)
    _taken: set[int] = attrs.field(factory=set, init=False)
    _by_text: dict[str | None, list[int]] = attrs.field(init=False)
    """Slots whose text cannot be looked up are under `None`."""

    def __attrs_post_init__(self) -> None:
        self._tip, self._by_text = tip_of(self.slots), collections.defaultdict(list)
        for index, slot in enumerate(self.slots):
            if not slot.is_gap:
                text = slot.said.content if slot.said and not slot.may_hold_thoughts else None
                self._by_text[text].append(index)

    def pairs(self) -> Pairs:
        """The runs up to the last one that is no coincidence."""
        runs: list[_Run] = []
        trusted = 0
        for run in self._runs():
            runs.append(run)
            goes_on = trusted and self._goes_on(run, runs[trusted - 1])
            if goes_on or self._is_telling(run) or _enclose_a_summary(runs[-3:]):
                trusted = len(runs)
        return {run.start + n: run.slot + n for run in runs[:trusted] for n in range(run.size)}

    def _runs(self) -> Iterator[_Run]:
        start, last = 0, _Run(0, 0, 0)
        while start < len(self.sent):
            run = self._longest(start, last)
            if run is None:
                start += 1
                continue
            yield run
            self._taken.update(range(run.slot, run.end))
            start, last = start + run.size, run

    def _longest(self, start: int, last: _Run) -> _Run | None:
        best: _Run | None = None
        for slot in self._candidates(start, last):
            size = best.size if best else 0
            if self._holds(slot + size, start + size) or slot + size - 1 == self._tip:
                run = self._run_from(start, slot)
                if not best or run.end - 1 != self._tip:
                    is_better = run.size > size
                elif not start or len(self.sent) - start - run.size <= 2:  # at most a turn follows
                    is_better = run.size >= size
                else:  # the thread's last turn may have been said before too
                    is_better = run.size > max(size, _TELLING_RUN - 1)
                best = run if is_better else best
        if best and self._tip in self._taken and best.slot <= self._tip:
            # What follows the thread's end is new, unless that end was a summary, which is sent
            # before the messages that it was stored after.
            is_summarised = last.size == 1 and best.end == last.slot and best.size > 1
            return best if is_summarised else None
        return best

    def _candidates(self, start: int, last: _Run) -> Iterator[int]:
        """The slots that a run may start at: those after the last match first."""
        yield last.end
        is_past_the_end = self._tip in self._taken
        for text in (self.sent[start].message.content, None):
            slots = self._by_text.get(text, [])
            if start:
                after = bisect.bisect_left(slots, last.end)
                slots = list(dict.fromkeys(slots[after : after + _NEARBY] + slots[-_NEARBY:]))
            yield from (s for s in slots if not (is_past_the_end and self.slots[s].discarded))

    def _run_from(self, start: int, slot: int) -> _Run:
        size = 0
        while self._holds(slot + size, start + size):
            size += 1
        while size and self.slots[slot + size - 1].is_gap:  # a gap is known by what follows it
            size -= 1
        return _Run(start, slot, size)

    def _holds(self, slot: int, at: int) -> bool:
        return (
            slot < len(self.slots)
            and at < len(self.sent)
            and slot not in self._taken
            and self.slots[slot].holds(self.sent[at], by_id=self.by_id)
        )

    def _is_telling(self, run: _Run) -> bool:
        """Whether the run is a resend, whatever comes before it."""
        slots = self.slots[run.slot : run.end]
        sent = self.sent[run.start : run.start + run.size]
        if run.size >= _TELLING_RUN or any(map(Slot.has_id_of, slots, sent)):
            return True
        at_the_end = run.end > self._tip and not slots[-1].discarded
        if run.start:  # a summary or the thread's first message, and then its end
            signs = run.size > 1, self.whole and 0 in self._taken, len(self.sent) > run.size + 1
            return run.start == 1 and at_the_end and sum(signs) > 1
        if at_the_end or (self.whole and run.slot == 0 and run.size >= _TELLING_START):
            return True
        # What was withdrawn stays away when only its turn is sent again, for another answer.
        is_last_turn = not any(
            later.is_current and later.said and later.said.author == "user"
            for later in self.slots[run.end :]
        )
        return any(slot.withdrawn for slot in slots) and (is_last_turn or run.size > 1)

    def _goes_on(self, run: _Run, anchor: _Run) -> bool:
        """Whether a short run carries on a resend, past a branch, a cut or a summary."""
        if run.slot < anchor.end:
            return run.size > 1 and run.end == anchor.slot
        first = self.slots[run.slot]
        skipped = [each.said for each in self.slots[anchor.end : run.slot] if each.is_current]
        inserted = run.start - anchor.start - anchor.size
        at_the_end = run.end > self._tip and not first.discarded
        if inserted:
            is_summary = len(skipped) > inserted and run.start + run.size < len(self.sent)
            return at_the_end and (run.size > 1 or is_summary or not skipped)
        author = self.sent[run.start].message.author
        is_retold = all(said and said.author == author for said in skipped)
        return run.size > 1 or at_the_end or is_retold or first.discarded
