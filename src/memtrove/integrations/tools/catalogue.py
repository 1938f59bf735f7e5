"""Every tool by name, in the order in which a model meets them."""

from collections.abc import Iterable

from memtrove.errors import InvalidInput
from memtrove.integrations.tools import profile, reading, sessions, writing
from memtrove.integrations.tools.definition import Tool
from memtrove.model import checks

TOOLS = {
    tool.name: tool
    for tool in (
        sessions.memory_activate,
        sessions.memory_remember,
        writing.memory_write,
        writing.memory_edit,
        reading.memory_search,
        reading.memory_recall,
        reading.memory_get,
        reading.memory_list,
        profile.memory_profile,
        sessions.memory_workingstate,
        sessions.memory_feedback,
        writing.memory_forget,
        writing.memory_consolidate,
        reading.memory_audit,
        sessions.memory_commit,
    )
}

CORE = ("write", "edit", "search", "get", "list", "workingstate", "feedback", "forget")
"""Enough for a coding agent, whose hooks brief it."""


def chosen(only: str | Iterable[str] | None) -> list[Tool]:
    """The tools that *only* names, with or without their common prefix."""
    if only is None:
        return list(TOOLS.values())
    names = [
        f"memory_{name.removeprefix('memory_')}" for name in checks.identifiers(only, "only", 99)
    ]
    if unknown := [name for name in names if name not in TOOLS]:
        raise InvalidInput(f"only names {unknown[0]!r}, which is no tool: use {', '.join(TOOLS)}.")
    return [tool for name, tool in TOOLS.items() if name in names]
