"""What a profile is made of."""

from datetime import datetime
from typing import Literal

import attrs

from memtrove.model.values import Value

Kind = Literal["safety", "instruction", "fact", "preference"]


@attrs.frozen
class Statement:
    """Where a memory says something that will matter later. It is derived, and holds no text."""

    start: int
    end: int
    """A sentence of the content, with the one before it if it leans on that."""
    kind: Kind
    score: float
    """From 0 to 1: how sure it is that this will matter."""
    subjects: tuple[str, ...] = ()
    """What it is about, such as "home" or "diet"."""
    changes: bool = False
    """Whether it says that something is no longer as it was."""
    answers: str = ""
    """For a short answer, a fingerprint of the question without which it says nothing."""


@attrs.frozen(kw_only=True)
class ProfileLine(Value):
    """One entry of `profile`: something that the user said, in their own words."""

    id: str
    """The same wherever and whenever this sentence is said."""
    text: str
    kind: Kind
    said_at: datetime
    """When it was last said."""
    source: str
    """The id of the memory that holds it."""
    pinned: bool = False
    question: str | None = None
    """The assistant's question, if *text* is a short answer to it."""
