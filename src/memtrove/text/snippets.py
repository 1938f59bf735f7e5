"""What a hit shows of its content, and what the whole would cost in a prompt."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence

import attrs

from memtrove.text import patterns

__all__ = ["estimate_tokens", "matched_words", "snippet"]

_LONGEST = 400
_ELLIPSIS = "…"
_SPAN = 320  # the matches of one snippet lie within this, which leaves room for context
_SLACK = 30  # how far a cut may move to fall between words
_WORD = re.compile(r"\S{1,120}")  # bounded, for scripts that are written without spaces
_SPACE = re.compile(r"\s")
_BATCH = 64
_PUNCTUATION = ".,;:!?()[]{}<>\"'`*_“”‘’«»…"
_BY_THE_BYTE = patterns.lazy("[\u0530-\u058f\u0a00-\u0b7f\u0c00-\u0dff\u0e80-\u10ff\u1200-\u139f]")
"""Scripts for which many tokenizers have no tokens, such as Armenian, Telugu, Lao and Ethiopic."""


@attrs.frozen
class _Match:
    start: int
    end: int
    terms: frozenset[str]


def estimate_tokens(text: str) -> int:
    """A token for four ASCII characters or one CJK character; most other scripts lie between.

    Rounded up, so the estimates of a text's parts add up to no less than that of the whole.
    """
    if text.isascii():
        return (len(text) + 3) // 4
    extra_bytes = len(text.encode(errors="surrogatepass")) - len(text)
    return (2 * len(text) + 3 * extra_bytes + 7) // 8 + len(_BY_THE_BYTE.findall(text))


def snippet(
    content: str,
    terms: Collection[str],
    analyze: Callable[[str], list[str]],
    otherwise: Callable[[], str] = str,
) -> str:
    """Up to 400 characters around the best match of `terms`. An ellipsis marks each cut.

    `terms` are what `analyze` made of the query. Without a match, it shows the passage that
    `otherwise` gives, or else the start.
    """
    if len(content) <= _LONGEST:
        return content
    matches = _matches(content, frozenset(terms), analyze) if terms else []
    if matches:
        return _around(content, *_best_span(matches))
    if (passage := otherwise()[: _LONGEST // 2]) and (start := content.find(passage)) > 0:
        return _around(content, start, start + len(passage))
    return _around(content.lstrip(), 0, 0)


def matched_words(
    content: str, terms: Collection[str], analyze: Callable[[str], list[str]]
) -> list[tuple[int, int]]:
    """Where each word that holds any of `terms` starts and ends."""
    spans: list[tuple[int, int]] = []
    for match in _matches(content, frozenset(terms), analyze) if terms else ():
        word = content[match.start : match.end]
        # A script without spaces has whole clauses between them, and its terms stand as written.
        parts = [
            (at, at + len(t))
            for t in match.terms
            for at in range(len(word))
            if word.startswith(t, at)
        ]
        if word.isascii() or not parts or len(set(analyze(word)) - match.terms) < 2:
            parts = [(len(word) - len(word.lstrip(_PUNCTUATION)), len(word.rstrip(_PUNCTUATION)))]
        for start, end in sorted((match.start + a, match.start + b) for a, b in parts if a < b):
            if spans and start <= spans[-1][1]:
                spans[-1] = spans[-1][0], max(end, spans[-1][1])
            else:
                spans.append((start, end))
    return spans


def _matches(
    content: str, terms: frozenset[str], analyze: Callable[[str], list[str]]
) -> list[_Match]:
    """Analysis is slow, so each distinct word is analysed once, and most in batches."""
    words = list(dict.fromkeys(_WORD.findall(content)))
    found: dict[str, frozenset[str]] = {}
    for first in range(0, len(words), _BATCH):
        batch = words[first : first + _BATCH]
        if not terms.isdisjoint(analyze(" ".join(batch))):
            found |= {word: held for word in batch if (held := terms.intersection(analyze(word)))}
    if not found:
        return []
    return [_Match(*at.span(), found[at[0]]) for at in _WORD.finditer(content) if at[0] in found]


def _best_span(matches: Sequence[_Match]) -> tuple[int, int]:
    """The first stretch with the most distinct terms; of equals, the one with the rarest."""
    counts = Counter(term for match in matches for term in match.terms)
    held: Counter[str] = Counter()
    distinct = commonness = first = 0
    best, span = (0, 0), (0, 0)
    for match in matches:
        for term in match.terms:
            if not held[term]:
                distinct, commonness = distinct + 1, commonness + counts[term]
            held[term] += 1
        while match.end - matches[first].start > _SPAN:
            for term in matches[first].terms:
                held[term] -= 1
                if not held[term]:
                    distinct, commonness = distinct - 1, commonness - counts[term]
            first += 1
        if (distinct, -commonness) > best:
            best, span = (distinct, -commonness), (matches[first].start, match.end)
    return span


def _around(content: str, first: int, last: int) -> str:
    """The snippet that has `content[first:last]` in its middle."""
    room = _LONGEST - 2 * len(_ELLIPSIS)
    start = max(0, min((first + last - room) // 2, len(content) - room))
    end = min(start + room, len(content))
    if start and (space := _SPACE.search(content, start - 1, min(first, start + _SLACK))):
        start = space.end()
    if end < len(content):
        spaces = _SPACE.finditer(content, max(last, end - _SLACK), end + 1)
        end = max((space.start() for space in spaces), default=end)
    before = _ELLIPSIS if start else ""
    after = _ELLIPSIS if end < len(content) else ""
    return before + content[start:end].strip() + after
