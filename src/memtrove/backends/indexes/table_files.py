"""A vector table on disk: the matrix, its columns, and the rows of each label."""

import array
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path

import attrs
import numpy as np

from memtrove.backends.feed import Change
from memtrove.backends.indexes.exact import EXPIRES, NUMBER, SPACE, Rows, Table, columns_of
from memtrove.model.records import Vectors
from memtrove.model.times import NEVER

_MATRIX, _COLUMNS, _LABELS = "matrix.f32", "columns.npy", "labels.npy"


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
    matrix: Vectors = np.empty((0, 0), np.float32)
    if count := columns.shape[1]:
        matrix = np.asarray(np.memmap(folder / _MATRIX, np.float32, "r")).reshape(count, -1)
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
    )


def read_columns(folder: Path) -> Rows:
    columns: Rows = np.load(folder / _COLUMNS)
    return columns


def read_rows(folder: Path, dimensions: int, start: int, count: int) -> Vectors:
    flat = np.fromfile(folder / _MATRIX, np.float32, count * dimensions, "", 4 * start * dimensions)
    return flat.reshape(-1, dimensions)


@attrs.frozen(eq=False)
class Written:
    """How a new table differs from the one before it. Rows keep their places."""

    size: int
    dimensions: int
    first_new: int
    blanked: Rows


def write(
    previous: Path | None, numbers: list[int], changes: Iterable[Change], draft: Path
) -> Written:
    """Copy *previous*, blank the rows of *numbers* so that no trace stays, and add *changes*."""
    columns, labels = np.empty((4, 0), np.int64), np.empty((2, 0), np.int64)
    (draft / _MATRIX).touch()
    if previous:
        shutil.copyfile(previous / _MATRIX, draft / _MATRIX)
        columns, labels = read_columns(previous), np.load(previous / _LABELS)
    blanked = np.flatnonzero(np.isin(columns[NUMBER], numbers))
    columns[:, blanked] = 0
    labels = labels[:, columns[NUMBER][labels[1]] != 0]

    size = first_new = columns.shape[1]
    width = (draft / _MATRIX).stat().st_size // size if size else 0
    new_columns, new_labels = array.array("q"), array.array("q")
    with (draft / _MATRIX).open("r+b") as file:
        for row in blanked.tolist():
            file.seek(row * width)
            file.write(bytes(width))
        file.seek(size * width)
        for number, entry, vectors in changes:
            # A vector of another size is a new model's, whose arrival also voids this table.
            if entry and vectors is not None and width in (0, vectors[0].nbytes):
                width = vectors[0].nbytes
                file.write(vectors.tobytes())
                for row in range(size, size := size + len(vectors)):
                    new_columns.extend(columns_of(number, entry))
                    new_labels.extend(value for label in entry.labels for value in (label, row))

    columns, labels = _extended(columns, new_columns), _extended(labels, new_labels)
    np.save(draft / _COLUMNS, columns)
    np.save(draft / _LABELS, np.ascontiguousarray(labels[:, labels[0].argsort(kind="stable")]))
    return Written(size, width // 4, first_new, blanked)


def _extended(table: Rows, values: "array.array[int]") -> Rows:
    added = np.array(values, np.int64).reshape(-1, len(table)).T
    return np.ascontiguousarray(np.concatenate([table, added], axis=1))
