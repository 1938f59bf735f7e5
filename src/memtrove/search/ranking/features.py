"""The candidates' signals, as arrays with a value for each card."""

import itertools
from collections.abc import Mapping

import attrs
import numpy as np

from memtrove.model import policies
from memtrove.model.arrays import Cards
from memtrove.model.policies import TypePolicy
from memtrove.search.ranking import days, signals, threads
from memtrove.search.ranking.columns import Candidates, Columns, Values, distinct
from memtrove.search.ranking.query import Mode, Query
from memtrove.text import bm25, patterns

_REPLY_AS_MATCH = 0.25
_LABEL = 0.55
"""How much of an identifier a number or an acronym is."""
_PLAIN = 0.3
"""The part of the plain cosine in `thread_meaning`: a thread should be on the subject at all."""
_AUTHOR_AS_KEYWORD = 0.2
"""What is left of a term's weight once it has served to name an author."""
_MOST_OF_A_QUERY = 0.5
_QUOTATION = patterns.lazy(r"(?<!\w)[\"“'‘]([^\"“”]{3,200}?)[\"”'’](?!\w)")


@attrs.frozen
class Features:
    """What is known for and against each candidate, before any weight is applied."""

    candidates: Candidates
    signals: Mapping[str, Values]
    """By the names of `Weights`. Each value is from 0 to 1."""
    counts: Values
    """How often each card (a row) holds each of the query's terms (a column)."""
    cosines: Values
    """Of the query with each card's nearest chunk, on the default model's scale; or NaN."""


def measure(query: Query, found: Candidates) -> Features:
    """Every signal but `strength`, which depends on the time and not on the query."""
    columns = found.columns
    counts = _counts(query, columns)
    cosines = _cosines(query, found)
    named = signals.named_authors(columns, query)
    meaning = np.zeros(len(columns))
    if query.vector is not None:
        meanings, direction = found.meanings, query.vector
        if query.mode != Mode.SEMANTIC:
            firsts = meanings.starts[found.proposed[meanings.rows]]
            direction = signals.distinctive(direction, meanings.matrix.take(firsts, axis=0))
        meaning = signals.meaning(meanings, direction)
    if query.scale.is_narrow:
        meaning = signals.spread_like(meaning, cosines)
    if query.mode == Mode.SEMANTIC:
        # Each memory stands alone here, so it is its own thread.
        values = dict.fromkeys(("meaning", "thread_meaning"), np.nan_to_num(meaning))
    else:
        naming = {term for terms in named.values() for term in terms}
        values = _from_text(query, found, counts, meaning, cosines, naming)
    values["author"] = signals.author(columns, named, query.names if "keywords" in values else ())
    role = signals.role(columns, query.asks_about)
    values["role"] = _with_phrases(role, query, columns, counts) if role.any() else role
    periods = [period for readings in query.mentions for period in readings]
    values["date"] = days.closeness(columns.cards, periods, query.zone)
    return Features(found, values, counts, cosines)


def _counts(query: Query, columns: Columns) -> Values:
    """A stem counts as its term. The word itself has both, and so counts for more."""
    counts, stems = columns.counts(query.terms), query.keywords.stems
    if stems and (columns.foreign.any() or not query.text.isascii()):
        for at, term in enumerate(query.terms):
            if term in stems:
                counts[:, at] += columns.counts(stems[term]).max(axis=1)
    return counts


def _with_phrases(role: Values, query: Query, columns: Columns, counts: Values) -> Values:
    """*role*, shared with the cards that have a phrase of the query which that side never said.

    A phrase is an identifier, the whole query, or most of its terms side by side. One in quotation
    marks leaves no doubt, so the other side's cards get the credit alone.
    """
    for quotation in _QUOTATION.findall(query.text):
        if adjacent := list(itertools.pairwise(query.analyzer.terms(quotation))):
            holders = columns.holds(adjacent).all(axis=1)
            if holders.any() and not role[holders].any():
                return np.asarray(holders, np.float64)
    terms = query.terms
    phrases = [counts[:, at] > 0 for at, term in enumerate(terms) if term in query.identifiers]
    if query.pairs:
        held = columns.holds(query.pairs)
        telling = [[t in pair and set(pair) <= set(terms) for t in terms] for pair in query.pairs]
        phrases.append((held @ np.array(telling)).mean(axis=1) > _MOST_OF_A_QUERY)
        phrases.append(np.asarray(held.all(axis=1)) & (len(terms) > 1))
    unsaid = [holders for holders in phrases if not role[holders].any()]
    shared: Values = np.maximum.reduce([role, *unsaid])
    return shared


def _cosines(query: Query, found: Candidates) -> Values:
    """With a narrow model, some texts are near every query. Only what is beyond that counts."""
    scale, vector = query.scale, query.vector
    if vector is None or scale.usual_query is None or not scale.is_narrow:
        return scale(signals.meaning(found.meanings, vector))
    return scale(scale.unrelated + signals.meaning(found.meanings, vector - scale.usual_query))


def strength(cards: Cards, known: Mapping[str, TypePolicy], now: int) -> Values:
    """Each card's confidence, decayed as its type demands."""
    rows, (types, which) = cards.rows, distinct(cards, "type")
    # A type that another process added a moment ago is not known, and does not decay.
    lives = [known[name].half_life_days if name and name in known else None for name in types]
    confidences: Values = rows["confidence"]
    if not any(lives):
        return confidences
    half_lives = np.array([each or np.inf for each in lives]).take(which)
    half_lives[rows["pinned"] != 0] = np.inf
    return confidences * policies.remaining(now - rows["confirmed"], half_lives)


def _from_text(
    query: Query,
    found: Candidates,
    counts: Values,
    meaning: Values,
    cosines: Values,
    naming: set[str],
) -> dict[str, Values]:
    columns, statistics = found.columns, found.statistics
    rarity = [bm25.idf(statistics.frequencies[t], statistics.documents) for t in query.terms]
    idf = np.multiply(rarity, query.shares)
    idf[[term in naming for term in query.terms]] *= _AUTHOR_AS_KEYWORD
    mean_length = max(statistics.total_length / max(statistics.documents, 1), 1.0)
    lengths, threaded, bits = columns.lengths / mean_length, columns.threaded, columns.traits

    keywords = signals.keywords(counts, idf, lengths)
    meaning = signals.with_guesses(meaning, keywords)
    identifiers = [term in query.identifiers for term in query.terms]
    marks = [max(t in query.identifiers, _LABEL * (t in query.labels)) for t in query.terms]
    plain = np.where(np.isnan(cosines), meaning, cosines.clip(0, 1))
    wording = signals.weight_of_keywords(counts, idf, identifiers) if meaning.any() else 1.0
    own = signals.own_match(wording * keywords, meaning)
    reply = wording * threads.reply(columns, keywords)
    context = signals.weight_of_context(np.maximum(own, _REPLY_AS_MATCH * reply), threaded)
    form = signals.weight_of_form(own)
    return {
        "keywords": wording * keywords,
        "meaning": meaning,
        "exact": signals.exact(counts, marks, sum(query.shares)),
        "phrase": signals.phrase(columns, query),
        "window": wording * context * threads.window(columns, counts, idf, mean_length),
        "reply": reply,
        "thread_keywords": wording * context * threads.coverage(columns, counts, idf),
        "thread_meaning": context
        * ((1 - _PLAIN) * threads.best(columns, meaning) + _PLAIN * threads.best(columns, plain)),
        "answer": form * signals.has(bits, query.asks_for),
        "length": form * signals.length(lengths, threaded),
        "opening": form * signals.opening(columns),
        "substance": form * signals.substance(bits, threaded),
    }
