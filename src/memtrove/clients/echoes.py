"""Captured messages that repeat a memory, and so must not outlast it."""

from collections.abc import Collection, Iterable

from memtrove.model.memory import Memory, happened
from memtrove.projects import captured
from memtrove.store import MemoryStore
from memtrove.text.repetition import repeats


def withdrawn(store: MemoryStore, messages: Collection[Memory]) -> set[str]:
    """The ids of the *messages* that repeat what *store* has since forgotten, lost or corrected."""
    if not messages:
        return set()
    links = {message.id: captured.repeated_by(message) for message in messages}
    linked = store.list(ids={id for ids in links.values() for id in ids})
    current = {memory.id: memory.content for memory in linked if not memory.superseded_by}
    forgotten = list(store.list(forgotten=True))
    return {
        message.id
        for message in messages
        if not all(repeats(message.content, current.get(id, "")) for id in links[message.id])
        or repeats_any(message.content, forgotten, happened(message).timestamp())
    }


def repeats_any(text: str, forgotten: Iterable[Memory], said_at: float) -> bool:
    """What is said after a memory was forgotten is said anew, and often corrects it."""
    later = (each for each in forgotten if each.updated_at.timestamp() >= said_at)
    return any(repeats(text, memory.content) for memory in later)
