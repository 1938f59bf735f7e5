"""The folder's vector index: a table on disk, and a tail of later changes."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from memtrove.backends.indexes import table_files
from memtrove.backends.indexes.copying import CopiedWhole
from memtrove.backends.indexes.exact import GrowingTable, Table
from memtrove.backends.indexes.snapshots import Patches, Snapshots
from memtrove.backends.indexes.tuning import USUAL, Tuning
from memtrove.model.arrays import Chunks, Integers
from memtrove.model.filters import Filter, Space
from memtrove.model.records import Scored, Vectors, best
from memtrove.protocols import Change, ChangeFeed, VectorIndex

_LAYOUT = 9


class _Overlay:
    """The table on disk, less its outdated rows, plus the tail."""

    def __init__(self, table: Table | None = None) -> None:
        self.table = table
        self.tail = GrowingTable()

    def apply(self, changes: Iterable[Change]) -> None:
        changes = list(changes)
        self.tail.apply(changes)
        if self.table:
            self.table.catalogue.retire([change.number for change in changes])

    def chunks(self, spaces: Sequence[Space], numbers: Integers, size: int) -> Chunks:
        disk = self.table.chunks(spaces, numbers, size) if self.table else Chunks.of((), {}, size)
        return disk + tail if (tail := self.tail.chunks(spaces, numbers, size)) else disk


class SketchIndex(CopiedWhole[_Overlay], VectorIndex):
    """A `VectorIndex` with its files in *folder*, which may be deleted at any time.

    Args:
        source: The storage whose changes it follows.
        folder: Where its files are kept.
        tuning: The sizes at which it reorganises itself.
    """

    def __init__(
        self, source: ChangeFeed, folder: str | os.PathLike[str], *, tuning: Tuning = USUAL
    ) -> None:
        super().__init__(source, Snapshots(Path(folder), _LAYOUT), _Overlay, tuning, vectors=True)

    def nearest(self, vector: Vectors, where: Filter, limit: int) -> Scored:
        def search(view: _Overlay) -> Scored:
            tail = view.tail.nearest(vector, where, limit)
            if view.table is None or len(vector) != view.table.matrix.shape[1]:
                return tail
            disk = self._nearest_in(view.table, vector, where, limit)
            return best(disk + tail, limit) if tail else disk

        return self._read(search)

    def chunks(self, spaces: Sequence[Space], numbers: Integers, size: int) -> Chunks:
        return self._read(lambda view: view.chunks(spaces, numbers, size))

    def _nearest_in(self, table: Table, vector: Vectors, where: Filter, limit: int) -> Scored:
        return table.nearest(vector, where, limit)

    def _load(self, folder: Path) -> _Overlay:
        return _Overlay(table_files.load(folder))

    def _build(self, previous: Path | None, numbers: list[int], draft: Path) -> None:
        changes = self._feed.read(numbers, vectors=True)
        table_files.write(previous, numbers, changes, draft, self._tuning.sketches_from)

    def _patches(self, snapshot: Path, erased: list[int]) -> Patches | None:
        return table_files.patches(snapshot, erased)
