"""A `Catalogue` on disk: its columns, and the rows of each label."""

import array
from collections.abc import Collection
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from memtrove.backends.indexes.catalogue import EXPIRES, NUMBER, SPACE, Catalogue, Rows, columns_of
from memtrove.backends.indexes.snapshots import Patches, mapped, start_of
from memtrove.model.arrays import runs
from memtrove.model.records import Entry
from memtrove.model.times import NEVER

_COLUMNS, _LABELS, _LABELLED = "columns.npy", "labels.npy", "labelled.npy"


@attrs.frozen(eq=False)
class _Sorted:
    """A `Lookup` by binary search."""

    keys: Rows
    rows: Rows
    """The row of each key."""
    is_unique: bool

    def __call__(self, keys: Collection[int]) -> Rows:
        wanted = keys if isinstance(keys, np.ndarray) else np.fromiter(keys, np.int64, len(keys))
        starts = self.keys.searchsorted(wanted)
        if self.is_unique:
            places: Rows = starts[self.keys.take(starts, mode="clip") == wanted]
        else:
            places = runs(starts, self.keys.searchsorted(wanted, "right") - starts)
        return self.rows.take(places)


def _sorted(column: Rows) -> _Sorted:
    keys = column[order := column.argsort(kind="stable")]
    return _Sorted(keys, order, is_unique=bool(len(keys) and (keys[1:] != keys[:-1]).all()))


@attrs.frozen(eq=False)
class _Labels:
    """A `Lookup` for keys that many rows share."""

    keys: Rows
    ends: Rows
    rows: NDArray[Any]

    def __call__(self, keys: Collection[int]) -> Rows:
        found = list(map(self._of, keys))
        return found[0] if len(found) == 1 else np.concatenate([self.rows[:0], *found])

    def _of(self, key: int) -> Rows:
        at = self.keys.searchsorted(key)
        if at == len(self.keys) or self.keys[at] != key:
            return self.rows[:0]
        return self.rows[self.ends[at - 1] if at else 0 : self.ends[at]]


def _labels(folder: Path) -> _Labels:
    keys, ends = mapped(folder / _LABELS)
    return _Labels(keys, ends, mapped(folder / _LABELLED))


def load(folder: Path) -> Catalogue:
    columns = mapped(folder / _COLUMNS)
    spaces = columns[SPACE]
    is_one_space = len(spaces) and spaces.min() == spaces.max()
    return Catalogue(
        columns,
        _sorted(columns[NUMBER]),
        _labels(folder),
        _sorted(spaces[:0] if is_one_space else spaces),
        only_space=int(spaces[0]) if is_one_space else None,
        first_expiry=int(columns[EXPIRES].min(initial=NEVER)),
    )


def rows_of(folder: Path, numbers: list[int]) -> NDArray[np.bool_]:
    """For each row, whether it belongs to one of *numbers*."""
    return np.isin(mapped(folder / _COLUMNS)[NUMBER], numbers)


def patches(folder: Path, erased: NDArray[np.bool_]) -> Patches:
    """Clear the labels that only *erased* rows have: they are hashes of words and names.

    Each becomes a copy of the label before it, which keeps the order and hides it from look-ups.
    """
    labels, start = _labels(folder), start_of(folder / _LABELS)
    (entries,) = erased.take(labels.rows).nonzero()
    places, counts = np.unique(labels.ends.searchsorted(entries, "right"), return_counts=True)
    sizes = labels.ends[places] - np.where(places, labels.ends[places - 1], 0)
    new = {-1: np.int64(-(2**63))}
    for place in places[counts == sizes].tolist():
        new[place] = new.get(place - 1, labels.keys[place - 1])
    del new[-1]
    changed = ((place, key) for place, key in new.items() if key != labels.keys[place])
    return {_LABELS: [(start + key.nbytes * place, key.tobytes()) for place, key in changed]}


class Draft:
    """The catalogue in *previous* without the rows of *numbers*, and then the rows added to it."""

    def __init__(self, previous: Path | None, numbers: list[int]) -> None:
        columns, labels, rows = np.empty((4, 0), np.int64), np.empty(0, np.int64), np.empty(0, int)
        if previous:
            columns, old = mapped(previous / _COLUMNS), _labels(previous)
            sizes = np.diff(old.ends, prepend=0)
            is_first = np.diff(old.keys, prepend=~old.keys[:1]) != 0
            labels = old.keys.repeat(sizes * is_first)  # The others were cleared.
            rows = old.rows[is_first.repeat(sizes)]
        self.kept = ~np.isin(columns[NUMBER], numbers)
        """For each of the old rows, whether it is still there. Those come first, in their order."""
        self.size = int(self.kept.sum())
        stays = self.kept[rows]
        self._columns = array.array("q", columns.T[self.kept].tobytes())
        self._labels = array.array("q", labels[stays].tobytes())
        places = self.kept.cumsum(dtype=np.int32) - 1
        self._labelled = array.array("i", places[rows[stays]].tobytes())

    def add(self, number: int, entry: Entry) -> None:
        """Add one row."""
        self._columns.extend(columns_of(number, entry))
        self._labels.extend(entry.labels)
        self._labelled.extend([self.size] * len(entry.labels))
        self.size += 1

    def save(self, folder: Path) -> None:
        np.save(folder / _COLUMNS, np.asarray(self._columns, np.int64).reshape(-1, 4).T.copy())
        order = (labels := np.asarray(self._labels, np.int64)).argsort(kind="stable")
        labels = labels[order]
        (lasts,) = np.append(labels[1:] != labels[:-1], True)[: len(labels)].nonzero()
        np.save(folder / _LABELS, np.stack([labels[lasts], lasts + 1]))
        np.save(folder / _LABELLED, np.asarray(self._labelled, np.int32)[order])
