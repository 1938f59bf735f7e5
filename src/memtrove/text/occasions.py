"""Whether a prompt asks about some time, or only mentions one."""

import re
from datetime import date
from enum import Enum, auto

import attrs

from memtrove.text import dates, foreign_dates, languages, patterns
from memtrove.text.dates import Period

_LONGEST_DOUBTFUL_SUBJECT = 6
"""Words. More than these are surely about something."""
_LONGEST = 600
"""Characters. Of a longer prompt, only its first and its last line may ask."""


class Asks(Enum):
    """What is wanted of the time."""

    TALK = auto()
    """What was said then."""
    LIFE = auto()
    """What the user did then, whenever they told of it."""
    BARE = auto()
    """Nothing but the time is named, as in "And yesterday?"."""


@attrs.frozen
class Occasion:
    """A time that a prompt asks about: some days, or one of the conversations so far."""

    asks: Asks
    subject: str
    """The prompt's other words, but for those that any such question has."""
    mentions: list[list[Period]] = attrs.Factory(list)
    """See `dates.find`."""
    hours: tuple[int, int] | None = None
    """A part of the day. The night's ends after hour 24."""
    is_rough: bool = False
    """Whether a time nearby will do, as for "three weeks ago"."""
    conversation: int | None = None
    """An index into the conversations, oldest first: -1 for the last."""
    wants_the_end: bool = False
    is_open: bool = True
    """Whether all of that time will do, if nothing then is on the subject."""


_SAY = (
    r"talk|chat|speak|discuss|ask|say|tell|mention|cover|go (?:over|through)|bring up|raise|work"
    r"|get (?:into|to|through)|look|decide|agree|settle|suggest|recommend|advise|explain|give|send"
    r"|show|write|draft|share|want|need|help|come up|figure|teach|learn|review|plan|[ei]nquire"
    r"|touch"
)
_SAID = (
    r"(?:talk|chatt|discuss|ask|mention|cover|rais|work|look|decid|agre|settl|suggest|recommend"
    r"|advis|explain|show|draft|shar|help|figur|review|plann|[ei]nquir|touch|brainstorm|consult"
    r"|describ|list|outlin|propos|messag|request|provid|start|quer[yi]|bother|pester)(?:ed|ing)"
    r"|spoke|speaking|said|saying|told|telling|gave|giving|sent|wrote|writing|taught|brought up"
    r"|(?:went|going|gone) (?:over|through|on)|came (?:up|to you)|on about|made|got into"
)
_CONVERSATION = r"(?:conversation|convo|chat|discussion|session|talk|exchange|thread|topic)"
_TALK = (
    rf"(?:{_CONVERSATION}|subject|question|[ei]nquir(?:y|ie)|quer(?:y|ie)|request|message|answer"
    r"|advice|suggestion|recommendation)s?"
)
_THEN = r"(?:(?:had|have|were|was|been|just|last|both|all|also|even|ever|first|already) )*"
_WE, _YOU = rf"\bwe(?:'d|'ve)? {_THEN}", rf"\byou(?:'d|'ve)? {_THEN}"
_WITH_NO_OTHER = r"\b(?! (?:(?:that )?(?:i|we) had )?(?:with|to) (?!you|me\b|each other|know|do\b))"


def _any(*alternatives: str) -> re.Pattern[str]:
    return patterns.lazy("|".join(alternatives))


_BETWEEN_US = _any(
    rf"{_YOU}(?:{_SAID})\b|\b(?:did|didn't|were) you (?:{_SAY}|{_SAID})\b|\byou and (?:i|me)\b",
    rf"\b(?:i|we)(?:'d|'ve)? {_THEN}(?:{_SAID}) (?:(?:\w+ ){{0,3}}(?:to|with|for|of|by) )?you\b",
    rf"\b(?:did|didn't|was|were) (?:i|we) {_THEN}(?:\w+ ){{1,3}}your?\b",
    rf"\b(?:as|like|what|that|which|things?|stuff|everything) {_WE}(?:{_SAID}|doing|did)\b",
    rf"\b(?:\w*things?|topics|questions) i {_THEN}(?:raised|asked|mentioned|said)\b",
    rf"\b(?:did|didn't|were|have|had) {_WE}(?:{_SAY}|{_SAID}|do|doing|up to){_WITH_NO_OTHER}",
    rf"\b(?:did|didn't|was|have|had) i {_THEN}(?:ask|mention|bring|brought|[ei]nquir|discuss|talk"
    rf"|chat|say|said|rais|(?:going )?on about|want|after\b|need|work|wonder)\w*{_WITH_NO_OTHER}",
    rf"\b(?:our|your) (?:\w+ ){{0,2}}{_TALK}{_WITH_NO_OTHER}",
    r"\bwh\w+ (?:\w+ ){0,2}(?:was|were|got) (?:discussed|said|covered|decided|asked|mentioned)\b"
    r"(?! (?:at|in the|by)\b)",
    r"\bwh\w+ (?:\w+ )?came up\b|\bwas on my mind\b",
)
"""It speaks of talk between the user and the assistant."""
_PERHAPS_BETWEEN_US = _any(
    rf"{_WE}(?:{_SAID}|had an? (?:\w+ )?{_TALK}){_WITH_NO_OTHER}",
    rf"\bi {_THEN}(?:asked|asking|mentioned|said|brought up|raised|wanted|had a question)\b"
    r"(?! (?:my|him|her|them|the|an?|to)\b)",
    rf"(?:\b(?:my|the|that)|'s|^) *{_TALK}{_WITH_NO_OTHER}",
    r"\bthat (?:\w+ ){1,3}from\b",
)
_RECALLS = _any(
    r"\b(?:remind|recap|re(?:member|call|fresh|sume|visit|peat|state)|summar\w+|rundown|jog)\b",
    r"\b(?:forg[eo]t\w*|again|continu\w+|carry on|back to|(?:go|get|going|come) back|list)\b",
    r"\b(?:pick(?:ing)?|catch|pull|bring) (?:\w+ ){0,2}up\b|\bshow me\b",
    r"\bwh\w+ (?:\w+ ){0,2}(?:was|were|did|happened)\b|\b(?:i was|we were)\b.*\bwh(?:at|y)\b",
)
_OWN_LIFE = _any(
    r"(?:^|[.?!,;] *|\b(?:wh\w+|how)\b[^.?!]*)\b(?:did|didn't|was|were|had|have) (?:i|we|my|our)\b",
    r"\b(?:wh\w+|how)\b[^.?!]*\b(?:happened (?:to|with|in) (?:me|us|my)|was \w+ing me"
    r"|(?:do|am|are) (?:i|we) (?:have(?! to)|\w+ing)"
    r"|(?:i|we) (?:\w+[^e]ed|went|did|was|were|had|saw|met|took|flew|got|ate))\b",
    r"\b(?:remind me(?! to)|tell me about|remember|recall|know about)\b[^.?!]*\b(?:i|my|we|our)\b",
)
_WHICH_CONVERSATION = _any(
    rf"\b(?:(?P<first>first|earliest)|last|previous|prior|earlier|latest|most recent) "
    rf"(?:{_CONVERSATION}|question|thing|time|occasion)\b(?! of)",
    r"\bour (?:last|previous) one\b|\b(?:was|were) (?:last here|here last)\b",
    rf"\b(?:{_CONVERSATION}|time|one) (?P<second>before (?:the )?last)\b",
    r"\b(?P<vague>last|previously|earlier|before|recently|lately)\b"
    r"(?=\W*$|[.?!,]| (?:talk|spoke|speak|chat|discuss|ask|work))",
)
_LEFT_OFF = _any(
    r"\bwhere (?:\w+ ){0,2}(?<!do )(?:we|i)(?:'d)? (?:\w+ )?(?:(?:leave|left) (?:off|it|things)\b"
    r"|(?:stop(?:ped)?|(?:get|got|gotten) (?:up )?to)(?=[.?!]|$| last| with| yesterday| on))",
    r"\bwhere (?:were we|we were|was i)(?: again| at| up to)?(?=[.?!]|$| last time| with)",
    r"\b(?:continue|resume|carry on|pick up) from (?:last time|before)\b",
    r"\bhow far (?:did|had) we\b|\bwhat (?:did we (?:end|finish|stop) (?:on|with|at)\W*$"
    r"|(?:were we|we were) in the middle of)",
)
_UNDATED_TALK = _any(
    r"\bwhat (?:was it )?(?:were we|we were|have we been) (?:talk|discuss|chatt|work|do)ing\b"
)
_OF_ANOTHER = _any(rf"{_CONVERSATION} (?:(?:i|we) had )?with (?!you)", r"\bi left (?:it|things)")
_NAMES_TALK = _any(_CONVERSATION)
_QUOTED = patterns.lazy(r"[\"“][^\"”]*[\"”]")
_PARTS = {"morning": (0, 12), "afternoon": (12, 18), "evening": (17, 29), "night": (17, 29)}
_PART = patterns.lazy(r"(?:day|this|last|to|that|the) ?(morning|afternoon|evening|night)\b")
_HOURS_AGO = patterns.lazy(r"\b(?:\w+ ){0,2}(?:hours?|minutes?|while|bit|moment) ago\b")
_IN_FULL = {"u": "you", "ur": "your", "abt": "about", "wat": "what", "what'd": "what did"}
_IN_FULL |= {"where'd": "where did", "talkin": "talking", "bout": "about", "pls": "please"}
_CHATTY = patterns.lazy(rf"\b(?:{'|'.join(_IN_FULL)})\b")
_WORD = patterns.lazy(r"[^\W_]+(?:'\w+)?")
_SAYS_NO_SUBJECT = patterns.lazy(rf"(?:{_SAY}|{_SAID}|{_TALK}|recap|remind|summar\w+)")

_BARE = frozenset(
    """
    and what about how from on in of the then so ok okay please anything everything back early
    mid late start beginning middle end morning afternoon evening night s before after between to
    since first second third week earlier during over
    """.split()  # noqa: SIM905
)
_NO_SUBJECT = _BARE.union(
    """
    idea clue rundown happened me a quick brief can could you catch up history again us our ever lol
    i i'd i'm i've we we'd we've my your you'd it it's that this those these there here they them
    an is are was were be been am do did didn't does doing done have had has having would will
    can't don't not no or but if as at by for with into through off out all any some something
    thing things stuff one ones which who when where why whats what's just also even both exactly
    actually really kindly hey hi hello thanks sorry um well now still together main kind sort
    last previous prior previously latest most recent recently lately very earliest time occasion
    remember recall refresh memory forgot forget forgotten jog list go going went gone get got
    come came bring brought pull leave left stop stopped continue resume carry pick let let's
    happen know like far around roughly ago matter point points key gist details mind else
    """.split()  # noqa: SIM905
)
_HINTS = frozenset(
    """
    last previous previously prior earlier latest recent recently lately first earliest before
    where where'd end finish stop middle far ago talking discussing chatting working doing
    """.split()  # noqa: SIM905
)


def find(prompt: str, today: date) -> Occasion | None:
    """The time that *prompt* asks about, if any."""
    if len(prompt) > _LONGEST:
        first, *lines = prompt.strip().splitlines() or [""]
        prompt = " ".join(line for line in (first, *lines[-1:]) if len(line) <= _LONGEST // 2)
    text = " ".join(_QUOTED.sub("quoted", prompt).lower().replace("’", "'").split())
    mentions, rest = dates.split(text, today)
    if mentions and (guess := languages.guess(prompt)).is_foreign:
        subject = foreign_dates.subject(rest, guess)
        if foreign_dates.TALKED.search(text):
            return Occasion(Asks.TALK, subject, mentions)
        return Occasion(Asks.LIFE, subject, mentions) if foreign_dates.DID.search(text) else None
    if not mentions and _HINTS.isdisjoint(_WORD.findall(text)):
        return None
    text, rest = (_CHATTY.sub(lambda word: _IN_FULL[word[0]], each) for each in (text, rest))
    if not mentions and _HOURS_AGO.search(text):
        mentions, rest = [[Period(today, today)]], _HOURS_AGO.sub("", rest)
    words = _WORD.findall(rest)
    own = [w for w in words if w not in _NO_SUBJECT and not _SAYS_NO_SUBJECT.fullmatch(w)]
    subject = " ".join(own)
    is_talk = bool(
        _BETWEEN_US.search(text)
        or _LEFT_OFF.search(text)
        or (_PERHAPS_BETWEEN_US.search(text) and (_RECALLS.search(text) or not own))
    )
    if not mentions:
        return _conversation(text, subject, is_talk)

    is_past = any(readings[0].first <= today for readings in mentions)
    if is_talk:
        asks = Asks.TALK
    elif _OWN_LIFE.search(text):
        asks = Asks.LIFE
    elif is_past and not own and _RECALLS.search(text):
        asks = Asks.TALK
    elif _BARE.issuperset(words):
        asks = Asks.BARE
    else:
        return None
    part = _PART.search(text)
    is_rough = any(word in text for word in (" ago", "s back", "k back"))
    is_open = len(own) <= _LONGEST_DOUBTFUL_SUBJECT and (
        asks != Asks.LIFE or not own or bool(_RECALLS.search(text) and "my" not in words)
    )
    hours = _PARTS[part[1]] if part else None
    return Occasion(asks, subject, mentions, hours, is_rough, is_open=is_open)


def names_only_a_time(prompt: str) -> bool:
    """As "And yesterday?"."""
    found = find(prompt, date(2000, 1, 1))  # It is the same on any day.
    return found is not None and found.asks == Asks.BARE


def _conversation(text: str, subject: str, is_talk: bool) -> Occasion | None:
    """The conversation that a prompt without a date asks about, if any."""
    which, left_off = _WHICH_CONVERSATION.search(text), _LEFT_OFF.search(text)
    if _OF_ANOTHER.search(text) or (which and which["vague"] and subject and not left_off):
        return None
    is_plain = not subject and bool(_RECALLS.search(text) or _NAMES_TALK.search(text))
    is_named = which and (is_talk or (is_plain and not which["vague"]))
    if not (is_named or left_off or (_UNDATED_TALK.search(text) and not subject)):
        return None
    index = 0 if which and which["first"] else -2 if which and which["second"] else -1
    wants_the_end = bool(left_off) or "last thing" in text or "last question" in text
    is_open = len(subject.split()) <= _LONGEST_DOUBTFUL_SUBJECT or wants_the_end
    return Occasion(
        Asks.TALK, subject, conversation=index, wants_the_end=wants_the_end, is_open=is_open
    )
