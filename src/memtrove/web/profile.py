"""What the project's user has said about themselves, and their say in it."""

from starlette.responses import Response

from memtrove.web.visit import Visit, route


@route("GET", "/profile")
def show(visit: Visit) -> Response:
    return visit.show("profile.html", page=visit.slice(reversed(visit.store.profile())))


@route("POST", "/profile/pin")
def pin(visit: Visit) -> Response:
    visit.store.pin_in_profile(visit.field("id"), pinned=visit.field("pinned") == "yes")
    return visit.done("saved", "/profile", offset=visit.offset)


@route("POST", "/profile/remove")
def remove(visit: Visit) -> Response:
    visit.store.remove_from_profile(visit.field("id"))
    return visit.done("saved", "/profile", offset=visit.offset)
