"""One memory's page, and the buttons on it."""

from starlette.responses import Response

from memtrove.clients.sharing.purging import after_purge
from memtrove.errors import Conflict, InvalidInput, NotFound
from memtrove.model.memory import EventKind, Status, has_expired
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
    memory, pinned = visit.memory(), visit.field("pinned") == "yes"
    visit.writer(memory.visibility).edit(memory.id, pinned=pinned)
    return visit.done("pinned" if pinned else "unpinned", "/memory", id=memory.id)


@route("POST", "/confirm")
def confirm(visit: Visit) -> Response:
    memory = visit.memory()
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
    writer.edit(memory.id, supersedes=[each.id for each in olders])
    return visit.done("replaced", "/memory", id=memory.id)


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
def ask_to_purge(visit: Visit) -> Response:
    return visit.show("purge.html", memory=visit.memory())


@route("POST", "/purge")
def purge(visit: Visit) -> Response:
    memory = visit.memory()
    if visit.field("confirmed") != memory.id:
        return visit.show("purge.html", 400, memory=memory)
    purged = visit.writer(memory.visibility).purge(memory.id)
    shared = after_purge(memory.project, {*purged.erased, *purged.derived})
    if purged.derived or shared or not purged.complete:
        derived = len(purged.derived)
        return visit.show("purged.html", derived=derived, complete=purged.complete, shared=shared)
    return visit.done("purged", "/")
