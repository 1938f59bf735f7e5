"""Which hits a context gives.

A prompt needs memories if a hit reaches the floor, or if it asks about the user or the past. Then
a missing one costs more than a spare one, so those below the floor are given too.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Self

import attrs

from memtrove.model.records import Vectors
from memtrove.model.results import Hit
from memtrove.profile.lines import chosen
from memtrove.search import passages, pipeline, related
from memtrove.search.arranging import Order, Place
from memtrove.search.profile_section import Section
from memtrove.search.ranking.query import Query
from memtrove.search.ranking.relevance import FLOOR
from memtrove.search.request import Request
from memtrove.text import cues, roles
from memtrove.text.cues import Need
from memtrove.text.snippets import estimate_tokens

LEADING = 10
"""The hits that say what the prompt is about, whatever their relevance."""
_LEAST_IF_PERSONAL, _LEAST_OUTSIDE_A_CHAT = 0.1, 0.2
"""The relevance from which a prompt that only says "my" needs memories."""
_LEAST_OF_THE_WORLD = 0.4
"""A chat has asked the assistant much that is a little like any question about the world."""
_IF_VAGUE, _IF_ASKED, _USUAL = 2, 5, 16
"""How many hits are given: at most, at least, and whatever their scores."""
_NEAR_THE_BEST, _AT_BUDGET = 0.55, 2_000
"""Further hits need this share of the best score. A larger budget lowers it."""
_SMALL_STORE = 12
"""Among so few memories the floor misses little. Each further one allows a spare hit."""
_CHAT_TOKENS, _CHAT_TOKENS_FOR_A_LIST = 820, 1_300
"""A chat's spare turns are given until the profile and the hits take so much."""
_TURNS_READ = 39
_LINE = 14
"""The tokens that a hit takes beside its text."""
_LOOK_AHEAD = 1.25
_WIDEST = 8
"""A large budget, or a question for a list, has up to so many times the usual candidates."""
_MAY_BE_OUTDATED = 3
"""Of the best hits, so many are searched for later statements."""


@attrs.frozen
class Chosen:
    """The hits of a context, those that deserve room most first."""

    hits: list[Hit] = attrs.Factory(list)
    """Of a message, the snippet is all that is to be given."""
    newer: Mapping[str, Sequence[str]] = attrs.Factory(dict)
    """By a hit's id, those of the hits without which it could mislead."""


@attrs.frozen
class Evidence:
    """What a search has found for a prompt."""

    _need: Need
    _floor: float
    _budget: int
    _queries: Sequence[Query] = ()
    _orders: Sequence[Order] = ()
    """With `also_reads`, the project's own memories are first ranked by themselves."""
    embedder_failed: bool = False

    @classmethod
    def find(cls, request: Request, floor: float | None, budget: int) -> Self:
        """A *floor* that the caller gave holds for every hit."""
        need = cues.need(request.text, follows_up=bool(request.subjects))
        if not request.text.strip() or (need == Need.NOTHING and floor != 0):
            return cls(need, FLOOR, budget)
        if floor is not None:
            need = Need.ABOVE_THE_FLOOR
        queries, failed = pipeline.begin(request)
        requests = [request]
        if len(request.handle.projects) > 1:
            own = attrs.evolve(request.where, spaces=request.handle.own().spaces)
            requests.insert(0, attrs.evolve(request, where=own))
        wider = max(min(budget // _AT_BUDGET, _WIDEST), 2 if need == Need.A_LIST else 1)
        orders = [pipeline.arrange(each, queries, wider * pipeline.DEPTH) for each in requests]
        return cls(need, FLOOR if floor is None else floor, budget, queries, orders, failed)

    @property
    def leading(self) -> list[Place]:
        return self._orders[0].places[:LEADING] if self._orders else []

    @property
    def vector(self) -> Vectors | None:
        return self._queries[0].vector if self._queries else None

    def choose(self, profile: Section) -> Chosen:
        """The hits that add to *profile*."""
        if not self._orders:
            return Chosen()
        order = self._orders[-1]
        texts = _in_turns([self._worth_giving(each, profile) for each in self._orders])
        in_profile = {line.number for line in profile.lines}
        standing = [place for place in self.leading if place.record.number in in_profile]
        older = [*itertools.islice(texts, _MAY_BE_OUTDATED), *standing]
        kin = related.Kin.read(order, self._queries[0], [*texts, *self.leading], older)
        newer = kin.newer([*texts, *standing])
        added = [each for later in newer.values() for each in later if each not in texts]
        worth = kin.repeats_last(list(texts))
        texts |= passages.own_words(order.request, added, self._queries)

        ranked: dict[Place, None] = {}

        def put(places: Iterable[Place]) -> None:
            for place in places:
                if place in texts and place not in ranked:
                    put(newer.get(place, ()))
                    ranked[place] = None

        # What outdates a line of the profile comes first, since that line is given anyway.
        put(each for place in standing for each in newer.get(place, ()))
        put(place for place in worth if place.is_current or self._need != Need.LITTLE)
        most = _IF_VAGUE if self._need == Need.LITTLE else None
        return Chosen(
            [place.hit(texts[place]) for place in itertools.islice(ranked, most)],
            {old.id: [each.id for each in later] for old, later in newer.items()},
        )

    def _worth_giving(self, order: Order, profile: Section) -> dict[Place, str]:
        """The hits of one search, best first, each with its passage."""
        request, need = order.request, self._need
        texts = self._sure(order)
        is_near = any(
            each.relevance >= (_LEAST_IF_PERSONAL if each.role else _LEAST_OUTSIDE_A_CHAT)
            for each in order.places
        )
        is_asked = need >= Need.THE_PAST or (need == Need.PERSONAL and is_near)
        is_by_chance = all(each.role and each.relevance < _LEAST_OF_THE_WORLD for each in texts)
        if need == Need.OF_THE_WORLD and is_by_chance:
            return {}
        if need <= Need.ABOVE_THE_FLOOR or not (texts or is_asked):
            return texts
        replies = []
        if texts and (need == Need.THE_PAST or request.subjects):
            replies = [p for p in related.replies(order, next(iter(texts))) if p not in texts]
            texts |= passages.own_words(request, replies, self._queries)
        room = _CHAT_TOKENS_FOR_A_LIST if need >= Need.A_LIST else _CHAT_TOKENS
        room = room * max(self._budget, _AT_BUDGET) // _AT_BUDGET - profile.tokens
        if need == Need.THE_USER:
            texts = _rest_of(profile, order, room) | texts
        room -= sum(_cost(text) for p, text in texts.items() if not profile.holds(p.id, text))
        texts |= passages.in_earnest(request, self._spare(order, texts, room, profile))
        # A reply goes after the best hit, whatever its own rank.
        ranks = {place: rank for rank, place in enumerate(order.places) if place not in replies}
        return {place: texts[place] for place in sorted(texts, key=lambda p: ranks.get(p, 0.5))}

    def _sure(self, order: Order) -> dict[Place, str]:
        """The hits that reach the floor. More than fit are taken, since some may be repeats."""
        ranking, room = order.ranking, max(self._budget, _AT_BUDGET) * _LOOK_AHEAD
        least = min(ranking.scores[ranking.relevance >= self._floor], default=math.inf)
        texts: dict[Place, str] = {}
        for rank, place in enumerate(order):
            if place.relevance >= self._floor:
                texts[place] = passages.of(order.request, place, self._queries)
                room -= _cost(texts[place])
            if room < 0 or (place.score < least and rank + 1 >= len(order)):
                break
        return texts

    def _spare(
        self, order: Order, given: Collection[Place], room: int, profile: Section
    ) -> dict[Place, str]:
        """The hits below the floor. Those from a chat with an assistant get about *room* tokens.

        Most of such a chat is about the world. So past its first few hits, only what the user says
        about themselves is given.
        """
        request, side = order.request, self._queries[0].asks_about
        index = request.handle.core.backend.text_index
        size = index.statistics((), request.where.spaces or ()).documents
        most = max(size - _SMALL_STORE, 0 if given else _IF_ASKED)
        share = _NEAR_THE_BEST * min(1, _AT_BUDGET / max(self._budget, 1)) ** 0.4
        bar = share * max((place.own_score for place in order.places), default=0)
        texts: dict[Place, str] = {}
        for rank, place in enumerate(order):
            is_first, is_near = rank < _IF_ASKED, rank < _USUAL or place.own_score >= bar
            is_full = room < _LINE or rank >= _TURNS_READ * (3 if self._need == Need.A_LIST else 1)
            if rank >= _USUAL and (is_full if place.role else place.score < bar):
                break
            if place in given or not place.is_current:
                continue
            if not place.role:
                if is_near and len(texts) < most:
                    texts[place] = passages.of(request, place, self._queries)
            elif place.role in (roles.USER, side) and (is_first or room >= _LINE):
                text = passages.of(request, place, self._queries)
                if place.role == roles.USER and not is_first:
                    text = passages.about_oneself(text, profile.said_in(place.id))
                is_allowed = len(texts) < most or self._need >= Need.THE_PAST
                if text and is_allowed and not profile.holds(place.id, text):
                    texts[place], room = text, room - _cost(text)
        return texts


def _rest_of(profile: Section, order: Order, room: int) -> dict[Place, str]:
    """The lines that got no room in *profile*, as far as they fit into *room*."""
    lines = chosen(
        {line: _cost(line.shown.text) for line in profile.rest}, room, defaultdict(float)
    )
    said = defaultdict(list)
    for line in lines:
        said[line.number].append(line.shown.text)
    return {place: " … ".join(said[place.record.number]) for place in order.include(list(said))}


def _in_turns(sides: Sequence[Mapping[Place, str]]) -> dict[Place, str]:
    """One order, in which the side that has taken fewer tokens goes next. No memory comes twice."""
    queue = [
        (spent, place, side[place])
        for side in sides
        for spent, place in zip(
            itertools.accumulate(map(_cost, side.values()), initial=0), side, strict=False
        )
    ]
    merged: dict[Place, str] = {}
    seen: set[str] = set()
    for _, place, text in sorted(queue, key=lambda each: each[0]):
        if seen.isdisjoint(ids := {place.id, *place.twins}):
            merged[place] = text
        seen |= ids
    return merged


def _cost(text: str) -> int:
    return estimate_tokens(text) + _LINE
