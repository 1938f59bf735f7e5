"""Where a coding agent's hooks keep the conversations that they capture."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from memtrove.model.memory import Memory

REPEATS = "repeats"
"""The entry of a message's metadata that lists the memories which it took its words from."""


def project_of(parent: str) -> str:
    """A project of its own, so that no amount of talk sways a search of *parent*."""
    return f"{parent}/@captured"


def parent_of(project: str) -> str:
    return project.removesuffix(project_of(""))


def repeated_by(message: "Memory") -> list[str]:
    ids = message.metadata.get(REPEATS)
    return [id for id in ids if isinstance(id, str) and id] if isinstance(ids, list) else []
