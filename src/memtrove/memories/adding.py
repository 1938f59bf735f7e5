"""Adding memories: one at a time, or many in few commits.

Matching ignores Unicode form and outer whitespace. A key is unique among a project's shared
memories, and among each agent's private ones. Adding it again brings a forgotten memory back, and
with new text that memory is no longer superseded.
"""

import collections
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

import attrs

from memtrove.engine import timezones
from memtrove.engine.handle import Handle
from memtrove.engine.transaction import Transaction, transact
from memtrove.errors import InvalidInput, MemtroveError, NotFound
from memtrove.maintenance import upkeep
from memtrove.memories import drafts
from memtrove.memories.claims import Claim, claim_of, labels_of
from memtrove.memories.drafts import NewMemory
from memtrove.memories.succession import Succession, superseding
from memtrove.model.batches import batched
from memtrove.model.memory import EventKind
from memtrove.model.records import Record
from memtrove.model.results import Added, Disposition, Outcome

_BATCH = 500
_FLUSHED_AFTER = 100_000


def add(handle: Handle, new: NewMemory) -> Added:
    (record,), (masked,) = draft_each(handle, [new])
    if isinstance(record, MemtroveError):
        raise record
    added = transact(handle, lambda transaction: admit(transaction, record))
    return attrs.evolve(added, masked=masked)


def add_many(handle: Handle, items: Iterable[object]) -> list[Outcome]:
    outcomes: list[Outcome] = []
    for batch in batched(each_of(items, "items"), _BATCH):
        records, masked = draft_each(handle, batch)
        results = _add_batch(handle, records, flush_follows=len(outcomes) >= upkeep.BULK)
        outcomes += as_outcomes(results, masked, start=len(outcomes))
        if len(outcomes) % _FLUSHED_AFTER == 0:
            upkeep.flush_quietly(handle)
    if len(outcomes) > upkeep.BULK and len(outcomes) % _FLUSHED_AFTER:
        upkeep.flush_quietly(handle)
    return outcomes


def each_of(batch: object, field: str) -> Iterator[object]:
    if isinstance(batch, str | bytes | Mapping) or not isinstance(batch, Iterable):
        raise InvalidInput(f"{field} must be a list of mappings, not {type(batch).__name__}.")
    return iter(batch)


def draft(handle: Handle, new: NewMemory) -> Record:
    (record,), _ = draft_each(handle, [new])
    if isinstance(record, MemtroveError):
        raise record
    return record


def draft_each(
    handle: Handle,
    items: Sequence[object],
    read: Callable[[object], NewMemory] = drafts.as_new_memory,
) -> tuple[list[Record | MemtroveError], list[tuple[str, ...]]]:
    """For each item its draft, and the kinds of secret that were masked in it."""
    settings, limits = handle.core.settings(), handle.limits
    known, zone = settings.policies, timezones.of(handle, settings)
    results: list[Record | MemtroveError] = []
    masked: list[tuple[str, ...]] = [()] * len(items)
    for at, item in enumerate(items):
        try:
            record = drafts.draft(
                read(item),
                project=handle.project,
                agent=handle.agent,
                now=handle.now(),
                zone=zone,
                limits=limits,
                known=known,
            )
            results.append(handle.secrets.screen_record(record, limits))
            if results[-1] is not record:
                masked[at] = handle.secrets.masks(item)
        except InvalidInput as error:
            results.append(error)
    return results, masked


def admit(transaction: Transaction, record: Record) -> Added:
    """Stage a draft: as a new memory, or onto the one that it matches or replaces."""
    return _Admission.open(transaction, [record]).admit(record)


def admit_each(
    transaction: Transaction, records: Sequence[Record | MemtroveError]
) -> list[Added | MemtroveError]:
    admission = _Admission.open(transaction, [each for each in records if isinstance(each, Record)])
    results: list[Added | MemtroveError] = []
    for record in records:
        try:
            results.append(admission.admit(record) if isinstance(record, Record) else record)
        except (InvalidInput, NotFound) as error:
            results.append(error)
    return results


def as_outcomes(
    results: Iterable[Added | MemtroveError], masked: Iterable[tuple[str, ...]], start: int = 0
) -> Iterator[Outcome]:
    for index, (result, kinds) in enumerate(zip(results, masked, strict=True), start):
        if isinstance(result, Added):
            yield Outcome(index, attrs.evolve(result, masked=kinds) if kinds else result)
        else:
            yield Outcome(index, error=result)


def _add_batch(
    handle: Handle, records: Sequence[Record | MemtroveError], *, flush_follows: bool
) -> Sequence[Added | MemtroveError]:
    try:
        return transact(handle, partial(admit_each, records=records), flush_follows=flush_follows)
    except MemtroveError as error:  # earlier batches are stored, so their outcomes must get out
        return [error if isinstance(each, Record) else each for each in records]


@attrs.frozen
class _Admission:
    """Knows which stored or staged memories the drafts of one commit could turn out to be."""

    transaction: Transaction
    claims: dict[str, Claim | None]
    holders: dict[Claim | None, list[Record]]
    succession: Succession

    @classmethod
    def open(cls, transaction: Transaction, records: Sequence[Record]) -> "_Admission":
        handle = transaction.handle
        claims = {record.memory.id: claim_of(record.memory) for record in records}
        wanted = labels_of(handle.project, claims.values())
        stored = transaction.read(handle.own(labels=[wanted], hidden=None)) if wanted else []
        holders = collections.defaultdict(list)
        for record in reversed(stored):
            holders[claim_of(record.memory)].append(record)
        skills = [record for record in records if record.memory.type == "skill"]
        succession = Succession.of(handle, stored + skills, transaction.now)
        return cls(transaction, claims, holders, succession)

    def admit(self, new: Record) -> Added:
        transaction, claim = self.transaction, self.claims[new.memory.id]
        holders = [transaction.latest(each) for each in self.holders[claim]] if claim else []
        holders = [h for h in holders if claim_of(h.memory) == claim]  # unless just edited
        if new.memory.key is not None and holders:
            old = holders[-1]
            record, disposition = drafts.replacing(old, new.memory), Disposition.UPDATED
        elif not new.supersedes and (duplicates := [h for h in holders if self._can_match(h)]):
            old = duplicates[0]
            record = drafts.merged_with(old, new.memory, transaction.now, transaction.handle.limits)
            disposition = Disposition.MATCHED
        else:
            old, disposition = None, Disposition.CREATED
            record = attrs.evolve(new, supersedes=()) if new.supersedes else new
        record = superseding(transaction, record, new.supersedes)
        if old and old.memory.content != record.memory.content:  # a key's new text is the latest
            self.succession.reinstate(transaction, old.memory)
        event = transaction.save(record, old, EventKind(disposition))
        if old is None:
            self.holders[claim].append(record)
        self.succession.note(record)
        return Added(self.succession.present(record), disposition, event.id)

    def _can_match(self, record: Record) -> bool:
        return record.is_live(self.transaction.now) and self.succession.is_current(record.memory)
