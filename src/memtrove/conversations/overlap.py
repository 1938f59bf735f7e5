"""Which of the messages that a caller sends are new to their thread.

Messages are known by their place among the others, never by their text alone. Where that leaves
a doubt, they count as new: a message stored twice does less harm than one that is lost.
"""

import difflib
from collections.abc import Hashable, Sequence

_TELLING_START = 2
"""This many messages that equal the thread's first ones are no coincidence."""
_TELLING_RUN = 3
"""Nor are this many in a row anywhere else. Two can be: "yes", and the same reply as before."""


def new_among(sent: Sequence[Hashable], thread: Sequence[Hashable], *, whole: bool) -> list[int]:
    """The indices of what is new in *sent*.

    Args:
        sent: The whole conversation, its last part, or only its new messages.
        thread: The last messages that are stored, with `None` for each that was purged.
        whole: Whether those are all of the thread.
    """
    pairs = zip(thread, sent, strict=False)
    if whole and len(thread) <= len(sent) and all(old in (None, new) for old, new in pairs):
        return list(range(len(thread), len(sent)))
    after_overlap = list(range(_overlap(thread, sent), len(sent)))
    return after_overlap and min(after_overlap, _aligned(thread, sent, whole=whole), key=len)


def _overlap(thread: Sequence[Hashable], sent: Sequence[Hashable]) -> int:
    """The length of the longest end of *thread* that *sent* starts with."""
    for size in range(min(len(thread), len(sent)), 0, -1):
        if all(thread[at - size] == sent[at] for at in range(size)):
            return size
    return 0


def _aligned(thread: Sequence[Hashable], sent: Sequence[Hashable], *, whole: bool) -> list[int]:
    """What is new in a conversation that was changed: regenerated, edited or summarised."""
    new: list[int] = []
    recognised = False
    steps = difflib.SequenceMatcher(None, thread, sent, autojunk=False).get_opcodes()
    for step, first, last, start, end in steps:
        if step == "equal":
            telling = _TELLING_START if whole and first == start == 0 else _TELLING_RUN
            recognised |= end - start >= telling
            is_new = end - start < telling and new[-1:] == [start - 1]  # the new branch goes on
        elif list(thread[first:last]) == [None] * (end - start):
            is_new = False
        else:  # a summary is sent before the messages that it was stored after
            is_new = start > 0 or not set(sent[:end]).issubset(thread)
        new += range(start, end) if is_new else ()
    return new if recognised else list(range(len(sent)))
