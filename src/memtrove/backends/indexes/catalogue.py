"""What filters ask about, for each row of a table: its number, space, times and labels."""

import functools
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

Chosen = NDArray[np.bool_] | slice

NUMBER, SPACE, HAPPENED, EXPIRES = range(4)

_ALL = slice(None)
_SAMPLE = 128


def columns_of(number: int, entry: Entry) -> tuple[int, int, int, int]:
    return number, entry.space, entry.happened, entry.expires


@attrs.define(eq=False)
class Catalogue:
    """A memory may have several rows, which are adjacent."""

    columns: Rows
    by_number: Lookup
    by_label: Lookup
    by_space: Lookup
    alive: NDArray[np.bool_] | None = None
    only_space: int | None = None
    first_expiry: int = -NEVER
    """These three spare a filter the reading of a column that cannot rule out any row."""

    def __len__(self) -> int:
        return int(self.columns.shape[1])

    def keeps_most(self, where: Filter) -> bool:
        """Whether so many rows pass that it is quicker to search all, and to filter afterwards."""
        if where.labels or where.since is not None or where.until is not None:
            return False
        sample = np.arange(0, len(self), len(self) // _SAMPLE + 1)
        return 3 * len(sample[self.passing(sample, where)]) > len(sample)

    def retire(self, numbers: Collection[int]) -> None:
        """The rows of these memories no longer count."""
        if len(rows := self.by_number(numbers)):
            self.alive = np.ones(len(self), bool) if self.alive is None else self.alive
            self.alive[rows] = False

    def rows(self, where: Filter) -> Rows:
        """The rows that pass, in order."""
        if where.labels:
            rarest = where.labels[0]
            rows = self.by_label(rarest) if len(rarest) == 1 else np.unique(self.by_label(rarest))
        elif self.only_space is None:  # so that one user's search costs the same among any number
            rows = np.sort(self.by_space({s.code for s in where.spaces or ()}), kind="stable")
        elif where.since is not None:
            (rows,) = (self.columns[HAPPENED] >= where.since).nonzero()
        else:
            rows = np.arange(len(self))
        return rows[self.passing(rows, where, groups_met=1)].astype(np.int64, copy=False)

    def passing(self, rows: Rows, where: Filter, *, groups_met: int = 0) -> Chosen:
        """Those of *rows* that meet the conditions on space, labels and time, as an index."""
        masks = [self._labelled(rows, group) for group in where.labels[groups_met:]]
        if self.alive is not None:
            masks.append(self.alive.take(rows))
        if self.only_space not in (codes := [space.code for space in where.spaces or ()]):
            masks.append((self.columns[SPACE].take(rows) == np.array(codes)[:, None]).any(axis=0))
        if where.live_at is not None and where.live_at >= self.first_expiry:
            masks.append(self.columns[EXPIRES].take(rows) > where.live_at)
        if where.since is not None:
            masks.append(self.columns[HAPPENED].take(rows) >= where.since)
        if where.until is not None:
            masks.append(self.columns[HAPPENED].take(rows) <= where.until)
        return functools.reduce(np.logical_and, masks) if masks else _ALL

    def _labelled(self, rows: Rows, group: Collection[int]) -> NDArray[np.bool_]:
        mask = np.zeros(len(rows), bool)
        for label in group:
            if len(held := self.by_label([label])):
                mask |= held.take(held.searchsorted(rows.astype(held.dtype)), mode="clip") == rows
        return mask
