"""A query, read once."""

import re

import attrs

from memtrove.errors import InvalidInput
from memtrove.model.records import Vectors
from memtrove.search.request import Mode, Request
from memtrove.text import dates, traits
from memtrove.text.analysis import MOST_QUERY_TERMS, Analyzer

_IDENTIFIER = re.compile(
    r"\w[_/\\]\w|\w\.[a-z]{2}|\b[a-z]{2,}[A-Z][a-z]|[A-Za-z][-.]?\d{3}|\d[a-z]\d"
    r"|^[(`'\"]?(?:[.$]|--)[A-Za-z]"
)
"""Code, paths and reference numbers; not names such as GitHub, S3 or C++."""
_WHOLE = 0.6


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
    identifiers: frozenset[str]
    """The terms that were written like code, each whole."""
    names: tuple[str, ...]
    """The terms that were written with a capital, after the first word."""
    mentions: list[list[dates.Period]]
    """See `dates.find`."""
    asks_for: int
    """See `traits.asked_for`."""

    def place_of(self, author: str) -> tuple[int, tuple[str, ...]] | None:
        """Where the query names *author*, by first or last name, and with which terms."""
        said = (*self.terms, *self.names)
        used = tuple(term for term in _wholes(author.split(), self.analyzer) if term in said)
        return (said.index(used[0]), used) if used else None


def parse(request: Request) -> Query:
    """Read the request's text, and embed it unless the search is by keywords."""
    text, analyzer = request.text, request.handle.core.settings().analyzer
    words = text.split()[:MOST_QUERY_TERMS]
    terms, shares = tuple(analyzer.query_terms(text)), _shares(words, analyzer)
    return Query(
        text=text,
        mode=request.mode,
        analyzer=analyzer,
        terms=terms,
        shares=tuple(shares.get(term, 1.0) for term in terms),
        vector=None if request.mode == Mode.KEYWORD else _embed(request),
        identifiers=frozenset(_wholes(list(filter(_IDENTIFIER.search, words)), analyzer)),
        names=_wholes([word for word in words[1:] if word.istitle() and word != "I"], analyzer),
        mentions=dates.find(text, request.now.date()),
        asks_for=traits.asked_for(text),
    )


def _embed(request: Request) -> Vectors | None:
    core = request.handle.core
    embedding, model = core.embedding, core.settings().values.model
    if request.mode != Mode.SEMANTIC:
        return embedding.attempt(model, [request.text], "query")[0]
    if (choice := embedding.choice(model)) is None:
        raise InvalidInput(
            "mode 'semantic' needs an embedder, and this store was opened without one that fits: "
            "pass one, install the 'semantic' extra, or use mode 'keyword'."
        )
    vector: Vectors = choice.embed([request.text], "query", model)[0]
    return vector


def _shares(words: list[str], analyzer: Analyzer) -> dict[str, float]:
    shares: dict[str, float] = {}
    for terms in map(analyzer.terms, filter(str.isascii, words)):
        whole = max(terms, key=len, default=None)
        for term in terms:
            share = 1.0 if len(terms) == 1 else _WHOLE / (1 if term == whole else len(terms) - 1)
            shares[term] = max(share, shares.get(term, 0.0))
    return shares


def _wholes(words: list[str], analyzer: Analyzer) -> tuple[str, ...]:
    """A term for each word: the whole, not its parts."""
    return tuple(max(terms, key=len) for terms in map(analyzer.terms, words) if terms)
