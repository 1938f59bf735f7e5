"""Bringing the store in step with one file: adding, replacing and retiring its memories."""

from collections.abc import Mapping, Sequence

import attrs

from memtrove.engine.handle import Handle
from memtrove.engine.transaction import Transaction
from memtrove.model.batches import batched
from memtrove.model.filters import Filter, Space
from memtrove.model.memory import Memory
from memtrove.transfer import deciding
from memtrove.transfer.deciding import Decision, Outcome
from memtrove.transfer.job import Job
from memtrove.transfer.ledger import Ledger, Receipt, ids_in
from memtrove.transfer.readers import Found, Problem, Source

_BATCH = 500


@attrs.define
class Update:
    """One file's import. It learns only from finished commits, as a decision may be made twice."""

    job: Job
    source: Source
    ledger: Ledger | None
    receipts: dict[str, Receipt]
    pieces: dict[str, Memory]
    """What memtrove 0.1 made of the file, by id."""
    _gone: dict[str, Memory] = attrs.field(factory=dict, init=False)
    """When syncing, the memories whose records have left the file, each as it was imported."""
    _seen: set[str] = attrs.field(factory=set, init=False)
    _pages: int = attrs.field(default=0, init=False)
    _has_unread: bool = attrs.field(default=False, init=False)
    _has_refused: bool = attrs.field(default=False, init=False)

    def find_gone(self, present: set[str]) -> None:
        """*present* holds the fingerprints of the file's records.

        A memory that was there before the file, or that another file holds too, is only let go.
        """
        handle = self.job.handle
        if not (left := {p: receipt for p, receipt in self.receipts.items() if p not in present}):
            return
        others = (each for each in self.job.ledgers if each.origin != self.source.origin)
        held = ids_in(each for each in others if not each.is_missing)
        held |= {receipt.id for print_, receipt in self.receipts.items() if print_ in present}
        wanted = {
            receipt.id: receipt
            for receipt in left.values()
            if receipt.is_own and receipt.id not in held
        }
        private_to_others = set()
        for ids in batched(wanted, _BATCH):
            for record in reversed(handle.records(Filter(spaces=None, ids=ids, hidden=None))):
                id, space = record.memory.id, Space.of(record.memory)
                if space.owner not in ("", handle.agent):
                    private_to_others.add(id)
                elif space.code == wanted[id].space:
                    self._gone[id] = deciding.as_of(handle, record, wanted[id].version)
        for print_, receipt in left.items():
            if receipt.id not in self._gone and receipt.id not in private_to_others:
                del self.receipts[print_]

    def note_unread(self, problem: Problem) -> None:
        self._has_unread = True
        self.job.tally.problems.append(problem)

    def take(self, handle: Handle, batch: Sequence[tuple[str, Found]]) -> None:
        """Store records, given with their fingerprints, in the handle's project."""
        fresh: dict[str, Found] = {}
        for print_, found in batch:
            if print_ in self._seen or fresh.setdefault(print_, found) is not found:
                self.job.tally.counts["already_there"] += 1

        def decide(transaction: Transaction) -> tuple[dict[str, Outcome], dict[str, Receipt]]:
            decision = Decision(self.job, transaction, self.receipts, self._gone, self.pieces)
            outcomes = decision.make(fresh)
            page = {
                p: o.receipt
                for p, o in outcomes.items()
                if o.receipt and o.receipt != self.receipts.get(p)
            }
            if self.ledger and page:
                self.ledger.add_page(transaction, page, after=self._pages)
            return outcomes, page

        outcomes, page = self.job.commit(handle, decide)
        self.receipts |= page
        self._pages += bool(page)
        for print_, found in fresh.items():
            self._count(outcomes[print_], found.line)
            if outcomes[print_].receipt:
                self._seen.add(print_)
                self.job.tally.projects.add(handle.project)

    def finish(
        self, summary: Mapping[str, object], moved: Ledger | None, *, has_users: bool
    ) -> None:
        """Retire what has left the file, and note how things stand for the next import."""
        done = {self.receipts[print_].id for print_ in self._seen}
        if not self._has_unread:
            done |= self._retire(self._gone, done, is_reported=True)
            self._retire(self.pieces, done, is_reported=False)
        elif self._gone:
            self.source.note("Nothing was retired, since not all of the file could be read.")
        receipts = {p: e for p, e in self.receipts.items() if p in self._seen or e.id not in done}
        is_in_step = receipts.keys() == self._seen and not (self._has_unread or self._has_refused)

        def decide(transaction: Transaction) -> None:
            if moved:
                moved.erase(transaction)
            if self.ledger and (receipts or self.ledger.pages):
                # The report names the users, whom only the file knows: so it is read again.
                self.ledger.close(
                    transaction, receipts, {**summary, "is_in_step": is_in_step and not has_users}
                )

        self.job.commit(self.job.handle, decide)

    def _retire(
        self, olds: Mapping[str, Memory], spared: set[str], *, is_reported: bool
    ) -> set[str]:
        """Returns the ids of those that are out of the way now."""
        retired = set()
        for batch in batched([old for old in olds.values() if old.id not in spared], _BATCH):

            def decide(transaction: Transaction, batch: Sequence[Memory] = batch) -> list[Outcome]:
                return [Decision(self.job, transaction).retire(old, is_reported) for old in batch]

            for old, outcome in zip(batch, self.job.commit(self.job.handle, decide), strict=True):
                self._count(outcome, 1)
                retired |= set() if outcome.problem else {old.id}
        return retired

    def _count(self, outcome: Outcome, line: int) -> None:
        tally, name = self.job.tally, self.source.name
        for id in outcome.settled:
            self._gone.pop(id, None)
            self.pieces.pop(id, None)
        if outcome.problem:
            self._has_refused = True
            tally.problems.append(Problem(name, line, outcome.problem))
        elif outcome.memory:
            tally.count(
                "replaced" if outcome.old else "added", name, line, outcome.memory, outcome.old
            )
        elif outcome.receipt:
            tally.counts["already_there"] += 1
        for memory in outcome.retired:
            tally.count("retired", name, None, memory)
