"""Which hits a context gives.

A prompt needs memories if a hit reaches the floor, or if it asks about the user or the past. Then
a missing one costs more than a spare one, so those below the floor are given too.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

import attrs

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

_LEADING = 10
"""The hits that say what the prompt is about, whatever their relevance."""
_LEAST_IF_PERSONAL = 0.1
"""The relevance from which a prompt that only says "my" needs memories."""
_IF_VAGUE, _IF_ASKED, _USUAL = 2, 5, 16
"""How many hits are given: at most, at least, and whatever their scores."""
_NEAR_THE_BEST, _AT_BUDGET = 0.55, 2_000
"""Further hits need this share of the best score. A larger budget lowers it."""
_SMALL_STORE, _MEMORIES_A_SPARE = 8, 4
"""A small store has few spare hits to give: the floor misses little there."""
_CHAT_TOKENS, _CHAT_TOKENS_FOR_A_LIST = 820, 1_300
"""A chat's spare turns are given until the profile and the hits take so much."""
_LINE = 14
"""The tokens that a hit takes beside its text."""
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
    _floor: float = FLOOR
    _queries: Sequence[Query] = ()
    _orders: Sequence[Order] = ()
    """With `also_reads`, the project's own memories are first ranked by themselves."""
    embedder_failed: bool = False

    @classmethod
    def find(cls, request: Request, floor: float | None) -> Self:
        """A *floor* that the caller gave holds for every hit."""
        need = cues.need(request.text, follows_up=bool(request.subjects))
        if not request.text.strip() or (need == Need.NOTHING and floor != 0):
            return cls(need)
        queries, failed = pipeline.begin(request)
        if need == Need.A_LIST and floor is None:
            request = attrs.evolve(request, limit=2 * request.limit)
        requests = [request]
        if len(request.handle.projects) > 1:
            own = attrs.evolve(request.where, spaces=request.handle.own().spaces)
            requests.insert(0, attrs.evolve(request, where=own))
        orders = [pipeline.arrange(each, queries, at_once=True) for each in requests]
        if floor is None:
            return cls(need, FLOOR, queries, orders, failed)
        return cls(Need.ABOVE_THE_FLOOR, floor, queries, orders, failed)

    @property
    def leading(self) -> list[Place]:
        return self._orders[0].places[:_LEADING] if self._orders else []

    def choose(self, budget: int, profile: Section) -> Chosen:
        """The hits that add to *profile*."""
        if not self._orders:
            return Chosen()
        order = self._orders[-1]
        texts = _in_turns([self._worth_giving(each, budget, profile) for each in self._orders])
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

    def _worth_giving(self, order: Order, budget: int, profile: Section) -> dict[Place, str]:
        """The hits of one search, best first, each with its passage."""
        request, need, places = order.request, self._need, order.places
        sure = [place for place in places if place.relevance >= self._floor]
        spare = self._spare(order, sure, budget)
        given = [*sure, *(place for place in spare if not place.role)]
        texts = {place: passages.of(request, place, self._queries) for place in given}
        wants_reply = need == Need.THE_PAST or (need >= Need.SOMETHING and request.subjects)
        replies = related.replies(order, sure[0]) if sure and wants_reply else []
        replies = [place for place in replies if place not in texts]
        texts |= passages.own_words(request, replies, self._queries)
        room = _CHAT_TOKENS_FOR_A_LIST if need >= Need.A_LIST else _CHAT_TOKENS
        room = room * max(budget, _AT_BUDGET) // _AT_BUDGET - profile.tokens
        room -= sum(_cost(text) for p, text in texts.items() if not profile.holds(p.id, text))
        if need == Need.THE_USER:
            texts = _rest_of(profile, order, room) | texts
            room -= sum(map(_cost, texts.values()))
        turns = [place for place in spare if place.role and place not in texts]
        texts |= self._spare_turns(order, turns, room, profile)
        # A reply goes after the best hit, whatever its own rank.
        ranks = {place: rank for rank, place in enumerate(places) if place not in replies}
        return {place: texts[place] for place in sorted(texts, key=lambda p: ranks.get(p, 0.5))}

    def _spare(self, order: Order, sure: Sequence[Place], budget: int) -> list[Place]:
        """The hits below the floor that may be given: none, unless the prompt needs memories."""
        need, places = self._need, order.places
        best = max((place.relevance for place in places), default=0)
        is_asked = need >= Need.THE_PAST
        is_personal = need == Need.PERSONAL and best >= _LEAST_IF_PERSONAL
        if not (places and need >= Need.SOMETHING and (sure or is_asked or is_personal)):
            return []
        share = _NEAR_THE_BEST * min(1, _AT_BUDGET / max(budget, 1)) ** 0.4
        bar = share * max(place.own_score for place in places)
        spare = [
            place
            for rank, place in enumerate(places)
            if place.relevance < self._floor and place.is_current
            if place.role or rank < _USUAL or place.own_score >= bar
        ]
        request = order.request
        index = request.handle.core.backend.text_index
        size = index.statistics((), request.where.spaces or ()).documents
        most = max((size - _SMALL_STORE) // _MEMORIES_A_SPARE, 0 if sure else _IF_ASKED)
        return [place for at, place in enumerate(spare) if at < most or (is_asked and place.role)]

    def _spare_turns(
        self, order: Order, turns: Sequence[Place], room: int, profile: Section
    ) -> dict[Place, str]:
        """Of a chat with an assistant, most of which is about the world and not about the user.

        So past the first few, only what the user says about themselves is given.
        """
        first = order.places[:_IF_ASKED]
        side = self._queries[0].asks_about
        cuts: dict[Place, str] = {}
        for place in turns:
            is_first = place in first
            if room < _LINE and not is_first:
                break
            if place.role == roles.USER or place.role == side:
                text = passages.of(order.request, place, self._queries)
                if place.role == roles.USER and not is_first:
                    text = passages.about_oneself(text, profile.said_in(place.id))
                if text and not profile.holds(place.id, text):
                    cuts[place], room = text, room - _cost(text)
        return passages.in_earnest(order.request, cuts)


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
