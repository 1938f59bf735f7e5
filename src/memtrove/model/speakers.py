"""The speaker's name and the id that a chat message was sent with."""

from memtrove.model.memory import Memory

KEY = "sent_as"
"""The entry of the metadata that holds `name` and `id`, or one of them."""


def name_of(memory: Memory) -> str | None:
    return _field(memory, "name")


def id_of(memory: Memory) -> str | None:
    return _field(memory, "id")


def _field(memory: Memory, name: str) -> str | None:
    entry = memory.metadata.get(KEY)
    value = entry.get(name) if isinstance(entry, dict) else None
    return value if isinstance(value, str) else None
