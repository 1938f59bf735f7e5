"""Vector search with an hnswlib graph, and exactly wherever that is as quick or not installed."""

import heapq
import importlib.util
import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from memtrove.backends import feed
from memtrove.backends.feed import Change, ChangeFeed
from memtrove.backends.indexes import table_files
from memtrove.backends.indexes.checkpoints import Checkpointed
from memtrove.backends.indexes.exact import NUMBER, GrowingTable, Table
from memtrove.backends.indexes.shelf import Shelf
from memtrove.model.filters import Filter
from memtrove.model.records import Vectors

GRAPH_FROM = 4_000
"""Rows. A smaller table is scanned about as quickly as a graph is walked."""

_LAYOUT = 1
_GRAPH = "graph.hnsw"
_LINKS = 16
_BUILD_BREADTH = 128
_SEARCH_BREADTH = 96
_ROWS_PER_STEP = 16
"""How many rows an exact scan compares while the graph yields one more candidate."""
_MOST_BLANK = 0.25
_BATCH = 4_096


def _graph(dimensions: int) -> Any:
    import hnswlib

    return hnswlib.Index(space="ip", dim=dimensions)


def _has_hnswlib() -> bool:
    return importlib.util.find_spec("hnswlib") is not None


class _Overlay:
    """The table on disk, less its outdated rows, plus the tail."""

    def __init__(self, table: Table | None = None, graph: Any = None) -> None:
        self._table = table
        self._graph = graph
        self._tail = GrowingTable()

    def apply(self, changes: Iterable[Change]) -> None:
        changes = list(changes)
        self._tail.apply(changes)
        if self._table:
            outdated = self._table.by_number([change.number for change in changes])
            self._table.columns[NUMBER, outdated] = 0

    def nearest(self, vector: Vectors, where: Filter, limit: int) -> list[tuple[int, float]]:
        tail = self._tail.nearest(vector, where, limit)
        if self._table is None:
            return tail
        if self._graph is None or where.numbers is not None:
            disk = self._table.nearest(vector, where, limit)
        else:
            disk = self._walk(self._table, vector, where, limit)
        return heapq.nlargest(limit, disk + tail, key=lambda hit: hit[::-1]) if tail else disk

    def _walk(
        self, table: Table, vector: Vectors, where: Filter, limit: int
    ) -> list[tuple[int, float]]:
        """Ask the graph for enough to survive the filter; scan if that is dearer or falls short."""
        allowed = table.allowed(where)
        count = int(np.count_nonzero(allowed))
        breadth = max(_SEARCH_BREADTH, math.ceil(1.4 * limit * len(allowed) / max(count, 1)))
        while breadth * _ROWS_PER_STEP < count and len(vector) == self._graph.dim:
            try:
                (found,), (distances,) = self._graph.knn_query(vector, k=breadth, num_threads=1)
            except RuntimeError:  # it could not reach that many
                break
            order = np.flatnonzero(allowed[found])
            order = order[found[order].argsort()]
            hits = table.best(found[order].astype(np.int64), 1 - distances[order], limit)
            if len(hits) == limit:
                return hits
            breadth *= 3
        return table.scan(vector, np.flatnonzero(allowed), limit)


class HnswIndex(Checkpointed[_Overlay]):
    """A `VectorIndex` with its files in *folder*, which may be deleted at any time."""

    def __init__(self, source: ChangeFeed, folder: str | os.PathLike[str]) -> None:
        super().__init__(source, Shelf(Path(folder), _LAYOUT), _Overlay, vectors=True)

    def nearest(self, vector: Vectors, where: Filter, limit: int) -> list[tuple[int, float]]:
        with self._current() as view:
            return view.nearest(vector, where, limit)

    def scrub(self) -> None:
        """Every new snapshot blanks the vectors that are gone."""
        self._scrub(afresh=False)

    def _longest_tail(self, changes: int) -> int:
        """A snapshot rewrites the whole graph, so a larger store takes one less often."""
        return min(max(2_048, changes // 32), 8_192)

    def _load(self, folder: Path) -> _Overlay:
        table, graph = table_files.load(folder), None
        if _has_hnswlib() and (folder / _GRAPH).exists():
            graph = _graph(table.matrix.shape[1])
            graph.load_index(str(folder / _GRAPH))
        return _Overlay(table, graph)

    def _build(self, previous: Path | None, numbers: list[int], draft: Path) -> None:
        if previous:
            held = table_files.read_columns(previous)[NUMBER]
            if np.count_nonzero(np.isin(held, [0, *numbers])) > _MOST_BLANK * len(held):
                previous, numbers = None, self._feed.everything()[1]
        changes = feed.read(self._feed, numbers, vectors=True)
        written = table_files.write(previous, numbers, changes, draft)
        if written.size >= GRAPH_FROM and _has_hnswlib():
            _write_graph(previous, written, draft)


def _write_graph(previous: Path | None, written: table_files.Written, draft: Path) -> None:
    graph, start = _graph(written.dimensions), 0
    if previous and (previous / _GRAPH).exists():
        graph.load_index(str(previous / _GRAPH), max_elements=written.size)
        start = written.first_new
        if len(blanked := written.blanked):  # marking alone would leave the vectors in the file
            graph.add_items(np.zeros((len(blanked), written.dimensions), np.float32), blanked, 1)
    else:
        graph.init_index(written.size, M=_LINKS, ef_construction=_BUILD_BREADTH)
    for first in range(start, written.size, _BATCH):
        rows = table_files.read_rows(draft, written.dimensions, first, _BATCH)
        graph.add_items(rows, np.arange(first, first + len(rows)), min(os.cpu_count() or 1, 4))
    graph.save_index(str(draft / _GRAPH))
    if (draft / _GRAPH).stat().st_size != graph.index_file_size():  # it reports no errors itself
        raise OSError("the graph was cut short")
