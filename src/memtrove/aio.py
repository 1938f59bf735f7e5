"""`AsyncMemoryStore`: the same verbs, each run in a worker thread.

Signatures and docstrings are taken from the synchronous classes, so they are written once.
"""

import asyncio
import functools
import itertools
from collections.abc import (
    AsyncIterator,
    Callable,
    Coroutine,
    Generator,
    Iterable,
    Mapping,
)
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

from memtrove.access.tokens import Tokens
from memtrove.agents.inbox import Inbox
from memtrove.agents.sessions import Session, Sessions
from memtrove.agents.working_state import Note, WorkingState
from memtrove.archivist.run import Archivist
from memtrove.errors import InvalidInput
from memtrove.memories.signals import Signal
from memtrove.model.limits import Limits
from memtrove.model.memory import Memory
from memtrove.model.policies import TypePolicy
from memtrove.model.results import Added, Context, Outcome
from memtrove.model.times import When
from memtrove.store import MemoryStore
from memtrove.system.offloading import in_thread

__all__ = [
    "AsyncArchivist",
    "AsyncInbox",
    "AsyncMemoryStore",
    "AsyncSession",
    "AsyncSessions",
    "AsyncTokens",
    "AsyncWorkingState",
    "in_thread",
]

P = ParamSpec("P")
S = TypeVar("S", covariant=True)
T = TypeVar("T")

_PAGE = 256
"""How many memories `list` fetches in one trip to a thread."""


class _Face(Generic[S]):
    """The asynchronous face of a synchronous object."""

    def __init__(self, sync: S) -> None:
        self._sync = sync

    def __repr__(self) -> str:
        return f"<async {self._sync!r}>"


class _Attribute(Generic[T]):
    """The synchronous object's attribute of the same name, read-only."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, face: _Face[Any] | None, owner: type | None = None) -> T:
        value: T = self if face is None else getattr(face._sync, self._name)  # type: ignore[assignment]
        return value

    def __set__(self, face: _Face[Any], value: T) -> None:
        raise AttributeError(f"{self._name} is read-only.")


def _offloaded(
    method: Callable[Concatenate[S, P], T],
) -> Callable[Concatenate[_Face[S], P], Coroutine[Any, Any, T]]:
    @functools.wraps(method)
    async def call(self: _Face[S], /, *args: P.args, **kwargs: P.kwargs) -> T:
        bound: Callable[P, T] = getattr(self._sync, method.__name__)  # a subclass may override it
        return await in_thread(bound, *args, **kwargs)

    return call


def _like(
    method: Callable[Concatenate[Any, P], object],
) -> Callable[[Callable[..., T]], Callable[Concatenate[Any, P], T]]:
    """Gives the decorated method the arguments and docstring of *method*."""
    return functools.wraps(method)


def _like_classmethod(
    method: Callable[P, object],
) -> Callable[[Callable[..., T]], Callable[Concatenate[Any, P], T]]:
    return functools.wraps(method.__func__)  # type: ignore[attr-defined]


class AsyncSession(_Face[Session]):
    """A briefing for a task, and the means to close it."""

    id = _Attribute[str]()
    scope = _Attribute[str]()
    task = _Attribute[str]()
    closed = _Attribute[bool]()
    context = _Attribute[Context]()
    working_state = _Attribute[Note | None]()
    signals = _Attribute[list[Signal]]()

    commit = _offloaded(Session.commit)

    @_like(Session.to_dict)
    def to_dict(self) -> dict[str, Any]:
        return self._sync.to_dict()


class AsyncSessions(_Face[Sessions]):
    """The sessions of a handle's agent."""

    @_like(Sessions.activate)
    async def activate(self, *args: Any, **kwargs: Any) -> AsyncSession:
        return AsyncSession(await in_thread(self._sync.activate, *args, **kwargs))

    @_like(Sessions.get)
    async def get(self, *args: Any, **kwargs: Any) -> AsyncSession:
        return AsyncSession(await in_thread(self._sync.get, *args, **kwargs))

    if TYPE_CHECKING:  # a ParamSpec cannot carry overloads

        @overload
        async def remember(
            self,
            *,
            session_id: str,
            scope: str,
            content: str,
            type: str,
            occurred_at: When | None = None,
        ) -> Added: ...

        @overload
        async def remember(
            self, *, session_id: str, scope: str, memories: Iterable[Mapping[str, Any]]
        ) -> list[Outcome]: ...

        async def remember(self, **arguments: Any) -> Added | list[Outcome]: ...

    else:
        remember = _offloaded(Sessions.remember)


class AsyncInbox(_Face[Inbox]):
    """The unread signals for a handle's agent."""

    list = _offloaded(Inbox.list)
    ack = _offloaded(Inbox.ack)


class AsyncWorkingState(_Face[WorkingState]):
    """The project's scratch note."""

    path = _Attribute[Path | None]()

    read = _offloaded(WorkingState.read)
    write = _offloaded(WorkingState.write)
    earlier = _offloaded(WorkingState.earlier)
    version = _offloaded(WorkingState.version)
    undo = _offloaded(WorkingState.undo)
    clear = _offloaded(WorkingState.clear)


class AsyncArchivist(_Face[Archivist]):
    """Retires, merges, promotes and sums up."""

    run = _offloaded(Archivist.run)
    consolidate = _offloaded(Archivist.consolidate)
    audit = _offloaded(Archivist.audit)
    dismiss = _offloaded(Archivist.dismiss)
    reconsider = _offloaded(Archivist.reconsider)


class AsyncTokens(_Face[Tokens]):
    """The bearer tokens of MCP over HTTP."""

    create = _offloaded(Tokens.create)
    list = _offloaded(Tokens.list)
    revoke = _offloaded(Tokens.revoke)
    verify = _offloaded(Tokens.verify)


class AsyncMemoryStore(_Face[MemoryStore]):
    """A `MemoryStore` for asyncio. Get one from `open`, or wrap a store that is open already.

    Cancelling a call ends the wait and not the work: a write that has begun still happens, whole.

    Args:
        store: The open store or view to wrap.

    Raises:
        InvalidInput: *store* is not a `MemoryStore`.
    """

    def __init__(self, store: MemoryStore) -> None:
        if not isinstance(store, MemoryStore):
            raise InvalidInput(
                f"store must be a MemoryStore, not {type(store).__name__}: "
                "to open a location, use AsyncMemoryStore.open(location)."
            )
        super().__init__(store)

    @classmethod
    @_like_classmethod(MemoryStore.open)
    def open(cls, *args: Any, **kwargs: Any) -> "_Opening":
        return _Opening(cls._opened(functools.partial(MemoryStore.open, *args, **kwargs)))

    @classmethod
    async def _opened(cls, open: Callable[[], MemoryStore]) -> Self:
        opening = in_thread(open)
        try:
            return cls(await asyncio.shield(opening))
        except asyncio.CancelledError:  # the thread goes on, and nobody else could close its store
            opening.add_done_callback(_close_abandoned)
            raise

    @_like(MemoryStore.view)
    def view(self, **kwargs: Any) -> "AsyncMemoryStore":
        return type(self)(self._sync.view(**kwargs))

    @_like(MemoryStore.for_user)
    def for_user(self, *args: Any, **kwargs: Any) -> "AsyncMemoryStore":
        return type(self)(self._sync.for_user(*args, **kwargs))

    @_like(MemoryStore.close)
    async def close(self) -> None:
        # Not the bound method, or two calls of `close` would each wait for the other.
        await asyncio.shield(in_thread(lambda: self._sync.close()))

    async def __aenter__(self) -> Self:
        self._sync.__enter__()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def __repr__(self) -> str:
        return f"<AsyncMemoryStore project={self.project!r} agent={self.agent!r}>"

    @property
    def sync(self) -> MemoryStore:
        """The store behind this one, for code that is not asynchronous."""
        return self._sync

    project = _Attribute[str]()
    agent = _Attribute[str | None]()
    branch = _Attribute[str | None]()
    also_reads = _Attribute[tuple[str, ...]]()
    secrets = _Attribute[str | None]()
    limits = _Attribute[Limits]()
    types = _Attribute[Mapping[str, TypePolicy]]()

    @property
    def sessions(self) -> AsyncSessions:
        return AsyncSessions(self._sync.sessions)

    @property
    def inbox(self) -> AsyncInbox:
        return AsyncInbox(self._sync.inbox)

    @property
    def working_state(self) -> AsyncWorkingState:
        return AsyncWorkingState(self._sync.working_state)

    @property
    def archivist(self) -> AsyncArchivist:
        return AsyncArchivist(self._sync.archivist)

    @property
    def tokens(self) -> AsyncTokens:
        return AsyncTokens(self._sync.tokens)

    @_like(MemoryStore.now)
    def now(self) -> datetime:
        return self._sync.now()

    @_like(MemoryStore.list)
    async def list(self, **filters: Any) -> AsyncIterator[Memory]:
        memories = await in_thread(self._sync.list, **filters)
        while page := await in_thread(lambda: [*itertools.islice(memories, _PAGE)]):
            for memory in page:
                yield memory

    add = _offloaded(MemoryStore.add)
    add_many = _offloaded(MemoryStore.add_many)
    add_messages = _offloaded(MemoryStore.add_messages)
    extract = _offloaded(MemoryStore.extract)
    set_language = _offloaded(MemoryStore.set_language)
    set_timezone = _offloaded(MemoryStore.set_timezone)
    timezone = _offloaded(MemoryStore.timezone)
    profile = _offloaded(MemoryStore.profile)
    remove_from_profile = _offloaded(MemoryStore.remove_from_profile)
    pin_in_profile = _offloaded(MemoryStore.pin_in_profile)
    was_purged = _offloaded(MemoryStore.was_purged)
    threads = _offloaded(MemoryStore.threads)
    forget_thread = _offloaded(MemoryStore.forget_thread)
    purge_thread = _offloaded(MemoryStore.purge_thread)
    purge_user = _offloaded(MemoryStore.purge_user)
    projects = _offloaded(MemoryStore.projects)
    get = _offloaded(MemoryStore.get)
    find = _offloaded(MemoryStore.find)
    entities = _offloaded(MemoryStore.entities)
    count = _offloaded(MemoryStore.count)
    domains = _offloaded(MemoryStore.domains)
    history = _offloaded(MemoryStore.history)
    predecessors = _offloaded(MemoryStore.predecessors)
    strength = _offloaded(MemoryStore.strength)
    stats = _offloaded(MemoryStore.stats)
    search = _offloaded(MemoryStore.search)
    recall = _offloaded(MemoryStore.recall)
    matches = _offloaded(MemoryStore.matches)
    similar = _offloaded(MemoryStore.similar)
    context = _offloaded(MemoryStore.context)
    edit = _offloaded(MemoryStore.edit)
    feedback = _offloaded(MemoryStore.feedback)
    replace = _offloaded(MemoryStore.replace)
    renew = _offloaded(MemoryStore.renew)
    forget = _offloaded(MemoryStore.forget)
    restore = _offloaded(MemoryStore.restore)
    purge = _offloaded(MemoryStore.purge)
    purge_project = _offloaded(MemoryStore.purge_project)
    load_model = _offloaded(MemoryStore.load_model)
    flush = _offloaded(MemoryStore.flush)
    make_vectors = _offloaded(MemoryStore.make_vectors)
    reindex = _offloaded(MemoryStore.reindex)
    backup = _offloaded(MemoryStore.backup)


def _close_abandoned(opening: asyncio.Future[MemoryStore]) -> None:
    if not opening.cancelled() and opening.exception() is None:
        opening.result().close()


class _Opening(Coroutine[Any, Any, AsyncMemoryStore]):
    """A coroutine that can also stand in `async with`."""

    def __init__(self, opening: Coroutine[Any, Any, AsyncMemoryStore]) -> None:
        self._opening = opening

    def __await__(self) -> Generator[Any, None, AsyncMemoryStore]:
        return self._opening.__await__()

    def send(self, value: Any) -> Any:
        return self._opening.send(value)

    def throw(self, *error: Any) -> Any:
        return self._opening.throw(*error)

    def close(self) -> None:
        self._opening.close()

    async def __aenter__(self) -> AsyncMemoryStore:
        self._store = await self._opening
        return self._store

    async def __aexit__(self, *exception: object) -> None:
        await self._store.close()
