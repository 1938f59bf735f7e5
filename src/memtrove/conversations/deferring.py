"""Extraction off the request's path.

A job is an item that is committed with its messages, and erased with its facts. A process claims
a job for a while. Each project's jobs are done in order, since a later fact supersedes an earlier.
"""

import contextlib
import functools
import threading
import time
from collections.abc import Sequence

import attrs

from memtrove.conversations import facts
from memtrove.engine.handle import Handle, Scope
from memtrove.engine.transaction import Transaction, transact
from memtrove.errors import BackendError, Conflict, MemtroveError
from memtrove.model.batches import batched
from memtrove.model.memory import Memory
from memtrove.model.records import Item
from memtrove.model.writes import EraseItem, PutItem
from memtrove.system.background import Background
from memtrove.system.logs import log, warn

_KIND = "pending extraction"
_ATTEMPTS = 6
_FIRST_PAUSE_SECONDS, _PAUSE_FACTOR = 2, 4
_CLAIM_SECONDS = 120
"""After this, the process that claimed a job counts as dead."""
_POLL_SECONDS = 0.1


def prepare(handle: Handle) -> None:
    """Have a store that is being opened work jobs off, starting with those that were left."""
    own = Handle(handle.core, Scope(handle.project, None, ()))  # *handle* is closed too early.
    handle.core.extracting = Background(functools.partial(_step, own))
    if _pending(own):
        handle.core.extracting.nudge()


def stage(transaction: Transaction, messages: Sequence[Memory]) -> None:
    handle, now = transaction.handle, time.time_ns()
    for index, batch in enumerate(batched(messages, facts.MESSAGES_PER_CALL)):
        job = {
            "ids": [message.id for message in batch],
            "opened_as": handle.core.options.project,
            "agent": handle.agent,
            "secrets": handle.given_secrets,
            "attempts": 0,
            "claimed": False,
            "due": 0,
        }
        transaction.put_item(Item(handle.project, _KIND, f"{now + index} {batch[0].id}", {}), job)


def flush(handle: Handle) -> None:
    """Do the jobs that are pending now, or wait for whoever is at them."""
    errors: dict[str, str] = {}
    for pending in _pending(handle):
        deadline = time.monotonic() + _CLAIM_SECONDS
        while pending.project not in errors and (job := _current(handle, pending)):
            if job.data["claimed"] and not _is_due(handle, job) and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
            elif error := _attempt(handle, job):
                errors[job.project] = error
    if errors:
        raise BackendError(f"Some facts are missing. {' '.join(dict.fromkeys(errors.values()))}")


def _step(handle: Handle) -> bool:
    """Do all that is due, and come back a little later if any job is left."""
    core, waiting = handle.core, set()
    for pending in _pending(handle):
        if core.is_closing or not threading.main_thread().is_alive():
            return False
        if pending.project not in waiting and _is_due(handle, pending):
            _attempt(handle, pending)
        if pending.project not in waiting and _current(handle, pending):
            waiting.add(pending.project)
    if waiting:
        core.extracting.nudge(leisurely=True)
    return False


def _attempt(handle: Handle, job: Item) -> str | None:
    """Claim *job* and do it, unless someone else is quicker. Returns why it failed, if it did."""
    core, now, attempts = handle.core, handle.now().timestamp(), job.data["attempts"] + 1
    claim = {**job.data, "attempts": attempts, "claimed": True, "due": now + _CLAIM_SECONDS}
    try:
        core.commit([PutItem(attrs.evolve(job, data=claim))])
    except Conflict:
        return None
    claimed = attrs.evolve(job, data=claim, version=job.version + 1)
    writer = Handle(core, Scope.parse(job.project, job.data["agent"], (), job.data["secrets"]))

    def finish(transaction: Transaction) -> bool:
        """If a slow job was taken over, whoever ends first stores the facts."""
        current = _current(handle, job)
        if current:
            transaction.write(EraseItem(current))
        return current is not None

    try:
        if attempts > _ATTEMPTS:
            raise BackendError("The process stopped while its extractor ran.")
        records = writer.records(writer.own(ids=job.data["ids"]))  # Some may be deleted by now.
        if not records:
            transact(writer, finish)
        elif refused := facts.draw(writer, [r.memory for r in reversed(records)], finish).error:
            warn(refused)
    except MemtroveError as error:
        with contextlib.suppress(Conflict):  # It was taken over, or purged with its user.
            if attempts < _ATTEMPTS:
                pause = _FIRST_PAUSE_SECONDS * _PAUSE_FACTOR ** (attempts - 1)
                again = {**claim, "claimed": False, "due": handle.now().timestamp() + pause}
                core.commit([PutItem(attrs.evolve(claimed, data=again))])
                log.warning("Extraction failed, and will be tried again.")
            else:
                core.commit([EraseItem(claimed)])
                warn(
                    f"Extraction is given up after {_ATTEMPTS} attempts. {error} To try again, "
                    f"call extract(*{job.data['ids']}) in project {job.project!r}."
                )
        return str(error)
    return None


def _pending(handle: Handle) -> list[Item]:
    """Oldest first. Another program on the store keeps its messages for its own extractor."""
    jobs, project = handle.storage.items(None, _KIND), handle.core.options.project
    return sorted((job for job in jobs if job.data["opened_as"] == project), key=lambda j: j.key)


def _current(handle: Handle, job: Item) -> Item | None:
    return next(iter(handle.storage.items(job.project, _KIND, job.key)), None)


def _is_due(handle: Handle, job: Item) -> bool:
    return handle.now().timestamp() >= float(job.data["due"])
