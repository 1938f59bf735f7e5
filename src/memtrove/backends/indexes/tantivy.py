"""Keyword search with tantivy: a snapshot of shards, and a tail of later changes."""

import collections
import heapq
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import tantivy
from tantivy import Query

from memtrove.backends.indexes import shards
from memtrove.backends.indexes.checkpoints import UNUSABLE, Checkpointed
from memtrove.backends.indexes.postings import Postings, best
from memtrove.backends.indexes.replica import PATIENCE_SECONDS, T
from memtrove.backends.indexes.segments import document_of, schema
from memtrove.backends.indexes.shards import RECENT, Shards, shard_of
from memtrove.backends.indexes.snapshots import Snapshots, is_content
from memtrove.backends.indexes.tuning import USUAL, Tuning
from memtrove.model.arrays import Integers
from memtrove.model.filters import Filter, Space
from memtrove.model.records import Scored, Statistics
from memtrove.protocols import Change, ChangeFeed, TextIndex
from memtrove.system import address_space

_LAYOUT = 3
_WRITER_BYTES = 128_000_000
"""A ceiling. The writer starts a segment whenever it is full, and each segment slows a search."""
_FEW_SEGMENTS = 2
_COMPACTED_AFTER = 1 / 4
"""The share of a shard that a process must have written before it compacts that shard."""


class _Overlay:
    """The index on disk, less its outdated documents, plus the tail."""

    def __init__(self, disk: Shards | None = None) -> None:
        self._disk = disk
        self._tail = Postings()
        self._has_changed = False

    def apply(self, changes: Iterable[Change]) -> None:
        for change in changes:
            self._has_changed = True
            self._tail.apply([change])
            if self._disk:
                self._disk.retire(change.number)

    def statistics(self, terms: Collection[str], spaces: Sequence[Space]) -> Statistics:
        parts = self._disk.statistics(terms, spaces) if self._disk else []
        if len(parts) == 1 and not self._has_changed:
            return parts[0]
        parts.append(self._tail.statistics(terms, spaces))
        return Statistics(
            sum(part.documents for part in parts),
            sum(part.total_length for part in parts),
            {term: sum([part.frequencies[term] for part in parts]) for term in terms},
        )

    def match(self, terms: Mapping[str, float], where: Filter, limit: int) -> Scored:
        if self._disk is None:
            return self._tail.match(terms, where, limit)
        hits = self._disk.match(terms, where, limit)
        if self._has_changed:
            mean_length = self._disk.mean_length(where.spaces or ())
            hits += self._tail.match(terms, where, limit, mean_length)
        return best(hits, limit)


class TantivyIndex(Checkpointed[_Overlay], TextIndex):
    """A `TextIndex` with its files in *folder*, which may be deleted at any time.

    Args:
        source: The storage whose changes it follows.
        folder: Where its files are kept.
        tuning: The sizes at which it reorganises itself.
    """

    def __init__(
        self, source: ChangeFeed, folder: str | os.PathLike[str], *, tuning: Tuning = USUAL
    ) -> None:
        self._written: collections.Counter[str] = collections.Counter()
        self._has_lost_a_shard = False
        super().__init__(source, Snapshots(Path(folder), _LAYOUT), _Overlay, tuning, vectors=False)

    def statistics(self, terms: Collection[str], spaces: Sequence[Space]) -> Statistics:
        return self._read(lambda view: view.statistics(terms, spaces))

    def match(self, terms: Mapping[str, float], where: Filter, limit: int) -> Scored:
        return self._read(lambda view: view.match(terms, where, limit))

    def compact(self) -> None:
        """Index scattered shards again, since tantivy's Python API cannot ask for a merge."""

        def compact() -> None:
            if (newest := self._snapshots.newest()) and self._scattered(newest.path):
                self._adopt(self._advance(afresh=False, again=self._scattered))
                self._written.clear()

        self._in_turn(compact)

    def _scattered(self, snapshot: Path) -> list[int]:
        """The memories of each shard that has many segments, if we wrote a good part of it.

        So compacting costs a process a fixed multiple, at most, of the indexing that it has done.
        """
        return [
            number
            for name, held in shards.read_numbers(snapshot).items()
            if self._written[name] >= _COMPACTED_AFTER * len(held)
            and shards.count_segments(snapshot / name) > _FEW_SEGMENTS
            for number in held.tolist()
        ]

    def _beside_erased(self, snapshot: Path) -> list[int]:
        """A deleted document's terms stay in its segment, so its whole shard is made anew."""
        stored = np.array(self._feed.everything()[1], np.int64)
        held = shards.read_numbers(snapshot).values()
        return [n for each in held if not np.isin(each, stored).all() for n in each.tolist()]

    def _read(self, read: Callable[[_Overlay], T]) -> T:
        """A snapshot may be removed before the first search that needs one of its shards."""

        def attempt() -> T:
            try:
                return read(self._current())
            except UNUSABLE:
                self._state, self._has_lost_a_shard = None, True
                return read(self._current())

        return self._lock.run(attempt, PATIENCE_SECONDS)

    def _longest_tail(self, changes: int) -> int:
        return self._tuning.text_tail

    def _load(self, folder: Path) -> _Overlay:
        return _Overlay(Shards(folder, at_once=self._has_lost_a_shard))

    def _build(self, previous: Path | None, numbers: list[int], draft: Path) -> None:
        """A shard is dropped if all of its memories are among *numbers*, and else added to."""
        address_space.require("Writing the keyword index")
        held = shards.read_numbers(previous) if previous else {}
        changed, batch = np.array(numbers, np.int64), self._tuning.shard_batch
        if len(held.get(RECENT, ())) >= shards.COUNT * batch:
            changed, batch = np.union1d(changed, held[RECENT]), 1
        held = {name: each for name, each in held.items() if not np.isin(each, changed).all()}
        arriving = self._placed(changed.tolist(), held, batch)
        for name in held.keys() | arriving.keys():
            old, new = held.get(name, changed[:0]), arriving.get(name, [])
            (draft / name).mkdir(mode=0o700)
            if previous and name in held:
                _share(previous / name, draft / name)
            if (outdated := old[np.isin(old, changed)].tolist()) or new:
                self._write(draft / name, outdated, new)
            if new:
                shards.write_numbers(draft / name, np.union1d(old, new))
                self._written[name] += len(new)

    def _placed(
        self, numbers: list[int], held: Mapping[str, Integers], batch: int
    ) -> dict[str, list[int]]:
        """The shard that each is written to.

        A commit to every shard would make each snapshot dear, so fewer than *batch* wait in
        `RECENT`. Those for the largest shard do not, so a store with one space has one shard.
        """
        placed: dict[str, list[int]] = collections.defaultdict(list)
        for number, entry, _ in self._feed.read(numbers):
            if entry:
                placed[shard_of(entry.space)].append(number)
        sizes = {name: len(each) for name, each in held.items() if name != RECENT}
        sizes |= {name: sizes.get(name, 0) + len(each) for name, each in placed.items()}
        for name in placed.keys() - heapq.nlargest(1, sizes, sizes.__getitem__):
            if len(placed[name]) < batch:
                placed[RECENT] += placed.pop(name)
        return placed

    def _write(self, shard: Path, outdated: list[int], new: list[int]) -> None:
        writer = tantivy.Index(schema(), str(shard)).writer(_WRITER_BYTES, num_threads=1)
        try:  # not `with`, which commits after an error and swallows the commit's own
            if outdated:
                writer.delete_documents_by_query(Query.term_set_query(schema(), "number", outdated))
            for number, entry, _ in self._feed.read(new):
                # One that has just moved to another space is in the log again.
                if entry and shard.name in (RECENT, shard_of(entry.space)):
                    writer.add_document(document_of(number, entry))
            writer.commit()
        finally:
            writer.wait_merging_threads()


def _share(source: Path, target: Path) -> None:
    """tantivy replaces its files and never changes them, so two snapshots can share them."""
    for file in filter(is_content, source.iterdir()):
        try:
            (target / file.name).hardlink_to(file)
        except OSError:
            shutil.copyfile(file, target / file.name)
