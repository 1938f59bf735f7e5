"""When to take a snapshot of an index that has to be copied whole for each."""

from memtrove.backends.indexes.checkpoints import BULK_COMMIT, Checkpointed
from memtrove.backends.indexes.replica import V
from memtrove.backends.indexes.snapshots import Snapshot


class CopiedWhole(Checkpointed[V]):
    """An index that is a table."""

    _BULK_SHARE = 1 / 6

    def flush(self) -> None:
        newest = self._snapshots.newest()
        if not (newest and self._is_recent_enough(newest)):
            super().flush()

    def _is_recent_enough(self, snapshot: Snapshot) -> bool:
        """A large table is rewritten for a bulk load, but not for a few single writes."""
        if not (changed := self._changed(snapshot.mark)):
            return False
        head, numbers = changed
        singly = len(numbers) <= BULK_COMMIT * (head.commits - snapshot.mark.commits)
        few = singly and len(numbers) < self._tuning.tolerated_tail(snapshot.mark.changes)
        return (
            few
            and not snapshot.is_partial
            and (snapshot == self._base or self._snapshots.is_intact(snapshot))
        )

    def _longest_tail(self, changes: int) -> int:
        """A snapshot copies the whole table, so a larger store takes one less often."""
        return max(2_048, self._tuning.tolerated_tail(changes))
