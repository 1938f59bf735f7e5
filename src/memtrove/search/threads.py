"""What speaks for a memory in the turns around it.

Cards come in `reading_order`. A memory outside threads is a thread of one: it is its own context,
and so loses nothing for having no neighbours.
"""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from memtrove.model.records import Card
from memtrove.search import signals
from memtrove.search.signals import Values
from memtrove.text import traits

_STEPS = np.array([step for step in range(-8, 9) if step])
"""The turns on each side that can count."""
_FADES_FORWARD, _FADES_BACK = 100, 50
"""The distance in terms over which a word's weight falls to 1/e: a subject lingers once raised."""
_NEIGHBOUR = 0.8
_LONG = 3
"""A text of more than this many mean lengths has its counts thinned."""


def reading_order(cards: Iterable[Card]) -> list[Card]:
    """Thread by thread, each in order."""
    return sorted(cards, key=lambda card: (card.thread or 0, card.position or 0, card.number))


def groups(cards: Sequence[Card]) -> NDArray[np.int64]:
    """For each card, the index of its thread."""
    threads = [card.thread for card in cards]
    before = [None, *threads]
    starts = [now is None or now != then for then, now in zip(before, threads, strict=False)]
    return np.cumsum([-1, *starts], dtype=np.int64)[1:]


def best(values: Values, groups: NDArray[np.int64]) -> Values:
    """The best value in each card's thread."""
    return np.maximum.reduceat(values, _starts(groups))[groups]


def coverage(counts: Values, idf: Values, groups: NDArray[np.int64]) -> Values:
    """BM25 of each card's thread, as far as it is among the cards, as a share of the best."""
    totals = np.add.reduceat(counts, _starts(groups))
    return signals.keywords(totals, idf, np.ones(len(totals)))[groups]


def window(
    cards: Sequence[Card],
    groups: NDArray[np.int64],
    counts: Values,
    idf: Values,
    mean_length: float,
) -> Values:
    """BM25 of a card together with its surroundings, as a share of the best.

    Distance is counted in terms, not turns, so that many short messages act like a few long ones.
    """
    lengths = np.array([card.length for card in cards], np.float64)
    own = counts / np.maximum(lengths / (_LONG * mean_length), 1)[:, None]
    around = np.zeros_like(own)
    if groups[-1] + 1 < len(cards):
        positions = np.array([card.position or 0 for card in cards])
        unseen = (np.diff(positions, prepend=0) - 1).clip(0)
        middles = np.cumsum(lengths + unseen * mean_length) - lengths / 2
        # Few cards hold a term, so each of those gives to the turns within its reach.
        givers, terms = (each[:, None] for each in np.nonzero(own))
        takers = (givers + _STEPS).clip(0, len(cards) - 1)
        apart = middles[takers] - middles[givers]
        fading = np.exp(-np.maximum(apart / _FADES_FORWARD, -apart / _FADES_BACK))
        reached = (takers == givers + _STEPS) & (groups[takers] == groups[givers])
        cells, gifts = takers * len(idf) + terms, own[givers, terms] * fading * reached
        around += np.bincount(cells.ravel(), gifts.ravel(), own.size).reshape(own.shape)
    return signals.keywords(own + _NEIGHBOUR * around, idf, np.ones(len(cards)))


def nearby(cards: Sequence[Card], held: NDArray[np.bool_], turns: int) -> NDArray[np.bool_]:
    """What each card (a row) holds itself, or a neighbour within so many *turns* does."""
    around, threads = held.copy(), groups(cards)
    if threads[-1] + 1 < len(cards):
        positions = np.array([card.position or 0 for card in cards])
        for step in range(1, turns + 1):
            close = positions[step:] - positions[:-step] <= turns
            linked = (close & (threads[step:] == threads[:-step]))[:, None]
            around[step:] |= held[:-step] & linked
            around[:-step] |= held[step:] & linked
    return around


def reply(cards: Sequence[Card], keywords: Values) -> Values:
    """The `keywords` of the question that ended the previous author's run of turns."""
    values = np.zeros(len(cards))
    asked = 0.0
    for row, (then, now) in enumerate(itertools.pairwise(cards), 1):
        if now.thread is None or now.thread != then.thread or now.position != _next(then):
            asked = 0.0
        elif now.author != then.author or now.author is None:
            asked = keywords[row - 1] if then.traits & traits.QUESTION else 0.0
        values[row] = asked
    return values


def _starts(groups: NDArray[np.int64]) -> NDArray[np.intp]:
    return groups.searchsorted(np.arange(groups[-1] + 1))


def _next(card: Card) -> int:
    return (card.position or 0) + 1
