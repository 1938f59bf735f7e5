"""Earlier versions of memories, held so that filters and searches can find them."""

import bisect
import collections
import functools
import weakref
from collections.abc import Iterable, Iterator, Sequence

import attrs
import numpy as np

from memtrove.engine import entries, languages, statements, timezones
from memtrove.engine.core import Core
from memtrove.engine.handle import Handle
from memtrove.model import times, zones
from memtrove.model.filters import Filter, digest
from memtrove.model.records import Record, Row, Vectors
from memtrove.model.zones import ending_in
from memtrove.vectors.embedding import Model

_MOST_CACHED = 20_000
_cached = weakref.WeakKeyDictionary[Core, dict[tuple[Model | None, int], Vectors]]()
"""The vectors of earlier texts, by a hash of the text. The store keeps only the latest ones."""


class Overlay:
    """Made of pairs of a record as it was and as it is."""

    def __init__(self, handle: Handle, changed: Sequence[tuple[Record, Record]]) -> None:
        self._handle, self._changed = handle, changed
        self._stored = handle.visible(numbers=[old.number for old, _ in changed], hidden=None)
        cards = {card.number: card for card in handle.storage.cards(self._stored)}
        analyzers = {name: languages.of(handle, name).analyzer for name in handle.projects}
        self._rows: dict[int, Row] = {}
        olds = statements.derived(handle, [old for old, _ in changed], [new for _, new in changed])
        for old in olds:
            if card := cards.get(old.number):
                if times.is_day(old.memory.expires_at):
                    zone = zones.stored(timezones.choice(handle, old.memory.project).name)
                    old = attrs.evolve(old, memory=ending_in(old.memory, zone))
                entry = entries.entry(old, analyzers[old.memory.project])
                position = card.position if card.thread == entry.thread else None
                self._rows[old.number] = Row(old, entry, position)
        self._numbers = sorted(self._rows)
        self._labelled = collections.defaultdict[int, list[int]](list)
        for number, row in self._rows.items():
            for label in row.entry.labels:
                self._labelled[label].append(number)

    def select(self, where: Filter, before: int | None = None) -> Iterator[Row]:
        """The matches with a number below *before*, highest first."""
        if where.numbers is not None:
            where = attrs.evolve(where, numbers=self._rows.keys() & where.numbers)
            numbers = sorted(where.numbers or ())
        elif where.labels:
            numbers = sorted(
                {n for label in where.labels[0] for n in self._labelled.get(label, ())}
            )
        else:
            numbers = self._numbers
        end = len(numbers) if before is None else bisect.bisect_left(numbers, before)
        rows = (self._rows[numbers[at]] for at in reversed(range(end)))
        return (row for row in rows if row.passes(where))

    @functools.cached_property
    def vectors(self) -> dict[int, Vectors]:
        """The stored ones where the text is the same, and else new ones."""
        found, texts = self._handle.storage.vectors(self._stored), {}
        for old, new in self._changed:
            if entries.passage(old.memory) != entries.passage(new.memory):
                found.pop(old.number, None)
            if old.number not in found and old.hidden is None:
                texts[old.number] = entries.texts_to_embed(old.memory)
        embedded = _embedded(self._handle.core, (text for each in texts.values() for text in each))
        for number, parts in texts.items():
            if all(text in embedded for text in parts):
                found[number] = np.array([embedded[text] for text in parts])
        return found


def _embedded(core: Core, texts: Iterable[str]) -> dict[str, Vectors]:
    model, cache = core.settings().values.model, _cached.get(core, {})
    keys = {text: (model, digest(text)) for text in texts}
    if missing := [text for text, key in keys.items() if key not in cache]:
        vectors = zip(missing, core.embedding.attempt(model, missing, "document"), strict=True)
        cache = cache | {keys[text]: vector for text, vector in vectors if vector is not None}
        _cached[core] = cache if len(cache) <= _MOST_CACHED else {}
    return {text: cache[key] for text, key in keys.items() if key in cache}
