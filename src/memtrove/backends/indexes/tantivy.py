"""Keyword search with tantivy: a snapshot, and a tail of later changes."""

import contextlib
import functools
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path

import tantivy
from tantivy import Query

from memtrove.backends.indexes.checkpoints import UNUSABLE, Checkpointed
from memtrove.backends.indexes.postings import Postings, best
from memtrove.backends.indexes.replica import T
from memtrove.backends.indexes.segments import Keys, Segments, document_of, schema, segment_sizes
from memtrove.backends.indexes.snapshots import Snapshot, Snapshots, is_content
from memtrove.backends.indexes.tuning import USUAL, Tuning
from memtrove.model.batches import batched
from memtrove.model.filters import Filter, Space
from memtrove.model.records import Scored, Statistics
from memtrove.protocols import Change, ChangeFeed, TextIndex
from memtrove.system import address_space

_LAYOUT = 4
_BEGUN = "begun"
"""A file with the store's count of commits when the index was last made from nothing."""
_BATCH = 200
_WRITER_BYTES = 128_000_000
"""A ceiling. The writer starts a segment whenever it is full, and each segment slows a search."""
_FEW_SEGMENTS, _DOCUMENTS_A_SEGMENT = 2, 100_000
"""A segment slows each search by a fixed time, which counts for less in a larger index."""
_COMPACTED_AFTER = 1 / 4
"""The share of the index that a process must have written before it compacts it."""


class _Overlay:
    """The index on disk, less its outdated documents, plus the tail."""

    def __init__(self, disk: Segments | None = None) -> None:
        self._disk = disk
        self._tail = Postings()
        self._has_changed = False

    def apply(self, changes: Iterable[Change]) -> None:
        for change in changes:
            self._has_changed = True
            self._tail.apply([change])
            if self._disk:
                self._disk.retire(change.number)

    def statistics(self, terms: Collection[str], spaces: Sequence[Space], keys: Keys) -> Statistics:
        parts = [self._disk.statistics(terms, keys)] if self._disk else []
        if len(parts) == 1 and not self._has_changed:
            return parts[0]
        parts.append(self._tail.statistics(terms, spaces))
        return Statistics(
            sum(part.documents for part in parts),
            sum(part.total_length for part in parts),
            {term: sum([part.frequencies[term] for part in parts]) for term in terms},
        )

    def match(self, terms: Mapping[str, float], where: Filter, limit: int, keys: Keys) -> Scored:
        if self._disk is None:
            return self._tail.match(terms, where, limit)
        hits = self._disk.match(terms, where, limit, keys)
        if self._has_changed:
            hits += self._tail.match(terms, where, limit, self._disk.mean_length)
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
        self._written = 0
        super().__init__(source, Snapshots(Path(folder), _LAYOUT), _Overlay, tuning, vectors=False)

    def statistics(self, terms: Collection[str], spaces: Sequence[Space]) -> Statistics:
        return self._search(spaces, lambda keys, view: view.statistics(terms, spaces, keys))

    def match(self, terms: Mapping[str, float], where: Filter, limit: int) -> Scored:
        spaces = where.spaces or ()
        return self._search(spaces, lambda keys, view: view.match(terms, where, limit, keys))

    def compact(self) -> None:
        """Index it all again, since tantivy's Python API cannot ask for a merge.

        That costs a process a fixed multiple, at most, of the indexing that it has done.
        """

        def is_scattered(snapshot: Path) -> bool:
            sizes = segment_sizes(snapshot)
            few = max(_FEW_SEGMENTS, sum(sizes) / _DOCUMENTS_A_SEGMENT)
            return len(sizes) > few and self._written >= _COMPACTED_AFTER * sum(sizes)

        self._renew_if(is_scattered)

    def scrub(self) -> None:
        """A deleted document's blinded terms stay, which is harmless once their key is erased."""
        self._renew_if(lambda path: int((path / _BEGUN).read_text()) < self._feed.last_exposure())
        super().scrub()

    def _clear_in_place(self, snapshot: Snapshot) -> bool:
        """Its files are checked only if our view is about to move onto them."""
        if snapshot.is_partial or not self._changed(snapshot.mark):
            return False
        stays = self._state is None or snapshot == self._base
        return stays or self._snapshots.seems_intact(snapshot)

    def _renew_if(self, is_due: Callable[[Path], bool]) -> None:
        def renew() -> None:
            with contextlib.suppress(*UNUSABLE):
                if not ((newest := self._snapshots.newest()) and is_due(newest.path)):
                    return
            self._adopt(self._advance(afresh=True))
            self._written = 0

        self._in_turn(renew)

    def _search(self, spaces: Sequence[Space], search: Callable[[Keys, _Overlay], T]) -> T:
        """Again, if an erasure has changed a key meanwhile."""
        codes = [space.code for space in spaces]
        while True:
            keys = self._feed.keys(codes)
            found = self._read(functools.partial(search, keys))
            if keys == self._feed.keys(codes):
                return found

    def _longest_tail(self, changes: int) -> int:
        return self._tuning.text_tail

    def _load(self, folder: Path) -> _Overlay:
        return _Overlay(Segments(folder))

    def _build(self, previous: Path | None, numbers: list[int], draft: Path) -> None:
        address_space.require("Writing the keyword index")
        if previous:
            _share(previous, draft)
        else:
            (draft / _BEGUN).write_text(str(self._feed.head().commits))
        writer = tantivy.Index(schema(), str(draft)).writer(_WRITER_BYTES, num_threads=1)
        try:  # not `with`, which commits after an error and swallows the commit's own
            if previous and numbers:
                writer.delete_documents_by_query(Query.term_set_query(schema(), "number", numbers))
            for batch in batched(numbers, _BATCH):
                entries = self._feed.entries(batch)
                keys = self._feed.keys({entry.space for entry in entries.values()})
                for number, entry in entries.items():
                    if entry.space in keys:  # Or it has just been erased.
                        writer.add_document(document_of(number, entry, keys[entry.space]))
            writer.commit()
        finally:
            writer.wait_merging_threads()
        self._written += len(numbers)


def _share(source: Path, target: Path) -> None:
    """tantivy replaces its files and never changes them, so two snapshots can share them."""
    for file in filter(is_content, source.iterdir()):
        try:
            (target / file.name).hardlink_to(file)
        except OSError:
            shutil.copyfile(file, target / file.name)
