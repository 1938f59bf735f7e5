"""Keyword search in plain dictionaries: a whole small index, or the tail of a large one."""

import collections
import itertools
from collections.abc import Collection, Iterable, Mapping, Sequence

from memtrove.backends.indexes.replica import Replica
from memtrove.model import records
from memtrove.model.filters import Filter, Space
from memtrove.model.records import Entry, Scored, Statistics
from memtrove.protocols import Change, ChangeFeed, TextIndex
from memtrove.text import bm25

_GRAIN = 10_000


def best(scores: Iterable[tuple[int, float]], limit: int) -> Scored:
    """Rounded, so that equal scores tie whichever index worked them out."""
    return records.best([(n, round(score * _GRAIN) / _GRAIN) for n, score in scores], limit)


class Postings:
    """For each term in each space, how often each memory holds it."""

    def __init__(self) -> None:
        self._entries: dict[int, Entry] = {}
        self._counts: dict[tuple[int, str], dict[int, int]] = {}
        self._documents: collections.Counter[int] = collections.Counter()
        self._lengths: collections.Counter[int] = collections.Counter()

    def apply(self, changes: Iterable[Change]) -> None:
        for number, entry, _ in changes:
            if old := self._entries.pop(number, None):
                self._tally(old, -1)
                for term in set(old.terms.split()):
                    del self._counts[old.space, term][number]
                    if not self._counts[old.space, term]:
                        del self._counts[old.space, term]
            if entry:
                self._entries[number] = entry
                self._tally(entry, +1)
                for term, count in collections.Counter(entry.terms.split()).items():
                    self._counts.setdefault((entry.space, term), {})[number] = count

    def _tally(self, entry: Entry, sign: int) -> None:
        self._documents[entry.space] += sign
        self._lengths[entry.space] += sign * entry.length

    def statistics(self, terms: Collection[str], spaces: Sequence[Space]) -> Statistics:
        codes = [space.code for space in spaces]
        return Statistics(
            documents=sum(self._documents[code] for code in codes),
            total_length=sum(self._lengths[code] for code in codes),
            frequencies={
                term: sum(len(self._counts.get((code, term), ())) for code in codes)
                for term in terms
            },
        )

    def match(
        self, terms: Mapping[str, float], where: Filter, limit: int, mean_length: float = 0
    ) -> Scored:
        """As `TextIndex.match`. A tail is given the *mean_length* of the index below it."""
        if not self._entries:
            return []
        if not mean_length:
            own = self.statistics((), where.spaces or ())
            mean_length = own.total_length / own.documents if own.total_length else 1
        scores: dict[int, float] = collections.defaultdict(float)
        for code in (space.code for space in where.spaces or ()):
            for term, weight in terms.items():
                for number, count in self._counts.get((code, term), {}).items():
                    length = self._entries[number].length
                    scores[number] += weight * bm25.saturation(count, length, mean_length)
        ranked = best(scores.items(), len(scores))
        passing = (each for each in ranked if self._entries[each[0]].passes(where))
        return list(itertools.islice(passing, limit))


class PostingsIndex(Replica[Postings], TextIndex):
    """A `TextIndex` in memory alone.

    Args:
        source: The storage whose changes it follows.
    """

    def __init__(self, source: ChangeFeed) -> None:
        super().__init__(source, Postings, vectors=False)

    def statistics(self, terms: Collection[str], spaces: Sequence[Space]) -> Statistics:
        return self._read(lambda view: view.statistics(terms, spaces))

    def match(self, terms: Mapping[str, float], where: Filter, limit: int) -> Scored:
        return self._read(lambda view: view.match(terms, where, limit))
