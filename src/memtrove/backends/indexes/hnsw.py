"""Vector search with an hnswlib graph, and exactly wherever that is as quick or not installed."""

import collections
import importlib.util
import math
import operator
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from memtrove import address_space
from memtrove.backends import feed
from memtrove.backends.feed import Change, ChangeFeed
from memtrove.backends.indexes import sketches, table_files
from memtrove.backends.indexes.checkpoints import Checkpointed
from memtrove.backends.indexes.exact import NUMBER, SPACE, GrowingTable, Table
from memtrove.backends.indexes.sketches import Sketches
from memtrove.backends.indexes.snapshots import Snapshot, Snapshots
from memtrove.backends.indexes.tuning import USUAL, Tuning
from memtrove.model.filters import Filter
from memtrove.model.records import Vectors

_LAYOUT = 1
_GRAPH, _PLANES, _SKETCHES = "graph.hnsw", "planes.npy", "sketches.npy"
_LINKS = 16
_BUILD_BREADTH = 100
_SEARCH_BREADTH = 64
_MOST_BLANK = 0.25
_BLANKING_COST = 20
"""Blanking a row in the graph takes as long as adding this many."""
_BULK_COMMIT = 64
"""Commits that average more memories than this are a bulk load."""
_BATCH = 4_096
_SCORE_THEN_NUMBER = operator.itemgetter(1, 0)


def _graph(dimensions: int) -> Any:
    import hnswlib

    return hnswlib.Index(space="ip", dim=dimensions)


def _can_keep_a_graph_in(folder: Path) -> bool:
    """On Windows, hnswlib reads a path in the system's code page, though it is given UTF-8."""
    can_open = sys.platform != "win32" or str(folder).isascii()
    return can_open and importlib.util.find_spec("hnswlib") is not None


@attrs.frozen(eq=False)
class _Shortcuts:
    """The two ways around comparing a query with every row of a large table."""

    table: Table
    graph: Any
    sketches: Sketches
    sizes: dict[int, int]
    """The rows in each space."""
    rows_per_step: int

    def nearest(self, vector: Vectors, where: Filter, limit: int) -> list[tuple[int, float]]:
        """Ask the graph for enough to survive the filter, unless that is dearer or falls short."""
        table, rows = self.table, None
        if where.labels or where.since is not None or where.until is not None:
            count = len(rows := table.rows(where))
        else:
            count = sum(self.sizes.get(space.code, 0) for space in where.spaces or ())
        breadth = max(_SEARCH_BREADTH, math.ceil(1.4 * limit * len(table.matrix) / max(count, 1)))
        while self.graph is not None and breadth * self.rows_per_step < count:
            if len(hits := self._walk(vector, where, limit, breadth)) == limit:
                return hits
            breadth *= 3
        return self.sketches.scan(table, vector, table.rows(where) if rows is None else rows, limit)

    def _walk(
        self, vector: Vectors, where: Filter, limit: int, breadth: int
    ) -> list[tuple[int, float]]:
        try:
            (found,), (distances,) = self.graph.knn_query(vector, k=breadth, num_threads=1)
        except RuntimeError:  # it could not reach that many
            return []
        order = found.argsort()
        rows = found[order].astype(np.int64)
        kept = self.table.passing(rows, where)
        return self.table.best(rows[kept], 1 - distances[order][kept], limit)


class _Overlay:
    """The table on disk, less its outdated rows, plus the tail."""

    def __init__(self, table: Table | None = None, shortcuts: _Shortcuts | None = None) -> None:
        self._table = table
        self._shortcuts = shortcuts
        self._tail = GrowingTable()

    def apply(self, changes: Iterable[Change]) -> None:
        changes = list(changes)
        self._tail.apply(changes)
        if self._table:
            self._table.alive[self._table.by_number([change.number for change in changes])] = False

    def drop_graph(self) -> None:
        self._shortcuts = self._shortcuts and attrs.evolve(self._shortcuts, graph=None)

    def nearest(self, vector: Vectors, where: Filter, limit: int) -> list[tuple[int, float]]:
        tail = self._tail.nearest(vector, where, limit)
        if self._table is None or len(vector) != self._table.matrix.shape[1]:
            return tail
        disk = (self._shortcuts or self._table).nearest(vector, where, limit)
        return sorted(disk + tail, key=_SCORE_THEN_NUMBER, reverse=True)[:limit] if tail else disk

    def vectors(self, where: Filter) -> dict[int, Vectors]:
        return (self._table.vectors(where) if self._table else {}) | self._tail.vectors(where)


class HnswIndex(Checkpointed[_Overlay]):
    """A `VectorIndex` with its files in *folder*, which may be deleted at any time."""

    def __init__(
        self, source: ChangeFeed, folder: str | os.PathLike[str], *, tuning: Tuning = USUAL
    ) -> None:
        self._tuning = tuning
        super().__init__(source, Snapshots(Path(folder), _LAYOUT), _Overlay, vectors=True)

    def nearest(self, vector: Vectors, where: Filter, limit: int) -> list[tuple[int, float]]:
        return self._read(lambda view: view.nearest(vector, where, limit))

    def vectors(self, where: Filter) -> dict[int, Vectors]:
        return self._read(lambda view: view.vectors(where))

    def flush(self) -> None:
        newest = self._snapshots.newest()
        if not (newest and self._is_recent_enough(newest)):
            super().flush()

    def _is_recent_enough(self, snapshot: Snapshot) -> bool:
        """A large graph is rewritten for a bulk load, but not for a few single writes."""
        if not (changed := self._feed.changed(snapshot.mark)):
            return False
        head, numbers = changed
        singly = len(numbers) <= _BULK_COMMIT * (head.commits - snapshot.mark.commits)
        few = singly and len(numbers) < self._tuning.tolerated_tail(snapshot.mark.changes)
        return few and (snapshot == self._base or self._snapshots.is_intact(snapshot))

    def scrub(self) -> None:
        """Every new snapshot blanks the vectors that are gone."""
        self._scrub(afresh=False)

    def _longest_tail(self, changes: int) -> int:
        """A snapshot rewrites the whole graph, so a larger store takes one less often."""
        return max(2_048, self._tuning.tolerated_tail(changes))

    def _load(self, folder: Path) -> _Overlay:
        table = table_files.load(folder)
        if not (_can_keep_a_graph_in(folder) and (folder / _GRAPH).exists()):
            return _Overlay(table)
        address_space.require("Reading the vector index", (folder / _GRAPH).stat().st_size)
        graph = _graph(table.matrix.shape[1])
        graph.load_index(str(folder / _GRAPH))
        sketched = Sketches(np.load(folder / _PLANES), np.load(folder / _SKETCHES))
        sizes = collections.Counter(table.columns[SPACE].tolist())
        return _Overlay(
            table, _Shortcuts(table, graph, sketched, sizes, self._tuning.rows_per_step)
        )

    def _build(self, previous: Path | None, numbers: list[int], draft: Path) -> None:
        if previous:
            held = table_files.read_columns(previous)[NUMBER]
            blank, to_blank = np.count_nonzero(held == 0), np.count_nonzero(np.isin(held, numbers))
            if blank + to_blank > _MOST_BLANK * len(held) or to_blank * _BLANKING_COST > len(held):
                previous, numbers = None, self._feed.everything()[1]
        changes = feed.read(self._feed, numbers, vectors=True)
        written = table_files.write(previous, numbers, changes, draft)
        if written.size >= self._tuning.graph_from and _can_keep_a_graph_in(draft):
            if state := self._state:  # Two graphs would double our memory. Sketches stand in.
                state[0].drop_graph()
            _write_shortcuts(previous, written, draft)


def _write_shortcuts(previous: Path | None, written: table_files.Written, draft: Path) -> None:
    address_space.require("Writing the vector index", 2 * written.size * written.dimensions * 4)
    graph, start = _graph(written.dimensions), 0
    words = np.zeros((written.size, sketches.WORDS), np.uint64)
    if previous and (previous / _GRAPH).exists():
        graph.load_index(str(previous / _GRAPH), max_elements=written.size)
        start, planes = written.first_new, np.load(previous / _PLANES)
        words[:start] = np.load(previous / _SKETCHES)
        if len(blanked := written.blanked):  # marking alone would leave the vectors in the file
            graph.add_items(np.zeros((len(blanked), written.dimensions), np.float32), blanked, 1)
            words[blanked] = 0
    else:
        graph.init_index(written.size, M=_LINKS, ef_construction=_BUILD_BREADTH)
        planes = sketches.random_planes(written.dimensions)
    for first in range(start, written.size, _BATCH):
        rows = table_files.read_rows(draft, written.dimensions, first, _BATCH)
        graph.add_items(rows, np.arange(first, first + len(rows)), min(os.cpu_count() or 1, 4))
        words[first : first + len(rows)] = sketches.sketch(rows, planes)
    np.save(draft / _PLANES, planes)
    np.save(draft / _SKETCHES, words)
    graph.save_index(str(draft / _GRAPH))
    if (draft / _GRAPH).stat().st_size != graph.index_file_size():  # it reports no errors itself
        raise OSError("the graph was cut short")
