"""A vector graph as it is kept on disk: its links alone, since the table has the vectors."""

import io
from pathlib import Path
from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from memtrove.backends.indexes.catalogue import Rows
from memtrove.model.records import Vectors

Lists = NDArray[np.uint32]
"""A row for each list of neighbours: how many there are, and then their rows in the table."""

LINKS = 16
"""The most that a row has on an upper level. On the ground it has twice as many."""

_RENUMBERED_AT_ONCE = 4_096
_MOST_LOST = 0.05
"""A graph is begun again once the rows cut out of it are this share of those that are left."""
_LOOSE = 255
"""Marks a row that has lost about a third of its links, and has to be linked again.

People remove memories by subject, which can leave no path to the others on that subject.
"""


@attrs.frozen(eq=False)
class Links:
    """The graph over a table's first rows. Each is on the ground, and a few on levels above it."""

    ground: Lists = attrs.field(factory=lambda: np.empty((0, 2 * LINKS + 1), np.uint32))
    upper: Lists = attrs.field(factory=lambda: np.empty((0, LINKS + 1), np.uint32))
    """Row by row, a list for each of its levels."""
    levels: NDArray[np.uint8] = attrs.field(factory=lambda: np.empty(0, np.uint8))
    cuts: NDArray[np.uint8] = attrs.field(factory=lambda: np.empty(0, np.uint8))
    """How many links, to it and from it, each row has lost since it was linked; or `_LOOSE`."""
    crowded: NDArray[np.bool_] = attrs.field(factory=lambda: np.empty(0, bool))
    """Whether each row was left without links, as one of a crowd: see `crowds`."""
    basis: Vectors = attrs.field(factory=lambda: np.empty((0, 0), np.float32))
    """See `projection.basis`."""
    first_size: int = 0
    """That of the table for which the basis was chosen."""
    lost: int = 0
    """The rows that have been cut out since the graph was begun. Each leaves it a little worse."""

    def __len__(self) -> int:
        return len(self.levels)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.parse(path.read_bytes())

    @classmethod
    def parse(cls, data: Any) -> Self:
        """From the bytes of a file that `save` wrote."""
        with np.load(io.BytesIO(data)) as file:
            ground = np.zeros((len(counts := file["counts"]), 2 * LINKS + 1), np.uint32)
            ground[:, 0] = counts
            ground[:, 1:][_used(ground)] = file["neighbours"]
            arrays = (file[name] for name in ("upper", "levels", "cuts", "crowded", "basis"))
            return cls(ground, *arrays, *file["sizes"].tolist())

    def save(self, path: Path) -> None:
        np.savez(
            path,
            counts=self.ground[:, 0].astype(np.uint8),
            neighbours=self.ground[:, 1:][_used(self.ground)],
            upper=self.upper,
            levels=self.levels,
            cuts=self.cuts,
            crowded=self.crowded,
            basis=self.basis,
            sizes=[self.first_size, self.lost],
        )

    def only(self, kept: NDArray[np.bool_]) -> Self:
        """The graph for a table that has only the *kept* rows. No link tells of the others."""
        if (kept := kept[: len(self)]).all():
            return self
        places = np.where(kept, kept.cumsum() - 1, -1).astype(np.int32)
        ground, gone = renumbered(self.ground[kept], places), self.ground[~kept]
        inward = np.bincount(gone[:, 1:][_used(gone)], minlength=len(self))[kept]
        cuts = self.cuts[kept] + inward + (self.ground[kept, 0] - ground[:, 0])
        cuts[cuts >= ground[:, 0].clip(min=1)] = _LOOSE  # Most links go both ways, and count twice.
        return attrs.evolve(
            self,
            ground=ground,
            upper=renumbered(self.upper[kept.repeat(self.levels)], places),
            levels=self.levels[kept],
            cuts=cuts.astype(np.uint8),
            crowded=self.crowded[kept],
            lost=self.lost + int(np.count_nonzero(~kept)),
        )

    @property
    def loose(self) -> Rows:
        return np.flatnonzero(self.cuts == _LOOSE)

    @property
    def is_worn(self) -> bool:
        return self.lost > _MOST_LOST * len(self)


def unlinked(path: Path, size: int) -> tuple[Rows, Rows]:
    """The rows of a table of this *size* that the graph in this file may not lead to.

    First come those that are yet to be linked, and then those that never will be.
    """
    with np.load(path) as file:
        cuts, crowded = file["cuts"], file["crowded"]
    waiting = np.flatnonzero(cuts == _LOOSE), np.arange(len(cuts), size)
    return np.concatenate(waiting), np.flatnonzero(crowded)


def _used(lists: Lists) -> NDArray[np.bool_]:
    """Which of the places for neighbours hold one."""
    return np.arange(lists.shape[1] - 1, dtype=np.uint32) < lists[:, :1]


def renumbered(lists: Lists, places: NDArray[np.int32]) -> Lists:
    """Put each neighbour's place for its number, in *lists* itself. Those at -1 are left out."""
    for first in range(0, len(lists), _RENUMBERED_AT_ONCE):
        batch = lists[first : first + _RENUMBERED_AT_ONCE]
        neighbours = places.take(batch[:, 1:], mode="clip")
        counts = (stays := _used(batch) & (neighbours >= 0)).sum(axis=1)
        batch[:, 0], batch[:, 1:] = counts, 0
        batch[:, 1:][_used(batch)] = neighbours[stays]
    return lists
