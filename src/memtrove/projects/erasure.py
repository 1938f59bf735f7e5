"""Purging memories or a whole project, with what captured conversations hold of them."""

from collections.abc import Sequence

from memtrove.access import tokens
from memtrove.agents import working_state
from memtrove.engine.handle import Handle, Scope
from memtrove.engine.transaction import Transaction, transact
from memtrove.errors import InvalidInput
from memtrove.maintenance import scrubbing
from memtrove.memories import editing, erasure, traces
from memtrove.model import checks, times
from memtrove.model.memory import EventKind
from memtrove.model.records import Record
from memtrove.model.results import Purged
from memtrove.model.writes import EraseItem
from memtrove.projects import captured
from memtrove.projects.personal import PERSONAL
from memtrove.text.repetition import quotes, repeats

_WITH_TEXT = "working_state", "session"
"""The kinds of item that hold a user's words, even if the user has no memories."""


def purge(handle: Handle, ids: Sequence[str], dry_run: bool = False) -> Purged:
    if not ids:
        raise InvalidInput("purge needs at least one id. To erase a project, use purge_project.")

    def find(_: Transaction) -> list[Record]:
        return [handle.find_own(id, hidden=None) for id in ids]

    return erasure.purge_found(handle, find, _erase_echoes, dry_run)


def _erase_echoes(transaction: Transaction, erased: Sequence[Record]) -> list[Record]:
    """Stage the erasure of the captured messages that quote *erased*, or took words from it.

    One that only resembles it may be someone's own words, so it is forgotten and can be restored.
    """
    handle, names = transaction.handle, {captured.project_of(transaction.handle.project)}
    if handle.project == PERSONAL:  # Every repository's sessions hear it.
        every = (total.space.project for total in handle.storage.space_totals("", 0))
        names = {name for name in every if captured.parent_of(name) != name}
    texts = {record.memory.id: record.memory.content for record in erased}
    echoes: list[Record] = []
    for name in sorted(names):
        there, doomed = transaction.on(handle.on(Scope(name, None, ()))), {}
        for record in there.handle.scan(there.handle.own(hidden=None)):
            message = record.memory
            is_linked = not texts.keys().isdisjoint(captured.repeated_by(message))
            if is_linked or any(quotes(message.content, text) for text in texts.values()):
                doomed[message.id] = record
            elif not record.hidden and any(repeats(message.content, t) for t in texts.values()):
                editing.hide(there, record, EventKind.FORGOTTEN)
        if doomed:
            doomed |= erasure.made_from(there, doomed)
            erasure.erase(there, {}, doomed)
        echoes += doomed.values()
    return echoes


def purge_project(handle: Handle, name: str, *, users: bool) -> Purged:
    if name != handle.project or handle.agent is not None:
        raise InvalidInput(
            "A project is purged with every agent's private memories, so only through a handle "
            f"on it that has no agent: view(project={name!r}, agent=None).purge_project({name!r})."
        )
    own, below = (name, captured.project_of(name)), set[str]()
    for prefix in (prefixes := tuple(f"{each}/users/" for each in own)):
        below |= {total.space.project for total in handle.storage.space_totals(prefix, 0)}
        below |= {i.project for k in _WITH_TEXT for i in handle.storage.items_under(prefix, k)}
    if not checks.flag(users, "users") and below:
        raise InvalidInput(
            f"Project {name!r} has users with data of their own, such as {min(below)!r}. "
            "Nothing was erased. To erase all of its users too, give users=True (--users)."
        )
    names = {*own, *below}
    parts = [handle.on(Scope(each, None, ())) for each in sorted(names)]

    def decide(transaction: Transaction) -> tuple[tuple[str, ...], tuple[str, ...]]:
        doomed: list[Record] = []
        for part in parts:
            found = transaction.read(part.whole_project())
            doomed += (record for record in found if record.memory.project == part.project)
            for item in handle.storage.items(part.project):
                transaction.write(EraseItem(item))
            # A coding agent's transcripts outlast the purge, and must not fill the project again.
            if found and captured.parent_of(part.project) != part.project:
                transaction.put_item(traces.of_wipe(part), {"at": times.micros(transaction.now)})
        tokens.withdraw(transaction, lambda each: each in names or each.startswith(prefixes))
        scrubbing.erase(transaction, doomed, wiped=names)
        derived = erasure.erase_summaries_elsewhere(transaction, doomed)
        return tuple(record.memory.id for record in doomed), erasure.listed(handle, derived)

    for part in parts:
        working_state.remove_files(part)  # first: nothing would come back for them after a kill
    return Purged(*transact(handle, decide), scrubbing.try_to_finish(handle))
