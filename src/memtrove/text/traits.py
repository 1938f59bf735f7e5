"""What kind of thing a text says, noted once when it is written. The cues are English."""

import functools
import operator

from memtrove.text import memo, patterns

# The bits are stored: changing one means a new `analysis.VERSION`.
QUESTION = 1
TIME = 2
NAME = 4
NUMBER = 8
FIRST_PERSON = 16
DATED = 32
"""Its time is that of an event or a turn, not just of its storing."""
BY_AGENT = 64
"""Its author is only the agent that stored it."""
CHANGE = 128
"""It says that something is no longer as it was."""
FOREIGN = 256
"""It is not in English."""

TASTES = ("prefer", "dislik", "hate", "avoid", "allerg", "favorit", "favourit")
TASTES_IN_TWO_TERMS = [
    ("i", verb) for verb in ("am", "like", "love", "enjoy", "never", "dont", "cant")
]
OF_THE_SPEAKER = ("i", "my", "like", "love", "enjoy")
"""Terms by which a memory says what someone likes."""

_READ = 2_000
"""The most characters that are read. A longer text has nearly every trait anyway."""

_WORD = patterns.lazy(r"[a-z]+|\d+")
_WORDS = {
    TIME: """
        yesterday today tonight tomorrow ago recently weekend days weeks months years
        monday tuesday wednesday thursday friday saturday sunday
        january february april june july august september october november december
    """,
    NUMBER: "two three four five six seven eight nine ten twice dozen hundred thousand",
    CHANGE: """
        now nowadays anymore instead moved switched changed migrated replaced renamed upgraded
        downgraded raised lowered increased reduced rescheduled postponed stopped quit became
        actually correction
    """,
    FIRST_PERSON: "i im ive me my we our",
}
_CUES = {trait: frozenset(words.split()) for trait, words in _WORDS.items()}
_TIME_PHRASE = patterns.lazy(
    r" (?:(?:(?<=last |next |this |past )|(?<=other ))"  # A search is quick to find a space.
    r"(?:day|week|month|year|night|morning|spring|summer|autumn|fall|winter|mon|tue|wed|thu|fri)"
    r"|(?:19|20)\d\d\b)"
)
# A capital inside a sentence, unless it only greets someone.
_NAME = patterns.lazy(r" (?<=[a-z] )(?<![Hh]ey )(?<![Hh]i )(?<!ello )(?<!anks )[\"“]?[A-Z][A-Za-z]")

_ASKS_FOR = {
    TIME: patterns.lazy(
        r"^\W*when\b|\bhow long\b|\b(?:what|which) (?:year|month|week|day|date|time)"
    ),
    NUMBER: patterns.lazy(r"\bhow (?:many|much|old|long|often)\b"),
    NAME: patterns.lazy(
        r"\b(?:where|who|whom|which|names?|called)\b"
        r"|\bwhat (?:\w+ )?(?:place|town|cit(?:y|ies)|state|countr(?:y|ies))s?\b"
    ),
}
_PAST = patterns.lazy(
    r"\b(?:did|was|were|had|used to|previous(?:ly)?|former(?:ly)?|original(?:ly)?|earlier|ago)\b"
)
_PRESENT = patterns.lazy(r"\b(?:now|current(?:ly)?|latest|still|these days|in the end)\b")
_ADVICE = patterns.lazy(
    r"\b(?:recommend|suggest|advi[cs]e|best\b|good\b|ideas?\b|tips?\b|options\b|ways\b|should i\b"
    r"|for me\b|help me\b|what are some\b|looking for\b|i (?:want|need)\b|i'd like\b)"
)
_ABOUT_ONESELF = patterns.lazy(
    r"\b(?:wh(?:at|en|ere|ich|o|y)|how(?! (?:do|can|should|would) ))\b[^.!?]*\b(?:i|my|we|our)\b"
    r"|\b(?:did|have|was|am) (?:i|we|my)\b|^do i\b|\b(?:i|we) (?:mentioned|told you|said)\b"
)


def traits(content: str, *, dated: bool = False, by_agent: bool = False) -> int:
    """The traits of a memory's *content*, as a set of bits."""
    text = content[:_READ]
    lower = text.lower()
    return (
        functools.reduce(operator.or_, set(map(_of_word, lower.split())), 0)
        | TIME * bool(_TIME_PHRASE.search(lower))
        | NAME * bool(_NAME.search(text))
        | CHANGE * ("no longer" in lower or "these days" in lower)
        | DATED * dated
        | BY_AGENT * by_agent
    )


@memo.by_word
def _of_word(word: str) -> int:
    parts = _WORD.findall(word)
    return (
        sum(trait for trait, cues in _CUES.items() if not cues.isdisjoint(parts))
        | QUESTION * any(mark in word for mark in "?？؟")
        | NUMBER * any(map(str.isdecimal, parts))
    )


def asked_for(query: str) -> int:
    """The traits that an answer to *query* is likely to have: a time for "when", and so on."""
    lower = query[:_READ].lower()
    return next((trait for trait, cue in _ASKS_FOR.items() if cue.search(lower)), 0)


def is_about_the_past(query: str) -> bool:
    """Whether *query* asks how things were, and not how they are."""
    lower = query[:_READ].lower()
    return bool(_PAST.search(lower)) and not _PRESENT.search(lower)


def asks_for_advice(query: str) -> bool:
    """Whether *query* wants a recommendation, on which the user's tastes would bear."""
    return bool(_ADVICE.search(query[:_READ].lower()))


def is_a_question_about_oneself(query: str) -> bool:
    """As "How is my mother?" or "Where did I park?": only a memory could answer it."""
    return bool(_ABOUT_ONESELF.search(query[:_READ].lower()))
