"""Reading and editing the project's working state."""

from datetime import timedelta
from typing import Any

from starlette.responses import Response

from memtrove.errors import Conflict, MemtroveError, NotFound
from memtrove.screening import secrets
from memtrove.web import changes
from memtrove.web.visit import Visit, beside, route, status_of

_CHANGED = "This was changed meanwhile, so nothing was done. Here it is as it is now."


@route("GET", "/state")
def show(visit: Visit, error: MemtroveError | None = None) -> Response:
    """The note, or after an *error* what was typed, with what others have changed meanwhile."""
    notes = _notes(visit)
    saved = notes["note"].content if notes["note"] else ""
    typed = visit.field("content") if "content" in visit.form else saved
    was, caught = visit.field("was"), isinstance(error, Conflict) and "was" in visit.form
    return visit.show(
        "working_state.html",
        status_of(error) if error else 200,
        **notes,
        typed=typed,
        was=was if "was" in visit.form and not caught else saved,
        theirs=changes.Difference(changes.marked(was, saved), []) if caught else None,
        errors=beside(error, {"content": "The note"}) if error and not caught else {},
    )


@route("POST", "/state")
def write(visit: Visit) -> Response:
    state, was, typed = visit.writer().working_state, visit.field("was"), visit.field("content")
    try:
        lifetime = []
        if note := state.read(expired=True):
            was, typed = (changes.with_line_ends(each, like=note.content) for each in (was, typed))
            lifetime = [(note.expires_at - note.updated_at) / timedelta(days=1)]
        state.write(typed, *lifetime, if_content=was)
    except MemtroveError as error:
        return show(visit, error)
    return visit.done("saved", "/state")


@route("POST", "/state/undo")
def undo(visit: Visit) -> Response:
    try:
        visit.writer().working_state.undo(if_version=visit.field("version"))
    except Conflict:
        return show(visit, Conflict(_CHANGED))
    except NotFound as error:
        return show(visit, error)
    return visit.done("undone", "/state")


@route("GET", "/state/clear")
def ask_to_clear(visit: Visit) -> Response:
    return visit.show("clear.html", **_notes(visit))


@route("POST", "/state/clear")
def clear(visit: Visit) -> Response:
    state, only_earlier = visit.writer().working_state, bool(visit.field("only_earlier"))
    try:
        state.clear(only_earlier=only_earlier, if_version=visit.field("version"))
    except Conflict:
        return visit.show("clear.html", 409, **_notes(visit), errors={"": _CHANGED})
    return visit.done("cleared", "/state")


def _notes(visit: Visit) -> dict[str, Any]:
    """The version is read first, so that it never stands for a note that is not shown."""
    state = visit.store.working_state
    return {
        "version": state.version(),
        "note": state.read(expired=True),
        "earlier": state.earlier(),
        "holds_secret": lambda note: bool(secrets.find(note.content)),
    }
