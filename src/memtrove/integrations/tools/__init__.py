"""The MCP server's tools as plain typed functions, for any agent framework.

A framework checks a call against the schema before the tool sees it, so there an argument has only
its listed name. Frameworks are shown `metadata` as JSON text, since strict mode has no objects with
free keys.
"""

import inspect
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from memtrove.aio import AsyncMemoryStore
from memtrove.errors import InvalidInput
from memtrove.integrations.stores import AnyStore, synchronous
from memtrove.integrations.tools import catalogue
from memtrove.integrations.tools.projects import Projects
from memtrove.model import checks

__all__ = ["memory_tools"]


def memory_tools(
    store: AnyStore | Callable[[], AnyStore | Awaitable[AnyStore]],
    *,
    allow_projects: str | Iterable[str] = (),
    raise_errors: bool = False,
    only: str | Iterable[str] | None = None,
    asynchronous: bool | None = None,
) -> list[Callable[..., Any]]:
    """Make the tools: functions with type hints and docstrings, that take and return JSON data.

    Args:
        store: The store that they use. Or a function without arguments that gives the store for
            each call, such as `lambda: store.for_user(current_user.get())`. What that function
            raises is the program's error and not the model's, so it is always raised.
        allow_projects: Projects that they may write to, besides the store's own.
        raise_errors: Raise a `MemtroveError` for a refused call. That would end most agent loops,
            so by default the call returns `{"ok": False, "error": …}`.
        only: The names of the tools to make, with or without `memory_`. By default all.
        asynchronous: Whether to make coroutine functions. By default they are made if *store* is
            an `AsyncMemoryStore` or a coroutine function.

    Returns:
        The functions, each with its tool's name.

    Raises:
        InvalidInput: An argument is refused.
    """
    tools, allowed = catalogue.chosen(only), checks.projects(allow_projects, "allow_projects")
    must_await = inspect.iscoroutinefunction(store)
    if asynchronous is None:
        asynchronous = must_await or isinstance(store, AsyncMemoryStore)
    if must_await and not checks.flag(asynchronous, "asynchronous"):
        raise InvalidInput("store is a coroutine function, so the tools must be asynchronous.")
    if not callable(store):
        synchronous(store)

    def projects() -> Projects:
        return Projects.of(synchronous(store() if callable(store) else store), allowed)

    async def awaited_projects() -> Projects:
        given = store() if callable(store) else store
        given = await given if inspect.isawaitable(given) else given
        return Projects.of(synchronous(given), allowed)

    if asynchronous:
        return [tool.as_coroutine_function(awaited_projects, raise_errors) for tool in tools]
    return [tool.as_function(projects, raise_errors) for tool in tools]
