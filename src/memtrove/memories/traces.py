"""What is kept of a purged message, so that its conversation does not bring it back.

A fingerprint has sixteen bits and a salt of its own. That is enough to tell whether the message
at one place of a conversation is the purged one. Countless texts share each fingerprint, and equal
texts get different ones.
"""

import collections
import hashlib
from collections.abc import Iterable
from typing import NamedTuple

from memtrove.engine.handle import Handle
from memtrove.engine.transaction import Transaction
from memtrove.memories.reading import as_first_stored
from memtrove.model import speakers
from memtrove.model.filters import digest
from memtrove.model.memory import Visibility, happened, new_id
from memtrove.model.records import Item, Record
from memtrove.screening import secrets

KIND = "purged messages"
SOURCE = "source of a purged memory"
_WIPE = "purged conversations"


class Trace(NamedTuple):
    """Where and when a purged message stood, with fingerprints of its text, speaker and id."""

    number: float
    """The record's. After an import, it lies between those of the messages around it."""
    position: int
    day: int
    """The date's ordinal."""
    salt: str
    text: str
    """Of the text with its secrets masked."""
    name: str | None
    id: str | None


def fingerprint(salt: str, text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=2, key=salt.encode()).hexdigest()


def of_thread(handle: Handle, thread: str) -> list[Trace]:
    return held_by(handle.item(KIND, key_of(handle.project, thread)))


def of_wipe(handle: Handle) -> Item:
    """When the project's captured messages were all purged. It is kept without its name."""
    key = key_of(handle.project, "")
    return next(iter(handle.storage.items("", _WIPE, key)), Item("", _WIPE, key, {}))


def held_by(item: Item) -> list[Trace]:
    return [Trace(*fields) for fields in item.data.get("traces", ())]


def leave(transaction: Transaction, records: Iterable[Record]) -> None:
    """Stage a trace of each of *records* that is a shared message of a thread."""
    handle = transaction.handle
    messages = {
        record.number: record
        for record in records
        if record.memory.thread and record.memory.visibility == Visibility.PROJECT
    }
    if not messages:
        return
    left = collections.defaultdict(list)
    for card in handle.storage.cards(handle.own(numbers=list(messages), hidden=None)):
        memory, salt = as_first_stored(handle, messages[card.number]), new_id()
        if memory.type == "message" and memory.thread:
            said = secrets.masked(memory.content), speakers.name_of(memory), speakers.id_of(memory)
            prints = (each and fingerprint(salt, each) for each in said)
            day = happened(memory).toordinal()
            left[memory.thread].append([card.number, card.position or 0, day, salt, *prints])
    for thread, traces in left.items():
        item = handle.item(KIND, key_of(handle.project, thread))
        transaction.put_item(item, {"traces": [*item.data.get("traces", ()), *traces]})


def mark_sources(transaction: Transaction, purged: Iterable[Record]) -> None:
    """Note the messages that *purged* memories were drawn from, and that could give them again."""
    handle = transaction.handle
    ids = {id for record in purged for id in record.memory.sources}
    for source in handle.records(handle.own(ids=ids, hidden=None)) if ids else ():
        item = handle.item(SOURCE, source.memory.id)
        if source.memory.type == "message" and not item.version:
            transaction.put_item(item, {})


def is_source_of_purged(handle: Handle, id: str) -> bool:
    return handle.item(SOURCE, id).version > 0


def sources_of_purged(handle: Handle) -> set[str]:
    return {item.key for item in handle.storage.items(handle.project, SOURCE)}


def key_of(project: str, thread: str) -> str:
    return str(digest(project, thread))
