"""Exact vector search with numpy: a whole small index, or the tail of a large one."""

import array
import collections
from collections.abc import Collection, Iterable, Sequence

import attrs
import numpy as np
from numpy.typing import NDArray

from memtrove.backends.indexes.catalogue import NUMBER, Catalogue, Rows, columns_of
from memtrove.backends.indexes.replica import Replica
from memtrove.model.arrays import Chunks, Integers
from memtrove.model.filters import Filter, Space
from memtrove.model.records import Entry, Scored, Vectors
from memtrove.protocols import Change, ChangeFeed, VectorIndex

_GATHERED_AT_ONCE = 128
_GRAIN = 100_000


@attrs.frozen(eq=False)
class Table:
    """A row for each chunk."""

    matrix: Vectors | NDArray[np.int16]
    catalogue: Catalogue
    unit: float
    """What a one in the matrix stands for."""

    def nearest(self, vector: Vectors, where: Filter, limit: int) -> Scored:
        return self.scan(vector, self.catalogue.rows(where), limit)

    def chunks(self, spaces: Sequence[Space], numbers: Integers, size: int) -> Chunks:
        if size != self.matrix.shape[1]:
            return Chunks.of((), {}, size)
        order = numbers.argsort()
        rows = self.catalogue.by_number(ordered := numbers.take(order))
        rows = rows[self.catalogue.passing(rows, Filter(spaces=spaces))]
        owners = self.catalogue.columns[NUMBER].take(rows)
        return Chunks(self.at(rows), order.take(ordered.searchsorted(owners)))

    def at(self, rows: Rows | slice) -> Vectors:
        """The vectors of these rows."""
        part = self.matrix[rows] if isinstance(rows, slice) else self.matrix.take(rows, axis=0)
        vectors = part.astype(np.float32)
        vectors *= self.unit
        return vectors

    def scan(self, vector: Vectors, rows: Rows, limit: int) -> Scored:
        """The best memories among *rows*."""
        if not len(rows) or len(vector) != self.matrix.shape[1]:
            return []
        return self.best(rows, self.cosines(vector, rows), limit)

    def cosines(self, vector: Vectors, rows: Rows) -> Vectors:
        matrix, vector = self.matrix, vector * self.unit
        if len(rows) > len(matrix) // 3 and matrix.dtype == np.float32:
            # Not `@`: BLAS would start threads, which then spin and slow the rest of the search.
            cosines: Vectors = np.vecdot(matrix, vector)[rows]
            return cosines
        parts = (rows[at : at + _GATHERED_AT_ONCE] for at in range(0, len(rows), _GATHERED_AT_ONCE))
        found = [matrix.take(part, 0).astype(np.float32, copy=False) @ vector for part in parts]
        return np.concatenate([vector[:0], *found])

    def best(self, rows: Rows, cosines: Vectors, limit: int) -> Scored:
        """Each memory scores as its best chunk. Rounding lets equal vectors tie."""
        scores, taken = np.rint(np.multiply(cosines, _GRAIN, dtype=np.float64)), 2 * limit
        while True:
            least = np.partition(scores, -taken)[-taken] if taken < len(scores) else -np.inf
            (top,) = (scores >= least).nonzero()
            numbers, its_scores = self.catalogue.columns[NUMBER].take(rows.take(top)), scores[top]
            order = np.lexsort((numbers, its_scores))
            # From worst to best, so that a memory keeps its best score.
            ranked = numbers.take(order).tolist()
            score_of = dict(zip(ranked, (its_scores.take(order) / _GRAIN).tolist(), strict=True))
            if len(score_of) >= limit or len(top) == len(scores):
                return [(n, score_of[n]) for n in list(dict.fromkeys(reversed(ranked)))[:limit]]
            taken *= 4


class GrowingTable:
    """A table in memory that takes in changes."""

    def __init__(self) -> None:
        self._clear()

    def _clear(self) -> None:
        self._size = self._dead = 0
        self._matrix: Vectors = np.empty((0, 0), np.float32)
        self._columns: Rows = np.empty((4, 0), np.int64)
        self._held: dict[int, tuple[Entry, range]] = {}
        self._labelled: dict[int, list[int]] = collections.defaultdict(list)
        self._in_space: dict[int, array.array[int]] = {}

    def apply(self, changes: Iterable[Change]) -> None:
        for number, entry, vectors in changes:
            if held := self._held.pop(number, None):
                self._columns[NUMBER, held[1]] = 0
                self._dead += len(held[1])
            if entry and vectors is not None:
                self._append(number, entry._replace(terms=""), vectors)
        if self._dead > max(self._size // 2, 64):
            matrix, live = self._matrix, self._held
            self._clear()
            for number, (entry, rows) in live.items():
                self._append(number, entry, matrix[rows])

    def nearest(self, vector: Vectors, where: Filter, limit: int) -> Scored:
        return self._table().nearest(vector, where, limit) if self._held else []

    def chunks(self, spaces: Sequence[Space], numbers: Integers, size: int) -> Chunks | None:
        """`None` if it holds none of them."""
        if not self._held or self._held.keys().isdisjoint(numbers.tolist()):
            return None
        return self._table().chunks(spaces, numbers, size)

    def _table(self) -> Table:
        matrix, columns = self._matrix[: self._size], self._columns[:, : self._size]
        lookups = self._by_number, self._by_label, self._by_space
        return Table(matrix, Catalogue(columns, *lookups, alive=columns[NUMBER] != 0), 1)

    def _by_number(self, numbers: Collection[int]) -> Rows:
        held = (self._held[number] for number in numbers if number in self._held)
        return np.array([row for _, rows in held for row in rows], np.int64)

    def _by_label(self, labels: Collection[int]) -> Rows:
        return np.array([row for x in labels for row in self._labelled.get(x, ())], np.int64)

    def _by_space(self, codes: Collection[int]) -> Rows:
        held = (np.array(self._in_space.get(code, ()), np.int64) for code in codes)
        return np.concatenate([np.empty(0, np.int64), *held])

    def _append(self, number: int, entry: Entry, vectors: Vectors) -> None:
        if vectors.shape[1] != self._matrix.shape[1]:  # the first vectors, or a new model's
            self._clear()
            self._matrix = np.empty((0, vectors.shape[1]), np.float32)
        start, end = self._size, self._size + len(vectors)
        if end > len(self._matrix):
            room = end + max(end // 2, 64) - len(self._matrix)
            self._matrix = np.pad(self._matrix, ((0, room), (0, 0)))
            self._columns = np.pad(self._columns, ((0, 0), (0, room)))
        self._matrix[start:end] = vectors
        self._columns.T[start:end] = columns_of(number, entry)
        self._held[number], self._size = (entry, range(start, end)), end
        self._in_space.setdefault(entry.space, array.array("q")).extend(range(start, end))
        for label in entry.labels:
            self._labelled[label] += range(start, end)


class ExactIndex(Replica[GrowingTable], VectorIndex):
    """A `VectorIndex` in memory alone, which compares with every vector.

    Args:
        source: The storage whose changes it follows.
    """

    def __init__(self, source: ChangeFeed) -> None:
        super().__init__(source, GrowingTable, vectors=True)

    def nearest(self, vector: Vectors, where: Filter, limit: int) -> Scored:
        return self._read(lambda view: view.nearest(vector, where, limit))

    def chunks(self, spaces: Sequence[Space], numbers: Integers, size: int) -> Chunks:
        found = self._read(lambda view: view.chunks(spaces, numbers, size))
        return found or Chunks.of((), {}, size)
