"""LangGraph's four operations, in terms of `MemoryStore`'s verbs."""

import contextlib
import functools
import heapq
import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from langgraph.store.base import (
    BaseStore,
    GetOp,
    InvalidNamespaceError,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    TTLConfig,
)

from memtrove.aio import in_thread
from memtrove.errors import InvalidInput, NotFound
from memtrove.integrations.langgraph import items, matching, searching, values
from memtrove.integrations.langgraph.homes import Homes
from memtrove.integrations.langgraph.items import Draft, Namespace, Stored
from memtrove.integrations.stores import AnyStore, synchronous
from memtrove.model import checks
from memtrove.model.memory import Memory, has_expired
from memtrove.store import MemoryStore


class _Put(NamedTuple):
    home: MemoryStore
    draft: Draft


_Step = _Put | Callable[[], Result]
"""A checked operation. Puts stay data, so that neighbours can share a commit."""

_LONGEST_TTL = 1e9


class MemtroveStore(BaseStore):
    """A LangGraph store that keeps its items among the memories of a project.

    A prefix that names no user goes through every user's project, and its scores are always
    relevances. An item that is not indexed has the content `…`, which no search finds, and only the
    first `Limits.content` characters of one are searched. A filter orders numbers, and text that
    spells one, as numbers. A missing field equals `None` and fails every ordering.

    `created_at` survives updates, and starts anew after a delete or an expiry. A TTL refresh is one
    write for a whole page, and changes neither `updated_at` nor the history. An item that is read
    often gets up to a hundredth of its TTL extra, a minute at most, in which reads write nothing.
    `list_namespaces` reads the domain of each item below its prefix.

    Args:
        store: Its project holds the items. Closing it is left to you.
        index: The fields that are searched where a `put` does not say. By default all.
        ttl: LangGraph's `TTLConfig`.
        per_user: How the namespaces of a user start, such as `("users", "{user}")`, with `"*"`
            for any label. Their items are kept in the project of `store.for_user`.
        relevance_scores: Give each item's relevance, from 0 to 1, as its score, and order by it.

    Raises:
        InvalidInput: An argument is refused.
    """

    supports_ttl = True

    def __init__(
        self,
        store: AnyStore,
        *,
        index: Sequence[str] | Literal[False] | None = None,
        ttl: TTLConfig | None = None,
        per_user: Sequence[str] | None = None,
        relevance_scores: bool = False,
    ) -> None:
        store = synchronous(store)
        self._homes = Homes.parse(store, per_user)
        self._secrets = store.secrets
        if ttl is not None:
            checks.arguments(ttl, "ttl", known=TTLConfig.__annotations__)
            _minutes(ttl.get("default_ttl"), "default_ttl")
        self.ttl_config = ttl
        self._index = values.paths(values.WHOLE if index is None else index)
        self._relevance_scores = checks.flag(relevance_scores, "relevance_scores")

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Check all of *ops*, then run them in order: a read sees the writes before it.

        Args:
            ops: LangGraph's gets, puts, searches and listings of namespaces.

        Returns:
            A result for each.

        Raises:
            InvalidInput: An operation is refused, and none has run.
            InvalidNamespaceError: A namespace is not a tuple of strings, and none has run.
        """
        steps = [self._step(op) for op in ops]
        results: list[Result] = []
        for _, neighbours in itertools.groupby(steps, key=_project_put_to):
            run = list(neighbours)
            if puts := [step for step in run if isinstance(step, _Put)]:
                _put(puts[0].home, [put.draft for put in puts])
            results += [None if isinstance(step, _Put) else step() for step in run]
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """As `batch`, in a worker thread."""
        return await in_thread(self.batch, list(ops))

    def _step(self, op: Op) -> _Step:
        match op:
            case GetOp():
                namespace = _labels(op.namespace)
                key = items.memory_key(namespace, str(op.key))
                return functools.partial(self._get, self._homes.of(namespace), key, op.refresh_ttl)
            case PutOp(value=None):
                namespace = _labels(op.namespace)
                key = items.memory_key(namespace, str(op.key))
                return functools.partial(_delete, self._homes.of(namespace), key)
            case PutOp():
                draft = Draft.of(
                    namespace := _labels(op.namespace),
                    str(op.key),
                    op.value,
                    index=self._index if op.index is None else values.paths(op.index),
                    ttl=_minutes(op.ttl, "ttl"),
                    limits=self._homes.root.limits,
                    secrets=self._secrets,
                )
                return _Put(self._homes.of(namespace), draft)
            case SearchOp():
                return self._search_step(op)
            case ListNamespacesOp():
                conditions = [_condition(each) for each in op.match_conditions or ()]
                if op.max_depth is not None:
                    checks.integer(op.max_depth, "max_depth", least=0)
                return functools.partial(self._namespaces, conditions, op.max_depth, _window(op))
        raise InvalidInput(f"ops holds {checks.shown(op)}: give LangGraph's store operations.")

    def _get(self, home: MemoryStore, key: str, refresh: bool) -> Item | None:
        found = _live(home, key)
        if found and refresh:
            self._refresh([found])
        return Item(**_fields(found)) if found else None

    def _search_step(self, op: SearchOp) -> _Step:
        prefix, window = _labels(op.namespace_prefix), _window(op)
        self._homes.of(prefix)  # refuses a blank user before anything has run
        fields = matching.fields(op.filter)
        passes = matching.having(fields)
        if not isinstance(op.query, str | None):
            raise InvalidInput(f"query must be text, not {type(op.query).__name__}.")
        query = values.searchable(op.query or "", self._homes.root.limits.query)
        filters = items.filters(prefix, matching.equalities(fields), indexed=bool(query))

        def matches(home: MemoryStore, by_relevance: bool) -> Iterator[tuple[Memory, float | None]]:
            def wanted(memory: Memory) -> bool:
                item = Stored.of(memory)
                return (
                    item is not None
                    and item.namespace[: len(prefix)] == prefix
                    and passes(item.value)
                    and self._homes.holds(home, item.namespace)
                )

            if query:
                return searching.ranked(home, query, filters, wanted, by_relevance=by_relevance)
            return ((memory, None) for memory in filter(wanted, home.list(**filters)))

        def search() -> list[SearchItem]:
            homes = list(self._homes.below(prefix))
            # Of two searches, only the relevances can be compared.
            found = [matches(home, self._relevance_scores or len(homes) > 1) for home in homes]
            merged = heapq.merge(*found, key=_rank, reverse=True)
            # The page is found first: a refresh is a write, which could reorder what is to come.
            page = [
                (item, score)
                for memory, score in itertools.islice(merged, window.start, window.stop)
                if (item := Stored.of(memory))
            ]
            if op.refresh_ttl:
                self._refresh([item for item, _ in page])
            return [SearchItem(**_fields(item), score=score) for item, score in page]

        return search

    def _namespaces(
        self, conditions: Sequence[MatchCondition], depth: int | None, window: slice
    ) -> list[Namespace]:
        prefix = next((each.path for each in conditions if each.match_type == "prefix"), ())
        literal = tuple(itertools.takewhile(lambda label: label != matching.WILDCARD, prefix))

        found = {
            namespace[:depth]
            for home in self._homes.below(literal)
            for namespace in items.namespaces(home, literal)
            if all(matching.fits(namespace, each) for each in conditions)
            and self._homes.holds(home, namespace)
        }
        return sorted(found)[window]

    def _refresh(self, read: Sequence[Stored]) -> None:
        """Start the time to live of these items again."""
        for _, neighbours in itertools.groupby(read, key=lambda item: item.memory.project):
            run = list(neighbours)
            lifetimes = [(item.memory, item.ttl) for item in run if item.ttl is not None]
            self._homes.of(run[0].namespace).renew(lifetimes)


def _put(home: MemoryStore, drafts: Sequence[Draft]) -> None:
    earlier, now = [_live(home, draft.key) for draft in drafts], home.now()
    for outcome in home.add_many(
        draft.dated(old.created_at if old else now, now)
        for draft, old in zip(drafts, earlier, strict=True)
    ):
        if outcome.error:
            raise outcome.error


def _delete(home: MemoryStore, key: str) -> None:
    with contextlib.suppress(NotFound):
        home.forget(home.get(key=key).id)


def _live(home: MemoryStore, key: str) -> Stored | None:
    try:
        memory = home.get(key=key)
    except NotFound:
        return None
    return None if has_expired(memory, home.now()) else Stored.of(memory)


def _project_put_to(step: _Step) -> str | None:
    return step.home.project if isinstance(step, _Put) else None


def _rank(match: tuple[Memory, float | None]) -> float:
    memory, score = match
    return memory.created_at.timestamp() if score is None else score


def _fields(item: Stored) -> dict[str, Any]:
    names = ("namespace", "key", "value", "created_at", "updated_at")
    return {name: getattr(item, name) for name in names}


def _labels(namespace: object) -> Namespace:
    if not (isinstance(namespace, tuple | list) and all(isinstance(x, str) for x in namespace)):
        raise InvalidNamespaceError(
            f"namespace must be a tuple of strings, such as ('users', 'ada'), "
            f"not {checks.shown(namespace)}."
        )
    return tuple(namespace)


def _condition(given: MatchCondition) -> MatchCondition:
    if given.match_type not in ("prefix", "suffix"):
        raise InvalidInput(
            f"match_type must be 'prefix' or 'suffix', not {checks.shown(given.match_type)}."
        )
    return MatchCondition(given.match_type, _labels(given.path))


def _window(op: SearchOp | ListNamespacesOp) -> slice:
    offset = checks.integer(op.offset, "offset", least=0, most=sys.maxsize)
    limit = checks.integer(op.limit, "limit", least=0, most=sys.maxsize)
    return slice(offset, min(offset + limit, sys.maxsize))


def _minutes(ttl: object, field: str) -> float | None:
    return None if ttl is None else checks.number(ttl, field, least=0, most=_LONGEST_TTL)
