"""Whether a candidate bears on the query at all.

A score only says which candidate is best. Here each is held against what unrelated queries reach
by chance, which is more in a larger store, and more among the turns of a chat. The result is a
*margin*: zero at the bar, and in units of log odds. `benchmarks/recall.py` measures the outcome.
"""

import math

import attrs
import numpy as np

from memtrove.search.ranking import threads
from memtrove.search.ranking.columns import Columns, Flags, Values, distinct
from memtrove.search.ranking.features import Features
from memtrove.search.ranking.query import Mode, Query
from memtrove.search.ranking.scoring import Ranking
from memtrove.text import bm25, small_talk, traits
from memtrove.text.keywords import COMMON

FLOOR = 0.3
"""The relevance at the bar, and what `context` asks of a hit by default."""

_SMALL_STORE, _LARGE_STORE = 20, 2_000
"""Between these sizes the bars rise, by the given amounts for each factor of e."""

_COSINE_BAR, _COSINE_BAR_RISE, _COSINE_BAR_IN_THREADS = 0.24, 0.029, 0.05
_COSINE_UNIT = 0.1
_FOR_WORDS, _FOR_AUTHOR, _FOR_A_TASTE, _FOR_ONESELF = 0.06, 0.08, 0.085, 0.06
"""What other evidence adds to a cosine."""
_AGAINST_THE_OTHER_ROLE = 0.14
"""An assistant has said something on nearly every subject."""
_CHATTY, _AGAINST_CHAT, _AGAINST_PERSONAL_CHAT = 0.1, 2.2, 0.6
"""Above this nearness to small talk, a query loses that many times the excess against turns."""

_WORDS_BAR, _WORDS_BAR_RISE, _HIGHEST_WORDS_BAR = 0.08, 0.16, 0.42
_WORDS_UNIT, _MOST_WORDS = 0.25, 3
_FEW_MEMORIES, _WORDS_BAR_BESIDE_MEANING, _MORE_IN_THREADS = 8, 1.2, 0.9
"""Where there is a vector and more than a few memories, words alone have to be that convincing."""
_LOOKED_UP = 2.5
_LONG, _LONG_IF_FOREIGN = 40, 100
"""Terms. A longer text has more words with which to match by chance. Stems and pairs add terms."""
_SMALL_TALK_WORD = 0.3
_NEIGHBOURS = 2

_OWN_PART = 0.4
"""Of a card's margin. The rest is the best one's: an answer often lies beside what matches."""
_LEADERS, _FOR_TRAILING, _FOR_TRAILING_IN_THREADS = 10, 7.0, 9.5
_CROWDING = 2.0
"""How much trailing can cost a card that clears the bar itself: nothing among a few memories."""
_SUREST = 5.0

_FOREIGN_COSINE, _FOREIGN_WORDS, _FOREIGN_WORDS_BAR = 0.05, 0.15, 0.4
"""Added to a cosine, outright and for words, and a factor of the words' bar beside meaning."""
_AGAINST_GENERAL, _MOST_PERSONAL = 0.7, -0.1
"""The cues for a question about oneself are English. In other languages, its vector has to tell."""
_FOREIGN_HIGHEST_BAR = 0.25
"""Stop words are less well known, and not every pair of characters is a word."""
_FOREIGN_TRAILING = 0.4
"""A factor. With fewer signals to go by, the order is less sure."""


def judge(query: Query, measured: Features, ranking: Ranking) -> Ranking:
    """*ranking*, with each card's relevance."""
    if not ranking:
        return ranking
    own = _margins(query, measured)[ranking.rows]
    best = own[:_LEADERS].max()
    # The surer the best one is, the less room it leaves for those that trail it.
    trailing = (1 - ranking.scores / (ranking.scores[0] or 1.0)) ** 2 * (1 + max(best, 0) / 2)
    threaded = measured.candidates.columns.threaded[ranking.rows]
    trailing *= np.where(threaded, _FOR_TRAILING_IN_THREADS, _FOR_TRAILING)
    if query.keywords.guess.is_foreign:
        trailing *= _FOREIGN_TRAILING
    margin = _OWN_PART * own + (1 - _OWN_PART) * best - trailing
    crowding = _growth(measured, _FEW_MEMORIES) * _CROWDING
    margin = np.maximum(margin, own - min(crowding, _SUREST - 1))
    relevance = 1 / (1 + (1 / FLOOR - 1) * np.exp(-margin))
    return attrs.evolve(ranking, relevance=query.weight * relevance)


def _margins(query: Query, measured: Features) -> Values:
    """Each candidate's margin by meaning, or by its words if that is higher."""
    growth = _growth(measured, _SMALL_STORE)
    words = _words_held(query, measured)
    is_foreign = query.keywords.guess.is_foreign
    highest = _FOREIGN_HIGHEST_BAR if is_foreign else _HIGHEST_WORDS_BAR
    bar = np.full(len(words), min(_WORDS_BAR + _WORDS_BAR_RISE * growth, highest))
    by_meaning = np.full(len(words), -np.inf)
    if query.vector is not None:
        embedded = ~np.isnan(measured.cosines)
        cosines = measured.cosines + _FOR_WORDS * words.clip(0, 1.5)
        cosines += _circumstances(query, measured)
        if is_foreign:
            cosines += _FOREIGN_COSINE + _FOREIGN_WORDS * np.sqrt(words.clip(0, 1))
            general = query.scale.generality
            if general is not None and general.shape == query.vector.shape:
                cosines -= _AGAINST_GENERAL * max(float(general @ query.vector), _MOST_PERSONAL)
        excess = cosines - (_COSINE_BAR + _COSINE_BAR_RISE * growth)
        by_meaning[embedded] = excess[embedded] / _COSINE_UNIT
        if _growth(measured, _FEW_MEMORIES):
            threaded = measured.candidates.columns.threaded[embedded]
            bar[embedded] = _WORDS_BAR_BESIDE_MEANING + _MORE_IN_THREADS * threaded
            bar[embedded] *= _FOREIGN_WORDS_BAR if is_foreign else 1
    by_words = np.where(words > 0, (words - bar) / _WORDS_UNIT, -_SUREST)
    margins: Values = np.maximum(by_meaning, by_words).clip(-_SUREST, _SUREST)
    return margins


def _growth(measured: Features, small: int) -> float:
    """By how many factors of e the store is larger than *small*."""
    size = measured.candidates.statistics.documents
    return math.log(min(max(size, small), _LARGE_STORE) / small)


def _words_held(query: Query, measured: Features) -> Values:
    """The share of the query that each card holds, by rarity, times the number of those words.

    A turn holds its neighbours' words too. Holding an identifier is as good as holding all.
    """
    found = measured.candidates
    columns, counts, statistics = found.columns, measured.counts, found.statistics
    if query.mode == Mode.SEMANTIC or not query.terms:
        return np.zeros(len(columns))
    idle = small_talk.terms()
    shares = np.multiply(query.shares, [_SMALL_TALK_WORD if t in idle else 1 for t in query.terms])
    # Counted as if the store were a little larger: in a tiny one, no word would be rare.
    rarity = shares * [
        bm25.idf(statistics.frequencies[term] + 1, statistics.documents + _SMALL_STORE)
        for term in query.terms
    ]
    held = threads.nearby(columns, counts > 0, _NEIGHBOURS)
    share = held @ rarity / rarity.sum()
    words: Values = share * (held @ shares).clip(0, _MOST_WORDS)
    words /= np.sqrt(
        np.maximum(columns.lengths / np.where(columns.foreign, _LONG_IF_FOREIGN, _LONG), 1)
    )
    if not query.identifiers and len(query.terms) > 1:
        return words
    identifiers = [term in query.identifiers for term in query.terms]
    looked_up = counts[:, identifiers].any(axis=1)
    if len(query.terms) == 1 and query.terms[0] not in idle and query.shares[0] > COMMON:
        looked_up |= (counts[:, 0] > 0) & ~columns.threaded
    return np.where(looked_up, np.maximum(words, _LOOKED_UP), words)


def _circumstances(query: Query, measured: Features) -> Values:
    """What speaks for or against each card beside its cosine, in the same unit."""
    columns, author = measured.candidates.columns, measured.signals["author"]
    threaded = columns.threaded
    in_threads = _COSINE_BAR_IN_THREADS * min(_growth(measured, _FEW_MEMORIES) / 2, 1)
    values: Values = threaded * (_FOR_AUTHOR * author - in_threads)
    if about_oneself := traits.is_a_question_about_oneself(query.text):
        values += _FOR_ONESELF * threaded
    if (role := measured.signals["role"]).any():
        values -= _AGAINST_THE_OTHER_ROLE * (1 - role)
    if wants_advice := traits.asks_for_advice(query.text):
        values += _FOR_A_TASTE * _tastes(columns)
    # Small talk matches small talk, and a chat is full of it. Other models hear it in notes too.
    centre, vector = measured.candidates.small_talk, query.vector
    if centre is not None and vector is not None and centre.shape == vector.shape:
        exposed = threaded | (query.scale.usual_query is not None)
        excess = max(query.scale(float(centre @ vector)) - _CHATTY, 0)
        personal = about_oneself or wants_advice or author.any() or query.keywords.guess.is_foreign
        values -= exposed * excess * (_AGAINST_PERSONAL_CHAT if personal else _AGAINST_CHAT)
    return values


def _tastes(columns: Columns) -> Flags:
    """A preference bears on a request for advice, though the two seldom share a subject.

    In a chat, "I" is not enough to tell one.
    """
    types, which = distinct(columns.cards, "type")
    tastes: Flags = np.array([name == "preference" for name in types])[which]
    tastes |= columns.counts(traits.TASTES).any(axis=1)
    tastes |= columns.holds(traits.TASTES_IN_TWO_TERMS).any(axis=1)
    if not columns.threaded.all():
        tastes |= columns.counts(traits.OF_THE_SPEAKER).any(axis=1) & ~columns.threaded
    return tastes
