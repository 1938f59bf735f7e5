"""The part of a hit that a context gives."""

import itertools
from collections.abc import Collection, Iterable, Mapping, Sequence

from memtrove.profile import voice
from memtrove.search.arranging import Place, excerpt, nearest_piece
from memtrove.search.ranking.query import Query
from memtrove.search.request import Request
from memtrove.text import patterns, roles

_LONGEST_WHOLE, _LONGEST_PIECE = 600, 400
"""Characters of a message."""
_GAP = " … "
_TURNS_READ = 2 * voice.PRETENCE_LASTS + 2
_OF_ONESELF = patterns.lazy(
    r"\b(?:my|our|(?:i|we)(?!(?:'d| would| will|'ll| want| need| can| could| should| think| guess"
    r"| see| wonder| hope| understand| appreciate| mean| agree| had no idea| never knew"
    r"|(?:'m| am) (?:glad|curious|not sure|interested|looking))\b)"
    r"(?<!can i)(?<!do i)(?<!ould i)(?<!can we)(?<!do we)(?<!ould we)(?<!have we))\b"
)
_TELLS_OF_THE_PAST = patterns.lazy(r"\b(?:yesterday|ago|last \w+|back from|again)\b|^[a-z]{3,}ed\b")
"""People who write briefly leave out the "I"."""


def of(request: Request, place: Place, queries: Sequence[Query]) -> str:
    """All of a short text. Of a long message, what has the prompt's words, and what is nearest."""
    record, content = place.record, place.record.memory.content
    if record.memory.type == "message" and len(content) <= _LONGEST_WHOLE:
        return content
    found = excerpt(request.handle, record, queries)
    if record.memory.type != "message":
        return found
    nearest = nearest_piece(request.handle, record, queries)
    if len(nearest) > _LONGEST_PIECE or nearest in found:
        return found
    spans = [(content.find(text), len(text)) for text in (found.strip("…"), nearest)]
    return _parts(content, [(start, start + length) for start, length in spans])


def own_words(
    request: Request, places: Iterable[Place], queries: Sequence[Query]
) -> dict[Place, str]:
    """The passages of memories that are given for another's sake."""
    return in_earnest(request, {place: of(request, place, queries) for place in places})


def about_oneself(text: str, known: Collection[str]) -> str:
    """The sentences in which a user speaks of themselves, but for those that are *known*."""
    spans = [
        (start, end)
        for start, end in voice.unquoted(text)
        if _OF_ONESELF.search(said := text[start:end].lower().replace("’", "'"))
        or _TELLS_OF_THE_PAST.search(said)
        if not any(text[start:end] in line for line in known)
    ]
    return _parts(text, spans)


def in_earnest(request: Request, passages: Mapping[Place, str]) -> dict[Place, str]:
    """*passages*, without what a user has pasted, quoted or pretended in them."""
    users = [place for place in passages if place.role == roles.USER]
    kept = dict(passages)
    for place, sentences in _own_sentences(request, users).items():
        content, passage = place.record.memory.content, passages[place]
        if _parts(content, [(each.start, each.end) for each in sentences]) == content.strip():
            continue
        parts = [part.strip() for part in passage.split("…") if part.strip()]
        shown = [(at := content.find(part), at + len(part)) for part in parts]
        both = ((max(a, s.start), min(b, s.end)) for a, b in shown for s in sentences)
        kept[place] = _parts(content, [(start, end) for start, end in both if start < end])
    return {place: text for place, text in kept.items() if text}


def _own_sentences(request: Request, places: Sequence[Place]) -> dict[Place, list[voice.Sentence]]:
    """Those of each message, read after the turns before it."""
    if not places:
        return {}
    handle = request.handle
    numbers = [place.record.number for place in places]
    rows = handle.storage.candidates(handle.visible(numbers=numbers)).rows
    spans = [(t, at - _TURNS_READ, at) for t, at in rows[["thread", "position"]].tolist() if t]
    found: dict[int, list[voice.Sentence]] = {}
    if spans:
        where = handle.visible(spans=spans)
        texts = handle.storage.values(where, "content")
        cards = sorted(handle.storage.cards(where), key=lambda card: (card.thread, card.position))
        for _, run in itertools.groupby(cards, lambda card: card.thread):
            turns = {card.number: (card.author, texts.get(card.number, "")) for card in run}
            found.update(zip(turns, voice.own_sentences(turns.values()), strict=True))
    return {
        place: found[number]
        if (number := place.record.number) in found
        else next(voice.own_sentences([(roles.USER, place.record.memory.content)]))
        for place in places
    }


def _parts(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """These stretches of *text*, with an ellipsis wherever words are left out."""
    written, done = "", 0
    for start, end in sorted(spans):
        if end > done:
            between = text[done:start]
            written += _GAP if any(map(str.isalnum, between)) else between
            written, done = written + text[max(start, done) : end], end
    rest = text[done:]
    return (written + (_GAP if any(map(str.isalnum, rest)) else rest)).strip() if written else ""
