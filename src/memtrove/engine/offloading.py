"""Runs the store in worker threads for asyncio, and a caller's coroutines back on their loop."""

import contextvars
import functools
import inspect
import weakref
from collections.abc import Awaitable, Callable
from concurrent import futures
from typing import TYPE_CHECKING, ParamSpec, TypeVar, cast

from memtrove.errors import BackendError

if TYPE_CHECKING:
    import asyncio

P = ParamSpec("P")
T = TypeVar("T")

_THREADS = 32
_CHECK_SECONDS = 0.1

_caller = contextvars.ContextVar["asyncio.AbstractEventLoop"]("memtrove_caller")
_pools = weakref.WeakKeyDictionary["asyncio.AbstractEventLoop", "futures.ThreadPoolExecutor"]()


def in_thread(call: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> "asyncio.Future[T]":
    """As `asyncio.to_thread`, but *call* may use `awaited`.

    The threads are not the loop's own. They wait for coroutines which may need those, if only to
    look up a host name, and a full pool would then wait for itself.
    """
    import asyncio

    loop, context = asyncio.get_running_loop(), contextvars.copy_context()
    context.run(_caller.set, loop)
    if loop not in _pools:
        _pools[loop] = futures.ThreadPoolExecutor(_THREADS, "memtrove")
    return loop.run_in_executor(_pools[loop], context.run, functools.partial(call, *args, **kwargs))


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
        if future.cancelled() or not loop.is_running():
            raise BackendError("its event loop stopped before it answered.")
    return future.result()
