"""A claim is a memory's key or its normalised text. Two memories with one claim are duplicates."""

from collections.abc import Iterable

from memtrove.engine import labels
from memtrove.engine.labels import By
from memtrove.model.filters import Space
from memtrove.model.memory import Memory
from memtrove.text import sameness

Claim = tuple[By, str, str]
"""A key or an identity, its value, and the private owner."""


def claim_of(memory: Memory) -> Claim | None:
    """The claim of *memory*, or `None` if `add` never treats it as a duplicate."""
    owner = Space.of(memory).owner
    if memory.key is not None:
        return By.KEY, memory.key, owner
    identity = sameness.identity(memory)
    return None if identity is None else (By.IDENTITY, identity, owner)


def labels_of(project: str, claims: Iterable[Claim | None]) -> list[int]:
    """Whatever holds one of *claims* has one of these labels."""
    named = filter(None, claims)
    return [label for by, value, _ in named for label in labels.group([project], by, value)]
