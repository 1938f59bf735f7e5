"""A vector table on disk: the matrix beside its catalogue."""

from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import attrs
import numpy as np
from numpy.typing import NDArray

from memtrove.backends.indexes import catalogue_files
from memtrove.backends.indexes.exact import Table
from memtrove.model.records import Vectors
from memtrove.protocols import Change

_MATRIX = "matrix.i16"
_COPIED_AT_ONCE = 1_024
_UNIT = 2**-14
"""The matrix holds whole multiples of this, which is finer than `model.precision`."""


def load(folder: Path) -> Table:
    """The matrix is mapped, so only the rows that searches read take up memory."""
    catalogue, matrix = catalogue_files.load(folder), np.empty((0, 0), np.int16)
    if count := len(catalogue):
        matrix = np.asarray(np.memmap(folder / _MATRIX, np.int16, "r")).reshape(count, -1)
    return Table(matrix, catalogue, _UNIT)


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
    catalogue, dimensions = catalogue_files.Draft(previous, numbers), 0
    with (draft / _MATRIX).open("wb") as file:
        if previous and catalogue.size:
            dimensions = _copy_rows(previous / _MATRIX, catalogue.kept, file)
        for number, entry, vectors in changes:
            # A vector of another size is a new model's, whose arrival also voids this table.
            if entry and vectors is not None and dimensions in (0, vectors.shape[1]):
                dimensions = vectors.shape[1]
                file.write(np.rint(vectors / _UNIT).astype(np.int16).tobytes())
                for _ in vectors:
                    catalogue.add(number, entry)
    catalogue.save(draft)
    return Written(catalogue.size, dimensions, catalogue.kept)


def _copy_rows(matrix: Path, kept: NDArray[np.bool_], target: BinaryIO) -> int:
    """Returns the dimensions."""
    width = matrix.stat().st_size // len(kept)
    with matrix.open("rb") as source:
        for first in range(0, len(kept), _COPIED_AT_ONCE):
            wanted = kept[first : first + _COPIED_AT_ONCE]
            rows = np.frombuffer(source.read(len(wanted) * width), np.uint8).reshape(-1, width)
            target.write((rows if wanted.all() else rows[wanted]).tobytes())
    return width // 2
