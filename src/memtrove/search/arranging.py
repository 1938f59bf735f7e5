"""From ranked candidates to hits: successors come first, and twins are folded."""

import functools
import itertools
from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from memtrove.engine import entries
from memtrove.engine.handle import Handle
from memtrove.memories.succession import Succession
from memtrove.model import times
from memtrove.model.records import Record
from memtrove.model.results import Hit
from memtrove.search.ranking.query import Query
from memtrove.search.ranking.scoring import NOTHING, Ranking
from memtrove.search.request import Request
from memtrove.text import roles, sameness
from memtrove.text.snippets import estimate_tokens, snippet

_BATCH = 10


@attrs.frozen(eq=False)
class Place:
    """A memory that has its place among the hits."""

    record: Record
    succession: Succession
    score: float
    relevance: float
    explanation: dict[str, float]
    twins: list[str] = attrs.field(factory=list, init=False)
    """The ids of the memories that say the same, and are shown as this one."""

    @property
    def id(self) -> str:
        return self.record.memory.id

    @property
    def role(self) -> str | None:
        """Its side, if it is a turn of a chat between a user and an assistant."""
        memory = self.record.memory
        return roles.role_of(memory.author) if memory.type == "message" else None

    @property
    def is_current(self) -> bool:
        return self.succession.is_current(self.record.memory)

    @property
    def own_score(self) -> float:
        """Without a reranker's part."""
        return self.score - self.explanation.get("reranker", 0)

    def hit(self, snippet: str) -> Hit:
        memory = self.record.memory
        return Hit(
            memory=self.succession.present(self.record),
            score=self.score,
            relevance=self.relevance,
            snippet=snippet,
            est_tokens=estimate_tokens(memory.content),
            succeeded_by=tuple(each.memory.id for each in self.succession.successors(memory)),
            collapsed=tuple(self.twins),
            explanation=self.explanation,
        )


@attrs.define
class Order:
    """The hits in order, as far as that has been worked out."""

    request: Request
    places: list[Place] = attrs.field(factory=list, init=False)
    ranking: Ranking = attrs.field(default=NOTHING, init=False)
    """The candidates that it last took places from."""
    _included: list[Place] = attrs.field(factory=list, init=False)
    _seen: set[int] = attrs.field(factory=set, init=False)
    _by_fold: dict[int | None, list[Place]] = attrs.field(factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.places)

    def extend(self, ranking: Ranking, count: int) -> None:
        """Go on with *ranking* until there are *count* places, or no more candidates."""
        self.ranking = ranking
        request, numbers = self.request, ranking.numbers.tolist()
        waiting = (i for i, number in enumerate(numbers) if number not in self._seen)
        while batch := list(itertools.islice(waiting, max(count - len(self), 0))):
            records = self._load([numbers[i] for i in batch])
            succession = Succession.of(request.handle, records.values(), request.now, whole=True)
            for i in batch:
                if len(self) < count and (record := records.get(numbers[i])):
                    self._place(record, succession, ranking, i)

    def __iter__(self) -> Iterator[Place]:
        """The places of all candidates, read a few at a time for as long as they are asked for."""
        for at in itertools.count():
            if at == len(self):
                self.extend(self.ranking, at + _BATCH)
            if at == len(self):
                return
            yield self.places[at]

    def fold_the_rest(self) -> None:
        """Twins that rank below the last place still belong in their hit's `collapsed`."""
        ranking = self.ranking
        ranked = zip(ranking.numbers.tolist(), ranking.folds.tolist(), strict=True)
        folds = {n: fold for n, fold in ranked if fold in self._by_fold and n not in self._seen}
        if folds:
            twins = self._load(list(folds))
            succession = Succession.of(self.request.handle, twins.values(), self.request.now)
            for number, record in twins.items():
                self._fold(record, succession, folds[number])

    def include(self, numbers: Sequence[int]) -> list[Place]:
        """The places of these memories, if they are wanted. Those that had none get no score."""
        known = {place.record.number: place for place in (*self.places, *self._included)}
        if unknown := [number for number in numbers if number not in known]:
            records = self._load(unknown)
            succession = Succession.of(self.request.handle, records.values(), self.request.now)
            self._included += (Place(each, succession, 0, 0, {}) for each in records.values())
            known |= {place.record.number: place for place in self._included}
        return [known[number] for number in numbers if number in known]

    def _load(self, numbers: list[int]) -> dict[int, Record]:
        """The records, checked once more: labels are inexact, and an edit may have come between."""
        handle = self.request.handle
        where = handle.visible(numbers=numbers, live_at=times.micros(self.request.now))
        return {r.number: r for r in handle.records(where) if self._is_wanted(r)}

    def _place(self, record: Record, succession: Succession, ranking: Ranking, i: int) -> None:
        # A later round can turn up a better score than the last place has; the order stands.
        earned, relevance = float(ranking.scores[i]), float(ranking.relevance[i])
        score = min(earned, self.places[-1].score) if self.places else earned
        late = {"found_late": score - earned} if score < earned else {}
        for heir in reversed(self._heirs(record, succession)):
            place = Place(heir, succession, score, relevance, {"succession": score})
            self._offer(place, entries.fold(heir.memory))
        place = Place(record, succession, score, relevance, ranking.explain(i) | late)
        self._offer(place, ranking.folds.item(i))

    def _offer(self, place: Place, fold: int | None) -> None:
        if place.record.number not in self._seen:
            self._seen.add(place.record.number)
            if not self._fold(place.record, place.succession, fold):
                self.places.append(place)
                if fold and self.request.collapse:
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
        request = self.request
        return (
            request.selection.admits(record.memory)
            and record.number not in request.excluded
            and (entries.says_something(record.memory) or entries.is_wordless(request.text))
        )


def excerpt(handle: Handle, record: Record, queries: Sequence[Query]) -> str:
    """The stretch with most of the queries' words, or else the nearest in meaning."""
    terms = {term for each in queries for term in each.terms}
    nearest = functools.partial(nearest_piece, handle, record, queries)
    return snippet(record.memory.content, terms, _likeliest(queries).held_in, nearest)


def nearest_piece(handle: Handle, record: Record, queries: Sequence[Query]) -> str:
    """The chunk or sentence whose vector is nearest; nothing if there are no vectors."""
    vector = _likeliest(queries).vector
    if vector is None:
        return ""
    index, numbers = handle.core.backend.vector_index, np.array([record.number])
    matrix = index.chunks(handle.spaces, numbers, len(vector)).matrix
    parts = entries.pieces(record.memory.content, record.memory.author)
    return parts[int((matrix[: len(parts)] @ vector).argmax())] if len(matrix) else ""


def _likeliest(queries: Sequence[Query]) -> Query:
    """Of a long text, the sentence that most likely asks."""
    return queries[min(1, len(queries) - 1)]
