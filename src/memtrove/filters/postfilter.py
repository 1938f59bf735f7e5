"""Conditions that no index can test, applied before the cut by asking the index for more."""

import itertools
from collections.abc import Callable, Collection, Sequence

import attrs

from memtrove.engine.handle import Handle
from memtrove.filters.conditions import Condition
from memtrove.model.batches import batched
from memtrove.model.records import Scored

_FIRST_DEPTH = 2
_GROWTH = 8
"""Each depth is this many times the last, so all together cost little more than the deepest."""
_BATCH = 2_000


def best_passing(
    ask: Callable[[int], Scored], limit: int, passing: Callable[[list[int]], Collection[int]]
) -> Scored:
    """The best *limit* that pass, or all of them. *ask* gives an index's best, to any depth."""
    depth = limit * _FIRST_DEPTH
    while True:
        answer, kept = ask(depth), Scored()
        for batch in batched(answer, _BATCH):
            passed = passing([number for number, _ in batch])
            kept += (each for each in batch if each[0] in passed)
            if len(kept) >= limit:
                return kept[:limit]
        if len(answer) < depth:
            return kept
        depth *= _GROWTH


@attrs.frozen
class PostFilter:
    """Tests memories against `where=`. It reads only their metadata, and each one's once."""

    _handle: Handle
    _conditions: Sequence[Condition]
    _verdicts: dict[int, bool] = attrs.field(factory=dict, init=False)

    def passing(self, numbers: Sequence[int]) -> set[int]:
        if not self._conditions:
            return set(numbers)
        handle, verdicts = self._handle, self._verdicts
        if unknown := list(itertools.filterfalse(verdicts.__contains__, numbers)):
            where = handle.visible(numbers=unknown, hidden=None)
            found = handle.storage.values(where, "metadata")
            for number in unknown:
                metadata = found.get(number, {})
                verdicts[number] = all(each.holds(metadata) for each in self._conditions)
        return set(filter(verdicts.__getitem__, numbers))

    def best(self, ask: Callable[[int], Scored], limit: int) -> Scored:
        return best_passing(ask, limit, self.passing) if self._conditions else ask(limit)
