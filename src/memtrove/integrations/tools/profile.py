"""The tool for a user's profile. Its docstring is written for the model that calls it."""

from typing import Literal

from memtrove.errors import InvalidInput
from memtrove.integrations.tools import results
from memtrove.integrations.tools.definition import Effect, tool
from memtrove.integrations.tools.projects import Projects
from memtrove.integrations.tools.results import Result

_PAGE = 50


@tool(Effect.SETS, results=list, next_offset=int, action=str, line_id=str)
def memory_profile(
    projects: Projects,
    action: Literal["read", "remove", "pin", "unpin"] = "read",
    line_id: str | None = None,
    *,
    offset: int = 0,
) -> Result:
    """What the user has said about themselves, newest first. Call it when asked what you know of
    them. Remove or pin a line only if they ask: a removed line never comes back.
    """
    store = projects.store
    if action == "read":
        if line_id is not None:
            raise InvalidInput("line_id goes with remove, pin or unpin: give one as action.")
        entries = (
            {"line_id": line.id, "text": line.text, "said_at": line.said_at.isoformat()}
            | ({"question": line.question} if line.question else {})
            | ({"pinned": True} if line.pinned else {})
            for line in reversed(store.profile())
        )
        return results.page_of(entries, results.page_size(store, _PAGE), offset)
    if line_id is None:
        raise InvalidInput(f"action {action!r} has no line_id: read the profile to find it.")
    if action == "remove":
        store.remove_from_profile(line_id)
    else:
        store.pin_in_profile(line_id, pinned=action == "pin")
    return {"action": action, "line_id": line_id}
