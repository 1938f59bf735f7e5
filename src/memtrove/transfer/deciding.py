"""What one commit of an import does with each record: nothing, add it, or replace a memory."""

from collections.abc import Mapping, Sequence

import attrs

from memtrove.engine.handle import Handle
from memtrove.engine.transaction import Transaction
from memtrove.errors import MemtroveError
from memtrove.memories import adding, drafts, editing
from memtrove.model import checks, places
from memtrove.model.filters import Filter, Space
from memtrove.model.memory import EventKind, Memory
from memtrove.model.records import Record
from memtrove.model.results import Disposition
from memtrove.transfer import ledger, pairing, remnants, repeats
from memtrove.transfer.job import Job
from memtrove.transfer.ledger import Receipt
from memtrove.transfer.readers import Found
from memtrove.transfer.readers.records import DERIVED_KEY
from memtrove.transfer.readers.values import folded
from memtrove.transfer.repeats import Draft, Known

_BY_IMPORT = "import"
"""The detail of the event that retires a memory, so that it comes back if its record does."""
_OVERRULE = "import with replace=True (--replace)"


@attrs.define
class Outcome:
    """What became of a record. With a receipt and no memory, it was already there."""

    receipt: Receipt | None = None
    memory: Memory | None = None
    old: Memory | None = None
    """What the memory was before, if it was replaced."""
    retired: Sequence[Memory] = ()
    problem: str | None = None
    settled: Sequence[str] = ()
    """The earlier memories that this record accounts for, which the import's end leaves alone."""
    is_masked: bool = False
    is_purged: bool = False


@attrs.frozen
class Decision:
    """Stages the writes of one commit. The mappings are those of `Update`, and are only read."""

    job: Job
    transaction: Transaction
    gone: Mapping[str, Memory] = attrs.Factory(dict)
    pieces: Mapping[str, Memory] = attrs.Factory(dict)

    def make(
        self, batch: Mapping[str, Found], receipts: Mapping[str, Receipt]
    ) -> dict[str, Outcome]:
        handle, outcomes = self.transaction.handle, self._unchanged(batch, receipts)
        rest = {key: found for key, found in batch.items() if key not in outcomes}
        new: dict[str, Draft] = {}
        for key, draft in repeats.drafted(handle, rest).items():
            if isinstance(draft, Draft):
                new[key] = draft
            else:
                outcomes[key] = Outcome(problem=str(draft))
        unknown = {key: draft.plain for key, draft in new.items() if not draft.known}
        claimed = {draft.known.record.memory.id for draft in new.values() if draft.known}
        pairs = pairing.pairs(unknown, (old for old in self.gone.values() if old.id not in claimed))
        # What an earlier release read otherwise. Without metadata, it may have been added by hand.
        read = {k: batch[k].formerly for k, d in new.items() if not d.known or d.known.differs}
        formers = {
            key: [as_of(handle, known.record, known.version)]
            for key, known in repeats.among(
                handle, {k: each for k, each in read.items() if each and "metadata" in each.fields}
            ).items()
        }
        pieces = remnants.within(self.pieces.values(), unknown)
        for key, draft in new.items():
            if draft.known and key not in formers:
                outcome = self._repeat(draft.record, draft.known)
            elif key in pairs:
                outcome = self._succeed(draft.record, self.gone[pairs[key]])
            else:
                outcome = self._upgrade(draft.record, formers.get(key) or pieces.get(key, []))
            outcome.is_masked = draft.record.memory != draft.plain
            outcomes[key] = outcome
        to_add = [key for key in new if not (outcomes[key].receipt or outcomes[key].problem)]
        results = adding.admit_each(self.transaction, [new[key].record for key in to_add])
        for outcome, added in zip((outcomes[key] for key in to_add), results, strict=True):
            if isinstance(added, MemtroveError):
                outcome.problem = str(added)
            elif added.disposition == Disposition.MATCHED:
                outcome.receipt = self._receipt(added.memory)
            else:
                outcome.receipt, outcome.memory = Receipt.of(added.memory), added.memory
        return outcomes

    def retire(self, old: Memory, is_reported: bool) -> Outcome:
        """Hide a memory that no record stands for, unless somebody has worked on it."""
        record = self._stored(old)
        if not record or record.hidden:
            return Outcome()
        if self._is_edited(record, old) and not (is_reported and self.job.replace):
            return Outcome(problem=_kept(old, "is gone", "retire") if is_reported else None)
        return Outcome(retired=[self._hide(record)])

    def _unchanged(
        self, batch: Mapping[str, Found], receipts: Mapping[str, Receipt]
    ) -> dict[str, Outcome]:
        """The records that have a receipt, whatever has been done to their memories since."""
        handle, outcomes = self.transaction.handle, {}
        stored = ledger.stored(handle, receipts.values())
        for key, receipt in receipts.items():
            if receipt not in stored:
                if not self.job.restore_purged:
                    outcomes[key] = Outcome(receipt, is_purged=True)
                continue
            record, text = stored[receipt], batch[key].fields["content"]
            # Another file may have replaced what has a key of its own.
            is_doubtful = record.memory.version != receipt.version and _has_own_key(record.memory)
            if not receipt.text:  # an earlier release took texts that differ in case for one
                first = as_of(handle, record, receipt.version).content
                is_doubtful |= first != text and folded(first) == folded(text)
            is_retired = record.hidden == EventKind.RETIRED
            if record.hidden == EventKind.FORGOTTEN or not (is_doubtful or is_retired):
                outcomes[key] = Outcome(receipt)
        return outcomes

    def _repeat(self, draft: Record, known: Known) -> Outcome:
        """The store has the record's text or its key."""
        record, memory = known.record, known.record.memory
        if record.hidden == EventKind.RETIRED:
            events = self.transaction.handle.storage.history(record)
            if [e.detail for e in events if e.kind == EventKind.RETIRED][-1:] == [_BY_IMPORT]:
                return attrs.evolve(self._replace(record, draft), old=None)
        if memory.id in self.gone:
            return self._succeed(draft, self.gone[memory.id])
        if not (known.differs and _has_own_key(memory)):
            return Outcome(self._receipt(memory, known.version))
        if self.job.replace:
            return self._replace(record, draft)
        # No other record has such a key. Claude's summaries and issues change all the time.
        if str(memory.key).startswith(("claude:", "beads:", *["mem0:"] * self.job.sync)):
            return self._succeed(draft, as_of(self.transaction.handle, record, known.version))
        return Outcome(
            problem=f"The key {checks.shown(memory.key)} belongs to memory {memory.id}, which "
            f"differs and was kept: to replace it, {_OVERRULE}."
        )

    def _succeed(self, draft: Record, old: Memory) -> Outcome:
        """The record is the next version of *old*. An empty outcome has it added instead."""
        if not (record := self._stored(old)):
            return Outcome()
        if record.hidden:  # what was forgotten stays so until its text changes
            if draft.memory.content == old.content:
                return Outcome(Receipt.of(old), settled=[old.id])
            return self._replace(record, draft) if _has_own_key(old) else Outcome()
        agrees = draft.memory.content == record.memory.content != old.content
        if self._is_edited(record, old) and not (agrees or self.job.replace):
            if places.of(old.metadata) and draft.memory.content == old.content:  # it only moved
                return Outcome(Receipt.of(old), settled=[old.id])
            return Outcome(problem=_kept(old, "has changed", "replace"), settled=[old.id])
        return self._replace(record, draft)

    def _upgrade(self, draft: Record, olds: Sequence[Memory]) -> Outcome:
        """Put the record in the place of what memtrove 0.1 made of it."""
        stored = [
            (old, record)
            for old in olds
            if (record := self._stored(old))
            and record.hidden in (None, EventKind.FORGOTTEN)
            and not places.of(record.memory.metadata)  # another record has taken it
        ]
        settled = [old.id for old, _ in stored]
        for old, record in stored:
            if record.hidden or self._is_edited(record, old):  # so the pieces stay as they are
                return Outcome(Receipt.of(old), settled=settled)
        records = [record for _, record in stored]
        is_in_place = records and Space.of(records[0].memory) == Space.of(draft.memory)
        outcome = self._replace(records.pop(0), draft) if is_in_place else Outcome()
        return attrs.evolve(outcome, retired=list(map(self._hide, records)), settled=settled)

    def _receipt(self, twin: Memory, version: int | None = None) -> Receipt:
        """A twin with nothing but its text in common may have been added by hand."""
        is_own = bool(twin.key or twin.metadata) or twin.id in self.job.holders
        return Receipt.of(twin, version, is_own=is_own)

    def _replace(self, old: Record, draft: Record) -> Outcome:
        record = drafts.replacing(old, draft.memory)
        self.transaction.save(record, old, EventKind.UPDATED)
        return Outcome(
            Receipt.of(record.memory), record.memory, old.memory, settled=[old.memory.id]
        )

    def _hide(self, record: Record) -> Memory:
        return editing.hide(self.transaction, record, EventKind.RETIRED, _BY_IMPORT).memory

    def _stored(self, memory: Memory) -> Record | None:
        where = Filter(spaces=[Space.of(memory)], ids=[memory.id], hidden=None)
        return next(map(self.transaction.latest, self.transaction.handle.records(where)), None)

    def _is_edited(self, record: Record, since: Memory) -> bool:
        return record.memory.version > since.version and any(
            event.kind in (EventKind.EDITED, EventKind.UPDATED)
            and event.memory.version > since.version
            for event in self.transaction.handle.storage.history(record)
        )


def as_of(handle: Handle, record: Record, version: int) -> Memory:
    """An earlier version of the record's memory."""
    if record.memory.version == version:
        return record.memory
    versions = (event.memory for event in handle.storage.history(record))
    return next((memory for memory in versions if memory.version == version), record.memory)


def _has_own_key(memory: Memory) -> bool:
    return memory.key is not None and not memory.key.startswith(DERIVED_KEY)


def _kept(old: Memory, what: str, verb: str) -> str:
    return (
        f"The record {checks.shown(old.content)} {what}, but its memory {old.id} has been edited "
        f"in the store since it was imported, and was kept: to {verb} it, {_OVERRULE}."
    )
