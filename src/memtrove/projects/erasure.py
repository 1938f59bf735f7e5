"""Purging a whole project."""

from memtrove.agents.working_state import WorkingState
from memtrove.engine import scrubbing
from memtrove.engine.handle import Handle
from memtrove.engine.transaction import Transaction, transact
from memtrove.errors import InvalidInput
from memtrove.model.results import Purged
from memtrove.model.writes import EraseItem


def purge_project(handle: Handle, name: str) -> Purged:
    if name != handle.project or handle.agent is not None:
        raise InvalidInput(
            "A project is purged with every agent's private memories, so only through a handle "
            f"on it that has no agent: view(project={name!r}, agent=None).purge_project({name!r})."
        )
    where = handle.everyones()

    def decide(transaction: Transaction) -> list[str]:
        doomed = [record for record in transaction.read(where) if record.memory.project == name]
        scrubbing.erase(transaction, doomed)
        for item in handle.storage.items(name):
            transaction.write(EraseItem(item))
        return [record.memory.id for record in doomed]

    WorkingState(handle).clear()  # first: nothing would come back for its file after a kill
    erased = transact(handle, decide)
    return Purged(tuple(erased), (), scrubbing.try_to_finish(handle))
