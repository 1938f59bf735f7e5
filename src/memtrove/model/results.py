"""What the store's verbs return."""

from enum import StrEnum
from typing import Any

import attrs

from memtrove.errors import MemtroveError
from memtrove.model.memory import Memory
from memtrove.model.values import Value


class Disposition(StrEnum):
    """What `add` did."""

    CREATED = "created"
    MATCHED = "matched"
    UPDATED = "updated"


@attrs.frozen
class Added(Value):
    """The result of `add`."""

    memory: Memory
    disposition: Disposition
    event_id: str
    masked: tuple[str, ...] = ()
    """The kinds of secret that were masked in what was given."""


@attrs.frozen
class Outcome(Value):
    """How one item of `add_many` fared: it has either `data` or an `error`."""

    index: int
    data: Added | None = None
    error: MemtroveError | None = None

    @property
    def ok(self) -> bool:
        return self.error is None

    def to_dict(self) -> dict[str, Any]:
        """Convert the outcome for `json.dumps`.

        Returns:
            Its fields and `ok`. An error is an object with a `type` and a `message`.
        """
        error = self.error and {"type": type(self.error).__name__, "message": str(self.error)}
        data = self.data and self.data.to_dict()
        return {"index": self.index, "data": data, "error": error, "ok": self.ok}


@attrs.frozen
class Edited(Value):
    """The result of `edit`."""

    memory: Memory
    output: Memory | None = None
    """The fact that `output=` made."""
    masked: tuple[str, ...] = ()
    """The kinds of secret that were masked in what was given."""


@attrs.frozen(kw_only=True)
class Hit(Value):
    """A memory that a search found."""

    memory: Memory
    score: float
    """Higher is better. Comparable within one search only."""
    relevance: float = 0.0
    """How surely it bears on the query, from 0 to 1. Comparable between searches and stores."""
    snippet: str
    est_tokens: int
    """What the full content would cost in a prompt."""
    succeeded_by: tuple[str, ...] = ()
    """The ids of its successors, nearest first."""
    collapsed: tuple[str, ...] = ()
    """The ids of the hits that say the same and were folded into this one."""
    explanation: dict[str, float] = attrs.field(factory=dict, hash=False)
    """Each signal's share of the score."""


@attrs.frozen
class Page(Value):
    """One page of a search."""

    hits: list[Hit]
    est_tokens: int
    """The sum over the hits."""
    next_offset: int | None
    embedder_failed: bool = False
    """Whether it was found by keywords alone, because the embedder failed."""


@attrs.frozen
class Context(Value):
    """Markdown for a prompt, and the memories in it."""

    text: str
    memories: list[Memory]
    est_tokens: int
    embedder_failed: bool = False
    """Whether it was found by keywords alone, because the embedder failed."""


@attrs.frozen
class Purged(Value):
    """The result of `purge`."""

    erased: tuple[str, ...]
    derived: tuple[str, ...]
    """What was made from them, and is erased too. Other agents' private ones are not listed."""
    complete: bool
    """`False` if files still hold traces. The next `open`, `flush` or `purge` clears them."""
    revived: tuple[str, ...] = ()
    """What only they had superseded. It counts as current again, and goes into prompts."""


@attrs.frozen(kw_only=True)
class Stats(Value):
    """Counts over what a handle can see."""

    memories: int
    by_type: dict[str, int]
    expired: int
    forgotten: int
    without_vectors: int
    embedder: str | None
    """The id of the model whose vectors the store holds."""
    language: str
    """The one that was named, or else "english"."""
    unreadable: int = 0
    """How many memories are in languages that the model cannot read."""

    @property
    def wants_multilingual(self) -> bool:
        """Whether so many are unreadable that `embedder="multilingual"` is advisable."""
        return is_much(self.unreadable, self.memories)


def is_much(part: int, whole: int) -> bool:
    return part >= max(3, whole / 5)
