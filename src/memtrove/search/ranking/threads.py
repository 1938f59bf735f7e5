"""What speaks for a memory in the turns around it.

A memory outside threads is its own context, and so loses nothing for having no neighbours.
"""

import numpy as np

from memtrove.search.ranking import signals
from memtrove.search.ranking.columns import Columns, Flags, Values
from memtrove.text import traits

_STEPS = np.array([step for step in range(-8, 9) if step])
"""The turns on each side that can count."""
_FADES_FORWARD, _FADES_BACK = 100, 50
"""The distance in terms over which a word's weight falls to 1/e: a subject lingers once raised."""
_NEIGHBOUR = 0.8
_LONG = 3
"""A text of more than this many mean lengths has its counts thinned."""


def best(columns: Columns, values: Values) -> Values:
    """The best value in each card's thread."""
    return np.maximum.reduceat(values, columns.starts)[columns.groups]


def coverage(columns: Columns, counts: Values, idf: Values) -> Values:
    """BM25 of each card's thread, as far as it is among the cards, as a share of the best."""
    return signals.keywords(np.add.reduceat(counts, columns.starts), idf)[columns.groups]


def window(columns: Columns, counts: Values, idf: Values, mean_length: float) -> Values:
    """BM25 of a card together with its surroundings, as a share of the best.

    Distance is counted in terms, not turns, so that many short messages act like a few long ones.
    """
    lengths, positions, groups = columns.lengths, columns.positions, columns.groups
    own = counts / np.maximum(lengths / (_LONG * mean_length), 1)[:, None]
    if not columns.has_neighbours:
        return signals.keywords(own, idf)
    spaced = lengths.copy()
    spaced[1:] += np.maximum(positions[1:] - positions[:-1] - 1, 0) * mean_length  # unseen turns
    middles = spaced.cumsum() - lengths / 2
    # Few cards hold a term, so each of those gives to the turns within its reach.
    givers, terms = (each[:, None] for each in own.nonzero())
    aimed_at = givers + _STEPS
    takers = aimed_at % len(columns)
    apart = middles[takers] - middles[givers]
    fading = np.exp(np.minimum(apart / -_FADES_FORWARD, apart / _FADES_BACK))
    reached = (takers == aimed_at) & (groups[takers] == groups[givers])
    cells, gifts = terms * len(columns) + takers, own[givers, terms] * fading * reached
    around = np.bincount(cells.ravel(), gifts.ravel(), own.size).reshape(own.shape, order="F")
    return signals.keywords(own + _NEIGHBOUR * around, idf)


def nearby(columns: Columns, held: Flags, turns: int) -> Flags:
    """What each card (a row) holds itself, or a neighbour within so many *turns* does."""
    around, groups, positions = held.copy("K"), columns.groups, columns.positions
    for step in range(1, turns + 1) if columns.has_neighbours else ():
        close = positions[step:] - positions[:-step] <= turns
        linked = (close & (groups[step:] == groups[:-step]))[:, None]
        around[step:] |= held[:-step] & linked
        around[:-step] |= held[step:] & linked
    return around


def reply(columns: Columns, keywords: Values) -> Values:
    """The `keywords` of the question that ended the previous author's run of turns."""
    values = np.zeros(len(columns))
    if not columns.has_neighbours:
        return values
    groups, positions, speakers = columns.groups, columns.positions, columns.speakers
    follows = (groups[1:] == groups[:-1]) & (positions[1:] - positions[:-1] == 1)
    is_named = np.array([author is not None for author in columns.authors])
    goes_on = follows & (speakers[1:] == speakers[:-1]) & is_named[speakers[1:]]
    values[1:] = keywords[:-1] * (follows & (columns.traits[:-1] & traits.QUESTION > 0))
    run_starts = np.arange(len(columns))
    run_starts[1:][goes_on] = 0
    return values[np.maximum.accumulate(run_starts)]
