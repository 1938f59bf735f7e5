"""Reading and editing the project's working state."""

from datetime import timedelta

from starlette.responses import Response

from memtrove.errors import Conflict, MemtroveError, NotFound
from memtrove.web import changes
from memtrove.web.visit import Visit, beside, route, status_of


@route("GET", "/state")
def show(visit: Visit, error: MemtroveError | None = None) -> Response:
    """The note, or after an *error* what was typed, with what others have changed meanwhile."""
    note = visit.store.working_state.read()
    saved = note.content if note else ""
    typed = visit.field("content") if "content" in visit.form else saved
    was, caught = visit.field("was"), isinstance(error, Conflict)
    return visit.show(
        "working_state.html",
        status_of(error) if error else 200,
        note=note,
        typed=typed,
        was=was if "was" in visit.form and not caught else saved,
        theirs=changes.Difference(changes.marked(was, saved), []) if caught else None,
        errors=beside(error, {"content": "The note"}) if error and not caught else {},
    )


@route("POST", "/state")
def write(visit: Visit) -> Response:
    state, was = visit.writer().working_state, visit.field("was")
    try:
        # A browser sends every line end alike, whichever kind the note has.
        note = state.read()
        if note and note.content.splitlines() == was.splitlines():
            was = note.content
        lifetime = [(note.expires_at - note.updated_at) / timedelta(days=1)] if note else []
        state.write(visit.field("content"), *lifetime, if_content=was)
    except MemtroveError as error:
        return show(visit, error)
    return visit.done("saved", "/state")


@route("POST", "/state/undo")
def undo(visit: Visit) -> Response:
    try:
        visit.writer().working_state.undo()
    except NotFound as error:
        return show(visit, error)
    return visit.done("undone", "/state")


@route("POST", "/state/clear")
def clear(visit: Visit) -> Response:
    visit.writer().working_state.clear()
    return visit.done("cleared", "/state")
