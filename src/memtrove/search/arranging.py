"""From ranked candidates to hits: successors come first, and twins are folded."""

import itertools
from collections.abc import Sequence

import attrs
import numpy as np

from memtrove.engine import entries
from memtrove.engine.handle import Handle
from memtrove.memories.succession import Succession
from memtrove.model import times
from memtrove.model.records import Record
from memtrove.model.results import Hit
from memtrove.search.ranking.query import Query
from memtrove.search.ranking.scoring import Ranking
from memtrove.search.request import Request
from memtrove.text import sameness
from memtrove.text.snippets import estimate_tokens, snippet


@attrs.frozen(eq=False)
class _Place:
    """A memory that has its place among the hits."""

    record: Record
    succession: Succession
    score: float
    relevance: float
    explanation: dict[str, float]
    twins: list[str] = attrs.field(factory=list, init=False)
    """The ids of the memories that say the same, and are shown as this one."""


@attrs.define
class Order:
    """The hits in order, as far as that has been worked out."""

    _request: Request
    _places: list[_Place] = attrs.field(factory=list, init=False)
    _seen: set[int] = attrs.field(factory=set, init=False)
    _by_fold: dict[int | None, list[_Place]] = attrs.field(factory=dict, init=False)

    def __len__(self) -> int:
        return len(self._places)

    def extend(self, ranking: Ranking, count: int) -> None:
        """Go on with *ranking* until there are *count* places, or no more candidates."""
        request, numbers = self._request, ranking.numbers.tolist()
        waiting = (i for i, number in enumerate(numbers) if number not in self._seen)
        while batch := list(itertools.islice(waiting, max(count - len(self), 0))):
            records = self._load([numbers[i] for i in batch])
            succession = Succession.of(request.handle, records.values(), request.now, whole=True)
            for i in batch:
                if len(self) < count and (record := records.get(numbers[i])):
                    self._place(record, succession, ranking, i)

    def fold_the_rest(self, ranking: Ranking) -> None:
        """Twins that rank below the last place still belong in their hit's `collapsed`."""
        ranked = zip(ranking.numbers.tolist(), ranking.folds.tolist(), strict=True)
        folds = {n: fold for n, fold in ranked if fold in self._by_fold and n not in self._seen}
        if folds:
            twins = self._load(list(folds))
            succession = Succession.of(self._request.handle, twins.values(), self._request.now)
            for number, record in twins.items():
                self._fold(record, succession, folds[number])

    def hits(self, queries: Sequence[Query]) -> list[Hit]:
        """The stretch that was asked for."""
        request = self._request
        return [
            Hit(
                memory=place.succession.present(place.record),
                score=place.score,
                relevance=place.relevance,
                snippet=_excerpt(request.handle, place.record, queries),
                est_tokens=estimate_tokens(place.record.memory.content),
                succeeded_by=tuple(
                    each.memory.id for each in place.succession.successors(place.record.memory)
                ),
                collapsed=tuple(place.twins),
                explanation=place.explanation,
            )
            for place in self._places[request.offset : request.offset + request.limit]
        ]

    def _load(self, numbers: list[int]) -> dict[int, Record]:
        """The records, checked once more: labels are inexact, and an edit may have come between."""
        handle = self._request.handle
        where = handle.visible(numbers=numbers, live_at=times.micros(self._request.now))
        return {r.number: r for r in handle.records(where) if self._is_wanted(r)}

    def _place(self, record: Record, succession: Succession, ranking: Ranking, i: int) -> None:
        # A later round can turn up a better score than the last place has; the order stands.
        earned, relevance = float(ranking.scores[i]), float(ranking.relevance[i])
        score = min(earned, self._places[-1].score) if self._places else earned
        late = {"found_late": score - earned} if score < earned else {}
        for heir in reversed(self._heirs(record, succession)):
            place = _Place(heir, succession, score, relevance, {"succession": score})
            self._offer(place, entries.fold(heir.memory))
        place = _Place(record, succession, score, relevance, ranking.explain(i) | late)
        self._offer(place, ranking.folds.item(i))

    def _offer(self, place: _Place, fold: int | None) -> None:
        if place.record.number not in self._seen:
            self._seen.add(place.record.number)
            if not self._fold(place.record, place.succession, fold):
                self._places.append(place)
                if fold and self._request.collapse:
                    self._by_fold.setdefault(fold, []).append(place)

    def _fold(self, record: Record, succession: Succession, fold: int | None) -> bool:
        """Fold *record* into its twin, if any. What holds today never hides behind what doesn't."""
        for host in self._by_fold.get(fold, ()):
            shown, memory = host.record.memory, record.memory
            may_hide = host.succession.is_current(shown) or not succession.is_current(memory)
            if may_hide and sameness.are_copies(shown.content, memory.content):
                host.twins.append(memory.id)
                return True
        return False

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
        request = self._request
        return (
            request.selection.admits(record.memory)
            and record.number not in request.excluded
            and (entries.says_something(record.memory) or entries.is_wordless(request.text))
        )


def _excerpt(handle: Handle, record: Record, queries: Sequence[Query]) -> str:
    content, query = record.memory.content, queries[min(1, len(queries) - 1)]  # the likeliest
    terms = {term for each in queries for term in each.terms}

    def nearest_chunk() -> str:
        if query.vector is None:
            return ""
        index, numbers = handle.core.backend.vector_index, np.array([record.number])
        matrix = index.chunks(handle.spaces, numbers, len(query.vector)).matrix
        parts = entries.pieces(content, record.memory.author)
        return parts[int((matrix[: len(parts)] @ query.vector).argmax())] if len(matrix) else ""

    return snippet(content, terms, query.analyzer.terms, nearest_chunk)
