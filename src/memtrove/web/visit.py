"""What every view gets: the request, the store as it asks to see it, and ways to answer."""

import contextlib
import functools
import hashlib
import itertools
import secrets
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Generic, TypeVar
from urllib.parse import urlencode

import attrs
import jinja2
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from memtrove.errors import Conflict, InvalidInput, MemtroveError, NotFound
from memtrove.model import checks
from memtrove.model.memory import Memory, Visibility, happened
from memtrove.model.results import Stats
from memtrove.model.users import user_of
from memtrove.store import MemoryStore
from memtrove.web import changes, wording
from memtrove.web.repeats import Repeats

T = TypeVar("T")
View = TypeVar("View", bound=Callable[..., Response])

ROUTES: list[Route] = []
PAGE_SIZE = 50
_STATUSES = {InvalidInput: 400, NotFound: 404, Conflict: 409}

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("memtrove.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


class ChangedError(Exception):
    """What a form acts on is no longer as it was on the screen. *at* is the page that shows it."""

    def __init__(self, at: str | None) -> None:
        self.at = at


def digest(shown: object) -> str:
    """What a form says in its field `shown` of a whole that it acts on, such as a thread."""
    return hashlib.sha256(repr(shown).encode()).hexdigest()[:16]


def stamp(memory: Memory) -> str:
    """What a form says in its field `seen` of a memory that was on the screen."""
    return f"{memory.version} {digest(memory.superseded_by)} {memory.id}"


def id_in(stamp: str) -> str:
    return stamp.split(" ", 2)[-1]


def stamps(memories: Iterable[Memory]) -> list[str]:
    return list(map(stamp, memories))


_templates.filters |= {**wording.FILTERS, "happened": happened, "user": user_of}
_templates.filters |= {"digest": digest, "stamp": stamp, "stamps": stamps, "id_in": id_in}
_templates.globals["nonce"] = secrets.token_hex
_templates.globals["wording"] = wording


@attrs.frozen
class Slice(Generic[T]):
    """One page of a list, and the offsets of its neighbours."""

    items: list[T]
    previous: int | None
    next: int | None


@attrs.frozen
class Visit:
    """One request. Its URL names the project and the agent, so that links and Back work."""

    request: Request
    form: QueryParams

    @property
    def store(self) -> MemoryStore:
        """The chosen project alone, with the chosen agent's private memories."""
        project, agent = _scope(self.request).values()
        return self.opened.view(project=project, agent=agent or None, also_reads=())

    def writer(
        self, *visibilities: str, whole: Callable[[], object] | None = None, at: str | None = None
    ) -> MemoryStore:
        """The handle that changes memories of these visibilities, if all is as it was shown.

        That goes for the memories that the form has `seen`, and for the *whole* that it acts on,
        which the page *at* shows. Otherwise this, or the handle's change, raises `ChangedError`.

        A person's changes go under the chosen agent's name only where no other handle reaches.
        """

        def check() -> None:
            if self._changed() or (whole and digest(whole()) != self.field("shown")):
                raise ChangedError(at)

        check()  # A change that has nothing to commit would not ask.
        author = self.store if Visibility.AGENT in visibilities else self.opened
        return self.store.view(agent=author.agent, before_change=check)

    def stats(self) -> Stats:
        stats: Stats = self.request.app.state.counts.of(self.store)
        return stats

    def param(self, name: str) -> str:
        return self.request.query_params.get(name, "")

    def field(self, name: str) -> str:
        """A field of the form, with the line ends that the person saw."""
        return self.form.get(name, "").replace("\r\n", "\n")

    def memory(self, id: str | None = None) -> Memory:
        """The memory with this id, or the one that the URL names, even if it is forgotten."""
        id = self.param("id") if id is None else id
        try:
            return self.store.get(id)
        except NotFound:
            return self.store.history(id)[-1].memory

    @property
    def seen(self) -> dict[str, int]:
        """By id, the version of each memory that the form was shown with."""
        seen = self.form.getlist("seen")
        return {id_in(each): whole_number(each.partition(" ")[0], "seen") for each in seen}

    def changes_since(self, version: int, latest: Memory) -> changes.Difference:
        versions = [event.memory for event in self.store.history(latest.id)]
        then = next((each for each in reversed(versions) if each.version <= version), latest)
        return changes.between(then, latest, self.store.timezone())

    def run(self, view: Callable[["Visit"], Response]) -> Response:
        """The answer of *view*, or else what has changed since its form was shown."""
        try:
            return view(self)
        except ChangedError as error:
            changed = [(m, self.changes_since(self.seen[m.id], m)) for m in self._changed()]
            return self.show("changed.html", 409, changed=changed, at=error.at)

    def _changed(self) -> list[Memory]:
        seen = set(self.form.getlist("seen"))
        return [each for each in self.readable(self.seen) if stamp(each) not in seen]

    def readable(self, ids: Iterable[str | None]) -> list[Memory]:
        """The memories with these ids, but for those that are erased or another agent's."""
        found = []
        for id in filter(None, ids):
            with contextlib.suppress(NotFound):
                found.append(self.memory(id))
        return found

    @property
    def offset(self) -> int:
        return whole_number(self.param("offset") or "0", "offset")

    @property
    def passage(self) -> list[tuple[int, int]]:
        """The stretch of a long text that a hit showed, if the URL names one."""
        start, dash, end = self.param("passage").partition("-")
        return [(whole_number(start, "passage"), whole_number(end, "passage"))] if dash else []

    def slice(
        self, items: Iterable[T], offset: int | None = None, size: int = PAGE_SIZE
    ) -> Slice[T]:
        """The page of *items* that holds *offset*, or where the URL says.

        Past the end, it is the last page.
        """
        wanted, rest = self.offset if offset is None else offset, iter(items)
        start, found = 0, list(itertools.islice(rest, size + 1))
        while len(found) > size and start + size <= wanted:
            start, found = start + size, [found[-1], *itertools.islice(rest, size)]
        return Slice(
            found[:size],
            previous=start - size if start else None,
            next=start + size if len(found) > size else None,
        )

    def show(self, template: str, status: int = 200, /, **values: Any) -> Response:
        store = self.store
        return render(self.request, template, status, store=store, zone=store.timezone(), **values)

    def done(self, what: str, path: str, anchor: str = "", **params: object) -> Response:
        """Go on to *path* after a change, or back to the review if the change began there."""
        if kind := self.param("review"):
            path, params = "/review", {"kind": kind, "undo": params.get("undo")}
        return RedirectResponse(_url(self.request, path, **params, done=what) + anchor, 303)

    @property
    def opened(self) -> MemoryStore:
        """The handle that the page was started with."""
        store: MemoryStore = self.request.app.state.store
        return store


def route(method: str, path: str) -> Callable[[View], View]:
    """Adds a view to `ROUTES`. Views call the store, which blocks, so they run on a thread."""

    def add(view: View) -> View:
        async def endpoint(request: Request) -> Response:
            body = await request.body()
            visit = Visit(request, QueryParams(body))
            if "once" not in visit.form:
                return await run_in_threadpool(visit.run, view)
            sent = str(request.url).encode() + body
            repeats: Repeats = request.app.state.repeats
            return await repeats.once(sent, lambda: run_in_threadpool(visit.run, view))

        ROUTES.append(Route(path, endpoint, methods=[method]))
        return view

    return add


def render(request: Request, template: str, status: int, **values: Any) -> Response:
    path = request.url.path.removeprefix(request.state.root)
    common = {
        **_scope(request),
        "root": request.state.root,
        "path": path,
        "params": request.query_params,
        "url": functools.partial(_url, request),
        "here": functools.partial(_here, request, path),
        "errors": {},
    }
    return HTMLResponse(_templates.get_template(template).render(common | values), status)


def status_of(error: Exception) -> int:
    return next((code for cls, code in _STATUSES.items() if isinstance(error, cls)), 503)


def beside(error: MemtroveError, labels: Mapping[str, str]) -> dict[str, str]:
    """*error* under the field that it starts by naming, in the page's words, or else under ""."""
    message = str(error)
    for name, label in labels.items():
        if message.startswith((f"{name} ", f"{name}:")):
            return {name: label + message.removeprefix(name)}
    return {"": message}


def whole_number(text: str, field: str) -> int:
    try:
        number = int(text)
    except ValueError:
        raise InvalidInput(f"{field} must be a whole number, not {checks.shown(text)}.") from None
    return checks.integer(number, field, least=0)


def _scope(request: Request) -> dict[str, str]:
    opened, params = request.app.state.store, request.query_params
    return {
        "project": params.get("project") or opened.project,
        "agent": params.get("agent", opened.agent or "").strip(),
    }


def _url(request: Request, path: str, /, **params: object) -> str:
    """A link within the same project and agent. Parameters without a value are left out."""
    query = {name: value for name, value in (_scope(request) | params).items() if value}
    if request.app.state.store.agent:
        query.setdefault("agent", "")  # or the link would lead back to the store's own agent
    return f"{request.state.root}{path}?{urlencode(query, doseq=True)}"


def _here(request: Request, path: str, /, **changed: object) -> str:
    """A link to the first page of this one, with some parameters changed."""
    params = {**request.query_params, "offset": None, "done": None, "undo": None, **changed}
    return _url(request, path, **params)
