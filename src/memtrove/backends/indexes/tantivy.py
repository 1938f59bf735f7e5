"""Keyword search with tantivy.

Text is analysed before it gets here. Each term is prefixed with its space, so that a search
reads no other tenant's postings, and no other tenant's words sway its statistics.
"""

import contextlib
import functools
import json
import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import tantivy
from tantivy import FieldType, Occur, Query

from memtrove import address_space
from memtrove.backends import feed
from memtrove.backends.feed import Change, ChangeFeed
from memtrove.backends.indexes.checkpoints import Checkpointed, Polish
from memtrove.backends.indexes.postings import Postings, best
from memtrove.backends.indexes.snapshots import Snapshots, is_content
from memtrove.backends.indexes.tuning import USUAL, Tuning
from memtrove.model.filters import Filter, Space
from memtrove.model.records import Entry, Statistics
from memtrove.model.times import NEVER
from memtrove.text import bm25

_LAYOUT = 1
_MOST_TIES = 20_000
_WRITER_BYTES = 128_000_000
"""A ceiling. The writer starts a segment whenever it is full, and each segment slows a search."""


@functools.cache
def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    builder.add_bytes_field("source", stored=True)
    builder.add_integer_field("number", indexed=True, fast=True)
    builder.add_integer_field("labels", indexed=True)
    for name in ("space", "expires"):
        builder.add_integer_field(name, stored=name == "space", indexed=True, fast=True)
    for name in ("happened", "length"):
        builder.add_integer_field(name, fast=True)
    return builder.build()


def _prefix(space: int) -> str:
    return f"{space:x}:"


def _term(field: str, value: object) -> Query:
    return Query.term_query(_schema(), field, value, index_option="freq")


def _between(field: str, low: int | None, high: int | None) -> Query:
    return Query.range_query(_schema(), field, FieldType.Integer, low, high)


def _document(number: int, entry: Entry) -> tantivy.Document:
    document, prefix = tantivy.Document(), _prefix(entry.space)
    document.add_text("terms", f" {prefix}".join(["", *entry.terms.split()]))
    document.add_bytes("source", entry.terms.encode())
    document.add_integer("number", number)
    document.add_integer("space", entry.space)
    document.add_integer("happened", entry.happened)
    document.add_integer("length", entry.length)
    if entry.expires != NEVER:
        document.add_integer("expires", entry.expires)
    for label in entry.labels:
        document.add_integer("labels", label)
    return document


def _searcher(folder: Path) -> tantivy.Searcher:
    """Open the index through links in a folder of our own.

    tantivy locks a file in the folder that it opens, and waits for that lock without a limit.
    In the shared folder, a process that is suspended just then would stop every other reader.
    """
    address_space.require("Reading the keyword index")
    with contextlib.ExitStack() as cleanup:
        with contextlib.suppress(OSError):  # Windows lets only some users make links.
            # tantivy's own thread may make its lock file again while the folder is being removed.
            scratch = tempfile.TemporaryDirectory(prefix="memtrove-", ignore_cleanup_errors=True)
            links = cleanup.enter_context(scratch)
            for file in filter(is_content, folder.absolute().iterdir()):
                Path(links, file.name).symlink_to(file)
            folder = Path(links)
        index = tantivy.Index.open(str(folder))
        index.config_reader(reload_policy="manual")
        return index.searcher()


class _Segments:
    """An index on disk, which never changes."""

    def __init__(self, folder: Path) -> None:
        self._searcher = _searcher(folder)
        segments = json.loads((folder / "meta.json").read_bytes())["segments"]
        self._with_deleted = sum(segment["max_doc"] for segment in segments)
        self._totals: dict[int | None, tuple[int, int]] = {}
        self._frequencies: dict[str, int] = {}
        self._expiring = self._count(Query.exists_query("expires")) > 0

    @property
    def mean_length(self) -> float:
        documents, length = self._total(None)
        return length / documents if documents else 0

    def entry(self, number: int) -> Entry | None:
        """As much of a document as statistics need."""
        for _, address in self._searcher.search(_term("number", number), 1, count=False).hits:
            document = self._searcher.doc(address)
            terms = bytes(document["source"][0]).decode()
            return Entry(document["space"][0], (), 0, 0, terms, len(terms.split()), 0, None, None)
        return None

    def statistics(self, terms: Collection[str], spaces: Sequence[Space]) -> Statistics:
        codes = self._occupied(spaces)
        return Statistics(
            documents=sum(self._total(code)[0] for code in codes),
            total_length=sum(self._total(code)[1] for code in codes),
            frequencies={t: sum(self._frequency(_prefix(c) + t) for c in codes) for t in terms},
        )

    def match(
        self, terms: Mapping[str, float], where: Filter, limit: int
    ) -> list[tuple[int, float]]:
        """The best *limit*, and all that tie with the last of them."""
        if not (clauses := list(self._clauses(terms, where.spaces or ()))):
            return []
        query = Query.boolean_query(clauses)
        if conditions := list(self._conditions(where)):
            query = Query.boolean_query([(Occur.Must, query), *conditions])
        asked = min(2 * limit, self._with_deleted)
        while True:
            hits = self._searcher.search(query, asked, count=False).hits
            lowest = hits[limit - 1][0] - 1e-4 if len(hits) > limit else 0
            kept = [hit for hit in hits if hit[0] >= lowest]
            if len(kept) < asked or asked >= min(_MOST_TIES, self._with_deleted):
                break
            asked *= 8
        numbers = self._searcher.fast_field_values("number", [address for _, address in kept])
        return [(int(n or 0), score) for n, (score, _) in zip(numbers, kept, strict=True)]

    def _clauses(
        self, terms: Mapping[str, float], spaces: Sequence[Space]
    ) -> Iterator[tuple[Occur, Query]]:
        """Each term, boosted so that our weight takes the place of tantivy's own."""
        for code in self._occupied(spaces):
            for term, weight in terms.items():
                if frequency := self._searcher.doc_freq("terms", token := _prefix(code) + term):
                    boost = weight / bm25.idf(frequency, self._with_deleted)
                    yield Occur.Should, Query.boost_query(_term("terms", token), boost)

    def _conditions(self, where: Filter) -> Iterator[tuple[Occur, Query]]:
        """As few as possible: without any, tantivy can skip most of the postings."""
        for group in where.labels:
            either = Query.boolean_query([(Occur.Should, _term("labels", x)) for x in group])
            yield Occur.Must, Query.const_score_query(either, 0)
        if where.since is not None or where.until is not None:
            period = _between("happened", where.since, where.until)
            yield Occur.Must, Query.const_score_query(period, 0)
        if where.live_at is not None and self._expiring:
            yield Occur.MustNot, _between("expires", None, where.live_at)

    def _occupied(self, spaces: Sequence[Space]) -> list[int]:
        return [space.code for space in spaces if self._total(space.code)[0]]

    def _total(self, space: int | None) -> tuple[int, int]:
        if space not in self._totals:
            if space is not None and not self._searcher.doc_freq("space", space):
                return 0, 0  # not remembered, or each visitor's view would leave an entry
            query = Query.all_query() if space is None else _term("space", space)
            found = self._searcher.aggregate(query, {"all": {"stats": {"field": "length"}}})["all"]
            self._totals[space] = int(found["count"]), round(found["sum"])
        return self._totals[space]

    def _frequency(self, token: str) -> int:
        """`doc_freq` counts deleted documents too, so where there are some we count ourselves."""
        rough = self._searcher.doc_freq("terms", token)
        if not rough or self._with_deleted == self._searcher.num_docs:
            return rough
        if token not in self._frequencies:
            self._frequencies[token] = self._count(_term("terms", token))
        return self._frequencies[token]

    def _count(self, query: Query) -> int:
        return int(self._searcher.search(query, 1, count=True).count)  # type: ignore[attr-defined]


class _Overlay:
    """The index on disk, less its outdated documents, plus the tail."""

    def __init__(self, segments: _Segments | None = None) -> None:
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
        return _Overlay(_Segments(folder))

    def _build(
        self, previous: Path | None, numbers: list[int], polish: Polish, draft: Path
    ) -> None:
        address_space.require("Writing the keyword index")
        for file in filter(is_content, previous.iterdir()) if previous else ():
            _share(file, draft / file.name)
        writer = tantivy.Index(_schema(), str(draft)).writer(_WRITER_BYTES, num_threads=1)
        try:  # not `with`, which commits after an error and swallows the commit's own
            if previous and numbers:
                writer.delete_documents_by_query(Query.term_set_query(_schema(), "number", numbers))
            for number, entry, _ in feed.read(self._feed, numbers, vectors=False):
                if entry:
                    writer.add_document(_document(number, entry))
            writer.commit()
        finally:
            writer.wait_merging_threads()


def _share(source: Path, target: Path) -> None:
    """tantivy replaces its files and never changes them, so two snapshots can share one."""
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copyfile(source, target)
