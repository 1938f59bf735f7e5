"""The pages that list: projects, memories, hits and threads."""

import collections
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

import attrs
from starlette.responses import Response

from memtrove.errors import InvalidInput
from memtrove.model.batches import batched
from memtrove.model.memory import Memory
from memtrove.model.results import Stats
from memtrove.store import MemoryStore
from memtrove.web import hits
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
_SAMPLE = 200
"""How many of the newest memories the suggested topics and authors come from."""
_SUGGESTIONS = 12
_EXCERPT = 400


@attrs.frozen
class _Facets:
    """What is left after the filters. Each count is that of the list to which its link leads."""

    total: int = 0
    types: dict[str, int] = attrs.Factory(dict)
    shelves: dict[str, int] = attrs.Factory(dict)
    topics: dict[str, int] = attrs.Factory(dict)
    authors: list[str] = attrs.Factory(list)

    @classmethod
    def of(
        cls, store: MemoryStore, stats: Stats, filters: dict[str, Any], only: dict[str, Any]
    ) -> Self:
        def count(*changes: Mapping[str, Any]) -> int:
            return store.count(**collections.ChainMap[str, Any](*map(dict, changes), filters))

        types, shelves = stats.by_type, {"expired": stats.expired, "forgotten": stats.forgotten}
        if only or filters.keys() - {"types"}:
            types = {
                name: count({"types": name}, only) for name in (store.types if only else types)
            }
        if filters:
            shelves = {name: count({name: True}) for name in shelves}
        newest = list(itertools.islice(store.list(**filters, **only), _SAMPLE))
        topics = _commonest(topic for each in newest for topic in each.topics + each.macro_topics)
        return cls(
            total=count(only) if filters or only else stats.memories,
            types={name: n for name, n in types.items() if n or name == filters.get("types")},
            shelves={"pinned": count({"pinned": True}), **shelves},
            topics={name: count({"topics": name}, only) for name in topics},
            authors=_commonest(each.author for each in newest),
        )


@route("GET", "/")
def browse(visit: Visit) -> Response:
    store, query = visit.store, visit.param("query").strip()
    filters: dict[str, Any] = {n: visit.param(n) for n in _FILTERS if visit.param(n).strip()}
    shelf = visit.param("only") if visit.param("only") in _SHELVES else None
    only: dict[str, Any] = {shelf: True} if shelf else {}
    page: Slice[Memory] = Slice([], None, None)
    errors, found, marks, facets = {}, None, [], _Facets()
    stats = visit.stats()
    try:
        if "topics" in filters:
            filters["topics"] = _topic(store, filters["topics"], only)
        facets = _Facets.of(store, stats, filters, only)
        if not query:
            page = visit.slice(store.list(**filters, **only))
        elif shelf in (None, "pinned"):
            found = hits.search(visit, query, filters | only)
        else:
            page = visit.slice(_with_words(store, query, store.list(**filters, **only)))
            marks = store.matches(query, [each.content[:_EXCERPT] for each in page.items])
    except InvalidInput as error:
        errors = beside(error, _LABELS)
    elsewhere = [] if stats.memories else store.projects(whole_store=True)
    return visit.show(
        "browse.html",
        400 if errors else 200,
        query=query,
        filters=filters,
        shelf=shelf,
        page=page,
        found=found,
        marks=marks,
        excerpt=_EXCERPT,
        errors=errors,
        stats=stats,
        facets=facets,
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
    whole, offset = turns(visit), None
    if at := visit.param("at"):
        offset = next((index for index, turn in enumerate(whole) if turn.id == at), 0)
    page = visit.slice(whole, offset)
    return visit.show("thread.html", page=page, whole=whole, passage=visit.passage)


def turns(visit: Visit) -> list[Memory]:
    """Those of the thread that the URL names, in order."""
    return list(visit.store.list(thread=visit.param("name"), order="oldest"))


def _topic(store: MemoryStore, typed: str, only: dict[str, Any]) -> str:
    """The page shows a topic behind a `#`, and some topics, such as tickets, have their own."""
    typed = typed.strip().lower()
    readings = [each for each in (typed, typed.removeprefix("#").strip(), f"#{typed}") if each]
    return next((each for each in readings if store.count(topics=each, **only)), typed)


def _with_words(store: MemoryStore, query: str, memories: Iterable[Memory]) -> Iterator[Memory]:
    """A search finds only live memories, so the others are gone through for the query's words."""
    for batch in batched(memories, PAGE_SIZE):
        yield from itertools.compress(batch, store.matches(query, [m.content for m in batch]))


def _commonest(names: Iterable[str | None]) -> list[str]:
    counts = collections.Counter(filter(None, names))
    return [name for name, _ in counts.most_common(_SUGGESTIONS)]
