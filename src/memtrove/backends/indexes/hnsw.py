"""Vector search with an hnswlib graph, and exactly wherever that is as quick or not installed.

Small sets are scanned, and large ones walk the graph. Sketches pick a shortlist in between, cover
the rows that the graph lacks, and stand in for it while it is loaded or rewritten, or when a query
lies outside its `projection`. What either finds is then compared exactly.
"""

import contextlib
import functools
import importlib.util
import math
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import attrs
import numpy as np
from numpy.typing import NDArray

from memtrove.backends import crowds
from memtrove.backends.indexes import catalogue_files, graphs, sketches, table_files
from memtrove.backends.indexes.catalogue import Rows
from memtrove.backends.indexes.checkpoints import UNUSABLE, Polish
from memtrove.backends.indexes.copying import CopiedWhole
from memtrove.backends.indexes.exact import GrowingTable, Table
from memtrove.backends.indexes.graphs import Graph
from memtrove.backends.indexes.links import Links, unlinked
from memtrove.backends.indexes.projection import ReadRows
from memtrove.backends.indexes.sketches import Sketches
from memtrove.backends.indexes.snapshots import Snapshot, Snapshots, mapped
from memtrove.backends.indexes.tuning import USUAL, Tuning
from memtrove.errors import MemtroveError, closed_error
from memtrove.model.arrays import Chunks, Integers
from memtrove.model.filters import Filter, Space
from memtrove.model.records import Scored, Vectors, best
from memtrove.protocols import Change, ChangeFeed, VectorIndex

_LAYOUT = 7
_GRAPH, _SIGNS, _SKETCHES = "graph.npz", "signs.npy", "sketches.npy"
_LEAST_BREADTH = 128
_ROWS_PER_SQUARE = 8
"""To miss no more in a larger graph, the breadth of a walk grows with the root of its size."""
_BATCH = 4_096


def _can_keep_a_graph_in(folder: Path) -> bool:
    """On Windows, hnswlib reads a path in the system's code page, though it is given UTF-8."""
    can_open = sys.platform != "win32" or str(folder).isascii()
    return can_open and importlib.util.find_spec("hnswlib") is not None


@attrs.define(eq=False)
class _Shortcuts:
    """The two ways around comparing a query with every row of a large table."""

    table: Table
    sketches: Sketches
    rows_per_step: int
    unlinked: Rows
    """The rows that a walk cannot be trusted to find."""
    is_polished: bool
    saved: NDArray[np.uint8] | None
    """The graph's file, until the graph is made from it."""
    graph: Graph | None = None

    @property
    def linked(self) -> int:
        return len(self.table.matrix) - len(self.unlinked)

    def load_graph(self, folder: Path, is_in_vain: Callable[[], bool]) -> None:
        """Without room for it, in memory or in *folder*, the sketches go on standing in."""

        def read(start: int, end: int) -> Vectors:
            if is_in_vain():
                raise closed_error()
            return self.table.at(slice(start, end))

        saved, self.saved = self.saved, None
        if saved is not None and self.linked:
            with contextlib.suppress(*UNUSABLE, MemtroveError):
                self.graph = graphs.restore(Links.parse(saved), read, folder)

    def nearest(self, vector: Vectors, where: Filter, limit: int) -> Scored:
        """Ask the graph for enough to survive the filter, unless that is dearer or falls short."""
        table, rows, graph = self.table, None, self.graph
        if graph is None or where.labels or where.since is not None or where.until is not None:
            count = len(rows := table.catalogue.rows(where))
        else:
            count = table.catalogue.count(where.spaces or ())
        surviving = math.ceil(1.4 * limit * len(table.matrix) / max(count, 1))
        breadth = max(_LEAST_BREADTH, math.isqrt(self.linked // _ROWS_PER_SQUARE), surviving)
        while graph is not None and breadth * self.rows_per_step < count:
            near = graph.near(vector, breadth)
            if crowds.is_trapped(table.at(near[-crowds.RIM :]), vector):
                break
            hits = table.scan(vector, near[table.catalogue.passing(near, where)], limit)
            if len(hits) == limit:
                return self._with_unlinked(hits, vector, where, limit)
            breadth *= 3
        rows = table.catalogue.rows(where) if rows is None else rows
        return self.sketches.scan(table, vector, rows, limit)

    def _with_unlinked(self, hits: Scored, vector: Vectors, where: Filter, limit: int) -> Scored:
        if not len(self.unlinked):
            return hits
        rows = self.unlinked[self.table.catalogue.passing(self.unlinked, where)]
        if not len(rows := self.sketches.within(self.table, vector, rows, hits[-1][1])):
            return hits
        more = self.sketches.scan(self.table, vector, rows, limit)
        scores = dict(sorted(hits + more))  # A memory with rows in both keeps its better score.
        return best(scores.items(), limit)


class _Overlay:
    """The table on disk, less its outdated rows, plus the tail."""

    def __init__(self, table: Table | None = None, shortcuts: _Shortcuts | None = None) -> None:
        self._table = table
        self.shortcuts = shortcuts
        self._tail = GrowingTable()

    def apply(self, changes: Iterable[Change]) -> None:
        changes = list(changes)
        self._tail.apply(changes)
        if self._table:
            self._table.catalogue.retire([change.number for change in changes])

    def nearest(self, vector: Vectors, where: Filter, limit: int) -> Scored:
        tail = self._tail.nearest(vector, where, limit)
        if self._table is None or len(vector) != self._table.matrix.shape[1]:
            return tail
        disk = (self.shortcuts or self._table).nearest(vector, where, limit)
        return best(disk + tail, limit) if tail else disk

    def chunks(self, spaces: Sequence[Space], numbers: Integers, size: int) -> Chunks:
        disk = self._table.chunks(spaces, numbers, size) if self._table else Chunks.of((), {}, size)
        return disk + tail if (tail := self._tail.chunks(spaces, numbers, size)) else disk


class HnswIndex(CopiedWhole[_Overlay], VectorIndex):
    """A `VectorIndex` with its files in *folder*, which may be deleted at any time.

    Args:
        source: The storage whose changes it follows.
        folder: Where its files are kept.
        tuning: The sizes at which it reorganises itself.
    """

    def __init__(
        self, source: ChangeFeed, folder: str | os.PathLike[str], *, tuning: Tuning = USUAL
    ) -> None:
        self._searches = 0
        super().__init__(source, Snapshots(Path(folder), _LAYOUT), _Overlay, tuning, vectors=True)

    def nearest(self, vector: Vectors, where: Filter, limit: int) -> Scored:
        def search(view: _Overlay) -> Scored:
            self._searches += 1
            if shortcuts := view.shortcuts:
                self._load_graph_if_worthwhile(shortcuts)
                if not shortcuts.is_polished and self._is_long_lived():
                    self._work_in_background()
            return view.nearest(vector, where, limit)

        return self._read(search)

    def chunks(self, spaces: Sequence[Space], numbers: Integers, size: int) -> Chunks:
        return self._read(lambda view: view.chunks(spaces, numbers, size))

    def _wants_a_graph(self, rows: int) -> bool:
        return rows >= self._tuning.graph_from and _can_keep_a_graph_in(self._snapshots.path)

    def _is_polished(self, snapshot: Snapshot) -> bool:
        """Whether no row is waiting to be linked."""
        try:
            rows = catalogue_files.count_rows(snapshot.path)
            return not (
                self._wants_a_graph(rows) and len(unlinked(snapshot.path / _GRAPH, rows)[0])
            )
        except UNUSABLE:
            return False

    def _load(self, folder: Path) -> _Overlay:
        table = table_files.load(folder)
        if not (_can_keep_a_graph_in(folder) and (folder / _GRAPH).exists()):
            return _Overlay(table)
        sketched = Sketches(np.load(folder / _SIGNS), mapped(folder / _SKETCHES))
        waiting, crowded = unlinked(folder / _GRAPH, len(table.matrix))
        saved = np.memmap(folder / _GRAPH, np.uint8, "r")
        graph = np.concatenate([waiting, crowded]), not len(waiting), saved
        return _Overlay(table, _Shortcuts(table, sketched, self._tuning.rows_per_step, *graph))

    def _load_graph_if_worthwhile(self, shortcuts: _Shortcuts) -> None:
        """No search waits for a large one."""
        if shortcuts.saved is None or self._searches <= self._tuning.graph_after:
            return
        load = functools.partial(shortcuts.load_graph, self._snapshots.path, self._is_leaving)
        if shortcuts.linked < self._tuning.large_from:
            load()
        else:
            self._in_background(lambda: self._working.run(load, 0, lambda: None))

    def _build(
        self, previous: Path | None, numbers: list[int], polish: Polish, draft: Path
    ) -> None:
        changes = self._feed.read(numbers, vectors=True)
        written = table_files.write(previous, numbers, changes, draft)
        if not self._wants_a_graph(written.size):
            return
        if (state := self._state) and (shortcuts := state[0].shortcuts):
            shortcuts.saved = shortcuts.graph = None  # Two graphs would double our memory.
        if not (previous and (previous / _GRAPH).exists() and written.kept.any()):
            previous = None
        read = functools.partial(table_files.read_rows, draft, written.dimensions)
        _write_sketches(previous, written, read, draft)
        links = Links.load(previous / _GRAPH).only(written.kept) if previous else Links()
        if links.is_worn:
            links = Links()
        if (len(links) < written.size or len(links.loose)) and polish():
            links = graphs.extend(links, read, written.size, draft, polish)
        links.save(draft / _GRAPH)


def _write_sketches(
    previous: Path | None, written: table_files.Written, read: ReadRows, draft: Path
) -> None:
    signs = np.load(previous / _SIGNS) if previous else sketches.random_signs(written.dimensions)
    parts = [np.load(previous / _SKETCHES)[written.kept]] if previous else []
    for first in range(sum(map(len, parts)), written.size, _BATCH):
        parts.append(sketches.sketch(read(first, min(first + _BATCH, written.size)), signs))
    np.save(draft / _SIGNS, signs)
    np.save(draft / _SKETCHES, np.concatenate(parts))
