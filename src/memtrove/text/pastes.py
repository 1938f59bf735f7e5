"""What a long prompt asks, among whatever was pasted into it. The cues are English."""

import collections
import heapq
import itertools
import math
import re
from collections.abc import Iterator

import attrs

from memtrove.text import english, patterns
from memtrove.text.chunks import FULL_STOPS

_LONG, _LONG_IN_LINES = 400, 120
"""The length in characters from which a prompt counts as long."""
_MOST_PARTS = 6
_MOST_WORDS, _WINDOW = 40, 14
_LONGEST_PART = 300
_MOST_VOCABULARY = 1_000
_LEAST_MERIT = 1.25
_MARK = 2
"""The score for a question mark. A question word at the start scores one."""

_SENTENCE_END = patterns.lazy(rf"(?<=[.!?])[\"')]?[ \t]+|(?<=[{FULL_STOPS}])|[\r\n]+")
_ASKING = "what|which|when|where|who|why|how|remind me|tell me|can you|could you|do you|please"
_ASKS = patterns.lazy(rf"\b(?:{_ASKING})\b", re.IGNORECASE)
_STARTS_TO_ASK = patterns.lazy(
    rf"\W*(?:{_ASKING}|is|are|do|does|did|should|can|explain|find|show|help|fix|check)\b",
    re.IGNORECASE,
)
_WORD = patterns.lazy(r"\S{1,64}(?:(?=\S{64})|\S*)")
"""A long run without spaces, as in Chinese, counts as several."""
_NO_DIGITS = str.maketrans("", "", "0123456789")


@attrs.frozen
class Part:
    """A sentence of a long prompt that is worth a search of its own."""

    text: str
    is_question: bool


def is_long(text: str) -> bool:
    """Whether the prompt is so long that a question in it could be missed."""
    return len(text) > _LONG or (len(text) > _LONG_IN_LINES and text.strip().count("\n") > 1)


def parts(text: str) -> list[Part]:
    """The few sentences that were likeliest typed and not pasted, the likeliest first.

    Those are questions, prose, and the two ends. A line that recurs with other numbers is not.
    """
    sentences = [each for each in map(str.strip, _SENTENCE_END.split(text)) if each]
    shapes = [sentence.translate(_NO_DIGITS) for sentence in sentences]
    repeats = collections.Counter(shapes)
    ends = {*sentences[:1], *sentences[-1:]}
    merits: dict[str, float] = {}
    for shape, sentence in dict(zip(shapes, sentences, strict=True)).items():
        bonus = 1.5 * (sentence in ends) - 2 * (repeats[shape] > 2)
        merits |= {piece: _typed_score(piece) + bonus for piece in _pieces(sentence)}
    best = heapq.nlargest(_MOST_PARTS, merits, key=merits.__getitem__)
    return [Part(each, _asks(each) > 0) for each in best if merits[each] >= _LEAST_MERIT]


def vocabulary(text: str) -> list[str]:
    """The words of *text*, once each. If there are too many, numbers and frequent ones go."""
    counts = collections.Counter(_WORD.findall(text))
    if len(counts) <= _MOST_VOCABULARY:
        return list(counts)
    return heapq.nsmallest(
        _MOST_VOCABULARY,
        counts,
        key=lambda word: (word != word.translate(_NO_DIGITS), counts[word]),
    )


def _pieces(sentence: str) -> Iterator[str]:
    """The sentence, and what may be a question that runs on from a paste, or into one."""
    words = sentence.split()
    if len(words) <= _MOST_WORDS:
        yield sentence[-_LONGEST_PART:]
        if len(words) <= _WINDOW or _asks(sentence) != _MARK:
            return
    for window in (words[:_WINDOW], words[-_WINDOW:]):
        yield " ".join(_leading_prose(window))[:_LONGEST_PART]
        yield " ".join(reversed(_leading_prose(window[::-1])))[-_LONGEST_PART:]
    for asking in itertools.islice(_ASKS.finditer(sentence), _MOST_PARTS):
        rest = sentence[asking.start() : asking.start() + _LONGEST_PART]
        yield " ".join(_leading_prose(rest.split()[:_WINDOW]))


def _leading_prose(words: list[str]) -> list[str]:
    return list(itertools.takewhile(_is_prose, words))


def _is_prose(word: str) -> bool:
    return word.strip(".,;:!?'\"()。、，！？").replace("'", "").replace("-", "").isalpha()


def _asks(sentence: str) -> int:
    return _MARK * sentence.endswith(("?", "？", "؟")) + bool(_STARTS_TO_ASK.match(sentence))


def _typed_score(sentence: str) -> float:
    if not (words := sentence.lower().split()):
        return -math.inf
    prose = sum(map(_is_prose, words)) / len(words)
    return 1.5 * _asks(sentence) + prose + 0.5 * (not english.STOP_WORDS.isdisjoint(words))
