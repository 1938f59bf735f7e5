"""What all the steps of one import share."""

import collections
import functools
from collections.abc import Callable
from datetime import tzinfo
from typing import TypeVar

import attrs

from memtrove.engine import tombstones
from memtrove.engine.handle import Handle, Scope
from memtrove.engine.transaction import Transaction, transact
from memtrove.engine.upkeep import Progress
from memtrove.transfer import ledger
from memtrove.transfer.readers import Records, Source
from memtrove.transfer.remnants import Remnants
from memtrove.transfer.reports import Tally

T = TypeVar("T")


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
    restore_purged: bool

    def handle_on(self, project: str) -> Handle:
        handle = self.handle
        return Handle(handle.core, Scope(project, handle.agent, (), handle.given_secrets))

    @functools.cached_property
    def types(self) -> list[str]:
        return list(self.handle.core.settings().policies)

    def records(self, source: Source) -> Records:
        return Records(source, self.handle.limits, self.types, self.zone)

    @property
    def follows_changes(self) -> bool:
        """Whether a changed record replaces its memory. In a note, it always does."""
        return self.sync or self.format == "markdown"

    @functools.cached_property
    def salt(self) -> str:
        return self.commit(self.handle, lambda t: tombstones.salt_of(t, self.handle.project))

    @functools.cached_property
    def ledgers(self) -> list[ledger.Ledger]:
        """Those of all the files that the project had imported when this import began."""
        return ledger.all_of(self.handle, self.salt)

    @functools.cached_property
    def holders(self) -> dict[str, set[str]]:
        """For each imported memory's id, the paths of the files that hold it and still exist."""
        holders = collections.defaultdict[str, set[str]](set)
        for each in self.ledgers:
            for receipt in each.receipts.values():
                if receipt.is_own:
                    holders[receipt.id].update([] if each.is_missing else [each.origin])
        return holders

    @functools.cached_property
    def remnants(self) -> Remnants:
        return Remnants(self.handle)

    def commit(self, handle: Handle, decide: Callable[[Transaction], T]) -> T:
        """As `transact`, but a dry run writes and embeds nothing."""
        if self.dry_run:
            return decide(Transaction(handle, handle.core.settings(), handle.now(), None))
        return transact(handle, decide)
