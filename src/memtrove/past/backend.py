"""A read-only backend that shows the past, so that every read works on it unchanged."""

import functools
import itertools
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

import attrs
import numpy as np

from memtrove.engine import timezones
from memtrove.engine.handle import Handle, Scope
from memtrove.errors import BackendError
from memtrove.filters.postfilter import best_passing
from memtrove.maintenance import backfill
from memtrove.model import times
from memtrove.model.arrays import Chunks, Integers
from memtrove.model.filters import Filter, Space
from memtrove.model.memory import Event
from memtrove.model.records import Card, Item, Record, Scored, Statistics, Vectors, best
from memtrove.model.writes import Write
from memtrove.past.overlay import Overlay
from memtrove.past.versions import versions_at
from memtrove.protocols import Backend, Storage, TextIndex, VectorIndex
from memtrove.text import bm25

_SMALLEST_PAGE = 64


def as_of(handle: Handle, when: object) -> Handle:
    """A handle on the store as it was, with its clock stopped then; for `None`, *handle* itself."""
    if when is None:
        return handle
    moment = min(times.last_moment(when, "as_of", timezones.of(handle)), handle.now())
    past, core = _Past(handle, moment), handle.core
    options = attrs.evolve(core.options, clock=lambda: moment)
    core = attrs.evolve(core, backend=Backend(past, past, past), options=options)
    return Handle(
        core, Scope(handle.project, handle.agent, handle.also_reads, handle.given_secrets)
    )


class _Past(Storage, TextIndex, VectorIndex):
    """The store answers for the memories that have not changed, and an overlay for the others."""

    def __init__(self, handle: Handle, moment: datetime) -> None:
        versions = versions_at(handle, moment)
        self._handle, self._moment, self._unchanged = handle, moment, versions.unchanged
        self._overlay = Overlay(handle, versions.changed)
        self._end = max(versions.unchanged, default=0) + 1

    def records(
        self, where: Filter, *, before: int | None = None, limit: int | None = None
    ) -> list[Record]:
        if where.unembedded:  # which a search asks only for the sake of upkeep
            return []
        found = [row.record for row in itertools.islice(self._overlay.select(where, before), limit)]
        found += self._unchanged_records(where, before, limit)
        return sorted(found, key=lambda record: -record.number)[:limit]

    def _unchanged_records(
        self, where: Filter, before: int | None, limit: int | None
    ) -> list[Record]:
        size = None if limit is None else max(limit, _SMALLEST_PAGE)
        before = before if size is None else min(before or self._end, self._end)
        found: list[Record] = []
        while True:
            page = self._handle.storage.records(where, before=before, limit=size)
            # The time is checked too, since a write may have come after the versions were read.
            found += (
                record
                for record in page
                if record.number in self._unchanged and record.memory.updated_at <= self._moment
            )
            if len(page) != size or len(found) >= (limit or 0):
                return found
            before = page[-1].number

    def cards(self, where: Filter) -> list[Card]:
        stored = [c for c in self._handle.storage.cards(where) if c.number in self._unchanged]
        return stored + [row.card for row in self._overlay.select(where)]

    def vectors(self, where: Filter) -> dict[int, Vectors]:
        stored = self._handle.storage.vectors(where)
        unchanged = {number: stored[number] for number in stored.keys() & self._unchanged}
        return unchanged | self._earlier_vectors(where)

    def chunks(self, spaces: Sequence[Space], numbers: Integers, size: int) -> Chunks:
        asked, index = numbers.tolist(), self._handle.core.backend.vector_index
        (places,) = np.nonzero([number in self._unchanged for number in asked])
        stored = index.chunks(spaces, numbers[places], size)
        earlier = self._earlier_vectors(Filter(spaces=spaces, numbers=set(asked)))
        return Chunks(stored.matrix, places[stored.owners]) + Chunks.of(asked, earlier, size)

    def _earlier_vectors(self, where: Filter) -> dict[int, Vectors]:
        known, numbers = self._overlay.vectors, (r.card.number for r in self._overlay.select(where))
        return {number: known[number] for number in numbers if number in known}

    def statistics(self, terms: Collection[str], spaces: Sequence[Space]) -> Statistics:
        """Today's, with the earlier versions added. They weigh terms, and decide no match."""
        today = self._handle.core.backend.text_index.statistics(terms, spaces)
        earlier = [row.entry for row in self._overlay.select(Filter(spaces=spaces))]
        return Statistics(
            today.documents + len(earlier),
            today.total_length + sum(entry.length for entry in earlier),
            {
                term: today.frequencies.get(term, 0) + sum(f" {term} " in e.terms for e in earlier)
                for term in terms
            },
        )

    def match(self, terms: Mapping[str, float], where: Filter, limit: int) -> Scored:
        totals, earlier = self.statistics((), where.spaces or ()), []
        mean_length = totals.total_length / totals.documents if totals.total_length else 1
        for card in (row.card for row in self._overlay.select(where)):
            counts = ((card.terms.count(f" {term} "), weight) for term, weight in terms.items())
            if parts := [w * bm25.saturation(n, card.length, mean_length) for n, w in counts if n]:
                earlier.append((card.number, sum(parts)))
        ask = functools.partial(self._handle.core.backend.text_index.match, terms, where)
        return best(best_passing(ask, limit, lambda _: self._unchanged) + earlier, limit)

    def nearest(self, vector: Vectors, where: Filter, limit: int) -> Scored:
        backfill.expect_vectors(self._handle)
        earlier = [
            (number, float((matrix @ vector).max()))
            for number, matrix in self._earlier_vectors(where).items()
            if matrix.shape[1] == len(vector)
        ]
        ask = functools.partial(self._handle.core.backend.vector_index.nearest, vector, where)
        return best(best_passing(ask, limit, lambda _: self._unchanged) + earlier, limit)

    def history(self, record: Record) -> list[Event]:
        return [event for event in self._handle.storage.history(record) if event.at <= self._moment]

    def items(
        self, project: str | None, kind: str | None = None, key: str | None = None
    ) -> list[Item]:
        """Items have no history, and today's settings are what the indexes were made with."""
        return self._handle.storage.items(project, kind, key)

    def commit(self, writes: Sequence[Write], /) -> None:
        raise BackendError("The past cannot be changed.")

    def scrub(self) -> None:
        """It has no files."""
