"""What the project's user has said about themselves, and their say in it."""

from starlette.responses import Response

from memtrove.model.memory import Visibility
from memtrove.store import MemoryStore
from memtrove.web.visit import Visit, route


@route("GET", "/profile")
def show(visit: Visit) -> Response:
    return visit.show("profile.html", page=visit.slice(reversed(visit.store.profile())))


@route("POST", "/profile/pin")
def pin(visit: Visit) -> Response:
    _writer(visit).pin_in_profile(visit.field("id"), pinned=visit.field("pinned") == "yes")
    return visit.done("saved", "/profile", offset=visit.offset)


@route("POST", "/profile/remove")
def remove(visit: Visit) -> Response:
    _writer(visit).remove_from_profile(visit.field("id"))
    return visit.done("saved", "/profile", offset=visit.offset)


def _writer(visit: Visit) -> MemoryStore:
    def line() -> object:
        lines = {each.id: (each.question, each.text) for each in visit.store.profile()}
        return lines.get(visit.field("id"))

    return visit.writer(Visibility.AGENT, whole=line, at="/profile")
