"""Signals: an edit that points another agent at the memory. `agents.inbox` receives them."""

from datetime import datetime

import attrs

from memtrove.engine.transaction import Transaction
from memtrove.errors import InvalidInput
from memtrove.model import codec
from memtrove.model.memory import EventKind, Visibility, new_id
from memtrove.model.records import Item, Record
from memtrove.model.values import Value
from memtrove.model.writes import PutItem


@attrs.frozen(kw_only=True)
class Signal(Value):
    """A request to look at a memory."""

    id: str
    memory_id: str
    sender: str | None
    sent_at: datetime
    version: int
    """The memory's version at the time, or when it took in the one that was signalled."""


def send(transaction: Transaction, record: Record, to: str, collection: str | None) -> None:
    memory, handle = record.memory, transaction.handle
    if memory.visibility == Visibility.AGENT:
        raise InvalidInput("signal needs a shared memory, and this one is private to its agent.")
    if collection == "me" or collection not in (None, memory.project):
        raise InvalidInput(
            f"collection {collection!r} is not this memory's shared project: "
            f"give {memory.project!r}, or leave it out."
        )
    recipient = memory.agent if to == "owner" else handle.secrets.screen_name(to, "signal")
    if recipient is None:
        raise InvalidInput("signal is 'owner', but no agent created this memory: name a recipient.")
    # The id starts with a count, which keeps signals in order when the clock stands still.
    waiting = handle.storage.items(memory.project, item_kind(recipient))
    place = max((int(item.key[:8], 16) for item in waiting), default=0) + 1
    signal = Signal(
        id=f"{place:08x}{new_id()}",
        memory_id=memory.id,
        sender=handle.agent,
        sent_at=transaction.now,
        version=memory.version,
    )
    item = Item(memory.project, item_kind(recipient), signal.id, codec.to_json(signal))
    transaction.write(PutItem(item))
    transaction.log(record, EventKind.SIGNALLED, recipient)


def item_kind(recipient: str) -> str:
    """The kind of the items that hold the signals for *recipient*."""
    return f"signal:{recipient}"
