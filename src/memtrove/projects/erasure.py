"""Purging a whole project, with its captured conversations, its tokens and its users."""

from memtrove.access import tokens
from memtrove.agents import working_state
from memtrove.engine.handle import Handle, Scope
from memtrove.engine.transaction import Transaction, transact
from memtrove.errors import InvalidInput
from memtrove.maintenance import scrubbing
from memtrove.memories import erasure
from memtrove.model import checks
from memtrove.model.records import Record
from memtrove.model.results import Purged
from memtrove.model.writes import EraseItem
from memtrove.projects import captured

_WITH_TEXT = "working_state", "session"
"""The kinds of item that hold a user's words, even if the user has no memories."""


def purge_project(handle: Handle, name: str, *, users: bool) -> Purged:
    if name != handle.project or handle.agent is not None:
        raise InvalidInput(
            "A project is purged with every agent's private memories, so only through a handle "
            f"on it that has no agent: view(project={name!r}, agent=None).purge_project({name!r})."
        )
    prefix = f"{name}/users/"
    below = {total.space.project for total in handle.storage.space_totals(prefix, 0)}
    holders = {item.project for kind in _WITH_TEXT for item in handle.storage.items(None, kind)}
    below.update(each for each in holders if each.startswith(prefix))
    if not checks.flag(users, "users") and below:
        raise InvalidInput(
            f"Project {name!r} has users with data of their own, such as {min(below)!r}. "
            "Nothing was erased. To erase all of its users too, give users=True (--users)."
        )
    names = {name, captured.project_of(name), *below}
    parts = [Handle(handle.core, Scope(each, None, ())) for each in sorted(names)]

    def decide(transaction: Transaction) -> tuple[tuple[str, ...], tuple[str, ...]]:
        doomed: list[Record] = []
        for part in parts:
            found = transaction.read(part.whole_project())
            doomed += (record for record in found if record.memory.project == part.project)
            for item in handle.storage.items(part.project):
                transaction.write(EraseItem(item))
        tokens.withdraw(transaction, lambda project: project in names or project.startswith(prefix))
        scrubbing.erase(transaction, doomed, wiped=names)
        derived = erasure.erase_summaries_elsewhere(transaction, doomed)
        return tuple(record.memory.id for record in doomed), erasure.listed(handle, derived)

    for part in parts:
        working_state.remove_files(part)  # first: nothing would come back for them after a kill
    return Purged(*transact(handle, decide), scrubbing.try_to_finish(handle))
