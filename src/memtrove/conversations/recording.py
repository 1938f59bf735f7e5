"""Storing the messages of a conversation, each one once."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from memtrove.conversations import facts
from memtrove.conversations import messages as reader
from memtrove.conversations.messages import Message
from memtrove.conversations.overlap import new_among
from memtrove.engine.handle import Handle
from memtrove.engine.labels import By
from memtrove.engine.transaction import Transaction, transact
from memtrove.errors import MemtroveError
from memtrove.logs import warn
from memtrove.memories import adding
from memtrove.memories.drafts import NewMemory
from memtrove.model import checks
from memtrove.model.filters import Filter, Space
from memtrove.model.memory import EventKind, Memory
from memtrove.model.records import Record
from memtrove.model.values import Value

_LOOK_BACK = 100
"""A thread is read as far back as twice the messages sent and this many, for dropped branches."""


@attrs.frozen
class Recorded(Value):
    """The result of `add_messages`."""

    messages: list[Memory]
    """The messages that were new, in order."""
    facts: list[Memory] = attrs.Factory(list)
    """What the extractor drew from them."""
    extractor_error: str | None = None
    """What went wrong, if the extractor failed or some of its facts were refused."""


def add_messages(
    handle: Handle,
    messages: object,
    *,
    thread: str,
    include: object,
    append: bool,
    fields: Mapping[str, Any],
) -> Recorded:
    """*fields* are further arguments of `add`, for each message."""
    thread = checks.text(thread, "thread", handle.limits.name_length)
    checks.flag(append, "append")
    adding.draft(handle, NewMemory("?", **fields))  # refused even if no message is new
    sent = [  # as they would be stored, so that a masked one is known again
        Message(author, handle.secrets.screen(content, "A message"))
        for author, content in reader.read(messages, include, handle.limits)
    ]

    def decide(transaction: Transaction) -> list[Memory]:
        new = sent if append or not sent else _new_messages(transaction, thread, sent)
        items = [
            NewMemory(content, type="message", author=author, thread=thread, **fields)
            for author, content in new
        ]
        stored = []
        for record in adding.draft_each(handle, items):
            if isinstance(record, MemtroveError):
                raise record
            stored.append(transaction.save(record, None, EventKind.CREATED).memory)
        return stored

    stored = transact(handle, decide)
    if not stored or handle.core.options.extractor is None:
        return Recorded(stored)
    extraction = facts.extract(handle, stored)
    if extraction.error:
        warn(f"The messages are stored, but facts may be missing. {extraction.error}")
    return Recorded(stored, extraction.facts, extraction.error)


def _new_messages(transaction: Transaction, thread: str, sent: Sequence[Message]) -> list[Message]:
    """Forgotten messages count as stored, so that sending them again does not bring them back."""
    handle, most = transaction.handle, 2 * len(sent) + _LOOK_BACK
    where = Filter(
        spaces=[Space(handle.project)], labels=handle.label(By.THREAD, thread), hidden=None
    )
    _guard_the_end(transaction, where)
    records = {record.number: record for record in handle.records(where, limit=most)}
    cards = handle.storage.cards(attrs.evolve(where, labels=(), numbers=records.keys()))
    members = {card.position or 0: records[card.number] for card in cards}
    whole = len(records) < most
    stored: list[Message | None] = []
    for position in range(0 if whole else min(members, default=0), max(members, default=-1) + 1):
        if position not in members:
            stored.append(None)
        elif (memory := _as_first_stored(handle, members[position])).type == "message":
            stored.append(Message(memory.author or "", memory.content))
    return [sent[index] for index in new_among(sent, stored, whole=whole)]


def _guard_the_end(transaction: Transaction, thread: Filter) -> None:
    """Make the commit conflict if someone else adds to the thread from now on."""
    handle, unlabelled = transaction.handle, attrs.evolve(thread, labels=())
    last = handle.records(thread, limit=1) or transaction.read(thread)
    while last:  # until the stretch after the last known member is empty
        cards = handle.storage.cards(attrs.evolve(unlabelled, numbers=[r.number for r in last]))
        end = max((card.position or 0 for card in cards), default=0)
        after = [(card.thread or 0, end + 1, end + _LOOK_BACK) for card in cards[:1]]
        last = transaction.read(attrs.evolve(unlabelled, spans=after) if cards else thread)


def _as_first_stored(handle: Handle, record: Record) -> Memory:
    """The caller's copy of a message knows nothing of later edits."""
    events = handle.storage.history(record) if record.memory.version > 1 else []
    return events[0].memory if events else record.memory
