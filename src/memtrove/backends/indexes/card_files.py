"""All of a store's cards on disk, as one `Cards` beside its catalogue."""

import json
from collections.abc import Collection, Iterable
from pathlib import Path

import attrs
import numpy as np

from memtrove.backends.indexes import catalogue_files
from memtrove.backends.indexes.catalogue import Catalogue, Rows
from memtrove.backends.indexes.snapshots import Patches, mapped, start_of
from memtrove.model.arrays import CARD, Cards, joined, runs
from memtrove.model.filters import Filter
from memtrove.model.records import Entry

_CARDS, _TERMS, _NAMES = "cards.npy", "terms.u32", "names.json"
_THREADS, _TURNS, _TURN_ROWS = "threads.npy", "turns.npy", "turn-rows.npy"
_COPIED_AT_ONCE = 16_384
_POSITIONS = 2**32


@attrs.frozen(eq=False)
class CardTable:
    """A row for each memory that is not hidden."""

    cards: Cards
    catalogue: Catalogue
    threads: Rows
    """Each once, in order."""
    turns: Rows
    """In order, each turn's position plus `_POSITIONS` times the index of its thread."""
    turn_rows: Rows

    def select(self, where: Filter) -> Cards:
        if where.spans is None:
            rows = self.catalogue.by_number(where.numbers or ())
        else:
            rows = self._within(where.spans)
        return self.cards.only(rows[self.catalogue.passing(rows, where)])

    def _within(self, spans: Collection[tuple[int, int, int]]) -> Rows:
        if not (spans and len(self.threads)):
            return np.empty(0, np.int64)
        threads, firsts, lasts = np.array(spans, np.int64).T
        places = self.threads.searchsorted(threads)
        zeros = places * _POSITIONS
        starts = self.turns.searchsorted(zeros + np.maximum(firsts, 0))
        counts = self.turns.searchsorted(zeros + lasts, "right") - starts
        counts *= self.threads.take(places, mode="clip") == threads
        return self.turn_rows.take(runs(starts, counts)).astype(np.int64)


def load(folder: Path) -> CardTable:
    turns = (mapped(folder / name) for name in (_THREADS, _TURNS, _TURN_ROWS))
    return CardTable(_cards(folder), catalogue_files.load(folder), *turns)


def _cards(folder: Path) -> Cards:
    terms = np.empty(0, np.uint32)
    if (folder / _TERMS).stat().st_size:
        terms = np.asarray(np.memmap(folder / _TERMS, np.uint32, "r"))
    return Cards(mapped(folder / _CARDS), terms, json.loads((folder / _NAMES).read_bytes()))


def patches(folder: Path, numbers: list[int]) -> Patches:
    """Clear the terms, authors and folds of *numbers*. A search that meets them can go on."""
    cards, erased = _cards(folder), catalogue_files.rows_of(folder, numbers)
    (rows,) = erased.nonzero()
    rows = rows[cards.rows["fold"][rows] != cards.rows["number"][rows]]  # Not yet cleared.
    if not len(rows):
        return {}
    cleared, start = cards.rows[rows], start_of(folder / _CARDS)
    cleared["fold"] = cleared["number"]
    unused = set(cleared["author"].tolist())
    for field in ("author", "type"):
        unused.difference_update(np.bincount(cards.rows[field][~erased]).nonzero()[0].tolist())
    names = [name and "" if n in unused else name for n, name in enumerate(cards.names)]
    text = json.dumps(names).encode().ljust((folder / _NAMES).stat().st_size)
    size = cards.terms.itemsize
    return {
        **catalogue_files.patches(folder, erased),
        _TERMS: [(size * at, bytes(size * n)) for at, n in cleared[["start", "length"]].tolist()],
        _NAMES: [(0, text)] if names != cards.names else [],
        # Last, since this marks them as cleared.
        _CARDS: [
            (start + CARD.itemsize * row, card.tobytes())
            for row, card in zip(rows.tolist(), cleared, strict=True)
        ],
    }


def write(
    previous: Path | None,
    numbers: list[int],
    batches: Iterable[tuple[Cards, list[Entry]]],
    draft: Path,
) -> None:
    """Copy *previous* without *numbers*, so that no trace stays, and add the cards in *batches*."""
    catalogue = catalogue_files.Draft(previous, numbers)
    parts, names = [np.empty(0, CARD)], dict[str | None, int]()
    with (draft / _TERMS).open("wb") as file:

        def append(batch: Cards) -> None:
            file.write(batch.own_terms().tobytes())
            parts.append(_renamed(batch, names))

        old, (kept,) = _cards(previous) if previous else Cards.of([]), catalogue.kept.nonzero()
        for first in range(0, len(kept), _COPIED_AT_ONCE):
            append(old.only(kept[first : first + _COPIED_AT_ONCE]))
        for batch, entries in batches:
            append(batch)
            for number, entry in zip(batch.rows["number"].tolist(), entries, strict=True):
                catalogue.add(number, entry)
    cards = joined(*parts)
    cards["start"] = cards["length"].cumsum() - cards["length"]
    np.save(draft / _CARDS, cards)
    (draft / _NAMES).write_text(json.dumps(list(names)))
    catalogue.save(draft)
    _write_turns(cards, draft)


def _renamed(batch: Cards, names: dict[str | None, int]) -> np.ndarray:
    """The cards, with their authors and types as places in *names*, which grows by those alone."""
    cards = batch.rows.copy()
    for field in ("author", "type"):
        used, which = np.unique(cards[field], return_inverse=True)
        places = [names.setdefault(batch.names[place], len(names)) for place in used.tolist()]
        cards[field] = np.array(places, np.int32)[which]
    return cards


def _write_turns(cards: np.ndarray, draft: Path) -> None:
    (rows,) = cards["thread"].nonzero()
    threads, places = np.unique(cards["thread"][rows], return_inverse=True)
    order = (turns := places * _POSITIONS + cards["position"][rows]).argsort()
    np.save(draft / _THREADS, threads)
    np.save(draft / _TURNS, turns[order])
    np.save(draft / _TURN_ROWS, rows[order].astype(np.int32))
