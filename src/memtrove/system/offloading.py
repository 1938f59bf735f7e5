"""Runs the store in worker threads for asyncio, and a caller's coroutines back on their loop."""

import contextvars
import functools
import inspect
import os
import threading
import weakref
from collections.abc import Awaitable, Callable
from concurrent import futures
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast

import attrs

from memtrove.errors import BackendError
from memtrove.system import waiting

if TYPE_CHECKING:
    import asyncio

P = ParamSpec("P")
T = TypeVar("T")

_THREADS = 32
_CHECK_SECONDS = 0.1

_caller = contextvars.ContextVar["asyncio.AbstractEventLoop"]("memtrove_caller")
_pools = weakref.WeakKeyDictionary["asyncio.AbstractEventLoop", "futures.ThreadPoolExecutor"]()


@attrs.frozen(eq=False)
class _Origin:
    """Tells one call from all others, and names the thread that runs its event loop."""

    thread: int


@attrs.frozen
class _Call:
    result: "asyncio.Future[Any]"
    owner: object
    origin: _Origin


_origin = contextvars.ContextVar[_Origin]("memtrove_origin")
_under_way: dict["futures.Future[Any]", _Call] = {}
_blocked_threads: set[int] = set()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_under_way.clear)


def in_thread(call: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> "asyncio.Future[T]":
    """As `asyncio.to_thread`, but *call* may use `awaited`.

    The threads are not the loop's own. They wait for coroutines which may need those, if only to
    look up a host name, and a full pool would then wait for itself.
    """
    import asyncio

    loop, context = asyncio.get_running_loop(), contextvars.copy_context()
    context.run(_caller.set, loop)
    context.run(_origin.set, _Origin(threading.get_ident()))
    if loop not in _pools:
        _pools[loop] = futures.ThreadPoolExecutor(_THREADS, "memtrove")
    work = _pools[loop].submit(context.run, functools.partial(call, *args, **kwargs))
    result = asyncio.wrap_future(work, loop=loop)
    _under_way[work] = _Call(result, getattr(call, "__self__", None), context[_origin])
    work.add_done_callback(lambda _: _under_way.pop(work, None))
    return result


def finish_calls(store: object) -> None:
    """Before *store* closes, wait for its methods that are running in threads.

    Cancelling a call does not stop its thread, and nobody would hear of its failure. So every
    cancelled call is waited for too: it may be using the store through a view or a tool.
    """
    running = [
        work
        for work, call in _under_way.copy().items()
        if work.running()
        and (call.owner is store or call.result.cancelled())
        and call.origin is not _origin.get(None)
    ]
    if running:
        _blocked_threads.add(threading.get_ident())
        try:
            futures.wait(running, waiting.limited())
        finally:
            _blocked_threads.discard(threading.get_ident())


def awaited(result: T | Awaitable[T]) -> T:
    """What a caller's embedder or extractor returned, or what that gives when it is awaited."""
    if not inspect.isawaitable(result):
        return result
    import asyncio

    async def wait() -> T:
        return cast(T, await result)

    if (loop := _caller.get(None)) is None or not loop.is_running():
        if inspect.iscoroutine(result):
            result.close()
        raise BackendError(
            "it is asynchronous, so it works only while AsyncMemoryStore is awaited."
        )
    future = asyncio.run_coroutine_threadsafe(wait(), loop)
    while not futures.wait([future], _CHECK_SECONDS).done:
        if future.cancelled() or not loop.is_running() or _origin.get().thread in _blocked_threads:
            raise BackendError("its event loop stopped before it answered.")
    return future.result()
