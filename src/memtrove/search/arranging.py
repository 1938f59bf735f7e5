"""From ranked candidates to the order of the hits: successors come first, and twins are folded."""

import itertools
from collections.abc import Mapping

import attrs

from memtrove.engine import entries
from memtrove.engine.succession import Succession
from memtrove.model import times
from memtrove.model.records import Record
from memtrove.search.request import Request
from memtrove.search.scoring import Ranking
from memtrove.text import sameness


@attrs.frozen(eq=False)
class Place:
    """A memory that has its place among the hits."""

    record: Record
    succession: Succession
    score: float
    relevance: float
    explanation: Mapping[str, float]
    fold: int | None

    @property
    def is_current(self) -> bool:
        return self.succession.is_current(self.record.memory)


@attrs.frozen
class Order:
    """The hits in order, as far as that has been worked out."""

    places: tuple[Place, ...] = ()
    folded: tuple[tuple[Place, Record], ...] = ()
    """The memories that say the same as a place, and are shown as that."""

    @property
    def numbers(self) -> set[int]:
        placed = {place.record.number for place in self.places}
        return placed | {record.number for _, record in self.folded}


def arrange(request: Request, ranking: Ranking, earlier: Order, count: int) -> Order:
    """*earlier*, continued from *ranking* until it has *count* places or there are no more."""
    builder = _Builder.continuing(request, earlier)
    numbers = ranking.numbers.tolist()
    waiting = (i for i, number in enumerate(numbers) if number not in builder.seen)
    while batch := list(itertools.islice(waiting, max(count - len(builder.places), 0))):
        records = builder.load([numbers[i] for i in batch])
        succession = Succession.of(request.handle, records.values(), request.now, whole=True)
        for i in batch:
            if len(builder.places) < count and (record := records.get(numbers[i])):
                builder.place(record, succession, ranking, i)
    return builder.order()


def fold_the_rest(request: Request, ranking: Ranking, order: Order) -> Order:
    """Twins that rank below the last place still belong in their hit's `collapsed`."""
    if all(place.fold is None for place in order.places):
        return order
    builder = _Builder.continuing(request, order)
    ranked = zip(ranking.numbers.tolist(), ranking.folds[ranking.rows].tolist(), strict=True)
    folds = {n: fold for n, fold in ranked if fold in builder.by_fold and n not in builder.seen}
    if not folds:
        return order
    twins = builder.load(list(folds))
    succession = Succession.of(request.handle, twins.values(), request.now)
    for number, record in twins.items():
        builder.fold(record, succession, folds[number])
    return builder.order()


@attrs.define
class _Builder:
    request: Request
    places: list[Place]
    folded: list[tuple[Place, Record]]
    seen: set[int]
    by_fold: dict[int | None, list[Place]] = attrs.Factory(dict)

    @classmethod
    def continuing(cls, request: Request, order: Order) -> "_Builder":
        builder = cls(request, [], list(order.folded), order.numbers)
        for place in order.places:
            builder._append(place)
        return builder

    def order(self) -> Order:
        return Order(tuple(self.places), tuple(self.folded))

    def load(self, numbers: list[int]) -> dict[int, Record]:
        """The records, checked once more: labels are inexact, and an edit may have come between."""
        handle = self.request.handle
        where = handle.visible(numbers=numbers, live_at=times.micros(self.request.now))
        return {r.number: r for r in handle.records(where) if self._is_wanted(r)}

    def place(self, record: Record, succession: Succession, ranking: Ranking, i: int) -> None:
        # A later round can turn up a better score than the last place has; the order stands.
        earned, relevance = float(ranking.scores[i]), float(ranking.relevance[i])
        score = min(earned, self.places[-1].score) if self.places else earned
        late = {"found_late": score - earned} if score < earned else {}
        for heir in reversed(self._heirs(record, succession)):
            fold = entries.fold(heir.memory)
            self._offer(Place(heir, succession, score, relevance, {"succession": score}, fold))
        explanation = ranking.explain(i) | late
        self._offer(Place(record, succession, score, relevance, explanation, ranking.fold(i)))

    def fold(self, record: Record, succession: Succession, fold: int | None) -> bool:
        """Fold *record* into its twin, if any. What holds today never hides behind what doesn't."""
        for host in self.by_fold.get(fold, ()):
            is_copy = sameness.are_copies(host.record.memory.content, record.memory.content)
            if is_copy and (host.is_current or not succession.is_current(record.memory)):
                self.folded.append((host, record))
                return True
        return False

    def _offer(self, place: Place) -> None:
        if place.record.number not in self.seen:
            self.seen.add(place.record.number)
            if not self.fold(place.record, place.succession, place.fold):
                self._append(place)

    def _append(self, place: Place) -> None:
        self.places.append(place)
        if place.fold is not None:
            self.by_fold.setdefault(place.fold, []).append(place)

    def _heirs(self, record: Record, succession: Succession) -> list[Record]:
        """Its latest successor, and that one's: a directive may overrule only the newer skill."""
        line = [record]
        while (heir := self._latest_successor(line[-1], succession)) and heir not in line:
            line.append(heir)
        return line[1:]

    def _latest_successor(self, record: Record, succession: Succession) -> Record | None:
        later = [s for s in succession.successors(record.memory) if self._is_wanted(s)]
        return max(later, key=lambda s: (succession.is_current(s.memory), s.number), default=None)

    def _is_wanted(self, record: Record) -> bool:
        request = self.request
        return (
            request.selection.admits(record.memory)
            and record.number not in request.excluded
            and (entries.says_something(record.memory) or entries.is_wordless(request.text))
        )
