"""Bringing the store in step with one file: adding, replacing and retiring its memories.

A file that has not changed is only hashed, unless it names users. A retired memory comes back if
its record does, and one that another imported file holds too is not retired. A sync retires the
memories of a note that was deleted from its folder, or that git ignores by now.
"""

from collections.abc import Mapping, Sequence
from typing import Self

import attrs

from memtrove.engine.handle import Handle
from memtrove.engine.transaction import Transaction
from memtrove.model.batches import batched
from memtrove.model.filters import Space
from memtrove.model.memory import Memory
from memtrove.transfer import deciding, ledger, owners
from memtrove.transfer.deciding import Decision, Outcome
from memtrove.transfer.job import Job
from memtrove.transfer.ledger import Ledger, Receipt
from memtrove.transfer.readers import Found, Problem
from memtrove.transfer.readers.values import words
from memtrove.transfer.reports import Action
from memtrove.transfer.survey import Prints, Survey, key_in

BATCH = 500


@attrs.define
class Update:
    """One file's import. It learns only from finished commits, as a decision may be made twice."""

    job: Job
    survey: Survey
    renamed: Ledger | None
    """The ledger of the missing file that this new one used to be."""
    receipts: dict[str, Receipt]
    pieces: dict[str, Memory]
    """What memtrove 0.1 made of the file, by id."""
    gone: dict[str, Memory] = attrs.Factory(dict)
    """The memories whose records have left the file, each as it was imported."""
    seen: set[str] = attrs.Factory(set)
    pages: int = 0
    has_unread: bool = False
    has_refused: bool = False
    has_added: bool = False

    @classmethod
    def begin(cls, job: Job, survey: Survey, renamed: Ledger | None) -> Self:
        receipts = dict(survey.ledger.receipts)
        if renamed:  # its memories name the former file, so each is replaced
            receipts |= {f"moved {key}": receipt for key, receipt in renamed.receipts.items()}
        elif survey.source.origin:
            receipts |= {f"moved {each.id}": each for each in survey.outdated}
        pieces = {memory.id: memory for memory in survey.pieces if memory.id not in job.holders}
        update = cls(job, survey, renamed, receipts, pieces)
        if job.follows_changes and survey.source.origin:
            update._find_gone(survey.hashes)
        return update

    def _find_gone(self, present: set[str]) -> None:
        """A memory that was there before the file, or that another file holds too, is let go.

        The receipt of one that was purged stays, in case its record comes back.
        """
        handle, holders, origin = self.job.handle, self.job.holders, self.survey.ledger.origin
        left = {key: receipt for key, receipt in self.receipts.items() if key not in present}
        kept = {receipt.id for key, receipt in self.receipts.items() if key in present}
        stored = ledger.stored(handle, left.values())
        for key, receipt in left.items():
            record = stored.get(receipt)
            if not record or Space.of(record.memory).owner not in ("", handle.agent):
                continue
            is_held = any(path != origin for path in holders.get(receipt.id, ()))
            if receipt.is_own and not is_held and receipt.id not in kept:
                self.gone[receipt.id] = deciding.as_of(handle, record, receipt.version)
            else:
                del self.receipts[key]
                if receipt.id not in kept:
                    holders.get(receipt.id, set()).discard(origin)

    def take(self, handle: Handle, batch: Sequence[Found]) -> None:
        """Store records in the handle's project."""
        job = self.job
        fresh: dict[str, Found] = {}
        texts = {}
        for found in batch:
            prints = Prints.of(job, found)
            key = key_in(job, handle.project, prints.whole)
            if key in self.seen or key in fresh:
                job.counts["already_there"] += 1
            else:
                fresh[key], texts[key] = found, key_in(job, handle.project, prints.text)
        new = {key: found for key, found in fresh.items() if key not in self.receipts}
        inherited = {key: self.survey.inherited[key] for key in new if key in self.survey.inherited}
        if handle.project != job.handle.project:
            inherited = owners.bring_home(job, handle, new, inherited)
        known = {key: self.receipts[key] for key in fresh if key not in new} | inherited

        def decide(transaction: Transaction) -> tuple[dict[str, Outcome], dict[str, Receipt]]:
            outcomes = Decision(job, transaction, self.gone, self.pieces).make(fresh, known)
            given = {k: o.receipt._replace(text=texts[k]) for k, o in outcomes.items() if o.receipt}
            page = {key: each for key, each in given.items() if each != self.receipts.get(key)}
            if page:
                self.survey.ledger.add_page(transaction, page, after=self.pages)
            return outcomes, page

        outcomes, page = job.commit(handle, decide)
        self.receipts |= page
        self.pages += bool(page)
        for key, found in fresh.items():
            self._count(outcomes[key], found.line)
            if receipt := outcomes[key].receipt:
                self.seen.add(key)
                job.projects.add(handle.project)
                if receipt.is_own and self.survey.source.origin:
                    job.holders[receipt.id].add(self.survey.source.origin)

    def finish(self) -> None:
        """Retire what has left the file, and note how things stand for the next import.

        Without sync, that is only done for a note that has gained a record, which may be the
        same statement in other words.
        """
        job, survey = self.job, self.survey
        done = {self.receipts[key].id for key in self.seen}
        retires = job.sync or (job.follows_changes and self.has_added)
        if not self.has_unread:
            done |= self._retire(self.gone if retires else self._recut(), done, is_reported=True)
            self._retire(self.pieces, done, is_reported=False)
        elif self.gone and retires:
            survey.source.note("Nothing was retired, since not all of the file could be read.")
        receipts = {k: r for k, r in self.receipts.items() if k in self.seen or r.id not in done}
        # The report names the users, whom only the file knows: so such a file is read again.
        is_read_again = self.has_unread or self.has_refused or any(survey.prints)
        is_in_step = (retires or receipts.keys() == self.seen) and not is_read_again
        summary = survey.summary | {"count": survey.count, "is_in_step": is_in_step}

        def decide(transaction: Transaction) -> None:
            if self.renamed:
                self.renamed.close(transaction, {}, {})
            survey.ledger.close(transaction, receipts, summary)

        job.commit(job.handle, decide)

    def _recut(self) -> dict[str, Memory]:
        """The gone memories that are still in the note, which an earlier reader cut otherwise."""
        survey = self.survey
        if not self.gone or survey.ledger.summary.get("manner") == survey.summary["manner"]:
            return {}
        with survey.source.text() as file:
            written = words(file.read())
        return {id: old for id, old in self.gone.items() if words(old.content) <= written}

    def _retire(
        self, olds: Mapping[str, Memory], spared: set[str], *, is_reported: bool
    ) -> set[str]:
        """Returns the ids of those that were retired."""
        retired: set[str] = set()
        for batch in batched([old for old in olds.values() if old.id not in spared], BATCH):

            def decide(transaction: Transaction, batch: Sequence[Memory] = batch) -> list[Outcome]:
                return [Decision(self.job, transaction).retire(old, is_reported) for old in batch]

            for outcome in self.job.commit(self.job.handle, decide):
                self._count(outcome, 1)
                retired.update(memory.id for memory in outcome.retired)
        return retired

    def _count(self, outcome: Outcome, line: int) -> None:
        job, name = self.job, self.survey.source.name
        for id in outcome.settled:
            self.gone.pop(id, None)
            self.pieces.pop(id, None)
        if outcome.problem:
            self.has_refused = True
            job.problems.append(Problem(name, line, outcome.problem))
        elif outcome.memory:
            self.has_added |= not outcome.old
            action: Action = "replaced" if outcome.old else "added"
            job.count(action, name, line, outcome.memory, outcome.old)
            job.counts["masked"] += outcome.is_masked
        elif outcome.receipt:
            job.counts["already_there"] += 1
            job.counts["purged"] += outcome.is_purged
        for memory in outcome.retired:
            job.count("retired", name, None, memory)
