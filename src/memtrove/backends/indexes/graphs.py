"""An hnswlib graph, kept on disk as its links alone: the table has the vectors already.

hnswlib reads and writes only whole graphs, so they pass through a temporary file in its format.
"""

import contextlib
import io
import math
import os
import struct
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from memtrove import address_space
from memtrove.backends.indexes import projection
from memtrove.backends.indexes.catalogue import Rows
from memtrove.backends.indexes.projection import ReadRows
from memtrove.model.batches import batched
from memtrove.model.records import Vectors

Lists = NDArray[np.uint32]
"""A row for each list of neighbours: how many there are, and then their rows in the table."""

_LINKS = 16
_BUILD_BREADTH = 160
_COPIED_AT_ONCE = 4_096
_LINKED_AT_ONCE, _RELINKED_AT_ONCE = 512, 64
_MOST_LOST = 0.05
"""A graph is begun again once the rows cut out of it are this share of those that are left."""
_GROWTH_FOR_A_BASIS = 1.5
"""It is also begun again for a basis that no longer fits, but not before it has grown so much."""
_LOOSE = 255
"""Marks a row that has lost about a third of its links, and has to be linked again.

People remove memories by subject, which can leave no path to the others on that subject.
"""
_HEADER = struct.Struct("=6QiI3QdQ")


@attrs.frozen(eq=False)
class Links:
    """The graph over a table's first rows. Each is on the ground, and a few on levels above it."""

    ground: Lists = attrs.field(factory=lambda: np.empty((0, 2 * _LINKS + 1), np.uint32))
    upper: Lists = attrs.field(factory=lambda: np.empty((0, _LINKS + 1), np.uint32))
    """Row by row, a list for each of its levels."""
    levels: NDArray[np.uint8] = attrs.field(factory=lambda: np.empty(0, np.uint8))
    cuts: NDArray[np.uint8] = attrs.field(factory=lambda: np.empty(0, np.uint8))
    """How many links, to it and from it, each row has lost since it was linked; or `_LOOSE`."""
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
            ground = np.zeros((len(counts := file["counts"]), 2 * _LINKS + 1), np.uint32)
            ground[:, 0] = counts
            ground[:, 1:][_used(ground)] = file["neighbours"]
            arrays = (file[name] for name in ("upper", "levels", "cuts", "basis"))
            return cls(ground, *arrays, *file["sizes"].tolist())

    def save(self, path: Path) -> None:
        np.savez(
            path,
            counts=self.ground[:, 0].astype(np.uint8),
            neighbours=self.ground[:, 1:][_used(self.ground)],
            upper=self.upper,
            levels=self.levels,
            cuts=self.cuts,
            basis=self.basis,
            sizes=[self.first_size, self.lost],
        )

    def only(self, kept: NDArray[np.bool_]) -> Self:
        """The graph for a table that has only the *kept* rows. No link tells of the others."""
        if (kept := kept[: len(self)]).all():
            return self
        places = np.where(kept, kept.cumsum() - 1, -1).astype(np.int32)
        ground, gone = _renumbered(self.ground[kept], places), self.ground[~kept]
        inward = np.bincount(gone[:, 1:][_used(gone)], minlength=len(self))[kept]
        cuts = self.cuts[kept] + inward + (self.ground[kept, 0] - ground[:, 0])
        cuts[cuts >= ground[:, 0].clip(min=1)] = _LOOSE  # Most links go both ways, and count twice.
        return attrs.evolve(
            self,
            ground=ground,
            upper=_renumbered(self.upper[kept.repeat(self.levels)], places),
            levels=self.levels[kept],
            cuts=cuts.astype(np.uint8),
            lost=self.lost + int(np.count_nonzero(~kept)),
        )

    @property
    def loose(self) -> Rows:
        return np.flatnonzero(self.cuts == _LOOSE)

    @property
    def is_worn(self) -> bool:
        return self.lost > _MOST_LOST * len(self)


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


def unlinked(path: Path, size: int) -> Rows:
    """The rows of a table of this *size* that the graph in this file lacks, or may not reach."""
    with np.load(path) as file:
        cuts = file["cuts"]
    return np.concatenate([np.flatnonzero(cuts == _LOOSE), np.arange(len(cuts), size)])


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
    index, cuts = _index(links, read, size, draft), np.pad(links.cuts, (0, size - len(links)))
    for rows, vectors in _to_be_linked(links, read, size):
        index.add_items(vectors @ links.basis, rows, min(os.cpu_count() or 1, 4))
        cuts[rows] = 0
        if not go_on():
            break
    whole = draft / "whole.hnsw"
    index.save_index(str(whole))
    if whole.stat().st_size != index.index_file_size():  # It reports no errors itself.
        raise OSError("the graph was cut short")
    del index
    extended = _parsed(whole, links)
    whole.unlink()
    return attrs.evolve(extended, cuts=cuts[: len(extended)])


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
        index.init_index(room, M=_LINKS, ef_construction=_BUILD_BREADTH)
        return index
    with _temporary(folder) as (descriptor, name):
        with open(descriptor, "wb", closefd=False) as file:
            file.writelines(_serialised(links, read))
            file.seek(0)
        index.load_index(name, max_elements=room)
    return index


def _element(dimensions: int) -> np.dtype[np.void]:
    return np.dtype([("links", "u4", 2 * _LINKS + 1), ("vector", "f4", dimensions), ("row", "u8")])


def _serialised(links: Links, read: ReadRows) -> Iterator[Any]:
    size, element = len(links), _element(links.basis.shape[1])
    offsets = element.itemsize, element.itemsize - 8, element["links"].itemsize
    top = int(links.levels.max()), int(links.levels.argmax())
    settings = _LINKS, 2 * _LINKS, _LINKS, 1 / math.log(_LINKS), _BUILD_BREADTH
    yield _HEADER.pack(0, size, size, *offsets, *top, *settings)
    for first in range(0, size, _COPIED_AT_ONCE):
        end = min(first + _COPIED_AT_ONCE, size)
        batch = np.empty(end - first, element)
        batch["links"], batch["vector"] = links.ground[first:end], read(first, end) @ links.basis
        batch["row"] = np.arange(first, end)
        yield batch.view(np.uint8)
    words = links.levels.astype(np.int64) * (_LINKS + 1)  # Each row's lists follow their size.
    yield np.insert(links.upper.ravel(), words.cumsum() - words, 4 * words).view(np.uint8)


def _parsed(path: Path, earlier: Links) -> Links:
    element = _element(earlier.basis.shape[1])
    with path.open("rb") as file:
        _, _, size, element_bytes, *_ = _HEADER.unpack(file.read(_HEADER.size))
        if element_bytes != element.itemsize:
            raise ValueError("this hnswlib has a file format that memtrove does not know")
        ground, rows = np.empty((size, 2 * _LINKS + 1), np.uint32), np.empty(size, np.int32)
        for first in range(0, size, _COPIED_AT_ONCE):
            batch = np.fromfile(file, element, min(_COPIED_AT_ONCE, size - first))
            span = slice(first, first + len(batch))
            ground[span], rows[span] = batch["links"], batch["row"]
        words = np.fromfile(file, np.uint32)
    starts, at = [], 0
    for _ in range(size):
        starts.append(at)
        at += 1 + words.item(at) // 4
    levels = (words[starts] // (4 * (_LINKS + 1))).astype(np.uint8)
    upper = np.delete(words, starts).reshape(-1, _LINKS + 1)
    # Threads add rows in any order, so hnswlib's own numbers are not the table's.
    order, upper_order = rows.argsort(), rows.repeat(levels).argsort(kind="stable")
    ground, upper = _renumbered(ground[order], rows), _renumbered(upper[upper_order], rows)
    return attrs.evolve(earlier, ground=ground, upper=upper, levels=levels[order])


def _used(lists: Lists) -> NDArray[np.bool_]:
    """Which of the places for neighbours hold one."""
    return np.arange(lists.shape[1] - 1, dtype=np.uint32) < lists[:, :1]


def _renumbered(lists: Lists, places: NDArray[np.int32]) -> Lists:
    """Put each neighbour's place for its number, in *lists* itself. Those at -1 are left out."""
    for first in range(0, len(lists), _COPIED_AT_ONCE):
        batch = lists[first : first + _COPIED_AT_ONCE]
        neighbours = places.take(batch[:, 1:], mode="clip")
        counts = (stays := _used(batch) & (neighbours >= 0)).sum(axis=1)
        batch[:, 0], batch[:, 1:] = counts, 0
        batch[:, 1:][_used(batch)] = neighbours[stays]
    return lists


@contextlib.contextmanager
def _temporary(folder: Path) -> Iterator[tuple[int, str]]:
    """A file that is in no folder where the system allows, so that a kill leaves no vectors."""
    if os.name == "posix":
        with tempfile.TemporaryFile(dir=folder) as file:
            yield file.fileno(), f"/dev/fd/{file.fileno()}"
    else:
        with tempfile.TemporaryDirectory(dir=folder) as inner, Path(inner, "g").open("wb") as file:
            yield file.fileno(), file.name
