"""The pages that list: projects, memories, hits and threads."""

import collections
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from starlette.responses import Response

from memtrove.errors import InvalidInput
from memtrove.model.memory import Memory
from memtrove.web.visit import PAGE_SIZE, Slice, Visit, beside, route

_LABELS = {
    "query": "The text",
    "types": "The type",
    "topics": "The topic",
    "entity": "The entity",
    "thread": "The thread",
    "author": "The author",
    "since": "The first day",
    "until": "The last day",
}
_FILTERS = ("types", "topics", "entity", "thread", "author", "since", "until")
_SHELVES = ("pinned", "expired", "forgotten")
_HITS = 20
_SAMPLE = 200
"""How many of the newest memories the suggested topics and authors come from."""
_SUGGESTIONS = 12


@route("GET", "/")
def browse(visit: Visit) -> Response:
    store, query = visit.store, visit.param("query").strip()
    filters: dict[str, Any] = {name: visit.param(name) for name in _FILTERS if visit.param(name)}
    shelf = visit.param("only") if visit.param("only") in _SHELVES and not query else None
    page: Slice[Any] = Slice([], None, None)
    errors, embedder_failed = {}, False
    try:
        if query:
            found = store.search(query, limit=_HITS, offset=visit.offset, **filters)
            previous = max(visit.offset - _HITS, 0) if visit.offset else None
            page = Slice(found.hits, previous, found.next_offset)
            embedder_failed = found.embedder_failed
        else:
            only: dict[str, Any] = {shelf: True} if shelf else {}
            page = visit.slice(store.list(**filters, **only))
    except InvalidInput as error:
        errors = beside(error, _LABELS)
    newest = list(itertools.islice(store.list(), _SAMPLE))
    elsewhere = [] if newest else store.projects(whole_store=True)
    return visit.show(
        "browse.html",
        400 if errors else 200,
        query=query,
        filters=filters,
        shelf=shelf,
        page=page,
        errors=errors,
        embedder_failed=embedder_failed,
        stats=visit.stats(),
        topics=_commonest(topic for each in newest for topic in each.topics + each.macro_topics),
        authors=_commonest(each.author for each in newest),
        elsewhere=[each for each in elsewhere if each.memories][:_SUGGESTIONS],
    )


@route("GET", "/projects")
def projects(visit: Visit) -> Response:
    wanted = visit.param("name").strip().casefold()
    found = [
        each
        for each in visit.store.projects(whole_store=True)
        if wanted in each.name.casefold() or wanted in (each.user or "").casefold()
    ]
    found.sort(key=lambda each: each.user is not None)
    return visit.show("projects.html", page=visit.slice(found), total=len(found))


@route("GET", "/entities")
def entities(visit: Visit) -> Response:
    wanted, counts = visit.param("name").strip().casefold(), visit.store.entities()
    page = visit.slice(each for each in counts.items() if wanted in each[0].casefold())
    return visit.show("entities.html", page=page)


@route("GET", "/threads")
def threads(visit: Visit) -> Response:
    wanted = visit.param("name").strip().casefold()
    page = visit.slice(each for each in visit.store.threads() if wanted in each.name.casefold())
    return visit.show("threads.html", page=page)


@route("GET", "/thread")
def thread(visit: Visit) -> Response:
    """A conversation in order, from its start or from the page that holds the turn `at`."""

    def turns() -> Iterator[Memory]:
        return visit.store.list(thread=visit.param("name"), order="oldest")

    offset = None
    if at := visit.param("at"):
        place = next((index for index, turn in enumerate(turns()) if turn.id == at), 0)
        offset = place - place % PAGE_SIZE
    opener = next(turns(), None)
    return visit.show("thread.html", page=visit.slice(turns(), offset), opener=opener)


def _commonest(names: Iterable[str | None]) -> list[str]:
    counts = collections.Counter(filter(None, names))
    return [name for name, _ in counts.most_common(_SUGGESTIONS)]
