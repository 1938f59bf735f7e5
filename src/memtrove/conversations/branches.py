"""A conversation that goes another way: a regenerated answer, an edited turn, or a switch back.

The first message of the new branch supersedes the messages of the old one. What was made only from
those is retired, so that whatever it had superseded holds again.

A branch is known by what comes before it: the thread's first two messages, any three in a row, or
one with its id. With less, both stay current.
"""

from collections.abc import Sequence

import attrs

from memtrove.conversations.alignment import Pairs
from memtrove.conversations.slots import Sent, Slot, was_retired_with_its_branch
from memtrove.engine.labels import By
from memtrove.engine.transaction import Transaction
from memtrove.memories import editing
from memtrove.memories.reading import as_first_stored
from memtrove.model.memory import EventKind
from memtrove.model.records import Record


def follow(
    transaction: Transaction,
    sent: Sequence[Sent],
    slots: Sequence[Slot],
    pairs: Pairs,
    new: dict[int, Record],
) -> list[str]:
    """Make the branch that was sent the current one, and return the ids of what that discards.

    *new* holds the staged messages, by their index in *sent*.
    """
    if not pairs:
        return []
    revived = [slots[slot].record for slot in pairs.values() if slots[slot].discarded]
    back = [record for record in revived if record]
    fork = _switch(slots, pairs) if back else _fork(sent, slots, pairs)
    kept = set(pairs.values())
    left = [
        slot.record
        for index, slot in enumerate(slots)
        if index >= fork and index not in kept and slot.is_current and slot.record
    ]
    if not (back or left):
        return []
    _reinstate(transaction, slots, back)
    heads = [*back, *(record for at, record in new.items() if at > max(pairs))]
    live = (each for each in map(transaction.latest, heads) if each.is_live(transaction.now))
    _discard(transaction, left, next(live, None))
    gone = {slot.record.memory.id for slot in slots if slot.discarded and slot.record}
    _update_facts(transaction, gone, _ids(back), _ids(left))
    return [record.memory.id for record in left]


def _fork(sent: Sequence[Sent], slots: Sequence[Slot], pairs: Pairs) -> int:
    """The index of the first slot that the new messages replace. In doubt, they replace none."""
    start, fork = max(pairs) + 1, max(pairs.values()) + 1
    new = [each.message for each in sent[start : start + 2]]
    old = [slot.said for slot in slots[fork:] if slot.is_current and slot.said]
    if not (new and old) or sent[start].after_system:
        return len(slots)
    is_certain = any(slots[slot].has_id_of(sent[at]) for at, slot in pairs.items())
    is_placed = is_certain or pairs.get(0) == 0 or len(old) <= len(pairs)
    is_same_speaker = old[0].author == new[0].author and old[0].name in (None, new[0].name)
    is_rewording = old[0].content != new[0].content or new[0].author != "user"
    # A summary in the user's role, and then the user's next words.
    is_summary = [each.author for each in new] == ["user", "user"] != [e.author for e in old[:2]]
    replaces = is_placed and is_same_speaker and is_rewording and not is_summary
    return fork if replaces else len(slots)


def _switch(slots: Sequence[Slot], pairs: Pairs) -> int:
    """The index of the first slot that a switch back to a discarded branch leaves behind."""
    matched = list(pairs.values())
    first = next(at for at, slot in enumerate(matched) if slots[slot].discarded)
    index_of = {slot.record.number: at for at, slot in enumerate(slots) if slot.record}
    rival = matched[first]
    for _ in slots:  # the chain of rivals ends at the current branch
        if not slots[rival].discarded:
            return len(slots) if rival in matched else rival
        if (number := slots[rival].rival) is None:
            break
        rival = index_of[number]
    return matched[max(first - 1, 0)] + 1


def _reinstate(transaction: Transaction, slots: Sequence[Slot], back: Sequence[Record]) -> None:
    ids = _ids(back)
    for rival in (slot.record for slot in slots if slot.record):
        if not ids.isdisjoint(rival.supersedes):
            rest = tuple(id for id in rival.supersedes if id not in ids)
            record = attrs.evolve(rival.revised(transaction.now), supersedes=rest)
            transaction.save(record, rival, EventKind.EDITED)
    for record in back:
        if was_retired_with_its_branch(transaction.handle, record):
            editing.unhide(transaction, transaction.latest(record))


def _discard(transaction: Transaction, left: Sequence[Record], head: Record | None) -> None:
    """Without a live *head* to supersede them, the messages are retired."""
    for record in map(transaction.latest, left):
        if head:
            transaction.log(record, EventKind.SUPERSEDED, head.memory.id)
        elif record.hidden is None:
            editing.hide(transaction, record, EventKind.RETIRED, editing.DISCARDED)
    if head and left:
        linked = attrs.evolve(head, supersedes=(*head.supersedes, *(r.memory.id for r in left)))
        if head.number:
            transaction.save(linked.revised(transaction.now), head, EventKind.EDITED)
        else:  # it is new
            transaction.stage(linked, None)


def _update_facts(transaction: Transaction, gone: set[str], back: set[str], left: set[str]) -> None:
    """Restore what was made from the messages that are *back*, and retire what has no source left.

    *gone* holds the messages that were discarded before.
    """
    handle, gone = transaction.handle, (gone - back) | left
    while back or left:
        where = handle.own(labels=handle.label(By.SOURCE, *back, *left), hidden=None)
        restored, retired = set(), set()
        for record in map(transaction.latest, transaction.read(where)):
            id, sources = record.memory.id, set(record.memory.sources) - set(record.supersedes)
            if record.hidden is None:
                if sources and sources <= gone and as_first_stored(handle, record).sources:
                    editing.hide(transaction, record, EventKind.RETIRED, editing.DISCARDED)
                    retired.add(id)
            elif back.intersection(sources) and was_retired_with_its_branch(handle, record):
                editing.unhide(transaction, record)
                restored.add(id)
        back, left, gone = restored, retired, (gone - restored) | retired


def _ids(records: Sequence[Record]) -> set[str]:
    return {record.memory.id for record in records}
