"""A vector table on disk: the matrix and its sketches, beside its catalogue."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memtrove.backends.indexes import catalogue_files, sketches
from memtrove.backends.indexes.exact import Table
from memtrove.backends.indexes.sketches import Planes, SketchedTable
from memtrove.backends.indexes.snapshots import Patches
from memtrove.model.batches import batched
from memtrove.protocols import Change

_MATRIX, _COARSE, _FINE, _PLANES = "matrix.i16", "coarse.u64", "fine.u64", "planes.npy"
_AT_ONCE = 200
_SAMPLE = 1_024
_UNIT = 2**-14
"""The matrix holds whole multiples of this, which is finer than `model.precision`."""


def load(folder: Path) -> Table:
    """The files are mapped, so processes share them, and only what searches read is in memory."""
    catalogue = catalogue_files.load(folder)
    matrix = _rows(folder / _MATRIX, np.int16, len(catalogue))
    if not (folder / _PLANES).exists():
        return Table(matrix, catalogue, _UNIT)
    words = (_rows(folder / name, np.uint64, len(catalogue)) for name in (_COARSE, _FINE))
    return SketchedTable(matrix, catalogue, _UNIT, _planes(folder), *words)


def patches(folder: Path, numbers: list[int]) -> Patches | None:
    """Zeros for the rows of *numbers*, or `None` if they are enough to have placed the planes."""
    erased = catalogue_files.rows_of(folder, numbers)
    (rows,) = erased.nonzero()
    if len(rows) > len(erased) / 4:
        return None
    if not len(rows):
        return {}
    matrix = _rows(folder / _MATRIX, np.int16, len(erased))
    rows = rows[matrix[rows].any(axis=1)]  # The others were cleared before, or always were zero.
    zeros = dict(catalogue_files.patches(folder, erased))
    for name in _COARSE, _FINE, _MATRIX:  # The matrix is last, since it marks them as cleared.
        if (folder / name).exists():
            width = (folder / name).stat().st_size // len(erased)
            zeros[name] = [(row * width, bytes(width)) for row in rows.tolist()]
    return zeros


def write(
    previous: Path | None,
    numbers: list[int],
    changes: Iterable[Change],
    draft: Path,
    sketches_from: int,
) -> None:
    """Copy *previous* without the rows of *numbers*, so that no trace stays, and add *changes*."""
    catalogue, dimensions = catalogue_files.Draft(previous, numbers), 0
    if previous and catalogue.size:
        dimensions = _copy(previous / _MATRIX, catalogue.kept, draft) // 2
    with (draft / _MATRIX).open("ab") as file:
        for batch in batched(changes, _AT_ONCE):
            added = []
            for number, entry, vectors in batch:
                # A vector of another size is a new model's, whose arrival also voids this table.
                if entry and vectors is not None and dimensions in (0, vectors.shape[1]):
                    dimensions = vectors.shape[1]
                    added.append(vectors)
                    for _ in vectors:
                        catalogue.add(number, entry)
            if added:
                file.write(np.rint(np.concatenate(added) / _UNIT).astype(np.int16).tobytes())
    catalogue.save(draft)
    if catalogue.size >= sketches_from:
        _write_sketches(previous, catalogue.kept, catalogue.size, draft)


def _write_sketches(previous: Path | None, kept: NDArray[np.bool_], size: int, draft: Path) -> None:
    """The old rows keep theirs for as long as the planes fit the table."""
    matrix, done = _rows(draft / _MATRIX, np.int16, size), 0
    sample = np.multiply(matrix[:: size // _SAMPLE + 1], _UNIT, dtype=np.float32)
    planes = (
        _planes(previous) if previous and kept.any() and (previous / _PLANES).exists() else None
    )
    if previous and planes and planes.fit(sample):
        done = int(kept.sum())
        for name in _COARSE, _FINE:
            _copy(previous / name, kept, draft)
    else:
        planes = sketches.planes_for(sample)
    np.save(draft / _PLANES, np.vstack([planes.centre, planes.order, planes.signs], dtype="f4"))
    with (draft / _COARSE).open("ab") as coarse, (draft / _FINE).open("ab") as fine:
        for first in range(done, size, _AT_ONCE):
            vectors = np.multiply(matrix[first : first + _AT_ONCE], _UNIT, dtype=np.float32)
            for file, words in zip((coarse, fine), planes.sketch(vectors), strict=True):
                file.write(words.tobytes())


def _planes(folder: Path) -> Planes:
    rows = np.load(folder / _PLANES)
    return Planes(rows[0], rows[2:], rows[1].astype(np.int64))


def _rows(file: Path, kind: type[np.generic], count: int) -> np.ndarray:
    if not count:
        return np.empty((0, 0), kind)
    return np.asarray(np.memmap(file, kind, "r")).reshape(count, -1)


def _copy(file: Path, kept: NDArray[np.bool_], draft: Path) -> int:
    """Returns the bytes in a row."""
    width = file.stat().st_size // len(kept)
    with file.open("rb") as source, (draft / file.name).open("wb") as target:
        for first in range(0, len(kept), _AT_ONCE):
            wanted = kept[first : first + _AT_ONCE]
            data = source.read(len(wanted) * width)
            rows = np.frombuffer(data, np.uint8).reshape(-1, width)
            target.write(data if wanted.all() else rows[wanted].tobytes())
    return width
