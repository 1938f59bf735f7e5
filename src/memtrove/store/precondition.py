"""A view whose first change rests on a check by its caller."""

from collections.abc import Callable, Sequence
from typing import Any, cast

from memtrove.engine.core import Core
from memtrove.model.writes import Write


def checked(core: Core, check: Callable[[], object] | None) -> Core:
    """*core*, which calls *check* before each attempt to commit, until one succeeds.

    A commit fails if what it read has changed since. *check* runs between the reading and the
    commit, so it sees the very versions that are changed, though no lock is held.
    """
    return core if check is None else cast("Core", _Checked(core, check))


class _Checked:
    def __init__(self, core: Core, check: Callable[[], object]) -> None:
        vars(self).update(_core=core, _pending=[check])

    def commit(self, writes: Sequence[Write]) -> None:
        for check in self._pending:
            check()
        self._core.commit(writes)
        self._pending.clear()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._core, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._core, name, value)
