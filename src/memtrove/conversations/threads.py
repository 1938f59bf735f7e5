"""Which threads a project holds, and deleting one."""

from datetime import datetime

import attrs

from memtrove.engine.handle import Handle
from memtrove.engine.labels import By
from memtrove.engine.transaction import Transaction, transact
from memtrove.memories import editing, erasure
from memtrove.model import checks, times
from memtrove.model.batches import batched
from memtrove.model.memory import EventKind, happened
from memtrove.model.records import Record
from memtrove.model.results import Purged
from memtrove.model.values import Value

_BATCH = 500


@attrs.frozen(kw_only=True)
class Thread(Value):
    """One entry of `threads`."""

    name: str
    memories: int
    """How many are live."""
    last_activity: datetime
    """When the latest of them happened."""


def threads(handle: Handle) -> list[Thread]:
    """Storage knows a thread by a hash, so its name is read from its newest member."""
    totals = handle.storage.thread_totals(handle.own(live_at=times.micros(handle.now())))
    totals.sort(key=lambda total: (total.happened, total.number), reverse=True)
    found: dict[str, Thread] = {}
    for batch in batched(totals, _BATCH):
        newest = handle.records(handle.own(numbers=[each.number for each in batch], hidden=None))
        memories = {record.number: record.memory for record in newest}
        for total in batch:
            memory = memories.get(total.number)
            if memory is None or (name := memory.thread) is None:  # it was purged a moment ago
                continue
            # Of two that are equal, the first is kept, which may be a calendar day.
            last = max(happened(memory), times.from_micros(total.happened))
            empty = Thread(name=name, memories=0, last_activity=last)
            known = found.get(name, empty)  # a thread's private members are counted apart
            found[name] = attrs.evolve(known, memories=known.memories + total.matches)
    return list(found.values())


def forget(handle: Handle, name: str) -> tuple[str, ...]:
    def decide(transaction: Transaction) -> tuple[str, ...]:
        members = {record.memory.id: record for record in _members(transaction, name)}
        records = [*members.values(), *erasure.made_from(transaction, members).values()]
        for record in records:
            if record.hidden in (None, EventKind.RETIRED):  # A retired branch could come back.
                editing.hide(transaction, record, EventKind.FORGOTTEN)
        return erasure.listed(handle, (record for record in records if record.hidden is None))

    return transact(handle, decide)


def purge(handle: Handle, name: str) -> Purged:
    return erasure.purge_found(handle, lambda transaction: _members(transaction, name))


def _members(transaction: Transaction, name: str) -> list[Record]:
    """Oldest first, and hidden ones too."""
    handle = transaction.handle
    name = checks.text(name, "thread", handle.limits.name_length)
    found = transaction.read(handle.own(labels=handle.label(By.THREAD, name), hidden=None))
    return [record for record in reversed(found) if record.memory.thread == name]
