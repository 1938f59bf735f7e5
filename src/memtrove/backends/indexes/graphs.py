"""Making and walking a graph's `Links` with hnswlib.

hnswlib reads and writes only whole graphs, so they pass through a temporary file in its format.
"""

import contextlib
import math
import os
import struct
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from memtrove.backends import crowds
from memtrove.backends.indexes import projection
from memtrove.backends.indexes.catalogue import Rows
from memtrove.backends.indexes.links import LINKS, Links, renumbered
from memtrove.backends.indexes.projection import ReadRows
from memtrove.model.batches import batched
from memtrove.model.records import Vectors
from memtrove.system import address_space

_BUILD_BREADTH = 160
_THREADS = min(os.cpu_count() or 1, 4)
_COPIED_AT_ONCE = 4_096
_LINKED_AT_ONCE, _RELINKED_AT_ONCE = 512, 64
_GROWTH_FOR_A_BASIS = 1.5
"""A graph is begun again for a basis that no longer fits, but not before it has grown so much."""
_TWINS, _TWIN_DISTANCE = 32, 0.15
"""A row is one of a crowd if so many earlier ones lie within this share of the usual distance."""
_LEAST_SPREAD = 0.15
"""A lower usual distance than this is not the model's: the whole table is a crowd."""
_HEADER = struct.Struct("=6QiI3QdQ")


@attrs.frozen(eq=False)
class Graph:
    """`Links` in hnswlib's hands."""

    _index: Any
    _basis: Vectors

    def near(self, vector: Vectors, count: int) -> NDArray[np.int64]:
        """About the nearest *count* rows, or none if the graph cannot tell or reach so many."""
        if (projected := projection.of_query(vector, self._basis)) is not None:
            with contextlib.suppress(RuntimeError):
                (rows,), _ = self._index.knn_query(projected, k=count, num_threads=1)
                return np.asarray(rows).view(np.int64)
        return np.empty(0, np.int64)


def restore(links: Links, read: ReadRows, folder: Path) -> Graph:
    """The temporary file goes in *folder*."""
    return Graph(_index(links, read, len(links), folder), links.basis)


def extend(
    links: Links, read: ReadRows, size: int, draft: Path, go_on: Callable[[], bool]
) -> Links:
    """Link the loose and the new rows of a table of this *size*, for as long as *go_on* says."""
    has_grown = size >= _GROWTH_FOR_A_BASIS * links.first_size
    if not links or (has_grown and not projection.still_fits(links.basis, read, size)):
        links = Links(basis=projection.basis(read, size), first_size=size)
    index, end = _index(links, read, size, draft), len(links)
    cuts, crowded = np.pad(links.cuts, (0, size - end)), np.pad(links.crowded, (0, size - end))
    near = _TWIN_DISTANCE * max(crowds.spread(projection.sample(read, size)[0]), _LEAST_SPREAD)
    for rows, vectors in _to_be_linked(links, read, size):
        projected = projection.of_rows(vectors, links.basis)
        if rows[0] >= end:
            crowded[rows], end = _twins(index, projected, near) >= _TWINS, rows[-1] + 1
        if (apart := ~crowded[rows]).any():
            index.add_items(projected[apart], rows[apart], _THREADS)
        cuts[rows] = 0
        if not go_on():
            break
    whole = draft / "whole.hnsw"
    index.save_index(str(whole))
    if whole.stat().st_size != index.index_file_size():  # It reports no errors itself.
        raise OSError("the graph was cut short")
    del index
    extended = _parsed(whole, links, end)
    whole.unlink()
    return attrs.evolve(extended, cuts=cuts[:end], crowded=crowded[:end])


def _twins(index: Any, projected: Vectors, distance: float) -> NDArray[np.int64]:
    """For each new row, how many before it lie within *distance*, as far as that matters."""
    linked, asking = np.zeros(len(projected), np.int64), np.ones(len(projected), bool)
    with contextlib.suppress(RuntimeError):  # The graph does not have so many yet.
        for count in (_TWINS // 4, _TWINS):  # A short walk rules out most rows.
            _, distances = index.knn_query(projected[asking], count, _THREADS)
            linked[asking] = (distances <= distance).sum(axis=1)
            asking = linked == count
    among_them = np.tril(projected @ projected.T >= 1 - distance, -1)
    twins: NDArray[np.int64] = linked + among_them.sum(axis=1)
    return twins


def _to_be_linked(links: Links, read: ReadRows, size: int) -> Iterator[tuple[Rows, Vectors]]:
    for rows in batched(links.loose.tolist(), _RELINKED_AT_ONCE):
        yield np.array(rows), np.concatenate([read(row, row + 1) for row in rows])
    for first in range(len(links), size, _LINKED_AT_ONCE):
        end = min(first + _LINKED_AT_ONCE, size)
        yield np.arange(first, end), read(first, end)


def _index(links: Links, read: ReadRows, room: int, folder: Path) -> Any:
    """An `hnswlib.Index` with *room* for so many rows."""
    import hnswlib

    width = links.basis.shape[1]
    address_space.require("Reading the vector index", room * _element(width).itemsize)
    index = hnswlib.Index(space="ip", dim=width)
    if not links:
        index.init_index(room, M=LINKS, ef_construction=_BUILD_BREADTH)
        return index
    with _temporary(folder) as (descriptor, name):
        with open(descriptor, "wb", closefd=False) as file:
            file.writelines(_serialised(links, read))
            file.seek(0)
        index.load_index(name, max_elements=room)
    return index


def _element(dimensions: int) -> np.dtype[np.void]:
    return np.dtype([("links", "u4", 2 * LINKS + 1), ("vector", "f4", dimensions), ("row", "u8")])


def _serialised(links: Links, read: ReadRows) -> Iterator[Any]:
    size, element = len(links), _element(links.basis.shape[1])
    offsets = element.itemsize, element.itemsize - 8, element["links"].itemsize
    top = int(links.levels.max()), int(links.levels.argmax())
    settings = LINKS, 2 * LINKS, LINKS, 1 / math.log(LINKS), _BUILD_BREADTH
    yield _HEADER.pack(0, size, size, *offsets, *top, *settings)
    for first in range(0, size, _COPIED_AT_ONCE):
        end = min(first + _COPIED_AT_ONCE, size)
        batch = np.empty(end - first, element)
        batch["links"], batch["row"] = links.ground[first:end], np.arange(first, end)
        batch["vector"] = projection.of_rows(read(first, end), links.basis)
        yield batch.view(np.uint8)
    words = links.levels.astype(np.int64) * (LINKS + 1)  # Each row's lists follow their size.
    yield np.insert(links.upper.ravel(), words.cumsum() - words, 4 * words).view(np.uint8)


def _parsed(path: Path, earlier: Links, end: int) -> Links:
    """The rows before *end*. Those that the file lacks get no links."""
    element = _element(earlier.basis.shape[1])
    with path.open("rb") as file:
        _, _, size, element_bytes, *_ = _HEADER.unpack(file.read(_HEADER.size))
        if element_bytes != element.itemsize:
            raise ValueError("this hnswlib has a file format that memtrove does not know")
        ground, rows = np.zeros((end, 2 * LINKS + 1), np.uint32), np.empty(size, np.int32)
        for first in range(0, size, _COPIED_AT_ONCE):
            batch = np.fromfile(file, element, min(_COPIED_AT_ONCE, size - first))
            ground[batch["row"]], rows[first : first + len(batch)] = batch["links"], batch["row"]
        words = np.fromfile(file, np.uint32)
    starts, at = [], 0
    for _ in range(size):
        starts.append(at)
        at += 1 + words.item(at) // 4
    levels = np.zeros(end, np.uint8)
    levels[rows] = words[starts] // (4 * (LINKS + 1))
    upper = np.delete(words, starts).reshape(-1, LINKS + 1)
    # Threads add rows in any order, so hnswlib's own numbers are not the table's.
    upper = upper[rows.repeat(levels[rows]).argsort(kind="stable")]
    ground, upper = renumbered(ground, rows), renumbered(upper, rows)
    return attrs.evolve(earlier, ground=ground, upper=upper, levels=levels)


@contextlib.contextmanager
def _temporary(folder: Path) -> Iterator[tuple[int, str]]:
    """A file that is in no folder where the system allows, so that a kill leaves no vectors."""
    if os.name == "posix":
        with tempfile.TemporaryFile(dir=folder) as file:
            yield file.fileno(), f"/dev/fd/{file.fileno()}"
    else:
        with tempfile.TemporaryDirectory(dir=folder) as inner, Path(inner, "g").open("wb") as file:
            yield file.fileno(), file.name
