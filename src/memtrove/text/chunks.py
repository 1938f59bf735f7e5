"""Cut text into pieces that a 256-token embedding model reads whole."""

import re
from collections.abc import Iterable, Iterator, Sequence

from memtrove.text import memo, patterns

# Sizes are in estimated word pieces.
_LARGEST = 200  # leaves room for a topic prefix, and for the estimate's error
_SHORT = 128  # up to here a text is one chunk, however many paragraphs it has
_SMALLEST = 8  # less than this (a heading, say) goes with the paragraph after it
_MOST_PARAGRAPHS = 64  # beyond about this many, neighbours share a chunk to bound the work
_DILUTED = 80  # in a longer text, one sentence hardly moves the vector
_MOST_SENTENCES = 48  # beyond about this many, neighbours share a vector

FULL_STOPS = "。！？｡।॥؟۔։።፧။។"
"""What ends a sentence in other scripts. No space need follow."""

_WORD_PIECE = patterns.lazy(r"[A-Z]?[a-z]{1,6}|[A-Z]{1,2}|[0-9]{1,2}|\S")
_HANGUL = patterns.lazy("[\uac00-\ud7a3]")  # a syllable is read as up to three letters
_PARAGRAPH_END = patterns.lazy(r"(?:\r\n?+|\n)[ \t]*+[\r\n]\s*")
_FINER_ENDS = (
    patterns.lazy(r"[\r\n]+"),
    patterns.lazy(rf"[.!?]\s+|[{FULL_STOPS}]"),
    patterns.lazy(r"\s+"),
    patterns.lazy(r".{32}", re.DOTALL),
)
_SENTENCE_END = patterns.lazy(  # Thai and Lao have only a space.
    rf"(?:[.!?]\s|[\r\n]|[{FULL_STOPS}][」』”]?|(?<=[\u0e00-\u0eff]) (?=[\u0e00-\u0eff]))\s*"
)


def chunks(text: str) -> list[str]:
    """At least one chunk; together they hold all of `text` but the space between them.

    A vector is an average, in which a short paragraph drowns beside a long one. So paragraphs
    are kept apart as far as their number allows, and the last one always.
    """
    total = _size(text)
    if total <= _SHORT:
        return [text]
    *body, last = _split(text.strip(), _PARAGRAPH_END)
    enough = max(_SMALLEST, total // _MOST_PARAGRAPHS)
    parts = (part for paragraph in body for part in _parts(paragraph))
    return [chunk.strip() for chunk in (*_packed(parts, enough), *_parts(last))]


def sentences(text: str) -> list[str]:
    """The sentences of a long *text*, so that each can be found by itself. A short one has none.

    They are kept apart as far as their number allows, and the last one always.
    """
    if (total := _size(text)) <= _DILUTED:
        return []
    *body, last = _split(text.strip(), _SENTENCE_END)
    enough = max(_SMALLEST, total // _MOST_SENTENCES)
    groups = _packed(body, enough) if enough < _DILUTED else ()  # else no sharper than chunks
    return [each.strip() for each in (*groups, last) if _SMALLEST // 2 <= _size(each) <= _LARGEST]


def _size(text: str) -> int:
    return sum(map(_word_size, text.split()))


@memo.by_word
def _word_size(word: str) -> int:
    return len(_WORD_PIECE.findall(word)) + 2 * len(_HANGUL.findall(word))


def _split(text: str, ends: re.Pattern[str]) -> Iterator[str]:
    start = 0
    for match in ends.finditer(text):
        yield text[start : match.end()]
        start = match.end()
    if start < len(text):
        yield text[start:]


def _parts(text: str, ends: Sequence[re.Pattern[str]] = _FINER_ENDS) -> Iterable[str]:
    """`text` in parts that fit, cut at the coarsest kind of break that will do."""
    if _size(text) <= _LARGEST:
        return [text]
    finer = (part for piece in _split(text, ends[0]) for part in _parts(piece, ends[1:]))
    return _packed(finer, _LARGEST)


def _packed(parts: Iterable[str], enough: int) -> Iterator[str]:
    """Join neighbours until they reach `enough`, or the next would not fit."""
    held: list[str] = []
    total = 0
    for part in parts:
        size = _size(part)
        if size and (total >= enough or total + size > _LARGEST):
            yield "".join(held)
            held, total = [], 0
        held.append(part)
        total += size
    if held:
        yield "".join(held)
