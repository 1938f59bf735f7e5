"""The sizes at which the indexes on disk change their ways."""

import attrs


@attrs.frozen(kw_only=True)
class Tuning:
    """Not public. Tests lower these, to reach with a few memories what a large store does."""

    text_tail: int = 512
    """The changes after which the keyword index gets a new snapshot."""
    first_step: int = 2_500
    """The most memories that a process's first step in the background takes in."""
    sketches_from: int = 4_000
    """Rows. A smaller vector table is always searched exactly."""
    graph_after: int = 16
    """Searches. A process that makes fewer has no use for a graph."""
    large_from: int = 16_384
    """The changes from which a flush leaves a short tail out of a table's snapshot."""
    tail_share: float = 1 / 32
    """How long that tail may be, as a share of all changes."""

    def tolerated_tail(self, changes: int) -> int:
        return min(int(changes * self.tail_share), 8_192) if changes >= self.large_from else 0


USUAL = Tuning()
