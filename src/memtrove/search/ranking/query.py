"""A query, read once."""

import itertools
import re
from datetime import UTC, date, tzinfo
from enum import StrEnum
from typing import Self

import attrs

from memtrove.model.records import Vectors
from memtrove.model.scale import DEFAULT, Scale
from memtrove.text import dates, roles, traits
from memtrove.text.analysis import MOST_QUERY_TERMS, Analyzer
from memtrove.text.keywords import Keywords

_IDENTIFIER = re.compile(
    r"\w[_/\\]\w|\w\.[a-z]{2}|\b[a-z]{2,}[A-Z][a-z]|[A-Za-z][-.]?\d{3}|\d[a-z]\d"
    r"|^[(`'\"]?(?:[.$]|--)[A-Za-z]"
)
"""Code, paths and reference numbers; not names such as GitHub, S3 or C++."""
_LABEL = re.compile(r"\W*(?:\d{2,}|[A-Z]{3,})\W*")
"""A number or an acronym."""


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
    keywords: Keywords
    terms: tuple[str, ...]
    shares: tuple[float, ...]
    """Those two are the keywords', in order."""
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
    zone: tzinfo
    """The one whose days those are."""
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
        zone: tzinfo = UTC,
    ) -> Self:
        """*keywords* stands in for the words of a *text* that has too many."""
        keywords = text if keywords is None else keywords
        read = Keywords.of(keywords, analyzer, analyzer.guess(text))
        terms, words = tuple(read.shares), keywords.split()[:MOST_QUERY_TERMS]
        by_word = list(map(analyzer.terms, words))
        mentions = dates.find(text, today)
        labels = [] if mentions or text.isupper() else list(filter(_LABEL.fullmatch, words))
        pairs = [(one[-1], other[0]) for one, other in itertools.pairwise(filter(None, by_word))]
        return cls(
            text=text,
            mode=mode,
            analyzer=analyzer,
            keywords=read,
            terms=terms,
            shares=tuple(read.shares.values()),
            vector=vector,
            scale=scale,
            identifiers=frozenset(_wholes(list(filter(_IDENTIFIER.search, words)), analyzer)),
            names=_wholes([word for word in words[1:] if word.istitle() and word != "I"], analyzer),
            labels=frozenset(_wholes(labels, analyzer)),
            pairs=tuple(dict.fromkeys(p for p in pairs if p[0] in terms or p[1] in terms)),
            mentions=mentions,
            zone=zone,
            asks_for=traits.asked_for(text),
            asks_about=roles.asked_about(text),
            weight=weight,
        )

    def held_in(self, text: str) -> list[str]:
        """The terms of *text*, with those of the query of which it has another form."""
        return self.keywords.held_in(text, self.analyzer)

    def place_of(self, author: str) -> tuple[int, tuple[str, ...]] | None:
        """Where the query names *author*, by first or last name, and with which terms."""
        said = (*self.terms, *self.names)
        used = tuple(term for term in _wholes(author.split(), self.analyzer) if term in said)
        return (said.index(used[0]), used) if used else None


def _wholes(words: list[str], analyzer: Analyzer) -> tuple[str, ...]:
    """A term for each word: the whole, not its parts."""
    return tuple(max(terms, key=len) for terms in map(analyzer.terms, words) if terms)
