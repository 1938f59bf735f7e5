"""A tantivy index on disk: its schema, and how it is searched.

Text is analysed before it gets here. Each term is prefixed with its space, so that a search
reads no other tenant's postings, and no other tenant's words sway its statistics.
"""

import contextlib
import functools
import json
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import cast

import tantivy
from tantivy import FieldType, Occur, Query

from memtrove.backends.indexes.snapshots import is_content
from memtrove.model.batches import batched
from memtrove.model.filters import Filter, Space
from memtrove.model.records import Entry, Scored, Statistics
from memtrove.model.times import NEVER
from memtrove.system import address_space
from memtrove.text import bm25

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


def _prefix(space: int) -> str:
    return f"{space:x}:"


def _term(field: str, value: object) -> Query:
    return Query.term_query(schema(), field, value, index_option="freq")


def _between(field: str, low: int | None, high: int | None) -> Query:
    return Query.range_query(schema(), field, FieldType.Integer, low, high)


def document_of(number: int, entry: Entry) -> tantivy.Document:
    document, prefix = tantivy.Document(), _prefix(entry.space)
    document.add_text("terms", f" {prefix}".join(["", *entry.terms.split()]))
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


class Segments:
    """An index on disk, which never changes, less the documents that have been retired since."""

    def __init__(self, folder: Path) -> None:
        self._searcher = _searcher(folder)
        segments = json.loads((folder / "meta.json").read_bytes())["segments"]
        self._with_deleted = sum(segment["max_doc"] for segment in segments)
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

    def retire(self, number: int) -> None:
        """This memory's document, if there is one, no longer counts."""
        hits = self._searcher.search(_term("number", number), 1, count=False).hits
        if hits and number not in self._retired:
            (space,), (length,) = self._values("space", hits), self._values("length", hits)
            documents, total_length = self._total(space)
            self._totals[space] = documents - 1, total_length - length
            self._retired.add(number)

    def statistics(self, terms: Collection[str], spaces: Sequence[Space]) -> Statistics:
        codes, frequencies = self._occupied(spaces), dict.fromkeys(terms, 0)
        term_of = {prefix + term: term for prefix in map(_prefix, codes) for term in terms}
        for token, term in term_of.items():
            frequencies[term] += self._frequency(token)
        for token in self._among_the_retired(list(term_of)) if self._retired else ():
            frequencies[term_of[token]] -= 1
        totals = list(map(self._total, codes))
        return Statistics(sum(n for n, _ in totals), sum(n for _, n in totals), frequencies)

    def match(
        self, terms: Mapping[str, float], where: Filter, limit: int, mean_length: float
    ) -> Scored:
        """The best *limit* and all that tie with the last, scored for texts of *mean_length*."""
        if not (clauses := list(self._clauses(terms, where.spaces or ()))):
            return []
        query = Query.boolean_query(clauses)
        if conditions := list(self._conditions(where)):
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
        found = zip(self._values("number", kept), self._scores(kept, mean_length), strict=True)
        return [hit for hit in found if hit[0] not in self._retired]

    def _scores(self, hits: _Hits, mean_length: float) -> list[float]:
        """tantivy knows only this index's mean. The correction is exact for terms held once."""
        if (own := self.mean_length) == mean_length:
            return [score for score, _ in hits]
        return [
            score * bm25.saturation(1, length, mean_length) / bm25.saturation(1, length, own)
            for (score, _), length in zip(hits, self._values("length", hits), strict=True)
        ]

    def _clauses(
        self, terms: Mapping[str, float], spaces: Sequence[Space]
    ) -> Iterator[tuple[Occur, Query]]:
        """Each term, boosted so that our weight takes the place of tantivy's own."""
        for code in self._occupied(spaces):
            for term, weight in terms.items():
                if frequency := self._holders(token := _prefix(code) + term):
                    boost = weight / bm25.idf(frequency, self._with_deleted)
                    yield Occur.Should, Query.boost_query(_term("terms", token), boost)

    def _conditions(self, where: Filter) -> Iterator[tuple[Occur, Query]]:
        """As few as possible: without any, tantivy can skip most of the postings."""
        for group in where.labels:
            labels = [(Occur.Should, _term("labels", label)) for label in group]
            either = labels[0][1] if len(labels) == 1 else Query.boolean_query(labels)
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
