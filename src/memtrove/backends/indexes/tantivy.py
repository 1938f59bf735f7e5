"""Keyword search with tantivy: a snapshot of segments, and a tail of later changes."""

import os
import shutil
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

import tantivy
from tantivy import Query

from memtrove import address_space
from memtrove.backends import feed
from memtrove.backends.feed import Change, ChangeFeed
from memtrove.backends.indexes.checkpoints import Checkpointed, Polish
from memtrove.backends.indexes.postings import Postings, best
from memtrove.backends.indexes.segments import Segments, document_of, schema
from memtrove.backends.indexes.snapshots import Snapshots, is_content
from memtrove.backends.indexes.tuning import USUAL, Tuning
from memtrove.model.filters import Filter, Space
from memtrove.model.records import Statistics

_LAYOUT = 1
_WRITER_BYTES = 128_000_000
"""A ceiling. The writer starts a segment whenever it is full, and each segment slows a search."""


class _Overlay:
    """The index on disk, less its outdated documents, plus the tail."""

    def __init__(self, segments: Segments | None = None) -> None:
        self._segments = segments
        self._tail = Postings()
        self._outdated = Postings()
        self._shadowed: set[int] = set()

    def apply(self, changes: Iterable[Change]) -> None:
        for change in changes:
            self._tail.apply([change])
            if self._segments and (old := self._segments.entry(change.number)):
                self._shadowed.add(change.number)
                self._outdated.apply([Change(change.number, old, None)])

    def statistics(self, terms: Collection[str], spaces: Sequence[Space]) -> Statistics:
        tail = self._tail.statistics(terms, spaces)
        if self._segments is None:
            return tail
        disk = self._segments.statistics(terms, spaces)
        gone = self._outdated.statistics(terms, spaces)
        return Statistics(
            disk.documents - gone.documents + tail.documents,
            disk.total_length - gone.total_length + tail.total_length,
            {t: disk.frequencies[t] - gone.frequencies[t] + tail.frequencies[t] for t in terms},
        )

    def match(
        self, terms: Mapping[str, float], where: Filter, limit: int
    ) -> list[tuple[int, float]]:
        if self._segments is None:
            return self._tail.match(terms, where, limit)
        disk = self._segments.match(terms, where, limit + len(self._shadowed))
        tail = self._tail.match(terms, where, limit, self._segments.mean_length)
        return best([*(each for each in disk if each[0] not in self._shadowed), *tail], limit)


class TantivyIndex(Checkpointed[_Overlay]):
    """A `TextIndex` with its files in *folder*, which may be deleted at any time.

    Args:
        source: The storage whose changes it follows.
        folder: Where its files are kept.
        tuning: The sizes at which it reorganises itself.
    """

    def __init__(
        self, source: ChangeFeed, folder: str | os.PathLike[str], *, tuning: Tuning = USUAL
    ) -> None:
        super().__init__(source, Snapshots(Path(folder), _LAYOUT), _Overlay, tuning, vectors=False)

    def statistics(self, terms: Collection[str], spaces: Sequence[Space]) -> Statistics:
        return self._read(lambda view: view.statistics(terms, spaces))

    def match(
        self, terms: Mapping[str, float], where: Filter, limit: int
    ) -> list[tuple[int, float]]:
        return self._read(lambda view: view.match(terms, where, limit))

    def scrub(self) -> None:
        """Deleted text stays in a segment until it is merged, so start afresh."""
        self._scrub(afresh=True)

    def _longest_tail(self, changes: int) -> int:
        return self._tuning.text_tail

    def _load(self, folder: Path) -> _Overlay:
        return _Overlay(Segments(folder))

    def _build(
        self, previous: Path | None, numbers: list[int], polish: Polish, draft: Path
    ) -> None:
        address_space.require("Writing the keyword index")
        for file in filter(is_content, previous.iterdir()) if previous else ():
            _share(file, draft / file.name)
        writer = tantivy.Index(schema(), str(draft)).writer(_WRITER_BYTES, num_threads=1)
        try:  # not `with`, which commits after an error and swallows the commit's own
            if previous and numbers:
                writer.delete_documents_by_query(Query.term_set_query(schema(), "number", numbers))
            for number, entry, _ in feed.read(self._feed, numbers, vectors=False):
                if entry:
                    writer.add_document(document_of(number, entry))
            writer.commit()
        finally:
            writer.wait_merging_threads()


def _share(source: Path, target: Path) -> None:
    """tantivy replaces its files and never changes them, so two snapshots can share one."""
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copyfile(source, target)
