"""What speaks for a memory on its own. Each signal gives every card a value from 0 to 1."""

import math
from collections.abc import Mapping, Sequence
from datetime import date

import numpy as np

from memtrove.model.arrays import Integers, codes
from memtrove.model.records import Vectors
from memtrove.search.ranking.columns import Columns, Flags, Meanings, Values
from memtrove.search.ranking.query import Query
from memtrove.text import roles, traits
from memtrove.text.bm25 import K1, B
from memtrove.text.dates import Period

DAY = 86_400_000_000
EPOCH = date(1970, 1, 1)

_COMMON_PART = 0.9
"""How much of what all candidates share is taken out of the query's vector."""
_FEW_VECTORS = 10
_LATER_AUTHOR = 0.6
_NEAR_MISS, _DAYS_BEFORE, _DAYS_AFTER = 0.75, 3, 14
_MANY_FOR_CONTEXT, _LEAST_CONTEXT = 120, 0.3
_LOOK_UP = 2.4
"""Words: two, each of which may be a compound."""
_WELL_COVERED = 0.5
_SHORTEST, _LONGEST = 1 / 5, 2.5
_MANY_FOR_FORM, _LEAST_FORM = 50, 0.5
_STANDALONE = 0.7
"""The `length` and `substance` of a memory outside threads: someone thought it worth keeping."""
_OPENING_TURNS, _STANDALONE_OPENING = 4, 0.3
_TELLING = traits.QUESTION | traits.FIRST_PERSON | traits.NAME | traits.TIME


def keywords(counts: Values, idf: Values, relative_lengths: Values | None = None) -> Values:
    """BM25, as a share of the best. Without *relative_lengths*, all are of the mean length."""
    damping = K1 if relative_lengths is None else K1 * (1 - B + B * relative_lengths[:, None])
    scores: Values = (counts / (counts + damping) * idf).sum(axis=1)
    return scores / (scores.max() or 1.0)


def exact(counts: Values, marks: Sequence[float], words: float) -> Values:
    """Holding an identifier, or all of a short query: one point, shared among the cards that do.

    *marks* says for each term how much of an identifier it is. A query of a word or two looks
    something up by name. In a longer one, holding the last word too says little.
    """
    holds = counts > 0
    complete = holds.all(axis=1) & bool(marks)
    worth = (_LOOK_UP / max(words, _LOOK_UP)) ** 3
    best = np.where(complete, worth / (complete.sum() or 1), 0.0)
    if any(marks):
        best = np.maximum(best, (holds * (marks / np.maximum(holds.sum(axis=0), 1))).max(axis=1))
    return best


def phrase(columns: Columns, query: Query) -> Values:
    """The share of the query's pairs of terms that each card has side by side too."""
    values: Values = columns.holds(query.pairs).sum(axis=1) / max(len(query.pairs), 2)
    return values


def weight_of_keywords(counts: Values, idf: Values, is_identifier: Sequence[bool]) -> float:
    """How far keywords may count against meaning: little, if no card holds much of the query."""
    if any(is_identifier) and counts[:, np.array(is_identifier)].any():
        return 1.0
    covered = ((counts > 0) @ idf).max() / (idf.sum() or 1.0)
    return float(min(covered / _WELL_COVERED, 1.0) ** 2)


def distinctive(vector: Vectors, found: Vectors) -> Vectors:
    """*vector*, less most of what the candidates, which have a row each in *found*, share.

    A name or subject that all of them share draws the query to whichever says least besides.
    A few candidates tell little about what is common, so less is taken out for them.
    """
    if not len(found):
        return vector
    common = found.sum(axis=0)
    common = common / (math.sqrt(common @ common) or 1.0)
    part = _COMMON_PART * len(found) / (len(found) + _FEW_VECTORS)
    rest: Vectors = vector - part * (vector @ common) * common
    return rest / (math.sqrt(rest @ rest) or 1.0)


def meaning(found: Meanings, vector: Vectors | None) -> Values:
    """The nearness of each card's best chunk; NaN where either has no vector."""
    values = np.full(found.cards, np.nan)
    if len(found.rows) and vector is not None:
        # Not a matrix product, whose rounding depends on the row: equal vectors have to tie.
        nearness = np.vecdot(found.matrix, vector)
        values[found.rows] = np.maximum.reduceat(nearness, found.starts).clip(0, 1)
    return values


def spread_like(values: Values, model: Values) -> Values:
    """*values* in their own order, with the mean and the spread of *model*."""
    if np.isnan(values).all():
        return values
    standard = (values - np.nanmean(values)) / (np.nanstd(values) or 1.0)
    spread: Values = standard * np.nanstd(model) + np.nanmean(model)
    return spread.clip(0, 1)


def with_guesses(meaning: Values, keywords: Values) -> Values:
    """Credit a card that awaits its vectors with as much meaning as its keywords suggest."""
    if not (missing := np.isnan(meaning)).any():
        return meaning
    return np.where(missing, keywords * meaning[~missing].max(initial=0.0), meaning)


def named_authors(columns: Columns, query: Query) -> dict[str, tuple[str, ...]]:
    """The authors that *query* names, in its order, with the terms that name them."""
    places = []
    for index, author in enumerate(columns.authors):
        if author and not roles.role_of(author) and (place := query.place_of(author)):
            row = (columns.speakers == index).nonzero()[0][-1]
            if _is_meant(author, columns.cards.rows[row], query, place[1]):
                places.append((place, author))
    return {author: terms for (_, terms), author in sorted(places)}


def _is_meant(author: str, card: np.void, query: Query, terms: Sequence[str]) -> bool:
    """A person's name means the person. An agent's, such as "billing", is mostly a subject."""
    is_a_word = card["traits"] & traits.BY_AGENT or (
        not card["thread"] and author.islower() and set(terms).isdisjoint(query.names)
    )
    return not is_a_word or roles.is_quoted(author, query.text)


def role(columns: Columns, wanted: str) -> Values:
    """Whether each card is not from the other side of a chat between a user and an assistant."""
    sides = list(map(roles.role_of, columns.authors))
    if not any(sides):
        return np.zeros(len(columns))
    return np.array([side in (wanted, None) for side in sides], np.float64)[columns.speakers]


def author(columns: Columns, named: Mapping[str, tuple[str, ...]], names: Sequence[str]) -> Values:
    """A named person said it or, outside threads, is its first word. The first named leads."""
    first = next(iter(named.values()), None)
    credit: dict[str | None, float] = {
        name: 1.0 if terms == first else _LATER_AUTHOR for name, terms in named.items()
    }
    subjects = [term for terms in (names, *named.values()) for term in terms]
    values: Values = np.array([credit.get(name, 0.0) for name in columns.authors])[columns.speakers]
    # In other languages, a capital need not make a name, and a name changes its form.
    (alone,) = (~columns.threaded & ~columns.foreign & (columns.lengths > 0)).nonzero()
    if subjects and len(alone):
        firsts = columns.terms[columns.ends[alone] - columns.cards.rows["length"][alone]]
        values[alone[(firsts == codes(subjects)[:, None]).any(axis=0)]] = 1.0
    return values


def closeness(happened: Integers, periods: Sequence[Period]) -> Values:
    """Full within a period. It fades more slowly after one, since things are told afterwards."""
    if not periods:
        return np.zeros(len(happened))
    days = happened[:, None] // DAY
    first, last = np.array([[(day - EPOCH).days for day in period] for period in periods]).T
    away = np.maximum((first - days) / _DAYS_BEFORE, (days - last) / _DAYS_AFTER).min(axis=1)
    return np.where(away <= 0, 1.0, _NEAR_MISS * np.exp(-away.clip(0, 50)))


def own_match(keywords: Values, meaning: Values) -> Values:
    """How well each card matches by itself, as a share of the best."""
    return np.maximum(keywords, meaning / (meaning.max() or 1.0))


def weight_of_form(own: Values) -> Values:
    """How far a card's form (its length and traits) may count.

    Form picks the likelier among many that match alike. It counts little among few candidates,
    and less for a card that doesn't match by itself, lest a long neighbour beat a plain match.
    """
    return min(len(own) / _MANY_FOR_FORM, 1.0) * (_LEAST_FORM + (1 - _LEAST_FORM) * own)


def weight_of_context(own: Values, threaded: Flags) -> Values:
    """How far a turn may lean on its thread. Among few candidates, it must mostly match itself."""
    least = min(max(len(own) / _MANY_FOR_CONTEXT, _LEAST_CONTEXT), 1.0)
    return np.where(threaded, least + (1 - least) * own, 1.0)


def weight_of_date(match: Values, bits: Integers) -> Values:
    """How far a date may count. The day on which a timeless fact was stored only tips a balance."""
    return np.where(bits & traits.DATED, np.sqrt(match / (match.max() or 1.0)), match)


def has(bits: Integers, trait: int) -> Values:
    """Whether each card has *trait*."""
    return np.where(bits & trait, 1.0, 0.0)


def length(relative_lengths: Values, threaded: Flags) -> Values:
    """Grows with the logarithm of a turn's length, within bounds."""
    grown = np.log(relative_lengths.clip(_SHORTEST, _LONGEST) / _SHORTEST)
    return np.where(threaded, grown / np.log(_LONGEST / _SHORTEST), _STANDALONE)


def opening(columns: Columns) -> Values:
    """Falls with a turn's position. People say what they came to say at the start."""
    falling = 1 / (1 + columns.positions / _OPENING_TURNS)
    return np.where(columns.threaded, falling, _STANDALONE_OPENING)


def substance(bits: Integers, threaded: Flags) -> Values:
    """The share of four marks that a turn has: no question, first person, a name, a time."""
    marks = np.bitwise_count((bits ^ traits.QUESTION) & _TELLING)
    return np.where(threaded, marks / _TELLING.bit_count(), _STANDALONE)
