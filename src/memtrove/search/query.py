"""A query, read once."""

import itertools
import math
import re
from collections.abc import Iterable, Sequence

import attrs

from memtrove.engine import calibration, languages
from memtrove.engine.calibration import Scale
from memtrove.errors import InvalidInput
from memtrove.model.records import Vectors
from memtrove.search.request import Mode, Request
from memtrove.text import dates, pastes, roles, traits
from memtrove.text.analysis import MOST_QUERY_TERMS, Analyzer

_IDENTIFIER = re.compile(
    r"\w[_/\\]\w|\w\.[a-z]{2}|\b[a-z]{2,}[A-Z][a-z]|[A-Za-z][-.]?\d{3}|\d[a-z]\d"
    r"|^[(`'\"]?(?:[.$]|--)[A-Za-z]"
)
"""Code, paths and reference numbers; not names such as GitHub, S3 or C++."""
_LABEL = re.compile(r"\W*(?:\d{2,}|[A-Z]{3,})\W*")
"""A number or an acronym."""
_WHOLE = 0.6
_NO_QUESTION = 0.85
_MOST_READ = 10_000
"""Characters of a text that its vector, its names and its dates are taken from."""
_MOST_LOOKED_UP = 2_000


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

    def place_of(self, author: str) -> tuple[int, tuple[str, ...]] | None:
        """Where the query names *author*, by first or last name, and with which terms."""
        said = (*self.terms, *self.names)
        used = tuple(term for term in _wholes(author.split(), self.analyzer) if term in said)
        return (said.index(used[0]), used) if used else None


def parse(request: Request) -> list[Query]:
    """The request's text as a query. A long one gives more: one for each sentence that may ask."""
    text, analyzer = request.text, languages.for_queries(request.handle, request.settings)
    parts = pastes.parts(text) if pastes.is_long(text) else []
    asked = {text[:_MOST_READ]: 1.0}
    asked |= {part.text: 1.0 if part.is_question else _NO_QUESTION for part in parts}
    keywords = list(asked)
    if len(analyzer.content_terms(text)) == MOST_QUERY_TERMS or len(text) > _MOST_READ:
        keywords[0] = " ".join(_rarest_words(request, analyzer))
    by_meaning = request.mode != Mode.KEYWORD
    scale = request.handle.core.scale(request.settings) if by_meaning else calibration.DEFAULT
    vectors = _embed(request, list(asked))
    return [
        _query(request, analyzer, each, its_keywords, vector, scale, weight)
        for (each, weight), its_keywords, vector in zip(
            asked.items(), keywords, vectors, strict=True
        )
    ]


def _query(
    request: Request,
    analyzer: Analyzer,
    text: str,
    keywords: str,
    vector: Vectors | None,
    scale: Scale,
    weight: float,
) -> Query:
    terms, words = tuple(analyzer.query_terms(keywords)), keywords.split()[:MOST_QUERY_TERMS]
    by_word = list(map(analyzer.terms, words))
    shares = _shares(each for word, each in zip(words, by_word, strict=True) if word.isascii())
    mentions = dates.find(text, request.now.date())
    labels = [] if mentions or text.isupper() else list(filter(_LABEL.fullmatch, words))
    pairs = [(one[-1], other[0]) for one, other in itertools.pairwise(filter(None, by_word))]
    return Query(
        text=text,
        mode=request.mode,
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


def _rarest_words(request: Request, analyzer: Analyzer) -> list[str]:
    """A word for each term of a long text: the rarest in the store first, and unknown ones last."""
    words = reversed(pastes.vocabulary(request.text))
    word_of = {term: word for word in words for term in analyzer.content_terms(word)}
    terms = list(word_of)[::-1][:_MOST_LOOKED_UP]
    index = request.handle.core.backend.text_index
    held = index.statistics(terms, request.where.spaces or ()).frequencies
    terms.sort(key=lambda term: held[term] or math.inf)
    return list(dict.fromkeys(word_of[term] for term in terms))


def _embed(request: Request, texts: list[str]) -> Sequence[Vectors | None]:
    core = request.handle.core
    embedding, model = core.embedding, request.settings.values.model
    if request.mode == Mode.KEYWORD:
        return [None] * len(texts)
    if request.mode == Mode.HYBRID:
        return embedding.attempt(model, texts, "query")
    if (choice := embedding.choice(model)) is None:
        raise InvalidInput(
            "mode 'semantic' needs an embedder, and this store was opened without one that fits: "
            "pass one, install the 'semantic' extra, or use mode 'keyword'."
        )
    return list(choice.embed(texts, "query", model))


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
