"""The MCP server's tools as plain typed functions, for any agent framework."""

from collections.abc import Callable, Iterable
from typing import Any

from memtrove.integrations.tools.catalogue import TOOLS
from memtrove.integrations.tools.projects import Projects
from memtrove.store import MemoryStore

__all__ = ["memory_tools"]


def memory_tools(
    store: MemoryStore, *, allow_projects: str | Iterable[str] = (), raise_errors: bool = False
) -> list[Callable[..., dict[str, Any]]]:
    """Functions with names, type hints and docstrings, that take and return JSON data.

    They write to the store's project, and to *allow_projects*. An exception would end most
    agent loops, so a refused call returns `{"ok": False, "error": …}`, unless *raise_errors*.
    """
    projects = Projects.of(store, allow_projects)
    return [tool.bound_to(projects, raise_errors=raise_errors) for tool in TOOLS.values()]
