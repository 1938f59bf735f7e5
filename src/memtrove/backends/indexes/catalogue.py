"""What filters ask about, for each row of a table: its number, space, times and labels."""

from collections.abc import Callable, Collection

import attrs
import numpy as np
from numpy.typing import NDArray

from memtrove.model.filters import Filter
from memtrove.model.records import Entry
from memtrove.model.times import NEVER

Rows = NDArray[np.int64]
Lookup = Callable[[Collection[int]], Rows]
"""From keys to the rows that have them, each key's in order."""

NUMBER, SPACE, HAPPENED, EXPIRES = range(4)


def columns_of(number: int, entry: Entry) -> tuple[int, int, int, int]:
    return number, entry.space, entry.happened, entry.expires


@attrs.frozen(eq=False)
class Catalogue:
    """A memory may have several rows, which are adjacent."""

    columns: Rows
    by_number: Lookup
    by_label: Lookup
    by_space: Lookup
    alive: NDArray[np.bool_]
    only_space: int | None = None
    first_expiry: int = -NEVER
    """These two spare a filter the reading of a column that cannot rule out any row."""

    def __len__(self) -> int:
        return len(self.alive)

    def rows(self, where: Filter) -> Rows:
        """The rows that pass, in order."""
        if where.labels:
            rarest, where = where.labels[0], attrs.evolve(where, labels=where.labels[1:])
            rows = self.by_label(rarest) if len(rarest) == 1 else np.unique(self.by_label(rarest))
        elif self.only_space is None:  # so that one user's search costs the same among any number
            rows = np.sort(self.by_space({s.code for s in where.spaces or ()}), kind="stable")
        else:
            rows = np.arange(len(self))
        return rows[self.passing(rows, where)].astype(np.int64, copy=False)

    def passing(self, rows: Rows, where: Filter) -> NDArray[np.bool_]:
        """For each of *rows*, whether it meets the conditions on space, labels and time."""
        codes = [space.code for space in where.spaces or ()]
        mask = self.alive.take(rows)
        if self.only_space not in codes:
            mask &= (self.columns[SPACE].take(rows) == np.array(codes)[:, None]).any(axis=0)
        if where.live_at is not None and where.live_at >= self.first_expiry:
            mask &= self.columns[EXPIRES].take(rows) > where.live_at
        if where.since is not None:
            mask &= self.columns[HAPPENED].take(rows) >= where.since
        if where.until is not None:
            mask &= self.columns[HAPPENED].take(rows) <= where.until
        for group in where.labels:
            mask &= self._labelled(rows, group)
        return mask

    def _labelled(self, rows: Rows, group: Collection[int]) -> NDArray[np.bool_]:
        mask = np.zeros(len(rows), bool)
        for label in group:
            if len(held := self.by_label([label])):
                mask |= held.take(held.searchsorted(rows.astype(held.dtype)), mode="clip") == rows
        return mask
