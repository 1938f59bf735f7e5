"""From ranked candidates to pages of hits: succession, folding and a stable order."""

import itertools
from collections.abc import Callable, Mapping
from datetime import datetime
from enum import StrEnum

import attrs

from memtrove.engine import entries, upkeep
from memtrove.engine.handle import Handle
from memtrove.engine.selection import Selection
from memtrove.engine.settings import StoredSettings
from memtrove.engine.succession import Succession
from memtrove.errors import InvalidInput
from memtrove.model import checks, policies, times
from memtrove.model.filters import Filter
from memtrove.model.memory import Memory
from memtrove.model.records import Card, Record, Vectors
from memtrove.model.results import Hit, Page
from memtrove.search import ranking
from memtrove.search.query import Query
from memtrove.text.chunks import chunks
from memtrove.text.snippets import estimate_tokens, snippet

_FIRST_ROUND = 25
_GROWTH = 5


class Mode(StrEnum):
    """Where a search looks."""

    HYBRID = "hybrid"
    KEYWORD = "keyword"
    SEMANTIC = "semantic"


def search(
    handle: Handle, text: str, *, limit: int, offset: int, mode: str, filters: Mapping[str, object]
) -> Page:
    text = checks.text(text, "query", handle.limits.query)
    limit = checks.integer(limit, "limit", least=1, most=handle.limits.results)
    offset = checks.integer(offset, "offset", least=0)
    how = checks.choice(mode, "mode", Mode)
    core, now = handle.core, handle.now()
    live = handle.visible(live_at=times.micros(now))
    settings = core.settings()
    selection = Selection.parse(handle, filters, live)
    if how != Mode.KEYWORD and upkeep.embed_some(handle, settings):
        settings = core.settings()
    query = Query.parse(
        text,
        analyzer=settings.analyzer,
        now=now,
        mode=how.value,
        embed=lambda text: _embed(handle, settings, text, required=how == Mode.SEMANTIC),
    )
    wordless = entries.is_wordless(text)

    def wanted(memory: Memory) -> bool:
        return selection.admits(memory) and (wordless or entries.says_something(memory))

    lineup = _Lineup(handle, wanted, now, _ranker(handle, query, selection.narrow(live), settings))
    places = lineup.first(offset + limit + 1)
    shown = places[offset : offset + limit]
    hits = [place.hit(_excerpt(handle, place.record, query)) for place in shown]
    next_offset = offset + limit if len(places) > offset + limit else None
    return Page(hits, sum(hit.est_tokens for hit in hits), next_offset)


def _embed(
    handle: Handle, settings: StoredSettings, text: str, *, required: bool
) -> Vectors | None:
    embedding, model = handle.core.embedding, settings.values.model
    if not required:
        return embedding.attempt(model, [text], "query")[0]
    if (choice := embedding.choice(model)) is None:
        raise InvalidInput(
            "mode 'semantic' needs an embedder, and this store was opened without one that fits: "
            "pass one, install the 'semantic' extra, or use mode 'keyword'."
        )
    vector: Vectors = choice.embed([text], "query", model)[0]
    return vector


def _excerpt(handle: Handle, record: Record, query: Query) -> str:
    content = record.memory.content

    def nearest_chunk() -> str:
        where = handle.visible(numbers=[record.number])
        matrix = handle.core.backend.vector_index.vectors(where).get(record.number)
        parts = chunks(content)
        if (
            query.vector is None
            or matrix is None
            or matrix.shape != (len(parts), len(query.vector))
        ):
            return ""
        return parts[int((matrix @ query.vector).argmax())]

    return snippet(content, query.terms, query.analyzer.terms, nearest_chunk)


def _ranker(
    handle: Handle, query: Query, where: Filter, settings: StoredSettings
) -> Callable[[int], ranking.Ranking]:
    core, now, known = handle.core, where.live_at or 0, settings.policies
    unknown = policies.TypePolicy()  # a type that another process added a moment ago

    def strength(card: Card) -> float:
        half_life = known.get(card.type, unknown).half_life_days
        return policies.decayed(card.confidence, now - card.confirmed, half_life, card.pinned)

    return lambda depth: ranking.rank(
        query,
        storage=core.backend.storage,
        text_index=core.backend.text_index,
        vector_index=core.backend.vector_index,
        where=where,
        depth=depth,
        weights=core.options.weights,
        strength=strength,
    )


@attrs.define
class _Place:
    """A hit in the making."""

    record: Record
    succession: Succession
    score: float
    explain: Callable[[], dict[str, float]]
    collapsed: list[str] = attrs.Factory(list)

    @property
    def is_current(self) -> bool:
        return self.succession.is_current(self.record.memory)

    def hit(self, excerpt: str) -> Hit:
        memory = self.succession.present(self.record)
        return Hit(
            memory=memory,
            score=self.score,
            snippet=excerpt,
            est_tokens=estimate_tokens(memory.content),
            succeeded_by=tuple(each.memory.id for each in self.succession.successors(memory)),
            collapsed=tuple(self.collapsed),
            explanation=self.explain(),
        )


@attrs.define
class _Lineup:
    """The order of all hits, worked out only as far as it is needed.

    Candidates come in rounds of growing depth, and each round fills a fixed stretch of places.
    So the order does not depend on the page that is asked for, and pages fit together.
    """

    handle: Handle
    wanted: Callable[[Memory], bool]
    now: datetime
    rank: Callable[[int], ranking.Ranking]
    _places: list[_Place] = attrs.field(factory=list, init=False)
    _by_fold: dict[int, list[_Place]] = attrs.field(factory=dict, init=False)
    _seen: set[int] = attrs.field(factory=set, init=False)

    def first(self, count: int) -> list[_Place]:
        for scale in (_GROWTH**round for round in itertools.count()):
            ranked = self.rank(ranking.DEPTH * scale)
            self._fill(ranked, count if ranked.exhausted else min(count, _FIRST_ROUND * scale))
            if ranked.exhausted or len(self._places) >= count:
                break
        self._fold_the_rest(ranked)
        return self._places

    def _fill(self, ranked: ranking.Ranking, count: int) -> None:
        waiting = (i for i, card in enumerate(ranked.cards) if card.number not in self._seen)
        while batch := list(itertools.islice(waiting, max(count - len(self._places), 0))):
            records = self._load([ranked.cards[i].number for i in batch])
            succession = Succession.of(self.handle, records.values(), self.now, whole=True)
            for i in batch:
                if len(self._places) < count and (record := records.get(ranked.cards[i].number)):
                    self._place(record, succession, ranked, i)

    def _place(
        self, record: Record, succession: Succession, ranked: ranking.Ranking, i: int
    ) -> None:
        # A later round can turn up a better score than the last place has; the order stands.
        earned = ranked.scores[i]
        score = min(earned, self._places[-1].score) if self._places else earned
        late = {"found_late": score - earned} if score < earned else {}
        for heir in reversed(self._heirs(record, succession)):
            inherited = _Place(heir, succession, score, lambda: {"succession": score})
            self._append(inherited, entries.fold(heir.memory))
        place = _Place(record, succession, score, lambda: ranked.explain(i) | late)
        self._append(place, ranked.cards[i].fold)

    def _heirs(self, record: Record, succession: Succession) -> list[Record]:
        """Its latest successor, and that one's: a directive may overrule only the newer skill."""
        line = [record]
        while (heir := self._latest_successor(line[-1], succession)) and heir not in line:
            line.append(heir)
        return line[1:]

    def _latest_successor(self, record: Record, succession: Succession) -> Record | None:
        later = [s for s in succession.successors(record.memory) if self.wanted(s.memory)]
        return max(later, key=lambda s: (succession.is_current(s.memory), s.number), default=None)

    def _append(self, place: _Place, fold: int | None) -> None:
        if place.record.number in self._seen:
            return
        self._seen.add(place.record.number)
        if fold is not None and (best := self._host(fold, place.record, place.succession)):
            best.collapsed.append(place.record.memory.id)
            return
        self._places.append(place)
        if fold is not None:
            self._by_fold.setdefault(fold, []).append(place)

    def _host(self, fold: int, record: Record, succession: Succession) -> _Place | None:
        """The hit that *record* folds into. What holds today never hides behind what doesn't."""
        hosts = self._by_fold.get(fold, ())
        return next(
            (h for h in hosts if h.is_current or not succession.is_current(record.memory)), None
        )

    def _fold_the_rest(self, ranked: ranking.Ranking) -> None:
        """Twins that rank below the last place still belong in `collapsed`."""
        folds = {
            card.number: card.fold
            for card in ranked.cards
            if card.fold in self._by_fold and card.number not in self._seen
        }
        if not folds:
            return
        twins = self._load(list(folds))
        succession = Succession.of(self.handle, twins.values(), self.now)
        for number, record in twins.items():
            if best := self._host(folds[number], record, succession):
                best.collapsed.append(record.memory.id)

    def _load(self, numbers: list[int]) -> dict[int, Record]:
        """The records, checked once more: labels are inexact, and an edit may have come between."""
        where = self.handle.visible(numbers=numbers, live_at=times.micros(self.now))
        records = self.handle.records(where) if numbers else []
        return {record.number: record for record in records if self.wanted(record.memory)}
