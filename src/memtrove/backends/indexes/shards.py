"""The keyword index's shards, and how they are searched as one.

Each is a tantivy index in a folder of its own. A space's documents lie in one numbered shard,
or wait in the shard `RECENT`, so erasing a user leaves the other shards as they are.
"""

import functools
import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np

from memtrove.backends.indexes.segments import Segments
from memtrove.model.arrays import Integers
from memtrove.model.filters import Filter, Space
from memtrove.model.records import Scored, Statistics

COUNT = 16
RECENT = "recent"
_NUMBERS = "numbers.npy"


def shard_of(space: int) -> str:
    return str(space % COUNT)


def read_numbers(snapshot: Path) -> dict[str, Integers]:
    """For each shard, every memory that was ever written to it, in order.

    A deleted document's terms stay in its segment, so only this list tells what a shard may hold.
    """
    # By name: `is_dir` would say no, and not raise, once a newer snapshot has replaced this one.
    shards = (each for each in snapshot.iterdir() if each.name == RECENT or each.name.isdigit())
    return {each.name: np.load(each / _NUMBERS) for each in shards}


def write_numbers(shard: Path, numbers: Integers) -> None:
    (shard / _NUMBERS).unlink(missing_ok=True)  # It may be a link to the last snapshot's.
    np.save(shard / _NUMBERS, numbers)


def count_segments(shard: Path) -> int:
    return len(json.loads((shard / "meta.json").read_bytes())["segments"])


class Shards:
    """A snapshot's shards. A search reads only those that can hold its spaces.

    Opening one takes milliseconds, so that waits until it is needed, unless *at_once*.
    """

    def __init__(self, snapshot: Path, *, at_once: bool) -> None:
        self._numbers = read_numbers(snapshot)
        self._segments = functools.cache(lambda name: Segments(snapshot / name))
        self._last = max((int(numbers[-1]) for numbers in self._numbers.values()), default=0)
        for name in self._numbers if at_once else ():
            self._segments(name)

    def mean_length(self, spaces: Sequence[Space]) -> float:
        """One for all shards that a search reads, so that their scores compare. Zero if none."""
        return next(filter(None, (each.mean_length for each in self._holding(spaces))), 0)

    def retire(self, number: int) -> None:
        """As `Segments.retire`."""
        for name, numbers in self._numbers.items() if number <= self._last else ():
            if numbers.take(numbers.searchsorted(number), mode="clip") == number:
                self._segments(name).retire(number)

    def statistics(self, terms: Collection[str], spaces: Sequence[Space]) -> list[Statistics]:
        """Each shard's share."""
        return [each.statistics(terms, spaces) for each in self._holding(spaces)]

    def match(self, terms: Mapping[str, float], where: Filter, limit: int) -> Scored:
        """The best *limit* of each shard."""
        hits: Scored = []
        spaces = where.spaces or ()
        for each in self._holding(spaces):
            hits += each.match(terms, where, limit, self.mean_length(spaces))
        return hits

    def _holding(self, spaces: Sequence[Space]) -> list[Segments]:
        names = dict.fromkeys([*(shard_of(space.code) for space in spaces), RECENT])
        return [self._segments(name) for name in names if name in self._numbers]
