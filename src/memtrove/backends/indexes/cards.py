"""Cards as arrays on disk, from which a search takes its candidates without a query."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import attrs

from memtrove.backends.indexes import card_files
from memtrove.backends.indexes.card_files import CardTable
from memtrove.backends.indexes.copying import CopiedWhole
from memtrove.backends.indexes.snapshots import Patches, Snapshots
from memtrove.backends.indexes.tuning import USUAL
from memtrove.model.arrays import Cards
from memtrove.model.batches import batched
from memtrove.model.filters import Filter
from memtrove.model.records import Entry
from memtrove.protocols import Change, ChangeFeed, Mark

LOADED_AFTER = 8
"""Reads. So few cost less in the storage than loading the table does."""

_LAYOUT = 1
_BATCH = 200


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

    def select(self, where: Filter) -> tuple[Cards, Filter | None]:
        """What the table has, and a filter for the rest."""
        if self.table is None:
            return Cards.of([]), where
        found = self.table.select(where)
        if where.spans is None:
            numbers = self.newer.intersection(where.numbers or ())
            return found, attrs.evolve(where, numbers=numbers) if numbers else None
        spans = [span for span in where.spans if span[0] in self.threads]
        return found, attrs.evolve(where, spans=spans) if spans else None


class CardIndex(CopiedWhole[_Overlay]):
    """Its files are in *folder*, which may be deleted at any time."""

    def __init__(self, source: ChangeFeed, folder: Path) -> None:
        self._reads = 0
        super().__init__(source, Snapshots(folder, _LAYOUT), _Overlay, USUAL, vectors=False)

    def select(self, where: Filter) -> Cards:
        """As `Storage.candidates`."""
        if self._state is None and not self._is_worth_loading():
            return Cards.of(self._feed.cards(where))
        found, rest = self._read(lambda view: view.select(where))
        if rest is None:
            return found
        held = set(found.rows["number"].tolist())
        return found + Cards.of([c for c in self._feed.cards(rest) if c.number not in held])

    def _changed(self, since: Mark) -> tuple[Mark, list[int]] | None:
        return self._feed.changed(since, cards=True)

    def _is_worth_loading(self) -> bool:
        self._reads += 1
        if self._reads <= LOADED_AFTER:
            return False
        self.nudge()
        return bool((newest := self._snapshots.newest()) and not newest.is_partial)

    def _load(self, folder: Path) -> _Overlay:
        return _Overlay(card_files.load(folder))

    def _build(self, previous: Path | None, numbers: list[int], draft: Path) -> None:
        card_files.write(previous, numbers, self._current_cards(numbers), draft)

    def _patches(self, snapshot: Path, erased: list[int]) -> Patches:
        return card_files.patches(snapshot, erased)

    def _current_cards(self, numbers: list[int]) -> Iterator[tuple[Cards, list[Entry]]]:
        """One that changes between the two reads is in the log again."""
        for batch in batched(numbers, _BATCH):
            entries = self._feed.entries(batch)
            cards = self._feed.cards(Filter(spaces=None, numbers=list(entries)))
            yield Cards.of(cards), [entries[card.number] for card in cards]
