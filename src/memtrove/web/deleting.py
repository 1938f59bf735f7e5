"""Deleting a whole thread or a whole user."""

from starlette.responses import Response

from memtrove import Project
from memtrove.clients.sharing.purging import after_purge
from memtrove.errors import InvalidInput
from memtrove.model import users
from memtrove.model.memory import Visibility
from memtrove.model.results import Purged
from memtrove.web.browsing import turns
from memtrove.web.visit import Visit, route, stamps


@route("POST", "/thread/forget")
def forget_thread(visit: Visit) -> Response:
    visibilities = {each.visibility for each in turns(visit)}
    writer = visit.writer(*visibilities, whole=lambda: stamps(turns(visit)), at="/thread")
    writer.forget_thread(visit.param("name"))
    return visit.done("forgotten", "/threads")


@route("GET", "/thread/purge")
def ask_to_purge_thread(visit: Visit) -> Response:
    name, whole = visit.param("name"), stamps(turns(visit))
    return visit.show("purge_all.html", what="thread", name=name, count=len(whole), whole=whole)


@route("POST", "/thread/purge")
def purge_thread(visit: Visit) -> Response:
    writer = visit.writer(Visibility.AGENT, whole=lambda: stamps(turns(visit)))
    return _report(visit, "thread", writer.purge_thread(visit.param("name")))


@route("GET", "/user/purge")
def ask_to_purge_user(visit: Visit) -> Response:
    name, whole = _user(visit), _projects(visit)
    count = sum(each.memories for each in whole)
    return visit.show("purge_all.html", what="user", name=name, count=count, whole=whole)


@route("POST", "/user/purge")
def purge_user(visit: Visit) -> Response:
    id, writer = _user(visit), visit.writer(whole=lambda: _projects(visit))
    parent = writer.view(project=users.parent_of(writer.project))
    return _report(visit, "user", parent.purge_user(id))


def _user(visit: Visit) -> str:
    if (id := users.user_of(project := visit.store.project)) is None:
        raise InvalidInput(f"Project {project!r} is not a user's.")
    return id


def _projects(visit: Visit) -> list[Project]:
    """The user's project and those of their own users, each with its size and last activity."""
    name, every = visit.store.project, visit.store.projects(whole_store=True)
    return [each for each in every if each.name == name or each.name.startswith(f"{name}/users/")]


def _report(visit: Visit, what: str, purged: Purged) -> Response:
    shared = after_purge(
        visit.store.project, {*purged.erased, *purged.derived}, whole=what == "user"
    )
    return visit.show(
        "purged.html",
        what=what,
        derived=len(purged.derived),
        revived=visit.readable(purged.revived),
        complete=purged.complete,
        shared=shared,
    )
