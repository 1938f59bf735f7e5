"""What all the steps of one import share."""

import contextlib
import functools
from collections.abc import Callable
from datetime import tzinfo
from typing import TypeVar

import attrs

from memtrove.engine.handle import Handle, Scope
from memtrove.engine.transaction import Transaction, transact
from memtrove.engine.upkeep import Progress
from memtrove.transfer import ledger
from memtrove.transfer.readers import Records, Source
from memtrove.transfer.remnants import Remnants
from memtrove.transfer.reports import Tally

T = TypeVar("T")


class _Rehearsed(Exception):
    """Leaves a transaction before it commits."""


@attrs.frozen
class Job:
    """The arguments of `import_memories`, checked, and its report in the making."""

    handle: Handle
    format: str
    zone: tzinfo | None
    progress: Progress
    tally: Tally
    everything: bool
    replace: bool
    sync: bool
    dry_run: bool

    def handle_on(self, project: str) -> Handle:
        return Handle(self.handle.core, Scope.parse(project, self.handle.agent, ()))

    @functools.cached_property
    def types(self) -> list[str]:
        return list(self.handle.core.settings().policies)

    def records(self, source: Source) -> Records:
        return Records(source, self.handle.limits, self.types, self.zone)

    @functools.cached_property
    def ledgers(self) -> list[ledger.Ledger]:
        """Those of all the files that the project has imported, read when first needed."""
        return ledger.all_of(self.handle)

    @functools.cached_property
    def imported_ids(self) -> set[str]:
        return ledger.ids_in(self.ledgers)

    @functools.cached_property
    def remnants(self) -> Remnants:
        return Remnants(self.handle)

    def commit(self, handle: Handle, decide: Callable[[Transaction], T]) -> T:
        """As `transact`, but a dry run writes and embeds nothing."""
        if not self.dry_run:
            return transact(handle, decide)
        results = []

        def rehearse(transaction: Transaction) -> None:
            results.append(decide(transaction))
            raise _Rehearsed

        with contextlib.suppress(_Rehearsed):
            transact(handle, rehearse)
        return results[0]
