"""What all the steps of one import share."""

import collections
import functools
from collections.abc import Callable
from datetime import tzinfo
from typing import TypeVar

import attrs

from memtrove.engine.handle import Handle, Scope
from memtrove.engine.transaction import Transaction, transact
from memtrove.maintenance import tombstones
from memtrove.maintenance.upkeep import Progress
from memtrove.model.memory import Memory
from memtrove.text.plurals import counted
from memtrove.transfer import ledger
from memtrove.transfer.readers import Problem, Records, Source
from memtrove.transfer.remnants import Remnants
from memtrove.transfer.reports import Action, Change, ImportReport

T = TypeVar("T")

_SHOWN = 200
_REMARKS = {
    "masked": 'Secrets were masked in {}. To keep them, use secrets="keep" (--secrets).',
    "moved": "Moved to their users: {} that an earlier import had put in another project.",
    "purged": "Left out: {} that had been purged. See restore_purged (--restore-purged).",
}


@attrs.define(slots=False)
class Job:
    """The arguments of `import_memories`, checked, and its report in the making."""

    handle: Handle
    format: str
    zone: tzinfo | None
    progress: Progress
    everything: bool
    replace: bool
    sync: bool
    dry_run: bool
    restore_purged: bool
    counts: collections.Counter[str] = attrs.Factory(collections.Counter)
    projects: set[str] = attrs.Factory(set)
    users: dict[str, str] = attrs.Factory(dict)
    problems: list[Problem] = attrs.Factory(list)
    notes: list[str] = attrs.Factory(list)
    changes: list[Change] = attrs.Factory(list)

    def handle_on(self, project: str) -> Handle:
        handle = self.handle
        return handle.on(Scope(project, handle.agent, (), handle.given_secrets))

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
        """As `transact`, but it leaves the vectors for later, and a dry run writes nothing."""
        if self.dry_run:
            return decide(Transaction(handle, handle.core.settings(), handle.now(), None))

        def deferring(transaction: Transaction) -> T:
            transaction.defers = True
            return decide(transaction)

        return transact(handle, deferring)

    def count(
        self, action: Action, source: str, line: int | None, new: Memory, old: Memory | None = None
    ) -> None:
        self.counts[action] += 1
        if self.dry_run or action != "added":
            change = Change(
                action=action,
                source=source,
                line=line,
                text=new.content[:_SHOWN],
                previous=old.content[:_SHOWN] if old else None,
                id=None if action == "added" else new.id,
            )
            self.changes.append(change)

    def report(self) -> ImportReport:
        remarks = (
            text.format(counted(self.counts[name]))
            for name, text in _REMARKS.items()
            if self.counts[name]
        )
        return ImportReport(
            format=self.format,
            added=self.counts["added"],
            replaced=self.counts["replaced"],
            already_there=self.counts["already_there"],
            retired=self.counts["retired"],
            projects=tuple(sorted(self.projects)),
            users=self.users,
            problems=tuple(sorted(self.problems, key=lambda each: (each.source, each.line))),
            masked=self.counts["masked"],
            notes=(*self.notes, *remarks),
            changes=tuple(self.changes),
            dry_run=self.dry_run,
        )
