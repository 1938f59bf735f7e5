"""One memory's page, and the buttons on it."""

from starlette.responses import Response

from memtrove.clients.sharing.purging import after_purge
from memtrove.errors import Conflict, InvalidInput, NotFound
from memtrove.model.memory import EventKind, Memory, Status, has_expired
from memtrove.web import changes, plot
from memtrove.web.visit import Visit, digest, route, stamp, stamps, whole_number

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
    memory, pinned = visit.memory(), visit.field("pinned") == "yes"
    writer = visit.writer(memory.visibility)
    if pinned:
        _require_in_prompts(visit, memory)
    writer.edit(memory.id, pinned=pinned)
    return visit.done("pinned" if pinned else "unpinned", "/memory", id=memory.id)


@route("POST", "/confirm")
def confirm(visit: Visit) -> Response:
    memory = visit.memory()
    writer = visit.writer(memory.visibility)
    _require_in_prompts(visit, memory)
    writer.feedback(memory.id, "used")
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
    undo = stamp(visit.memory(olders[0].id)) if len(olders) == 1 else None
    return visit.done("replaced", "/memory", id=memory.id, undo=undo)


@route("POST", "/reinstate")
def reinstate(visit: Visit) -> Response:
    memory = visit.memory()
    linked = [memory, *visit.readable([memory.superseded_by])]
    writer = visit.writer(*(each.visibility for each in linked))
    memory = writer.edit(memory.id, reinstate=True).memory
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
def ask_to_purge(visit: Visit) -> Response:
    memory, derived, revived = _what_a_purge_touches(visit)
    return visit.show(
        "purge.html",
        memory=memory,
        derived=derived,
        revived=revived,
        shown=digest([stamps(derived), stamps(revived)]),
        most=_MOST_LINKED,
    )


@route("POST", "/purge")
def purge(visit: Visit) -> Response:
    memory = visit.memory()
    writer = visit.writer(
        memory.visibility, whole=lambda: list(map(stamps, _what_a_purge_touches(visit)[1:]))
    )
    purged = writer.purge(memory.id)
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


def _what_a_purge_touches(visit: Visit) -> tuple[Memory, list[Memory], list[Memory]]:
    """The memory, what is erased with it, and what comes back."""
    memory = visit.memory()
    plan = visit.store.purge(memory.id, dry_run=True)
    return memory, visit.readable(sorted(plan.derived)), visit.readable(sorted(plan.revived))


def _require_in_prompts(visit: Visit, memory: Memory) -> None:
    """Pinning or confirming any other memory would make no difference to an agent."""
    if memory.superseded_by:
        raise InvalidInput("This memory has been replaced. If it is still true, undo that first.")
    if has_expired(memory, visit.store.now()):
        raise InvalidInput("This memory has expired. If it is still true, restore it first.")
