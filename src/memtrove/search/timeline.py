"""What was said at a time that a prompt asks about: "yesterday", or "our last conversation"."""

from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import TypeVar

import attrs

from memtrove.engine.labels import By
from memtrove.memories.succession import Succession
from memtrove.model import times
from memtrove.model.filters import Filter
from memtrove.model.records import Card
from memtrove.model.results import Hit, Page
from memtrove.search import passages, pipeline, related
from memtrove.search.arranging import Order, Place
from memtrove.search.evidence import Chosen
from memtrove.search.ranking import days
from memtrove.search.ranking.query import Mode
from memtrove.search.ranking.relevance import FLOOR
from memtrove.search.request import Request
from memtrove.text import occasions, roles, small_talk, told, traits
from memtrove.text.dates import Period
from memtrove.text.occasions import Asks, Occasion
from memtrove.text.snippets import estimate_tokens, snippet

_PAUSE = 6 * 3600 * 1_000_000
"""Microseconds. After a longer silence, a thread goes on with another conversation."""
_MOST_CONVERSATIONS = 60
_MOST_ON_THE_SUBJECT = 6
_SURELY_ON_THE_SUBJECT = 0.5
_MOST_TOLD = _MAY_BE_OUTDATED = 8
_SHARE_OF_BUDGET, _SHARE_IF_CROWDED, _CROWD = 0.6, 0.95, 10
_LABEL_TOKENS = 20
_SHORTEST_OPENING = 36
"""Tokens, with its label."""
_SMALL_TALK_TERMS = 8
_SURELY_THEN = 0.2
"""The least `told.fit`. "Last month" passes for any of its days, and "last year" for a month."""
_TOLD_WITHIN = timedelta(days=400)
_WHOLE_THREAD = 0, 2**31 - 1

T = TypeVar("T")
Conversation = list[Card]


def asked(request: Request) -> Occasion | None:
    """The time that the prompt of a context asks about, if any."""
    occasion = occasions.find(request.text, request.today)
    if occasion and occasion.asks == Asks.BARE and not _follows_up(request, occasion):
        return None
    return occasion


def is_all_that_is_asked(request: Request, occasion: Occasion | None) -> bool:
    """If so, the prompt's words would only find talk about time, said at other times."""
    if occasion is None or occasion.subject or occasion.asks != Asks.TALK:
        return False
    return occasion.wants_the_end or not request.subjects


def added_to(
    found: Chosen, request: Request, occasion: Occasion, budget: int, current: Collection[int]
) -> Chosen:
    """The hits for *occasion*, and then what counts of those that the prompt's words have *found*.

    *current* are the numbers of the messages of the conversation that the prompt belongs to.
    """
    hits = _hits(request, occasion, current, budget)
    if not hits:
        return found
    # What was done then stays done, whatever has happened since.
    then = Chosen(hits) if occasion.asks == Asks.LIFE else _with_newer(request, hits)
    if not occasion.subject and (occasion.asks == Asks.BARE or not request.subjects):
        return then
    # What was done at some time may have been told at any other, and "last time" is said loosely.
    is_loose = occasion.asks == Asks.LIFE or not occasion.subject
    kept = {hit.memory.id for hit in found.hits if is_loose or hit.relevance >= FLOOR}
    kept.update(id for newer in found.newer.values() for id in newer)
    kept.difference_update(hit.memory.id for hit in then.hits)
    rest = [hit for hit in found.hits if hit.memory.id in kept]
    return Chosen([*then.hits, *rest], {**found.newer, **then.newer})


def search(request: Request) -> Page:
    """`pipeline.search`. If the query asks only what was said at some time, that comes first."""
    occasion = occasions.find(request.text, request.today) if request.mode == Mode.HYBRID else None
    if occasion is None or occasion.subject or occasion.asks == Asks.BARE:
        return pipeline.search(request)
    start, end = request.offset, request.offset + request.limit
    first = _hits(request, occasion, (), None)
    page = pipeline.search(attrs.evolve(request, offset=0, limit=end + 1))
    score = max((hit.score for hit in page.hits), default=1.0)
    shown = {hit.memory.id for hit in first}
    hits = [attrs.evolve(hit, score=score, explanation={"date": score}) for hit in first]
    hits += (hit for hit in page.hits if hit.memory.id not in shown)
    tokens = sum(hit.est_tokens for hit in hits[start:end])
    return Page(hits[start:end], tokens, end if len(hits) > end else None, page.embedder_failed)


def _follows_up(request: Request, occasion: Occasion) -> bool:
    """ "And yesterday?" asks what the turn before it asked, which may have been the weather."""
    if not request.subjects:
        return occasion.mentions[0][0].first < request.today or occasion.hours is not None
    before = occasions.find(request.subjects[0], request.today)
    return before is not None and before.asks != Asks.BARE


def _hits(
    request: Request, occasion: Occasion, current: Collection[int], budget: int | None
) -> list[Hit]:
    """Those that matter most come first. Together they fit in *budget*."""
    own = attrs.evolve(request.where, spaces=request.handle.own().spaces)
    if occasion.conversation is None:
        conversations = _during(request, own, occasion)
    else:
        conversations = _numbered(request, own, occasion.conversation, current)
    cards = [card for each in conversations for card in each]
    telling = _telling(request, own, occasion) if occasion.asks == Asks.LIFE else []

    on_the_subject = _on_the_subject(request, occasion.subject, [*cards, *telling])
    if occasion.asks == Asks.LIFE:
        conversations = [[card for card in each if not _is_answer(card)] for each in conversations]
    # The words that were taken for a subject may be none, as in "What did I grumble about?".
    is_answered = any(hit.relevance >= _SURELY_ON_THE_SUBJECT for hit in on_the_subject)
    is_wanted = (occasion.is_open and not is_answered) or occasion.wants_the_end
    conversations, telling = conversations if is_wanted else [], telling[:_MOST_TOLD]
    if budget is None:
        rest = _openings_first(conversations, occasion.wants_the_end)
        loaded = _loaded(request, [*telling, *rest[: request.handle.limits.results]])
    else:
        share = _SHARE_IF_CROWDED if len(conversations) > _CROWD else _SHARE_OF_BUDGET
        room = int(budget * share) // (2 if occasion.subject else 1)
        conversations = _spread(conversations, max(room // _SHORTEST_OPENING, 2))
        rest = _openings_first(conversations, occasion.wants_the_end)
        loaded = _loaded(request, [*telling, *rest[: room // _LABEL_TOKENS + 1]])
        loaded = list(_fitted(loaded, room, len(conversations) + len(telling)))
    return list({hit.memory.id: hit for hit in (*on_the_subject, *loaded)}.values())


def _with_newer(request: Request, hits: Sequence[Hit]) -> Chosen:
    """*hits*, and before each statement among them what has outdated it since."""
    stating = [
        hit.memory.id
        for hit in hits
        if roles.role_of(hit.memory.author) != roles.ASSISTANT
        if not hit.snippet.endswith("?") or passages.about_oneself(hit.snippet, ())
    ]
    if not stating:
        return Chosen(list(hits))
    handle, order, (queries, _) = request.handle, Order(request), pipeline.begin(request)
    older = order.include(handle.storage.numbers(handle.visible(ids=stating[:_MAY_BE_OUTDATED])))
    later = related.Kin.read(order, queries[0], older, older).newer(older)
    texts = passages.own_words(request, set().union(*later.values()), queries)
    known = {hit.memory.id: hit for hit in (*(p.hit(text) for p, text in texts.items()), *hits)}
    newer = {
        old.id: [new.id for new in news if new in texts and _may_change(new, texts[new])]
        for old, news in later.items()
    }

    def after_its_newer(id: str) -> list[str]:
        return [*(each for new in newer.get(id, ()) for each in after_its_newer(new)), id]

    ids = dict.fromkeys(id for hit in hits for id in after_its_newer(hit.memory.id))
    return Chosen([known[id] for id in ids], newer)


def _during(request: Request, where: Filter, occasion: Occasion) -> list[Conversation]:
    """For each date, those of the likeliest reading that has any."""
    found: dict[int, Card] = {}
    for readings in occasion.mentions:
        tries = [(period, hours) for period in readings for hours in {occasion.hours: 0, None: 0}]
        if occasion.is_rough:
            first, last = readings[0]
            slack = max((last - first) / 2, (request.today - last) / 4, timedelta(1))
            if first - date.min > slack:
                tries.append((Period(first - slack, min(last + slack, request.today)), None))
        for period, hours in tries:
            if cards := _cards_in(request, where, period, hours):
                found |= {card.number: card for card in cards}
                break
    return _spread(_conversations(found.values()), _MOST_CONVERSATIONS)


def _cards_in(
    request: Request, where: Filter, period: Period, hours: tuple[int, int] | None
) -> list[Card]:
    """The memories of *period*: those of its threads, or of some of them, and the latest others."""
    handle, zone = request.handle, request.zone
    if period.first > request.today:
        return []
    start, end = hours or (0, 24)
    since, until = (
        times.local((datetime.combine(day, time.min, zone) + timedelta(hours=hour)), UTC)
        for day, hour in ((period.first, start), (min(period.last, request.today), end))
    )
    where = _between(where, *times.bounds(since, until, zone))
    totals = sorted(handle.storage.thread_totals(where), key=lambda total: total.happened)
    cards = []
    if len(totals) > _MOST_CONVERSATIONS:
        newest = [total.number for total in _spread(totals, _MOST_CONVERSATIONS)]
        threads = {c.thread for c in handle.storage.cards(attrs.evolve(where, numbers=newest))}
        spans = [(thread, *_WHOLE_THREAD) for thread in threads if thread]
        cards = handle.storage.cards(attrs.evolve(where, spans=spans))
    elif totals:
        cards = handle.storage.cards(where)
    elif newest := [r.number for r in handle.records(where, limit=_MOST_CONVERSATIONS)]:
        cards = handle.storage.cards(attrs.evolve(where, numbers=newest))

    def is_then(card: Card) -> bool:
        if card.traits & told.CALENDAR_DAY:
            return period.first <= times.from_micros(card.happened).date() <= period.last
        return times.micros(since) <= card.happened < times.micros(until)

    return [card for card in cards if is_then(card) and card.number not in request.excluded]


def _numbered(
    request: Request, where: Filter, index: int, current: Collection[int]
) -> list[Conversation]:
    """The conversation with this *index*, among those before the current one."""
    storage, now = request.handle.storage, times.micros(request.now)
    totals = sorted(storage.thread_totals(where), key=lambda each: (each.happened, each.number))
    newest = [total.number for total in (totals[-8:] if index < 0 else totals[:8])]
    if not newest:
        return []
    threads = {card.thread for card in storage.cards(attrs.evolve(where, numbers=newest))}
    spans = [(thread, *_WHOLE_THREAD) for thread in threads if thread]
    found = _conversations(storage.cards(attrs.evolve(where, spans=spans)))
    found = [each for each in found if not any(card.number in current for card in each)]
    found.sort(key=lambda each: (each[-1].happened, each[-1].number))
    # A program may store the prompt before it asks for its context.
    if found and now - found[-1][-1].happened < _PAUSE:
        last = request.handle.records(attrs.evolve(where, numbers=[found[-1][-1].number]))
        if last and last[0].memory.content.strip() == request.text.strip():
            found.pop()
    return [found[index]] if -len(found) <= index < len(found) else []


def _telling(request: Request, where: Filter, occasion: Occasion) -> list[Card]:
    """The memories that tell of the occasion, as "last week" does when said a week later."""
    periods = [readings[0] for readings in occasion.mentions]
    since = times.day(max(min(each.first for each in periods), date.min + _TOLD_WITHIN))
    where = _between(where, times.micros(since - _TOLD_WITHIN), None)
    where = attrs.evolve(where, labels=[*request.handle.label(By.TELLS, ""), *where.labels])
    fits = [
        (days.telling(c.traits, days.day_of(c.happened, c.traits, request.zone), periods), c)
        for c in request.handle.storage.cards(where)
        if c.number not in request.excluded
    ]
    fits.sort(key=lambda each: (each[0], each[1].number), reverse=True)
    return [card for fit, card in fits if fit >= _SURELY_THEN]


def _on_the_subject(request: Request, subject: str, cards: Sequence[Card]) -> list[Hit]:
    """The best hits for *subject* from the time that *cards* span."""
    if not (subject and cards):
        return []
    happened = [card.happened for card in cards]
    where = _between(request.where, min(happened), max(happened))
    narrowed = attrs.evolve(request, text=subject, subjects=(), where=where, offset=0)
    floor = max(request.min_relevance, FLOOR)
    narrowed = attrs.evolve(narrowed, limit=_MOST_ON_THE_SUBJECT, min_relevance=floor)
    return pipeline.search(narrowed).hits


def _conversations(cards: Collection[Card]) -> list[Conversation]:
    """In the order in which they began. A memory outside any thread is one by itself."""
    found: list[Conversation] = []
    for card in sorted(cards, key=lambda card: (card.thread or 0, card.position or 0)):
        last = found[-1][-1] if found else None
        if (
            last
            and last.thread == card.thread is not None
            and card.happened - last.happened < _PAUSE
        ):
            found[-1].append(card)
        else:
            found.append([card])
    return sorted(found, key=lambda each: (each[0].happened, each[0].number))


def _openings_first(conversations: Sequence[Conversation], wants_the_end: bool) -> list[Card]:
    """Each one's opening, then the rest of what the user said, in turn, and then the answers."""
    ranked: list[tuple[float, Card]] = []
    for conversation in conversations:
        said = [card for card in conversation if not _is_small_talk(card)]
        asked = [card for card in said if not _is_answer(card)] or said
        ends = said[:-3:-1] if wants_the_end else []
        rest = asked[:0:-1] if wants_the_end else asked[1:]
        ranked += [(0 if card.thread else 1, card) for card in (*ends, *asked[:1])]
        ranked += [(2 + place, card) for place, card in enumerate(rest)]
        answers = filter(_is_answer, reversed(said) if wants_the_end else said)
        ranked += [(4.5 + place, card) for place, card in enumerate(answers)]
    return list(dict.fromkeys(card for _, card in sorted(ranked, key=lambda each: each[0])))


def _loaded(request: Request, cards: Sequence[Card]) -> list[Hit]:
    """*cards* as hits, if the request's filters let them through and nothing has replaced them."""
    numbers = [card.number for card in cards if card.number not in request.excluded]
    if not numbers:
        return []
    where = attrs.evolve(request.where, numbers=request.postfilter.passing(numbers))
    records = {record.number: record for record in request.handle.records(where)}
    succession = Succession.of(request.handle, records.values(), request.now)
    memories = (records[number].memory for number in dict.fromkeys(numbers) if number in records)
    return [
        Hit(
            memory=memory,
            score=1.0,
            relevance=1.0,
            snippet=snippet(memory.content, (), str.split),
            est_tokens=estimate_tokens(memory.content),
        )
        for memory in memories
        if request.selection.admits(memory) and succession.is_current(memory)
    ]


def _fitted(hits: Sequence[Hit], room: int, openings: int) -> Iterator[Hit]:
    """The first of *hits* that fit, with excerpts that are short enough for each opening to."""
    tokens = max(room // max(openings, 1), _SHORTEST_OPENING) - _LABEL_TOKENS - 1
    for hit in hits:
        text = hit.snippet
        if (whole := estimate_tokens(text)) > tokens:
            text = text[: len(text) * tokens // whole].rsplit(" ", 1)[0] + "…"
        room -= estimate_tokens(text) + _LABEL_TOKENS
        if room < 0 and hit is not hits[0]:
            return
        yield attrs.evolve(hit, snippet=text)


def _between(where: Filter, since: int | None, until: int | None) -> Filter:
    """*where*, narrowed to these times as well as to its own."""
    return attrs.evolve(
        where,
        since=max((each for each in (since, where.since) if each is not None), default=None),
        until=min((each for each in (until, where.until) if each is not None), default=None),
    )


def _spread(items: list[T], most: int) -> list[T]:
    """At most *most* of *items*, evenly from the last to the first."""
    if len(items) <= most:
        return items
    return [items[place * (len(items) - 1) // (most - 1)] for place in range(most)]


def _may_change(place: Place, text: str) -> bool:
    """ "Write a poem about winter" is like an earlier request, and outdates nothing."""
    has_facts = traits.traits(text) & (traits.CHANGE | traits.NUMBER)
    return bool(has_facts or not place.role or passages.about_oneself(text, ()))


def _is_answer(card: Card) -> bool:
    return roles.role_of(card.author) == roles.ASSISTANT


def _is_small_talk(card: Card) -> bool:
    return card.length <= _SMALL_TALK_TERMS and small_talk.terms().issuperset(card.terms.split())
