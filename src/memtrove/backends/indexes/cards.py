"""Cards as arrays on disk, from which a search takes its candidates without a query."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol

import attrs

from memtrove.backends.feed import Change, ChangeFeed
from memtrove.backends.indexes import card_files
from memtrove.backends.indexes.card_files import CardTable
from memtrove.backends.indexes.checkpoints import Polish
from memtrove.backends.indexes.copying import CopiedWhole
from memtrove.backends.indexes.snapshots import Snapshots
from memtrove.backends.indexes.tuning import USUAL
from memtrove.model.batches import batched
from memtrove.model.deck import Deck
from memtrove.model.filters import Filter
from memtrove.model.records import Card, Entry

LOADED_AFTER = 8
"""Reads. So few cost less in the storage than loading the table does."""

_LAYOUT = 1
_BATCH = 2_000


class CardFeed(ChangeFeed, Protocol):
    """A feed that tells of every change to a card, and not only of those to an entry."""

    def cards(self, where: Filter) -> list[Card]:
        """As `Storage.cards`."""


@attrs.define
class _Overlay:
    """The table on disk, and which memories the storage has to be asked for in its place."""

    table: CardTable | None = None
    newer: set[int] = attrs.Factory(set)
    threads: set[int | None] = attrs.Factory(set)
    """Those that the newer memories are in."""

    def apply(self, changes: Iterable[Change]) -> None:
        changes = list(changes)
        self.newer.update(change.number for change in changes)
        self.threads.update(change.entry.thread for change in changes if change.entry)
        if self.table:
            self.table.catalogue.retire([change.number for change in changes])

    def select(self, where: Filter) -> tuple[Deck, Filter | None]:
        """What the table has, and a filter for the rest."""
        if self.table is None:
            return Deck.of([]), where
        deck = self.table.select(where)
        if where.spans is None:
            numbers = self.newer.intersection(where.numbers or ())
            return deck, attrs.evolve(where, numbers=numbers) if numbers else None
        spans = [span for span in where.spans if span[0] in self.threads]
        return deck, attrs.evolve(where, spans=spans) if spans else None


class CardIndex(CopiedWhole[_Overlay]):
    """A `Follower` with its files in *folder*, which may be deleted at any time."""

    def __init__(self, source: CardFeed, folder: Path) -> None:
        self._source, self._reads = source, 0
        super().__init__(source, Snapshots(folder, _LAYOUT), _Overlay, USUAL, vectors=False)

    def deck(self, where: Filter) -> Deck:
        """As `Dealing.deck`, for spans that do not overlap."""
        if self._state is None and not self._is_worth_loading():
            return Deck.of(self._source.cards(where))
        deck, rest = self._read(lambda view: view.select(where))
        if rest is None:
            return deck
        held = set(deck.cards["number"].tolist())
        return deck + Deck.of([c for c in self._source.cards(rest) if c.number not in held])

    def _is_worth_loading(self) -> bool:
        self._reads += 1
        if self._reads <= LOADED_AFTER:
            return False
        self.nudge()
        return bool((newest := self._snapshots.newest()) and not newest.is_partial)

    def _load(self, folder: Path) -> _Overlay:
        return _Overlay(card_files.load(folder))

    def _build(
        self, previous: Path | None, numbers: list[int], polish: Polish, draft: Path
    ) -> None:
        card_files.write(previous, numbers, self._current_cards(numbers), draft)

    def _current_cards(self, numbers: list[int]) -> Iterator[tuple[Deck, list[Entry]]]:
        """One that changes between the two reads is in the log again."""
        for batch in batched(numbers, _BATCH):
            entries = self._source.entries(batch)
            cards = self._source.cards(Filter(spaces=None, numbers=list(entries)))
            yield Deck.of(cards), [entries[card.number] for card in cards]
