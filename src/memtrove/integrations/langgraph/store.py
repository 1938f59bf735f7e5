"""LangGraph's four operations, in terms of `MemoryStore`'s verbs."""

import contextlib
import functools
import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal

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

from memtrove.aio import AsyncMemoryStore
from memtrove.engine.offloading import in_thread
from memtrove.errors import Conflict, InvalidInput, NotFound
from memtrove.integrations.langgraph import items, matching, unfolding, values
from memtrove.integrations.langgraph.items import Draft, Namespace, Stored
from memtrove.model import checks
from memtrove.model.memory import Memory, has_expired
from memtrove.store import MemoryStore

_Step = Draft | Callable[[], Result]
"""A checked operation. Puts stay data, so that neighbours can share a commit."""

_LONGEST_TTL = 1e9


class MemtroveStore(BaseStore):
    """A LangGraph store that keeps its items among the memories of *store*'s project.

    *index* names the fields that are searched where a `put` does not say: all, by default.
    *ttl* is LangGraph's `TTLConfig`. Closing *store* is left to the caller.
    """

    supports_ttl = True

    def __init__(
        self,
        store: MemoryStore | AsyncMemoryStore,
        *,
        index: Sequence[str] | Literal[False] | None = None,
        ttl: TTLConfig | None = None,
    ) -> None:
        if not isinstance(store, MemoryStore | AsyncMemoryStore):
            raise InvalidInput(
                f"store must be a MemoryStore, not {type(store).__name__}: "
                "give what MemoryStore.open(location) returns."
            )
        if ttl is not None:
            checks.arguments(ttl, "ttl", known=TTLConfig.__annotations__)
            _minutes(ttl.get("default_ttl"), "default_ttl")
        self.ttl_config = ttl
        self._index = values.paths(values.WHOLE if index is None else index)
        sync = store.sync if isinstance(store, AsyncMemoryStore) else store
        self._store = sync.view(also_reads=())  # items of other projects could not be deleted

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Check all of *ops*, then run them in order: a read sees the writes before it."""
        steps = [self._step(op) for op in ops]
        results: list[Result] = []
        for _, neighbours in itertools.groupby(steps, key=lambda step: isinstance(step, Draft)):
            run = list(neighbours)
            self._put([step for step in run if isinstance(step, Draft)])
            results += [None if isinstance(step, Draft) else step() for step in run]
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """As `batch`, in a worker thread."""
        return await in_thread(self.batch, list(ops))

    def _step(self, op: Op) -> _Step:
        match op:
            case GetOp():
                key = items.memory_key(_labels(op.namespace), str(op.key))
                return functools.partial(self._get, key, op.refresh_ttl)
            case PutOp(value=None):
                key = items.memory_key(_labels(op.namespace), str(op.key))
                return functools.partial(self._delete, key)
            case PutOp():
                return Draft.of(
                    _labels(op.namespace),
                    str(op.key),
                    op.value,
                    index=self._index if op.index is None else values.paths(op.index),
                    ttl=_minutes(op.ttl, "ttl"),
                    limits=self._store.limits,
                )
            case SearchOp():
                return self._search_step(op)
            case ListNamespacesOp():
                conditions = [_condition(each) for each in op.match_conditions or ()]
                if op.max_depth is not None:
                    checks.integer(op.max_depth, "max_depth", least=0)
                return functools.partial(self._namespaces, conditions, op.max_depth, _window(op))
        raise InvalidInput(f"ops holds {checks.shown(op)}: give LangGraph's store operations.")

    def _put(self, drafts: Sequence[Draft]) -> None:
        if not drafts:
            return
        earlier, now = [self._live(draft.key) for draft in drafts], self._store.now()
        for outcome in self._store.add_many(
            draft.dated(old.created_at if old else now, now)
            for draft, old in zip(drafts, earlier, strict=True)
        ):
            if outcome.error:
                raise outcome.error

    def _get(self, key: str, refresh: bool) -> Item | None:
        found = self._live(key)
        return Item(**self._read(found, refresh)) if found else None

    def _delete(self, key: str) -> None:
        with contextlib.suppress(NotFound):
            self._store.forget(self._store.get(key=key).id)

    def _search_step(self, op: SearchOp) -> _Step:
        prefix, window = _labels(op.namespace_prefix), _window(op)
        wanted = matching.fields(op.filter)
        passes = matching.having(wanted)
        if not isinstance(op.query, str | None):
            raise InvalidInput(f"query must be text, not {type(op.query).__name__}.")
        query = values.searchable(op.query or "", self._store.limits.query)
        filters = items.filters(prefix, matching.equalities(wanted), indexed=bool(query))

        def matches() -> Iterator[tuple[Stored, float | None]]:
            for memory, score in self._candidates(query, filters):
                item = Stored.of(memory)
                if item and item.namespace[: len(prefix)] == prefix and passes(item.value):
                    yield item, score

        def search() -> list[SearchItem]:
            # The page is found first: a refresh is a write, which could reorder what is to come.
            page = list(itertools.islice(matches(), window.start, window.stop))
            return [SearchItem(**self._read(item, op.refresh_ttl), score=s) for item, s in page]

        return search

    def _namespaces(
        self, conditions: Sequence[MatchCondition], depth: int | None, window: slice
    ) -> list[Namespace]:
        prefix = next((each.path for each in conditions if each.match_type == "prefix"), ())
        literal = tuple(itertools.takewhile(lambda label: label != matching.WILDCARD, prefix))
        found = map(Stored.of, self._store.list(**items.filters(literal)))
        used = {item.namespace for item in found if item}
        fitting = (each for each in used if all(matching.fits(each, c) for c in conditions))
        return sorted({namespace[:depth] for namespace in fitting})[window]

    def _live(self, key: str) -> Stored | None:
        try:
            memory = self._store.get(key=key)
        except NotFound:
            return None
        return None if has_expired(memory, self._store.now()) else Stored.of(memory)

    def _read(self, item: Stored, refresh: bool) -> dict[str, Any]:
        """The fields of an `Item`, whose time to live starts again if *refresh* says so."""
        if refresh and item.ttl is not None:
            expires_at = items.expiry(item.ttl, self._store.now())
            # Whoever has changed it since has also decided how long it lives.
            with contextlib.suppress(Conflict, NotFound):
                memory = item.memory
                self._store.edit(memory.id, expires_at=expires_at, if_version=memory.version)
        fields = ("namespace", "key", "value", "created_at", "updated_at")
        return {name: getattr(item, name) for name in fields}

    def _candidates(
        self, query: str, filters: dict[str, Any]
    ) -> Iterator[tuple[Memory, float | None]]:
        if query:
            return unfolding.ranked(self._store, query, filters)
        return ((memory, None) for memory in self._store.list(**filters))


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
