"""Deleting a whole thread or a whole user."""

from collections.abc import Callable

from starlette.responses import Response

from memtrove.clients.sharing.purging import after_purge
from memtrove.errors import InvalidInput
from memtrove.model import users
from memtrove.model.results import Purged
from memtrove.web.visit import Visit, route


@route("POST", "/thread/forget")
def forget_thread(visit: Visit) -> Response:
    name = visit.param("name")
    writer = visit.writer(*(each.visibility for each in visit.store.list(thread=name)))
    writer.forget_thread(name)
    return visit.done("forgotten", "/threads")


@route("GET", "/thread/purge")
@route("POST", "/thread/purge")
def purge_thread(visit: Visit) -> Response:
    store, name = visit.store, visit.param("name")
    count = sum(1 for _ in store.list(thread=name))
    return _once_confirmed(visit, "thread", name, count, lambda: store.purge_thread(name))


@route("GET", "/user/purge")
@route("POST", "/user/purge")
def purge_user(visit: Visit) -> Response:
    project = visit.store.project
    if (id := users.user_of(project)) is None:
        raise InvalidInput(f"Project {project!r} is not a user's.")
    parent = visit.store.view(project=users.parent_of(project))
    everyones = parent.projects(whole_store=True)
    count = sum(each.memories for each in everyones if f"{each.name}/".startswith(f"{project}/"))
    return _once_confirmed(visit, "user", id, count, lambda: parent.purge_user(id))


def _once_confirmed(
    visit: Visit, what: str, name: str, count: int, purge: Callable[[], Purged]
) -> Response:
    """The confirmation holds the *count* that was shown. If that has changed, it is asked again."""
    is_post = visit.request.method == "POST"
    if not is_post or visit.field("confirmed") != str(count):
        status = 409 if is_post else 200
        return visit.show(
            "purge_all.html", status, what=what, name=name, count=count, again=is_post
        )
    purged = purge()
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
