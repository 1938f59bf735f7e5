"""A query, read once."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Literal

import attrs

from memtrove.model.records import Vectors
from memtrove.retrieval import dates, traits
from memtrove.retrieval.analysis import MOST_QUERY_TERMS, Analyzer

Mode = Literal["hybrid", "keyword", "semantic"]

_IDENTIFIER = re.compile(r"\w[_/\\]\w|\w\.[a-z]{2}|[a-z][A-Z]|[A-Za-z][-.]?\d|\w(?:\+\+|#)")


@attrs.frozen(eq=False, kw_only=True)
class Query:
    """What a search looks for."""

    mode: Mode
    analyzer: Analyzer
    terms: tuple[str, ...]
    vector: Vectors | None
    identifiers: frozenset[str]
    """The terms that were written like code, each whole."""
    names: tuple[str, ...]
    """The terms that were written with a capital, after the first word."""
    mentions: list[list[dates.Period]]
    """See `dates.find`."""
    asks_for: int
    """See `traits.asked_for`."""

    @classmethod
    def parse(
        cls,
        text: str,
        *,
        analyzer: Analyzer,
        now: datetime,
        mode: Mode,
        embed: Callable[[str], Vectors | None],
    ) -> "Query":
        """Read *text*. *embed* gives a unit vector, or `None` where there is no embedder."""
        words = text.split()[:MOST_QUERY_TERMS]
        return cls(
            mode=mode,
            analyzer=analyzer,
            terms=tuple(analyzer.query_terms(text)),
            vector=None if mode == "keyword" else embed(text),
            identifiers=frozenset(_wholes(list(filter(_IDENTIFIER.search, words)), analyzer)),
            names=_wholes([word for word in words[1:] if word.istitle() and word != "I"], analyzer),
            mentions=dates.find(text, now.astimezone(UTC).date()),
            asks_for=traits.asked_for(text),
        )

    def place_of(self, author: str) -> tuple[int, tuple[str, ...]] | None:
        """Where the query names *author*, by first or last name, and with which terms."""
        said = (*self.terms, *self.names)
        used = tuple(term for term in _wholes(author.split(), self.analyzer) if term in said)
        return (said.index(used[0]), used) if used else None


def _wholes(words: list[str], analyzer: Analyzer) -> tuple[str, ...]:
    """A term for each word: the whole, not its parts."""
    return tuple(max(terms, key=len) for terms in map(analyzer.terms, words) if terms)
