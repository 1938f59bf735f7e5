"""What an export carries of a project beside its memories."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Any

import attrs

from memtrove.agents import working_state
from memtrove.agents.working_state import Note, WorkingState
from memtrove.conversations import profile_choices
from memtrove.engine import languages, timezones
from memtrove.engine.handle import Handle, Scope
from memtrove.engine.settings import Settings
from memtrove.engine.transaction import Transaction
from memtrove.errors import InvalidInput
from memtrove.maintenance import upkeep
from memtrove.model import zones
from memtrove.model.filters import Filter
from memtrove.projects.settings import set_language, set_timezone
from memtrove.transfer.job import Job

_DISMISSAL = "dismissal"


@attrs.frozen
class ProjectState:
    """A project's working state, language and time zone, and its Review page's dismissals."""

    working_state: Note | None = None
    language: str | None = None
    dismissals: Mapping[str, Mapping[str, Any]] = attrs.Factory(dict)
    branches: Mapping[str, Note] = attrs.Factory(dict)
    """The working state of each."""
    timezone: str | None = None
    profile: Mapping[str, str] = attrs.Factory(dict)
    """The lines that were pinned or taken out, by their ids."""


def of_all(handle: Handle) -> dict[str, ProjectState]:
    """The state of each project that has any. A store's own language counts as each project's."""
    names = {total.space.project for total in handle.storage.space_totals("", 0)}
    for kind in "working_state", languages.KIND, timezones.KIND, _DISMISSAL, profile_choices.KIND:
        # A project may have no memories.
        names.update(item.project for item in handle.storage.items(None, kind))
    states = {}
    for name in sorted(names):
        project, language = handle.on(Scope(name, None, ())), languages.of(handle, name)
        is_chosen = (language.item and language.item.data.get("name")) or (
            language.default != Settings().chosen_language
        )
        states[name] = ProjectState(
            working_state.look(project),
            language.names[0] if is_chosen else None,
            {item.key: item.data for item in handle.storage.items(name, _DISMISSAL)},
            working_state.of_branches(project),
            project.item(timezones.KIND).data.get("name"),
            profile_choices.of(project),
        )
    return {name: state for name, state in states.items() if state != ProjectState()}


def restore(job: Job, project: str, state: ProjectState) -> Iterator[str]:
    """Like a memory, it overwrites nothing. Yields what could not be restored, and why."""
    handle = job.handle_on(project)
    for what, step in ("language", _restore_language), ("time zone", _restore_timezone):
        try:
            step(job, handle, state)
        except InvalidInput as error:
            yield f"The {what} of {project!r} was not imported: {error}"

    def decide(transaction: Transaction) -> None:
        for key, data in state.dismissals.items():
            if not (item := handle.item(_DISMISSAL, key)).version:
                transaction.put_item(item, data)
        profile_choices.stage(transaction, state.profile)

    job.commit(handle, decide)


def restore_notes(job: Job, project: str, state: ProjectState) -> Iterator[str]:
    """As `restore`, for the working states, which it leaves out."""
    handle = job.handle_on(project)
    for branch, note in (None, state.working_state), *state.branches.items():
        try:
            _restore_note(job, working_state.on_branch(handle, branch), note)
        except InvalidInput as error:
            where = f"{project!r} on {branch!r}" if branch else repr(project)
            yield f"The working state of {where} was not imported: {error}"


def _restore_language(job: Job, handle: Handle, state: ProjectState) -> None:
    own = languages.of(handle, handle.project)
    if state.language in (None, own.names[0]):
        return
    if own.item and own.item.data.get("name"):
        raise InvalidInput(f"the project has chosen {own.names[0]}, which was kept.")
    if not job.dry_run:
        set_language(handle, state.language)


def _restore_timezone(job: Job, handle: Handle, state: ProjectState) -> None:
    own = handle.item(timezones.KIND).data.get("name")
    if state.timezone in (None, own):
        return
    if own:
        raise InvalidInput(f"the project has chosen {own}, which was kept.")
    name = zones.name_of(state.timezone)
    if not job.dry_run:
        set_timezone(handle, name)


def restore_store_timezone(job: Job, given: str | None) -> None:
    """An empty store takes the exported one's zone, unless it was opened with another."""
    handle, own = job.handle, job.handle.core.settings().values.timezone
    if given in (None, own):
        return
    name = zones.name_of(given)
    if handle.core.options.timezone or handle.storage.records(Filter(spaces=None), limit=1):
        job.notes.append(f"The exported store's time zone was {name}. This one keeps {own}.")
    elif not job.dry_run:
        upkeep.set_store_timezone(handle, name)


def _restore_note(job: Job, handle: Handle, note: Note | None) -> None:
    """It lasts as long as it had left."""
    now = handle.now()
    if note is None or note.expires_at <= now:
        return
    own = working_state.look(handle)
    if own and now < own.expires_at:
        if own.content != note.content:
            raise InvalidInput("the project has another, which was kept. Clear that first.")
    elif not job.dry_run:
        scope = Scope(handle.project, note.author, (), handle.secrets_in_copies, handle.branch)
        author = handle.on(scope)
        WorkingState(author).write(note.content, (note.expires_at - now) / timedelta(days=1))
