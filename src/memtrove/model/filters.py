"""The closed set of questions that a backend has to answer."""

import functools
import hashlib
from collections.abc import Collection, Sequence

import attrs

from memtrove.model.memory import Memory, Visibility

STORE_WIDE_ZEROS = 2**28 - 1


def digest(*parts: str) -> int:
    """A stable, signed 64-bit name for *parts*. Stored, so it must never change."""
    data = "\0".join(parts).encode()
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), signed=True)


def store_wide(*parts: str) -> int:
    """A label that all projects share. Its *parts* are no secret: it may outlast an erasure."""
    return digest(*parts) & ~STORE_WIDE_ZEROS


def is_store_wide(label: int) -> bool:
    return not label & STORE_WIDE_ZEROS


@attrs.frozen
class Space:
    """The unit of isolation: what a project shares, or what one agent keeps private in it."""

    project: str
    owner: str = ""
    """The agent, or empty for the shared space."""

    @classmethod
    def of(cls, memory: Memory) -> "Space":
        """Return the space that holds *memory*."""
        private = memory.visibility == Visibility.AGENT
        return cls(memory.project, (memory.agent or "") if private else "")

    @property
    def code(self) -> int:
        """The hash by which backends know this space."""
        return _code(self.project, self.owner)


@functools.lru_cache(maxsize=1024)
def _code(project: str, owner: str) -> int:
    return digest(project, "space", owner)


@attrs.frozen(kw_only=True)
class Filter:
    """Selects the memories that meet all of its conditions. Times are `times.micros`.

    Indexes hold no hidden memories. They search by the first five fields, and `spaces` is
    never `None` for them.
    """

    spaces: Sequence[Space] | None
    """`None` reaches the whole store, for maintenance."""
    labels: Sequence[Collection[int]] = ()
    """A memory has at least one label of each group. The rarest group comes first."""
    since: int | None = None
    until: int | None = None
    """`Entry.happened` lies between the two, inclusive."""
    live_at: int | None = None
    """`Entry.expires` is later."""

    project: str | None = None
    """Reaches all of a project's spaces without naming them, if `spaces` is `None`."""
    numbers: Collection[int] | None = None
    ids: Collection[str] | None = None
    id_prefix: str | None = None
    spans: Collection[tuple[int, int, int]] | None = None
    """Stretches of threads: the thread, the first position and the last. They may overlap."""
    hidden: bool | None = False
    """Whether it is forgotten, retired or merged; `None` for either."""
    unembedded: bool = False
    """Only memories without vectors."""
