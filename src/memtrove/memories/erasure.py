"""Purging memories, with the copies that were merged into them."""

from collections.abc import Sequence

import attrs

from memtrove.engine import scrubbing
from memtrove.engine.handle import Handle
from memtrove.engine.labels import By
from memtrove.engine.transaction import Transaction, transact
from memtrove.errors import InvalidInput
from memtrove.memories.reading import merged_into
from memtrove.model.memory import EventKind
from memtrove.model.records import Record
from memtrove.model.results import Purged


def purge(handle: Handle, ids: Sequence[str]) -> Purged:
    if not ids:
        raise InvalidInput("purge needs at least one id. To erase a project, use purge_project.")

    def decide(transaction: Transaction) -> list[str]:
        named = [handle.find_own(id, hidden=None) for id in ids]
        doomed = _with_merged_copies(handle, named)
        _mend_chains(transaction, doomed)
        scrubbing.erase(transaction, doomed.values())
        return list(doomed)

    erased = transact(handle, decide)
    return Purged(tuple(erased), _derived(handle, erased), scrubbing.try_to_finish(handle))


def _with_merged_copies(handle: Handle, records: Sequence[Record]) -> dict[str, Record]:
    """*records* by id, and the hidden duplicates merged into them, which hold the text too."""
    doomed: dict[str, Record] = {}
    while records:
        doomed |= {record.memory.id: record for record in records}
        sources = {id for record in records for id in record.memory.sources} - doomed.keys()
        records = [
            source
            for source in handle.records(handle.own(ids=sources, hidden=True))
            if merged_into(handle, source) in doomed
        ]
    return doomed


def _mend_chains(transaction: Transaction, doomed: dict[str, Record]) -> None:
    """Link the successors of an erased memory to what it superseded, which stays outdated."""
    handle = transaction.handle
    where = handle.own(labels=handle.label(By.SUPERSEDES, *doomed), hidden=None)
    for successor in transaction.read(where):
        if successor.memory.id not in doomed:
            kept = _survivors(successor.supersedes, doomed)
            mended = attrs.evolve(successor.revised(transaction.now), supersedes=kept)
            transaction.save(mended, successor, EventKind.EDITED)


def _survivors(ids: Sequence[str], doomed: dict[str, Record]) -> tuple[str, ...]:
    """*ids*, with what a doomed one supersedes in its place."""
    reached, seen = list(ids), set(ids)
    for id in reached:
        if id in doomed:
            reached += [older for older in doomed[id].supersedes if older not in seen]
            seen.update(doomed[id].supersedes)
    return tuple(id for id in reached if id not in doomed)


def _derived(handle: Handle, erased: Sequence[str]) -> tuple[str, ...]:
    """All that this handle can see of what was made from *erased*, at any remove."""
    derived: dict[str, None] = {}
    while erased:
        made = handle.records(handle.visible(labels=handle.label(By.SOURCE, *erased), hidden=None))
        erased = [record.memory.id for record in made if record.memory.id not in derived]
        derived |= dict.fromkeys(erased)
    return tuple(derived)
