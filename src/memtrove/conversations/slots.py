"""A stored thread, read as the slots that a caller's messages are compared with."""

import functools
from collections.abc import Sequence

import attrs

from memtrove.conversations.messages import Message, author_of
from memtrove.engine.handle import Handle
from memtrove.engine.labels import By
from memtrove.memories import traces
from memtrove.memories.editing import DISCARDED
from memtrove.memories.reading import as_first_stored
from memtrove.memories.traces import Trace, fingerprint
from memtrove.model import speakers
from memtrove.model.filters import Filter, Space
from memtrove.model.memory import EventKind, happened
from memtrove.model.records import Record
from memtrove.screening import secrets


@attrs.frozen
class Sent:
    """A caller's message, as it would be stored."""

    message: Message
    problem: str | None = None
    """What had to be changed for that."""
    secret_kinds: tuple[str, ...] = ()
    """The kinds of secret that were masked in it."""
    after_system: bool = False
    """Whether a system message stood before it, which may be a summary of turns left out."""

    @functools.cached_property
    def masked(self) -> str:
        return secrets.masked(self.message.content)


@attrs.frozen(kw_only=True)
class Slot:
    """One place in a thread: a message, the trace of a purged one, or a gap without a trace."""

    record: Record | None = None
    said: Message | None = None
    """As first stored, since the caller's copy knows nothing of later edits."""
    trace: Trace | None = None
    day: int | None = None
    withdrawn: bool = False
    """Whether it was forgotten, purged or edited."""
    discarded: bool = False
    rival: int | None = None
    """The number of the message that discarded it."""
    may_hold_thoughts: bool = False

    @property
    def is_gap(self) -> bool:
        return not (self.said or self.trace)

    @property
    def is_current(self) -> bool:
        return self.said is not None and not self.discarded

    def holds(self, sent: Sent, *, by_id: bool) -> bool:
        """Whether *sent* may be this message. A name or id that was not stored cannot differ."""
        new, old, trace = sent.message, self.said, self.trace
        if by_id and self.has_id_of(sent) is False:
            return False
        if old:
            after_thoughts = self.may_hold_thoughts and old.content.endswith(f"\n{new.content}")
            is_text = old.content == new.content or after_thoughts
            return is_text and old.author == new.author and old.name in (None, new.name)
        if trace:
            is_text = trace.text == fingerprint(trace.salt, sent.masked)
            return is_text and trace.name in (None, fingerprint(trace.salt, new.name or ""))
        return True

    def has_id_of(self, sent: Sent) -> bool | None:
        """`None` unless both have an id."""
        id = sent.message.id
        if id and self.said and self.said.id:
            return self.said.id == id
        if id and self.trace and self.trace.id:
            return self.trace.id == fingerprint(self.trace.salt, id)
        return None


def members(handle: Handle, thread: str) -> Filter:
    spaces = [Space(handle.project)]
    return Filter(spaces=spaces, labels=handle.label(By.THREAD, thread), hidden=None)


def read(handle: Handle, thread: str, most: int | None) -> tuple[list[Slot], bool]:
    """The slots of the thread's *most* last members, and whether those are all of it."""
    where = members(handle, thread)
    records = handle.records(where, limit=most)
    whole = most is None or len(records) < most
    cards = handle.storage.cards(
        attrs.evolve(where, labels=(), numbers=[r.number for r in records])
    )
    positions: dict[float, int] = {card.number: card.position or 0 for card in cards}
    slots = _of_records(handle, records)
    for trace in traces.of_thread(handle, thread):
        if whole or trace.number > records[-1].number:
            slots[trace.number] = Slot(trace=trace, day=trace.day, withdrawn=True)
            positions[trace.number] = trace.position
    # Numbers give the order, because a purged last message hands its position on.
    ordered: list[Slot] = []
    taken = set(positions.values())
    expected = 0 if whole else min(taken, default=0)
    for number, position in sorted(positions.items()):
        ordered += (Slot() for gap in range(expected, position) if gap not in taken)
        expected = max(expected, position + 1)
        ordered += [slots[number]] if number in slots else []
    return ordered, whole


def was_retired_with_its_branch(handle: Handle, record: Record) -> bool:
    events = handle.storage.history(record) if record.hidden == EventKind.RETIRED else []
    return [each.detail for each in events if each.kind == EventKind.RETIRED][-1:] == [DISCARDED]


def _of_records(handle: Handle, records: Sequence[Record]) -> dict[float, Slot]:
    firsts = ((record, as_first_stored(handle, record)) for record in records)
    messages = [(record, first) for record, first in firsts if first.type == "message"]
    rivals = {older: record.number for record, _ in messages for older in record.supersedes}
    return {
        record.number: Slot(
            record=record,
            said=Message(
                author_of(first.author or ""),
                handle.secrets.hide(first.content),  # it may have been stored unmasked
                speakers.name_of(first),
                speakers.id_of(first),
            ),
            day=happened(first).toordinal(),
            withdrawn=record.hidden == EventKind.FORGOTTEN
            or record.memory.content != first.content,
            discarded=first.id in rivals or was_retired_with_its_branch(handle, record),
            rival=rivals.get(first.id),
            may_hold_thoughts=first.author == "model",  # how Gemini's turns used to be stored
        )
        for record, first in messages
    }
