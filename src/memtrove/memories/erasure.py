"""Purging: taking memories out of the storage, and then out of every file."""

import warnings
from collections.abc import Collection, Sequence

import attrs

from memtrove.agents.working_state import WorkingState
from memtrove.engine import labels
from memtrove.engine.handle import Handle
from memtrove.engine.labels import By
from memtrove.engine.transaction import Transaction, transact
from memtrove.errors import BackendError, InvalidInput, MemtroveWarning
from memtrove.memories.reading import merged_into
from memtrove.model.filters import Filter
from memtrove.model.memory import EventKind, new_id
from memtrove.model.records import Item, Record
from memtrove.model.results import Purged
from memtrove.model.writes import Erase, EraseItem

_DEBT = "unscrubbed"
"""An item that is committed with each erasure, and removed once the files are clean."""


def purge(handle: Handle, ids: Sequence[str]) -> Purged:
    if not ids:
        raise InvalidInput("purge needs at least one id. To erase a project, use purge_project.")

    def decide(transaction: Transaction) -> list[str]:
        named = [handle.find_own(id, hidden=None) for id in ids]
        doomed = _with_merged_copies(handle, named)
        _mend_chains(transaction, doomed)
        _erase(transaction, doomed.values())
        return list(doomed)

    erased = transact(handle, decide)
    return Purged(tuple(erased), _derived(handle, erased), _try_to_finish(handle))


def purge_project(handle: Handle, name: str) -> Purged:
    if name != handle.project or handle.agent is not None:
        raise InvalidInput(
            "A project is purged with every agent's private memories, so only through a handle "
            f"on it that has no agent: view(project={name!r}, agent=None).purge_project({name!r})."
        )
    types = handle.core.settings().policies
    where = Filter(spaces=None, labels=[labels.group([name], By.TYPE, *types)], hidden=None)

    def decide(transaction: Transaction) -> list[str]:
        doomed = [record for record in transaction.read(where) if record.memory.project == name]
        _erase(transaction, doomed)
        for item in handle.storage.items(name):
            transaction.write(EraseItem(item))
        return [record.memory.id for record in doomed]

    WorkingState(handle).clear()  # first: nothing would come back for its file after a kill
    erased = transact(handle, decide)
    return Purged(tuple(erased), (), _try_to_finish(handle))


def finish(handle: Handle) -> None:
    """Scrub the files, if an erasure is waiting for that."""
    if not (debts := handle.storage.items("", _DEBT)):
        return
    for follower in handle.core.followers:
        follower.scrub()
    if not any(debt in debts for debt in handle.storage.items("", _DEBT)):
        return  # someone else has finished it meanwhile
    handle.storage.scrub()

    def decide(transaction: Transaction) -> None:
        for debt in handle.storage.items("", _DEBT):
            if debt in debts:
                transaction.write(EraseItem(debt))

    transact(handle, decide)


def _try_to_finish(handle: Handle) -> bool:
    try:
        finish(handle)
    except BackendError as error:
        warnings.warn(
            f"The memories are erased, but files may still hold their text: {error} "
            "The next open, flush or purge tries again.",
            MemtroveWarning,
            stacklevel=2,
        )
        return False
    return True


def _erase(transaction: Transaction, records: Collection[Record]) -> None:
    for record in records:
        transaction.write(Erase(record))
    transaction.put_item(Item("", _DEBT, new_id(), {}), {})


def _with_merged_copies(handle: Handle, records: Sequence[Record]) -> dict[str, Record]:
    """*records* by id, and the hidden twins that were merged into them: those hold the text too."""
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
