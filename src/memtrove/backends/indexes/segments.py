"""A tantivy index on disk: its schema, and how it is searched.

Text is analysed before it gets here. Each term and label is blinded with its space's key, so a
search reads no other tenant's postings, and erasing the key leaves nothing that can be read.
"""

import contextlib
import functools
import json
import tempfile
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import cast

import tantivy
from tantivy import FieldType, Occur, Query

from memtrove.backends import blinding
from memtrove.backends.indexes.snapshots import is_content
from memtrove.model.batches import batched
from memtrove.model.filters import Filter
from memtrove.model.records import Entry, Scored, Statistics
from memtrove.model.times import NEVER
from memtrove.system import address_space
from memtrove.text import bm25

Keys = Mapping[int, bytes]
"""By code, the key of each space that is searched."""

_Hits = list[tuple[float, tantivy.DocAddress]]

_MOST_TIES = 20_000
_SCORE_BITS = 24
"""Scores are 32-bit floats, which hold whole numbers of this length exactly."""


@functools.cache
def schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    builder.add_integer_field("number", indexed=True, fast=True)
    builder.add_integer_field("labels", indexed=True)
    for name in ("space", "expires"):
        builder.add_integer_field(name, indexed=True, fast=True)
    for name in ("happened", "length"):
        builder.add_integer_field(name, fast=True)
    return builder.build()


def segment_sizes(folder: Path) -> list[int]:
    """Each segment's documents, deleted ones too."""
    return [each["max_doc"] for each in json.loads((folder / "meta.json").read_bytes())["segments"]]


def _term(field: str, value: object) -> Query:
    return Query.term_query(schema(), field, value, index_option="freq")


def _between(field: str, low: int | None, high: int | None) -> Query:
    return Query.range_query(schema(), field, FieldType.Integer, low, high)


def document_of(number: int, entry: Entry, key: bytes) -> tantivy.Document:
    document = tantivy.Document()
    document.add_text("terms", " ".join([blinding.term(key, x) for x in entry.terms.split()]))
    document.add_integer("number", number)
    document.add_integer("space", entry.space)
    document.add_integer("happened", entry.happened)
    document.add_integer("length", entry.length)
    if entry.expires != NEVER:
        document.add_integer("expires", entry.expires)
    for label in entry.labels:
        document.add_integer("labels", blinding.label(key, label))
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


class Segments:
    """An index on disk, which never changes, less the documents that have been retired since."""

    def __init__(self, folder: Path) -> None:
        self._searcher = _searcher(folder)
        self._with_deleted = sum(segment_sizes(folder))
        self._totals: dict[int | None, tuple[int, int]] = {}
        self._frequencies: dict[str, int] = {}
        self._holders = functools.lru_cache(4_096)(
            functools.partial(self._searcher.doc_freq, "terms")
        )
        self._retired: set[int] = set()
        self._expiring = self._count(Query.exists_query("expires")) > 0

    @property
    def mean_length(self) -> float:
        documents, length = self._total(None)
        return length / documents if documents else 0

    @functools.cached_property
    def _last(self) -> float:
        found = self._searcher.aggregate(Query.all_query(), {"last": {"max": {"field": "number"}}})
        return found["last"]["value"] or 0

    def retire(self, number: int) -> None:
        """This memory's document, if there is one, no longer counts."""
        if number > self._last:
            return
        hits = self._searcher.search(_term("number", number), 1, count=False).hits
        if hits and number not in self._retired:
            (space,), (length,) = self._values("space", hits), self._values("length", hits)
            documents, total_length = self._total(space)
            self._totals[space] = documents - 1, total_length - length
            self._retired.add(number)

    def statistics(self, terms: Collection[str], keys: Keys) -> Statistics:
        keys, frequencies = self._occupied(keys), dict.fromkeys(terms, 0)
        term_of = {blinding.term(key, term): term for key in keys.values() for term in terms}
        for token, term in term_of.items():
            frequencies[term] += self._frequency(token)
        for token in self._among_the_retired(list(term_of)) if self._retired else ():
            frequencies[term_of[token]] -= 1
        totals = list(map(self._total, keys))
        return Statistics(sum(n for n, _ in totals), sum(n for _, n in totals), frequencies)

    def match(self, terms: Mapping[str, float], where: Filter, limit: int, keys: Keys) -> Scored:
        """The best *limit*, and all that tie with the last."""
        keys = self._occupied(keys)
        if not (clauses := list(self._clauses(terms, keys))):
            return []
        query = Query.boolean_query(clauses)
        if conditions := list(self._conditions(where, keys)):
            query = Query.boolean_query([(Occur.Must, query), *conditions])
        limit += len(self._retired)
        asked = min(limit + limit // 3 + 1, self._with_deleted)
        while True:
            hits = self._searcher.search(query, asked, count=False).hits
            lowest = hits[limit - 1][0] - 1e-4 if len(hits) > limit else 0
            kept = [hit for hit in hits if hit[0] >= lowest]
            if len(kept) < asked or asked >= min(_MOST_TIES, self._with_deleted):
                break
            asked *= 8
        found = zip(self._values("number", kept), [score for score, _ in kept], strict=True)
        return [hit for hit in found if hit[0] not in self._retired]

    def _clauses(self, terms: Mapping[str, float], keys: Keys) -> Iterator[tuple[Occur, Query]]:
        """Each term, boosted so that our weight takes the place of tantivy's own."""
        for key in keys.values():
            for term, weight in terms.items():
                if frequency := self._holders(token := blinding.term(key, term)):
                    boost = weight / bm25.idf(frequency, self._with_deleted)
                    yield Occur.Should, Query.boost_query(_term("terms", token), boost)

    def _conditions(self, where: Filter, keys: Keys) -> Iterator[tuple[Occur, Query]]:
        """As few as possible: without any, tantivy can skip most of the postings."""
        for group in where.labels:
            blinded = {blinding.label(key, label) for key in keys.values() for label in group}
            labels = [(Occur.Should, _term("labels", label)) for label in blinded]
            either = labels[0][1] if len(labels) == 1 else Query.boolean_query(labels)
            yield Occur.Must, Query.const_score_query(either, 0)
        if where.since is not None or where.until is not None:
            period = _between("happened", where.since, where.until)
            yield Occur.Must, Query.const_score_query(period, 0)
        if where.live_at is not None and self._expiring:
            yield Occur.MustNot, _between("expires", None, where.live_at)

    def _occupied(self, keys: Keys) -> Keys:
        return {code: key for code, key in keys.items() if self._total(code)[0]}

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
        rough = self._holders(token)
        if not rough or self._with_deleted == self._searcher.num_docs:
            return rough
        if token not in self._frequencies:
            self._frequencies[token] = self._count(_term("terms", token))
        return self._frequencies[token]

    def _among_the_retired(self, tokens: list[str]) -> Iterator[str]:
        """Each token, once for each retired document that holds it. A score has a bit for each."""
        retired = Query.term_set_query(schema(), "number", list(self._retired))
        for batch in batched(tokens, _SCORE_BITS):
            clauses = [(Occur.Must, Query.const_score_query(retired, 0))]
            for bit, token in enumerate(batch):
                holds = Query.const_score_query(_term("terms", token), 1 << bit)
                clauses.append((Occur.Should, holds))
            query = Query.boolean_query(clauses)
            for score, _ in self._searcher.search(query, len(self._retired), count=False).hits:
                yield from (token for bit, token in enumerate(batch) if int(score) >> bit & 1)

    def _values(self, field: str, hits: _Hits) -> list[int]:
        addresses = [address for _, address in hits]
        return cast(list[int], self._searcher.fast_field_values(field, addresses))

    def _count(self, query: Query) -> int:
        return int(self._searcher.search(query, 1, count=True).count)  # type: ignore[attr-defined]
