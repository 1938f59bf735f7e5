"""A query, read once."""

import itertools
import re
from collections.abc import Iterable
from datetime import date
from enum import StrEnum
from typing import Self

import attrs

from memtrove.model.records import Vectors
from memtrove.model.scale import DEFAULT, Scale
from memtrove.text import dates, roles, traits
from memtrove.text.analysis import MOST_QUERY_TERMS, Analyzer

_IDENTIFIER = re.compile(
    r"\w[_/\\]\w|\w\.[a-z]{2}|\b[a-z]{2,}[A-Z][a-z]|[A-Za-z][-.]?\d{3}|\d[a-z]\d"
    r"|^[(`'\"]?(?:[.$]|--)[A-Za-z]"
)
"""Code, paths and reference numbers; not names such as GitHub, S3 or C++."""
_LABEL = re.compile(r"\W*(?:\d{2,}|[A-Z]{3,})\W*")
"""A number or an acronym."""
_WHOLE = 0.6


class Mode(StrEnum):
    """Where a search looks."""

    HYBRID = "hybrid"
    KEYWORD = "keyword"
    SEMANTIC = "semantic"


@attrs.frozen(eq=False, kw_only=True)
class Query:
    """What a search looks for."""

    text: str
    mode: Mode
    analyzer: Analyzer
    terms: tuple[str, ...]
    shares: tuple[float, ...]
    """How much of a word each term is. A compound with its parts is little more than one."""
    vector: Vectors | None
    scale: Scale
    """Turns a cosine of this vector's model into one of the default model."""
    identifiers: frozenset[str]
    """The terms that were written like code, each whole."""
    labels: frozenset[str]
    """Numbers and acronyms. They single a memory out, though less surely than identifiers."""
    pairs: tuple[tuple[str, str], ...]
    """Its neighbouring terms, two by two."""
    names: tuple[str, ...]
    """The terms that were written with a capital, after the first word."""
    mentions: list[list[dates.Period]]
    """See `dates.find`."""
    asks_for: int
    """See `traits.asked_for`."""
    asks_about: str
    """See `roles.asked_about`."""
    weight: float
    """Less than one for a sentence of a long text that may be only a part of what was pasted."""

    @classmethod
    def of(
        cls,
        text: str,
        analyzer: Analyzer,
        today: date,
        *,
        keywords: str | None = None,
        mode: Mode = Mode.HYBRID,
        vector: Vectors | None = None,
        scale: Scale = DEFAULT,
        weight: float = 1.0,
    ) -> Self:
        """*keywords* stands in for the words of a *text* that has too many."""
        keywords = text if keywords is None else keywords
        terms, words = tuple(analyzer.query_terms(keywords)), keywords.split()[:MOST_QUERY_TERMS]
        by_word = list(map(analyzer.terms, words))
        shares = _shares(each for word, each in zip(words, by_word, strict=True) if word.isascii())
        mentions = dates.find(text, today)
        labels = [] if mentions or text.isupper() else list(filter(_LABEL.fullmatch, words))
        pairs = [(one[-1], other[0]) for one, other in itertools.pairwise(filter(None, by_word))]
        return cls(
            text=text,
            mode=mode,
            analyzer=analyzer,
            terms=terms,
            shares=tuple(shares.get(term, 1.0) for term in terms),
            vector=vector,
            scale=scale,
            identifiers=frozenset(_wholes(list(filter(_IDENTIFIER.search, words)), analyzer)),
            names=_wholes([word for word in words[1:] if word.istitle() and word != "I"], analyzer),
            labels=frozenset(_wholes(labels, analyzer)),
            pairs=tuple(dict.fromkeys(p for p in pairs if p[0] in terms or p[1] in terms)),
            mentions=mentions,
            asks_for=traits.asked_for(text),
            asks_about=roles.asked_about(text),
            weight=weight,
        )

    def place_of(self, author: str) -> tuple[int, tuple[str, ...]] | None:
        """Where the query names *author*, by first or last name, and with which terms."""
        said = (*self.terms, *self.names)
        used = tuple(term for term in _wholes(author.split(), self.analyzer) if term in said)
        return (said.index(used[0]), used) if used else None


def _shares(by_word: Iterable[list[str]]) -> dict[str, float]:
    shares: dict[str, float] = {}
    for terms in by_word:
        if len(terms) == 1:
            shares[terms[0]] = 1.0
        elif terms:
            whole = max(terms, key=len)
            for term in terms:
                share = _WHOLE if term == whole else _WHOLE / (len(terms) - 1)
                shares[term] = max(share, shares.get(term, 0.0))
    return shares


def _wholes(words: list[str], analyzer: Analyzer) -> tuple[str, ...]:
    """A term for each word: the whole, not its parts."""
    return tuple(max(terms, key=len) for terms in map(analyzer.terms, words) if terms)
