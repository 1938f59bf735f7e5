"""What one commit of an import does with each record: nothing, add it, or replace a memory."""

from collections.abc import Iterator, Mapping, Sequence

import attrs

from memtrove.engine.handle import Handle
from memtrove.engine.transaction import Transaction
from memtrove.errors import MemtroveError
from memtrove.memories import adding, drafts, editing
from memtrove.memories.drafts import NewMemory
from memtrove.model import checks, places
from memtrove.model.filters import Filter, Space
from memtrove.model.memory import EventKind, Memory
from memtrove.model.records import Record
from memtrove.model.results import Disposition
from memtrove.transfer import pairing, remnants
from memtrove.transfer.job import Job
from memtrove.transfer.ledger import Receipt
from memtrove.transfer.readers import Found
from memtrove.transfer.readers.records import DERIVED_KEY, keep
from memtrove.transfer.repeats import Known, recognise

_BY_IMPORT = "import"
"""The detail of the event that retires a memory, so that it comes back if its record does."""
_OVERRULE = "import with replace=True (--replace)"


@attrs.frozen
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


@attrs.frozen
class Decision:
    """Stages the writes of one commit. The mappings are those of `Update`, and are only read."""

    job: Job
    transaction: Transaction
    receipts: Mapping[str, Receipt] = attrs.Factory(dict)
    gone: Mapping[str, Memory] = attrs.Factory(dict)
    pieces: Mapping[str, Memory] = attrs.Factory(dict)

    def make(self, batch: Mapping[str, Found]) -> dict[str, Outcome]:
        handle = self.transaction.handle
        outcomes = self._unchanged(batch)
        new: dict[str, Record] = {}
        knowns: dict[str, Known | None] = {}
        for print_, draft, known in _drafted(
            handle, {p: batch[p] for p in batch if p not in outcomes}
        ):
            if isinstance(draft, MemtroveError):
                outcomes[print_] = Outcome(problem=str(draft))
            else:
                new[print_], knowns[print_] = draft, known
        unknown = {p: draft.memory for p, draft in new.items() if not knowns[p]}
        claimed = {known.record.memory.id for known in knowns.values() if known}
        pairs = pairing.pairs(unknown, (old for old in self.gone.values() if old.id not in claimed))
        formers = self._formers({p: batch[p] for p, k in knowns.items() if not k or k.differs})
        pieces = remnants.within(self.pieces.values(), unknown)
        to_add: dict[str, Outcome] = {}
        for print_, draft in new.items():
            if (known := knowns[print_]) and print_ not in formers:
                outcome: Outcome | None = self._repeat(draft, known)
            elif print_ in pairs:
                outcome = self._succeed(draft, self.gone[pairs[print_]])
            else:
                outcome = self._upgrade(draft, formers.get(print_) or pieces.get(print_, []))
            if outcome and (outcome.receipt or outcome.problem):
                outcomes[print_] = outcome
            else:
                to_add[print_] = outcome or Outcome()
        return outcomes | self._add({print_: new[print_] for print_ in to_add}, to_add)

    def retire(self, old: Memory, is_reported: bool) -> Outcome:
        """Hide a memory that no record stands for, unless somebody has worked on it."""
        record = self._stored(old)
        if not record or record.hidden:
            return Outcome()
        if self._is_edited(record, old) and not (is_reported and self.job.replace):
            return Outcome(problem=_kept(old, "is gone", "retire") if is_reported else None)
        return Outcome(retired=[self._hide(record)])

    def _unchanged(self, batch: Mapping[str, Found]) -> dict[str, Outcome]:
        """The records that the ledger knows, whatever has been done to their memories since."""
        handle = self.transaction.handle
        receipts = {print_: self.receipts[print_] for print_ in batch if print_ in self.receipts}
        where = handle.own(ids={receipt.id for receipt in receipts.values()}, hidden=None)
        stored = {r.memory.id: r for r in handle.records(where)} if receipts else {}
        return {
            print_: Outcome(receipt)
            for print_, receipt in receipts.items()
            if (record := stored.get(receipt.id))
            and record.hidden != EventKind.RETIRED
            # Another file may have replaced what has a key of its own.
            and (record.memory.version == receipt.version or not _has_own_key(record.memory))
        }

    def _repeat(self, draft: Record, known: Known) -> Outcome | None:
        """The store has the record's text or its key."""
        record, memory = known.record, known.record.memory
        if record.hidden == EventKind.RETIRED and self._was_retired_by_import(record):
            return attrs.evolve(self._replace(record, draft), old=None)
        if memory.id in self.gone:
            return self._succeed(draft, self.gone[memory.id])
        if not (known.differs and _has_own_key(memory)):
            return Outcome(self._receipt(memory, known.version))
        if self.job.replace:
            return self._replace(record, draft)
        if self.job.sync and str(memory.key).startswith("mem0:"):  # no other record has that id
            return self._succeed(draft, as_of(self.transaction.handle, record, known.version))
        return Outcome(
            problem=f"The key {checks.shown(memory.key)} belongs to memory {memory.id}, which "
            f"differs and was kept: to replace it, {_OVERRULE}."
        )

    def _succeed(self, draft: Record, old: Memory) -> Outcome | None:
        """The record is the next version of *old*. `None` if it is to be added instead."""
        if not (record := self._stored(old)):
            return None
        if record.hidden:  # what was forgotten stays so until its text changes
            if draft.memory.content == old.content:
                return Outcome(Receipt.of(old), settled=[old.id])
            return self._replace(record, draft) if _has_own_key(old) else None
        agrees = draft.memory.content == record.memory.content != old.content
        if self._is_edited(record, old) and not (agrees or self.job.replace):
            return Outcome(problem=_kept(old, "has changed", "replace"), settled=[old.id])
        return self._replace(record, draft)

    def _upgrade(self, draft: Record, olds: Sequence[Memory]) -> Outcome | None:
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
        outcome = Outcome()
        if records and Space.of(records[0].memory) == Space.of(draft.memory):
            outcome = self._replace(records.pop(0), draft)
        return attrs.evolve(outcome, retired=list(map(self._hide, records)), settled=settled)

    def _formers(self, batch: Mapping[str, Found]) -> dict[str, list[Memory]]:
        """What these records became when read otherwise, or into the importing project."""
        parent, has_moved = (
            self.job.handle,
            self.transaction.handle.project != self.job.handle.project,
        )
        read = {
            print_: former
            for print_, found in batch.items()
            if (former := found.formerly)
            and (has_moved or former.fields != found.fields)
            and "metadata" in former.fields  # or it could be a memory that was added by hand
        }
        return {
            print_: [as_of(parent, known.record, known.version)]
            for print_, _, known in _drafted(parent, read)
            if known and not known.differs
        }

    def _add(self, new: Mapping[str, Record], so_far: Mapping[str, Outcome]) -> dict[str, Outcome]:
        outcomes = {}
        results = adding.admit_each(self.transaction, [*new.values()]) if new else []
        for print_, added in zip(new, results, strict=True):
            if isinstance(added, MemtroveError):
                outcome = attrs.evolve(so_far[print_], problem=str(added))
            elif added.disposition == Disposition.MATCHED:
                outcome = attrs.evolve(so_far[print_], receipt=self._receipt(added.memory))
            else:
                outcome = attrs.evolve(
                    so_far[print_], receipt=Receipt.of(added.memory), memory=added.memory
                )
            outcomes[print_] = outcome
        return outcomes

    def _receipt(self, twin: Memory, version: int | None = None) -> Receipt:
        """A twin with nothing but its text in common may have been added by hand."""
        is_own = bool(twin.key or twin.metadata) or twin.id in self.job.imported_ids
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

    def _was_retired_by_import(self, record: Record) -> bool:
        events = self.transaction.handle.storage.history(record)
        return [event.detail for event in events if event.kind == EventKind.RETIRED][-1:] == [
            _BY_IMPORT
        ]


def as_of(handle: Handle, record: Record, version: int) -> Memory:
    """An earlier version of the record's memory."""
    if record.memory.version == version:
        return record.memory
    versions = (event.memory for event in handle.storage.history(record))
    return next((memory for memory in versions if memory.version == version), record.memory)


def _drafted(
    handle: Handle, batch: Mapping[str, Found]
) -> Iterator[tuple[str, Record | MemtroveError, Known | None]]:
    """Each record's draft or refusal, and the stored memory that it repeats."""
    items = {print_: _as_new(found) for print_, found in batch.items()}
    made = dict(zip(items, adding.draft_each(handle, [*items.values()]), strict=True))
    good = {p: (items[p], draft.memory) for p, draft in made.items() if isinstance(draft, Record)}
    knowns = dict(zip(good, recognise(handle, [*good.values()]), strict=True))
    return ((print_, draft, knowns.get(print_)) for print_, draft in made.items())


def _as_new(found: Found) -> NewMemory:
    fields = dict(found.fields)
    if found.created_at and fields.setdefault("occurred_at", found.created_at) != found.created_at:
        fields["metadata"] = dict(fields.get("metadata", ()))
        keep(fields["metadata"], "created_at", found.created_at.isoformat())
    return NewMemory(**fields)


def _has_own_key(memory: Memory) -> bool:
    return memory.key is not None and not memory.key.startswith(DERIVED_KEY)


def _kept(old: Memory, what: str, verb: str) -> str:
    return (
        f"The record {checks.shown(old.content)} {what}, but its memory {old.id} has been edited "
        f"in the store since it was imported, and was kept: to {verb} it, {_OVERRULE}."
    )
