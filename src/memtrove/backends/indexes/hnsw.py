"""Vector search with an hnswlib graph, for a process that lives long and has memory to spare.

The graph is never written to a file, so there is nothing in it to erase or repair. A thread links
the table's rows, and the sketches answer until it is done, and whenever a walk would be dearer
or falls short. The graph only proposes memories, which the table then filters and compares.
"""

import contextlib
import importlib.util
import math
import os
import threading

import numpy as np

from memtrove.backends import crowds
from memtrove.backends.indexes.exact import Table
from memtrove.backends.indexes.snapshots import Snapshot
from memtrove.backends.indexes.tuning import USUAL, Tuning
from memtrove.backends.indexes.vectors import SketchIndex
from memtrove.errors import MemtroveError
from memtrove.model.batches import batched
from memtrove.model.filters import Filter
from memtrove.model.records import Scored, Vectors
from memtrove.protocols import Change, ChangeFeed, Mark
from memtrove.system import address_space

_LINKS, _BUILD_BREADTH, _LEAST_BREADTH = 16, 160, 128
_ROWS_PER_SQUARE = 4
"""To miss no more in a larger graph, the breadth of a walk grows with the root of its size."""
_LINKED_AT_ONCE = 32
_CHUNK_BITS = 20
"""A node's label is its memory's number, and then the chunk's in so many bits."""
_TWINS, _TWIN_DISTANCE = 16, 0.05
"""A chunk stays out of the graph, as one of a crowd, if so many nodes lie so near to it."""


class _Graph:
    def __init__(self, dimensions: int) -> None:
        import hnswlib

        self.index = hnswlib.Index("ip", dimensions)
        self.index.init_index(1, M=_LINKS, ef_construction=_BUILD_BREADTH)
        self.mark: Mark | None = None
        self._crowded: set[int] = set()
        """The memories whose nodes stand for a crowd."""

    def add(self, changes: list[Change]) -> None:
        """A chunk that it already has is moved, and a removed one stays as a node to walk over."""
        index = self.index
        chunks = {
            (number << _CHUNK_BITS) + place: vector
            for number, _, vectors in changes
            if vectors is not None and vectors.shape[1] == index.dim
            for place, vector in enumerate(vectors)
        }
        if not chunks:
            return
        if (room := index.element_count + len(chunks)) > index.max_elements:
            address_space.require("The vector graph", 2 * room * 4 * index.dim)
            index.resize_index(2 * room)
        with contextlib.suppress(RuntimeError):  # It does not have so many yet.
            nearest = index.knn_query(list(chunks.values()), _TWINS, num_threads=1)
            for label, twins, distances in zip(list(chunks), *nearest, strict=True):
                if distances[-1] < _TWIN_DISTANCE:
                    self._crowded.update((twins >> _CHUNK_BITS).tolist())
                    del chunks[label]
        if chunks:
            index.add_items(list(chunks.values()), list(chunks), num_threads=1)

    def nearest(self, table: Table, vector: Vectors, where: Filter, limit: int) -> Scored | None:
        """`None` if the walk cannot be trusted."""
        count = self.index.element_count
        breadth = max(_LEAST_BREADTH, math.isqrt(count // _ROWS_PER_SQUARE), 4 * limit)
        try:
            (labels,), _ = self.index.knn_query(vector, min(breadth, count), num_threads=1)
        except RuntimeError:  # It does not reach so many.
            return None
        numbers = labels.astype(np.int64) >> _CHUNK_BITS
        rows = table.catalogue.by_number(numbers)
        rim = table.at(rows[-crowds.RIM :])
        if crowds.is_trapped(rim, vector) or not self._crowded.isdisjoint(numbers.tolist()):
            return None
        hits = table.scan(vector, rows[table.catalogue.passing(rows, where)], limit)
        return hits if len(hits) == limit else None


class HnswIndex(SketchIndex):
    """A `SketchIndex` that also keeps a graph in memory, where the `hnsw` extra is installed.

    Args:
        source: The storage whose changes it follows.
        folder: Where its files are kept.
        tuning: The sizes at which it reorganises itself.
    """

    def __init__(
        self, source: ChangeFeed, folder: str | os.PathLike[str], *, tuning: Tuning = USUAL
    ) -> None:
        self._searches = 0
        self._graph: _Graph | None = None
        self._linker: threading.Thread | None = None
        self._linked_for: Snapshot | None = None
        super().__init__(source, folder, tuning=tuning)

    def close(self) -> None:
        super().close()
        if self._linker:
            self._linker.join()
        self._graph = None

    def _nearest_in(self, table: Table, vector: Vectors, where: Filter, limit: int) -> Scored:
        is_large = len(table.matrix) >= self._tuning.sketches_from
        graph = is_large and table.catalogue.keeps_most(where) and self._graph_of(table)
        hits = graph.nearest(table, vector, where, limit) if graph else None
        return hits or table.nearest(vector, where, limit)

    def _graph_of(self, table: Table) -> _Graph | None:
        """The graph, if it holds all of *table*. Otherwise this sees to it that it will."""
        self._searches += 1
        if self._searches <= self._tuning.graph_after or (self._linker and self._linker.is_alive()):
            return None
        if self._linked_for != self._base and importlib.util.find_spec("hnswlib"):
            earlier, self._graph, self._linked_for = self._graph, None, self._base
            given = earlier, *table.matrix.shape
            linker = threading.Thread(target=self._link, args=given, name="memtrove-index")
            with contextlib.suppress(RuntimeError):  # the interpreter is shutting down
                linker.start()
                self._linker = linker
            return None
        return self._graph

    def _link(self, graph: _Graph | None, rows: int, dimensions: int) -> None:
        """Add to *graph*, unless it is another model's or half of its nodes are outdated."""
        with contextlib.suppress(MemtroveError, MemoryError, RuntimeError):
            fits = graph and graph.index.dim == dimensions and graph.index.element_count < 2 * rows
            if not (graph and graph.mark and fits and (news := self._changed(graph.mark))):
                graph, news = _Graph(dimensions), self._feed.everything()
            graph.mark, numbers = news
            for batch in batched(self._feed.read(numbers, vectors=True), _LINKED_AT_ONCE):
                if self._is_leaving():
                    return
                graph.add(batch)
            self._graph = graph
