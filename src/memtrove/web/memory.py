"""One memory's page, and the buttons on it."""

from starlette.responses import Response

from memtrove.clients.sharing.purging import after_purge
from memtrove.errors import Conflict, InvalidInput, NotFound
from memtrove.model.memory import EventKind, Memory, Status, has_expired
from memtrove.web import changes, plot
from memtrove.web.visit import Visit, route, whole_number

_MOST_LINKED = 50
_CHANGED_MEANWHILE = "This task was changed meanwhile. Here it is as it is now: try again."


@route("GET", "/memory")
def show(visit: Visit, status: int = 200, errors: dict[str, str] | None = None) -> Response:
    store, memory = visit.store, visit.memory()
    history = store.history(memory.id)
    try:
        store.get(memory.id)
        hidden = False
    except NotFound:
        hidden = True
    kept = history[-1].detail if hidden and history[-1].kind == EventKind.MERGED else None
    page = visit.slice(reversed(list(zip([None, *history], history, strict=False))))
    zone = store.timezone()
    return visit.show(
        "memory.html",
        status,
        memory=memory,
        hidden=hidden,
        expired=has_expired(memory, store.now()),
        merged_into=visit.readable([kept]),
        successors=visit.readable([memory.superseded_by]),
        passage=visit.passage,
        predecessors=store.predecessors(memory.id)[:_MOST_LINKED],
        sources=visit.readable(memory.sources[:_MOST_LINKED]),
        history=page,
        events=[
            (new, old and changes.between(old.memory, new.memory, zone)) for old, new in page.items
        ],
        plot=plot.strength_over_time(memory, history, store.types, store.now()),
        statuses=list(Status),
        errors=errors or {},
    )


@route("POST", "/pin")
def pin(visit: Visit) -> Response:
    pinned = visit.field("pinned") == "yes"
    memory = _in_prompts(visit) if pinned else visit.memory()
    writer = visit.writer(memory.visibility)
    writer.edit(memory.id, pinned=pinned, if_version=visit.seen.get(memory.id))
    return visit.done("pinned" if pinned else "unpinned", "/memory", id=memory.id)


@route("POST", "/confirm")
def confirm(visit: Visit) -> Response:
    memory = _in_prompts(visit)
    visit.writer(memory.visibility).feedback(memory.id, "used")
    return visit.done("confirmed", "/memory", id=memory.id)


@route("POST", "/forget")
def forget(visit: Visit) -> Response:
    memory = visit.memory()
    visit.writer(memory.visibility).forget(memory.id)
    return visit.done("forgotten", "/memory", id=memory.id)


@route("POST", "/restore")
def restore(visit: Visit) -> Response:
    memory = visit.memory()
    visit.writer(memory.visibility).restore(memory.id)
    return visit.done("restored", "/memory", id=memory.id)


@route("POST", "/supersede")
def supersede(visit: Visit) -> Response:
    """Let the memory replace the others that the form names."""
    memory, olders = visit.memory(), list(map(visit.memory, visit.form.getlist("older")))
    writer = visit.writer(*(each.visibility for each in (memory, *olders)))
    writer.edit(
        memory.id, supersedes=[each.id for each in olders], if_version=visit.seen.get(memory.id)
    )
    undo = olders[0].id if len(olders) == 1 else None
    return visit.done("replaced", "/memory", id=memory.id, undo=undo)


@route("POST", "/reinstate")
def reinstate(visit: Visit) -> Response:
    memory = visit.memory()
    memory = visit.writer(memory.visibility).edit(memory.id, reinstate=True).memory
    return visit.done(
        "overruled" if memory.superseded_by else "reinstated", "/memory", id=memory.id
    )


@route("POST", "/task")
def change_task(visit: Visit) -> Response:
    """Tick a step or set the status. Steps go by their place, so the version must be the same."""
    memory, step = visit.memory(), visit.field("step")
    try:
        visit.writer(memory.visibility).edit(
            memory.id,
            toggle=[whole_number(step, "step")] if step else None,
            set_status=visit.field("status") or None,
            if_version=whole_number(visit.field("version"), "version"),
        )
    except Conflict:
        return show(visit, 409, {"steps": _CHANGED_MEANWHILE})
    except InvalidInput as error:
        return show(visit, 400, {"steps": str(error)})
    if step:  # The tick itself shows that it worked, and a notice would shift the list.
        return visit.done("", "/memory", f"#step-{step}", id=memory.id)
    return visit.done("saved", "/memory", id=memory.id)


@route("GET", "/purge")
def ask_to_purge(visit: Visit, status: int = 200) -> Response:
    memory = visit.memory()
    plan = visit.writer(memory.visibility).purge(memory.id, dry_run=True)
    return visit.show(
        "purge.html",
        status,
        memory=memory,
        derived=visit.readable(plan.derived[:_MOST_LINKED]),
        revived=visit.readable(plan.revived),
    )


@route("POST", "/purge")
def purge(visit: Visit) -> Response:
    memory = visit.memory()
    if visit.field("confirmed") != memory.id:
        return ask_to_purge(visit, 400)
    writer = visit.writer(memory.visibility)
    purged = writer.purge(memory.id, if_version=visit.seen.get(memory.id))
    shared = after_purge(memory.project, {*purged.erased, *purged.derived})
    if purged.derived or purged.revived or shared or not purged.complete:
        return visit.show(
            "purged.html",
            derived=len(purged.derived),
            revived=visit.readable(purged.revived),
            complete=purged.complete,
            shared=shared,
        )
    return visit.done("purged", "/")


def _in_prompts(visit: Visit) -> Memory:
    """The memory, if pinning or confirming it could make any difference to an agent."""
    memory = visit.memory()
    if memory.superseded_by:
        raise InvalidInput("This memory has been replaced. If it is still true, undo that first.")
    if has_expired(memory, visit.store.now()):
        raise InvalidInput("This memory has expired. If it is still true, restore it first.")
    return memory
