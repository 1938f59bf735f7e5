"""What a `Countable` storage reports."""

import collections
from collections.abc import Iterable
from typing import NamedTuple

from memtrove.model.filters import Space
from memtrove.model.records import Card


class SpaceTotal(NamedTuple):
    """The totals of a space that holds memories, even if all are hidden or expired."""

    space: Space
    live: int
    confirmed: int | None
    """The latest `Card.confirmed` among the live ones."""


class ThreadTotal(NamedTuple):
    """The matches that share an `Entry.thread`."""

    number: int
    """The highest of their numbers."""
    matches: int
    happened: int
    """The latest `Entry.happened`."""


def of_spaces(members: Iterable[tuple[Space, int | None]]) -> list[SpaceTotal]:
    """Sum up each memory's space and when it was confirmed, which is `None` unless it is live."""
    spaces: dict[Space, list[int]] = collections.defaultdict(list)
    for space, confirmed in members:
        spaces[space] += [] if confirmed is None else [confirmed]
    return [SpaceTotal(space, len(live), max(live, default=None)) for space, live in spaces.items()]


def of_threads(cards: Iterable[Card]) -> list[ThreadTotal]:
    threads = collections.defaultdict(list)
    for card in cards:
        threads[card.thread].append(card)
    return [
        ThreadTotal(max(c.number for c in members), len(members), max(c.happened for c in members))
        for thread, members in threads.items()
        if thread is not None
    ]
