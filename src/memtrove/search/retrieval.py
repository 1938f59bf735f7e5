"""All that is read for ranking: a request's queries, and the candidates of each."""

import itertools
import math
from collections.abc import Iterable, Sequence
from datetime import UTC
from functools import partial

import attrs
import numpy as np

from memtrove.engine import languages
from memtrove.errors import InvalidInput
from memtrove.model import times
from memtrove.model.arrays import Cards, Chunks
from memtrove.model.filters import Filter
from memtrove.model.records import Statistics, Vectors
from memtrove.model.scale import DEFAULT
from memtrove.search.ranking.columns import Candidates, Columns, Meanings
from memtrove.search.ranking.query import Mode, Query
from memtrove.search.ranking.signals import DAY, EPOCH
from memtrove.search.request import Request
from memtrove.text import bm25, pastes, roles
from memtrove.text.analysis import MOST_QUERY_TERMS, Analyzer

_NO_QUESTION = 0.85
_MOST_READ = 10_000
"""Characters of a text that its vector, its names and its dates are taken from."""
_MOST_LOOKED_UP = 2_000
_WITH_NEIGHBOURS = 0.55
"""The neighbours of this many turns, as a share of the depth, are scored too."""
_TURNS_BEFORE, _TURNS_AFTER = 3, 6
_DAYS_TO_TELL = 7


def parse(request: Request) -> list[Query]:
    """The request's text as a query. A long one gives more: one for each sentence that may ask."""
    text, analyzer = request.text, languages.for_queries(request.handle, request.settings)
    parts = pastes.parts(text) if pastes.is_long(text) else []
    readings = [f"{subject} {text}" for subject in request.subjects] or [text[:_MOST_READ]]
    asked = dict.fromkeys(readings, _NO_QUESTION) | {readings[0]: 1.0}
    asked |= {part.text: 1.0 if part.is_question else _NO_QUESTION for part in parts}
    keywords = list(asked)
    if len(analyzer.content_terms(text)) == MOST_QUERY_TERMS or len(text) > _MOST_READ:
        keywords[0] = " ".join(_rarest_words(request, analyzer))
    by_meaning = request.mode != Mode.KEYWORD
    scale = request.handle.core.scale(request.settings) if by_meaning else DEFAULT
    readable = [each for each in asked if is_readable(request, analyzer, each)]
    if len(readable) < len(asked):
        languages.suggest_a_model(request.handle)
    vectors = dict(zip(readable, _embed(request, readable), strict=True))
    today, mode = request.today, request.mode
    return [
        Query.of(
            each,
            analyzer,
            today,
            keywords=words,
            mode=mode,
            vector=vectors.get(each),
            scale=scale,
            weight=weight,
            zone=request.zone,
        )
        for (each, weight), words in zip(asked.items(), keywords, strict=True)
    ]


def is_readable(request: Request, analyzer: Analyzer, text: str) -> bool:
    """Whether the vector of *text* would mean anything. A search by meaning alone must take it."""
    if request.mode != Mode.HYBRID or not analyzer.guess(text).is_foreign:
        return True
    return not request.handle.core.is_english_only(request.settings)


def retrieve(request: Request, query: Query, depth: int) -> tuple[Candidates, bool]:
    """The best *depth* of each index and the turns around them, and whether there are no more."""
    core, where = request.handle.core, request.where
    forms = {} if query.mode == Mode.SEMANTIC else query.keywords.forms()
    statistics = core.backend.text_index.statistics(forms, where.spaces or ())
    numbers, exhausted = _from_indexes(request, query, statistics, depth)
    if forms and (stems := query.keywords.stems):  # A word is as common as its commonest form.
        held = statistics.frequencies
        merged = {term: max(held[form] for form in (term, *stems[term])) for term in stems}
        statistics = attrs.evolve(statistics, frequencies={**held, **merged})

    # The indexes have tested the labels, and `Order` does so again for the hits.
    cards = _cards(request, attrs.evolve(where, labels=(), numbers=numbers))
    rows = dict(zip(cards.rows["number"].tolist(), itertools.count()))
    cards = cards.only([rows[number] for number in numbers if number in rows])
    if query.mode != Mode.SEMANTIC and (spans := surroundings(_best_turns(query, cards, depth))):
        around = _cards(request, attrs.evolve(where, spans=spans))
        known, nearby = rows.keys() | request.excluded, around.rows["number"].tolist()
        cards += around.only([row for row, number in enumerate(nearby) if number not in known])
    columns = Columns.of(cards)

    chunks, small_talk = Chunks.of((), {}, 0), None
    if query.vector is not None and columns:
        index = core.backend.vector_index
        chunks = index.chunks(request.handle.spaces, columns.numbers, len(query.vector))
        choice = core.embedding.choice(request.settings.values.model)
        if choice and (columns.threaded.any() or query.scale.usual_query is not None):
            small_talk = core.calibration.small_talk(choice)
    found = Candidates(
        columns=columns,
        meanings=meanings(request, chunks, columns),
        proposed=np.fromiter(map(rows.__contains__, columns.numbers.tolist()), bool),
        statistics=statistics,
        small_talk=small_talk,
    )
    return found, exhausted


def meanings(request: Request, chunks: Chunks, columns: Columns) -> Meanings:
    """The cards' vectors, without those of text that the model cannot read."""
    is_mixed = request.mode == Mode.HYBRID and columns.foreign[chunks.owners].any()
    if is_mixed and request.handle.core.is_english_only(request.settings):
        readable = ~columns.foreign[chunks.owners]
        chunks = Chunks(chunks.matrix[readable], chunks.owners[readable])
    return Meanings.of(chunks, len(columns))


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
    if request.mode == Mode.KEYWORD or not texts:
        return [None] * len(texts)
    if request.mode == Mode.HYBRID:
        return embedding.attempt(model, texts, "query")
    if (choice := embedding.choice(model)) is None:
        raise InvalidInput(
            "mode 'semantic' needs an embedder, and this store was opened without one that fits: "
            "pass one, install the 'semantic' extra, or use mode 'keyword'."
        )
    return list(choice.embed(texts, "query", model))


def _best_turns(query: Query, cards: Cards, depth: int) -> Iterable[tuple[int, int]]:
    """Each one's thread and position. The side of a chat that the query asks about goes first."""
    rows, names = cards.rows, cards.names
    threads, positions, authors = (rows[x].tolist() for x in ("thread", "position", "author"))
    is_other = {a: roles.role_of(names[a]) not in (None, query.asks_about) for a in set(authors)}
    turns = sorted((is_other[authors[row]], row) for row, thread in enumerate(threads) if thread)
    best = turns[: round(depth * _WITH_NEIGHBOURS)]
    return [(threads[row], positions[row]) for _, row in best]


def _from_indexes(
    request: Request, query: Query, statistics: Statistics, depth: int
) -> tuple[list[int], bool]:
    """The numbers of each index's best, by rank, and whether that is all they have.

    A date in the query gets a smaller search of its own: in a large store, what happened then
    need not be among the best of all time.
    """
    backend, rarity = request.handle.core.backend, bm25.weights(statistics)
    shares = query.keywords.forms().items()
    idf = {term: share * rarity[term] for term, share in shares if term in rarity}

    def ask(where: Filter, limit: int) -> list[list[int]]:
        vector, more = query.vector, limit + len(request.excluded)
        best = request.postfilter.best
        answers = (
            best(partial(backend.text_index.match, idf, where), more) if idf else [],
            []
            if vector is None
            else best(partial(backend.vector_index.nearest, vector, where), more),
        )
        return [[n for n, _ in each if n not in request.excluded][:limit] for each in answers]

    answers = ask(request.where, depth)
    exhausted = all(len(answer) < depth for answer in answers)
    if not exhausted and (dated := _dated(query, request.where)):
        answers += ask(dated, max(depth // 3, 1))
    by_rank = itertools.chain.from_iterable(itertools.zip_longest(*answers))
    return [number for number in dict.fromkeys(by_rank) if number is not None], exhausted


def _cards(request: Request, where: Filter) -> Cards:
    if not (where.numbers or where.spans):
        return Cards.of([])
    return request.handle.storage.candidates(where)


def surroundings(places: Iterable[tuple[int, int]]) -> list[tuple[int, int, int]]:
    """The stretches around these positions in these threads, with those that touch joined."""
    spans: list[tuple[int, int, int]] = []
    for thread, position in sorted(places):
        first = position - _TURNS_BEFORE
        if spans and spans[-1][0] == thread and first <= spans[-1][2] + 1:
            first = spans.pop()[1]
        spans.append((thread, first, position + _TURNS_AFTER))
    return spans


def _dated(query: Query, where: Filter) -> Filter | None:
    """*where*, narrowed to the likeliest reading of the query's dates."""
    if not query.mentions:
        return None
    periods = [readings[0] for readings in query.mentions]
    first = min(period.first for period in periods)
    since = min(times.micros(times.day(first, zone)) for zone in (UTC, query.zone))
    until = ((max(period.last for period in periods) - EPOCH).days + 1 + _DAYS_TO_TELL) * DAY
    since = since if where.since is None else max(since, where.since)
    until = until if where.until is None else min(until, where.until)
    return attrs.evolve(where, since=since, until=until) if since <= until else None
