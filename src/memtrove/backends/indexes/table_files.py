"""A vector table on disk: the matrix, its columns, and the rows of each label."""

import array
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import BinaryIO

import attrs
import numpy as np
from numpy.typing import NDArray

from memtrove.backends.feed import Change
from memtrove.backends.indexes.exact import EXPIRES, NUMBER, SPACE, Rows, Table, columns_of
from memtrove.model.records import Vectors
from memtrove.model.times import NEVER

_MATRIX, _COLUMNS, _LABELS = "matrix.i16", "columns.npy", "labels.npy"
_COPIED_AT_ONCE = 1_024
_UNIT = 2**-14
"""The matrix holds whole multiples of this, which is finer than `model.precision`."""


@attrs.frozen(eq=False)
class _Sorted:
    """A `Lookup` by binary search."""

    keys: Rows
    rows: Rows

    def __call__(self, keys: Collection[int]) -> Rows:
        wanted = np.fromiter(keys, np.int64, len(keys))
        starts = self.keys.searchsorted(wanted)
        counts = self.keys.searchsorted(wanted, "right") - starts
        if len(wanted) == 1:
            return self.rows[starts[0] : starts[0] + counts[0]]
        shifts = np.repeat(starts - counts.cumsum() + counts, counts)
        found: Rows = self.rows[shifts + np.arange(len(shifts))]
        return found


def _lookup(column: Rows) -> _Sorted:
    order = column.argsort(kind="stable")
    return _Sorted(column[order], order)


def load(folder: Path) -> Table:
    """The matrix is mapped, so only the rows that searches read take up memory."""
    columns = read_columns(folder)
    matrix = np.empty((0, 0), np.int16)
    if count := columns.shape[1]:
        matrix = np.asarray(np.memmap(folder / _MATRIX, np.int16, "r")).reshape(count, -1)
    alive = columns[NUMBER] != 0
    spaces = np.unique(columns[SPACE][alive])
    return Table(
        matrix,
        columns,
        _lookup(columns[NUMBER]),
        _Sorted(*np.load(folder / _LABELS)),
        _lookup(columns[SPACE]),
        alive,
        only_space=int(spaces[0]) if len(spaces) == 1 else None,
        first_expiry=int(columns[EXPIRES][alive].min(initial=NEVER)),
        unit=_UNIT,
    )


def read_columns(folder: Path) -> Rows:
    columns: Rows = np.load(folder / _COLUMNS)
    return columns


def count_rows(folder: Path) -> int:
    return int(np.load(folder / _COLUMNS, "r").shape[1])


def read_rows(folder: Path, dimensions: int, start: int, end: int) -> Vectors:
    count, offset = (end - start) * dimensions, 2 * start * dimensions
    flat = np.fromfile(folder / _MATRIX, np.int16, count, "", offset)
    return np.multiply(flat, _UNIT, dtype=np.float32).reshape(-1, dimensions)


@attrs.frozen(eq=False)
class Written:
    """How a new table differs from the one before it."""

    size: int
    dimensions: int
    kept: NDArray[np.bool_]
    """For each of the old rows, whether it is still there. Those come first, in their order."""


def write(
    previous: Path | None, numbers: list[int], changes: Iterable[Change], draft: Path
) -> Written:
    """Copy *previous* without the rows of *numbers*, so that no trace stays, and add *changes*."""
    columns, labels = np.empty((4, 0), np.int64), np.empty((2, 0), np.int64)
    if previous:
        columns, labels = read_columns(previous), np.load(previous / _LABELS)
    kept = ~np.isin(columns[NUMBER], numbers)
    columns, labels = columns[:, kept], labels[:, kept[labels[1]]]
    labels[1] = (kept.cumsum() - 1)[labels[1]]

    size, dimensions = columns.shape[1], 0
    new_columns, new_labels = array.array("q"), array.array("q")
    with (draft / _MATRIX).open("wb") as file:
        if previous and size:
            dimensions = _copy_rows(previous / _MATRIX, kept, file)
        for number, entry, vectors in changes:
            # A vector of another size is a new model's, whose arrival also voids this table.
            if entry and vectors is not None and dimensions in (0, vectors.shape[1]):
                dimensions = vectors.shape[1]
                file.write(np.rint(vectors / _UNIT).astype(np.int16).tobytes())
                for row in range(size, size := size + len(vectors)):
                    new_columns.extend(columns_of(number, entry))
                    new_labels.extend(value for label in entry.labels for value in (label, row))

    columns, labels = _extended(columns, new_columns), _extended(labels, new_labels)
    np.save(draft / _COLUMNS, columns)
    np.save(draft / _LABELS, np.ascontiguousarray(labels[:, labels[0].argsort(kind="stable")]))
    return Written(size, dimensions, kept)


def _copy_rows(matrix: Path, kept: NDArray[np.bool_], target: BinaryIO) -> int:
    """Returns the dimensions."""
    width = matrix.stat().st_size // len(kept)
    with matrix.open("rb") as source:
        for first in range(0, len(kept), _COPIED_AT_ONCE):
            wanted = kept[first : first + _COPIED_AT_ONCE]
            rows = np.frombuffer(source.read(len(wanted) * width), np.uint8).reshape(-1, width)
            target.write((rows if wanted.all() else rows[wanted]).tobytes())
    return width // 2


def _extended(table: Rows, values: "array.array[int]") -> Rows:
    added = np.array(values, np.int64).reshape(-1, len(table)).T
    return np.ascontiguousarray(np.concatenate([table, added], axis=1))
