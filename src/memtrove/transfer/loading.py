"""Putting whole records into a store, with their ids and history. Nothing is overwritten."""

import collections
import itertools
import json
from collections.abc import Mapping, Sequence

import attrs

from memtrove.engine import labels
from memtrove.engine.handle import Handle
from memtrove.engine.labels import By
from memtrove.engine.transaction import Transaction
from memtrove.errors import InvalidInput
from memtrove.model import codec
from memtrove.model.filters import Filter, Space
from memtrove.model.memory import Memory
from memtrove.model.policies import TypePolicy
from memtrove.model.records import Record
from memtrove.model.writes import Log, PutItem
from memtrove.transfer.job import Job
from memtrove.transfer.records import FullRecord

_Address = tuple[str, str]
"""A project and an id."""


def learn_types(job: Job, types: Mapping[str, TypePolicy]) -> list[str]:
    """Add the types that the store lacks. Returns those that it has with another policy."""

    def decide(transaction: Transaction) -> list[str]:
        stored = transaction.settings
        own = stored.values.types
        if types.keys() - own.keys():
            values = attrs.evolve(stored.values, types={**types, **own})
            transaction.write(PutItem(stored.replaced_by(values).item))
        return [name for name, policy in types.items() if own.get(name, policy) != policy]

    return job.commit(job.handle, decide)


def load(job: Job, full_records: Sequence[FullRecord]) -> list[bool | InvalidInput]:
    """For each: `True` if it was stored, `False` if it was there already, or why it was not."""
    memories = [full.record.memory for full in full_records]
    spaces = list({Space.of(memory) for memory in memories})
    attempts = itertools.count()

    def decide(transaction: Transaction) -> list[bool | InvalidInput]:
        # Only a conflict suggests that an id is taken in another space, and looking is slow.
        loader = _Loader.open(transaction, memories, None if next(attempts) else spaces)
        results: list[bool | InvalidInput] = []
        for full in full_records:
            try:
                results.append(loader.take(_screened(job.handle, full)))
            except InvalidInput as error:
                results.append(error)
        return results

    return job.commit(job.handle, decide) if full_records else []


def _screened(handle: Handle, full: FullRecord) -> FullRecord:
    """Every version is screened: a secret that was edited out is still in the history."""
    secrets, limits = handle.secrets_in_copies, handle.limits
    history = (
        attrs.evolve(event, memory=secrets.screen_memory(event.memory, limits))
        for event in full.history
    )
    return FullRecord(secrets.screen_record(full.record, limits), tuple(history))


def is_same(one: Memory, other: Memory) -> bool:
    """Stricter than equality, which takes a 1 in the metadata for `True`."""
    forms = {json.dumps(codec.to_json(memory), sort_keys=True) for memory in (one, other)}
    return len(forms) == 1


@attrs.frozen
class _Loader:
    """Knows the ids, keys and links that the records of one commit could run into."""

    transaction: Transaction
    by_id: dict[_Address, Record]
    keys: set[tuple[Space, str | None]]
    staged_successors: dict[_Address, list[str]]

    @classmethod
    def open(
        cls, transaction: Transaction, memories: Sequence[Memory], spaces: Sequence[Space] | None
    ) -> "_Loader":
        ids = {memory.id for memory in memories}
        stored = transaction.handle.records(Filter(spaces=spaces, ids=ids, hidden=None))
        keys = [
            code for m in memories if m.key for code in labels.group([m.project], By.KEY, m.key)
        ]
        keyed = transaction.read(Filter(spaces=None, labels=[keys], hidden=None)) if keys else []
        return cls(
            transaction,
            {(record.memory.project, record.memory.id): record for record in stored},
            {(Space.of(record.memory), record.memory.key) for record in keyed},
            collections.defaultdict(list),
        )

    def take(self, full: FullRecord) -> bool:
        record, memory = full.record, full.record.memory
        if stored := self.by_id.get((memory.project, memory.id)):
            if _holds(stored, record):
                return False
            raise InvalidInput(
                f"The id {memory.id!r} belongs to a different memory or version, which was kept: "
                "import into another project, or purge that one and import with "
                "restore_purged=True (--restore-purged)."
            )
        if memory.key and (Space.of(memory), memory.key) in self.keys:
            raise InvalidInput(
                f"The key {memory.key!r} belongs to another memory, which was kept: "
                "purge that one first, or change the key."
            )
        if record.supersedes and not self._with_successors(memory).isdisjoint(record.supersedes):
            raise InvalidInput(
                "supersedes names this memory or one of its successors, "
                "which would be a cycle: remove that id."
            )
        self.transaction.stage(record, None)
        for event in full.history:
            self.transaction.write(Log(event))
        self.by_id[memory.project, memory.id] = record
        self.keys.add((Space.of(memory), memory.key))
        for older in record.supersedes:
            self.staged_successors[memory.project, older].append(memory.id)
        return True

    def _with_successors(self, memory: Memory) -> set[str]:
        """A link may come before its target, so even a new memory can have successors."""
        reached: set[str] = set()
        fresh = {memory.id}
        while fresh:
            reached |= fresh
            links = [labels.group([memory.project], By.SUPERSEDES, *fresh)]
            stored = self.transaction.read(Filter(spaces=None, labels=links, hidden=None))
            staged = (id for older in fresh for id in self.staged_successors[memory.project, older])
            fresh = {*staged, *(record.memory.id for record in stored)} - reached
        return reached


def _holds(stored: Record, record: Record) -> bool:
    """An export leaves out links to what its handle could not see, so the store may have more."""
    return (
        is_same(stored.memory, record.memory)
        and (stored.hidden, stored.uses) == (record.hidden, record.uses)
        and set(stored.used_by) == set(record.used_by)
        and set(stored.supersedes) >= set(record.supersedes)
    )
