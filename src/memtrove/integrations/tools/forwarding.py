"""The tools of a repository that has joined a team's server.

What is the user's own stays here, and everything else goes to the server. Searches cover both.
"""

import contextlib
import heapq
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from memtrove.errors import BackendError, InvalidInput, NotFound
from memtrove.integrations.tools import results
from memtrove.integrations.tools.projects import Projects
from memtrove.integrations.tools.results import Result
from memtrove.model import checks
from memtrove.screening.policy import Secrets

if TYPE_CHECKING:
    from memtrove.clients.team import Team

_ALWAYS_HERE = ("memory_workingstate", "memory_profile")
_ON_BOTH = ("memory_search", "memory_recall", "memory_list")
_IDS = ("memory_id", "memory_ids", "supersedes")


def answer(
    team: "Team", projects: Projects, tool: str, given: dict[str, Any], here: Callable[..., Result]
) -> Result:
    """*given* are the arguments as they were understood, and *here* runs the tool on them."""
    if tool in _ALWAYS_HERE or _stays_here(team, projects, given):
        return here()
    policy = Secrets(projects.store.secrets or Secrets.MASK)
    sent = policy.hide(given) if tool in _ON_BOTH else policy.screen_json(given, "The call")
    is_own = given.get("project") in (None, projects.store.project)
    if is_own:
        sent = sent | {"project": team.projects[0]} if "project" in given else sent
    if not (is_own and tool in _ON_BOTH):
        return _call(team, tool, sent)
    size = results.page_size(projects.store, inspect.signature(here).parameters["limit"].default)
    offset = checks.integer(given.get("offset", 0), "offset", least=0)
    count = offset + size + 1
    limit = results.page_size(projects.store, min(count, projects.store.limits.results))
    ours = _first(count, lambda at: here(limit=limit, offset=at))
    theirs, notes = [], {}
    try:
        theirs = _first(count, lambda at: _call(team, tool, sent | {"limit": limit, "offset": at}))
    except BackendError as error:
        notes["warning"] = f"The team's memories are missing. {error}"
    page = results.page_of(_joined(theirs, ours), size, offset)
    if tool != "memory_list":
        page["est_tokens"] = sum(each["est_tokens"] for each in page["results"])
    return page | notes


def _stays_here(team: "Team", projects: Projects, given: dict[str, Any]) -> bool:
    """A project that the token does not reach stays too: it may be a misspelled personal one."""
    own = projects.store.project
    theirs = {*team.projects} - {*projects.writable, *projects.store.also_reads}
    if given.get("scope") in ("personal", "agent") or given.get("project", own) not in [
        own,
        *theirs,
    ]:
        return True
    named = (given[name] for name in _IDS if name in given)
    for id in (id for ids in named for id in (ids if isinstance(ids, list) else [ids])):
        with contextlib.suppress(NotFound):
            memory = projects.find(id)
            if memory.project != own or memory.visibility == "agent":
                return True
            try:  # It may have been imported there, and the team's copy counts then.
                _call(team, "memory_get", {"memory_id": memory.id})
            except InvalidInput:
                return True
    return False


def _call(team: "Team", tool: str, arguments: dict[str, Any]) -> Result:
    match team.call("tools/call", {"name": tool, "arguments": arguments}):
        case {"isError": True, "content": [{"text": str(cause)}]}:
            raise InvalidInput(cause)
        case {"structuredContent": dict(result)}:
            return result
    raise team.failure("gives an answer that this version cannot read.")


def _first(count: int, page_at: Callable[[int], Result]) -> list[Result]:
    """One side's entries from its start, since any of them may come before a joined page."""
    found: list[Result] = []
    page: Result = {"next_offset": 0}
    while len(found) < count and "next_offset" in page:
        page = page_at(page["next_offset"])
        found += page["results"]
    return found


def _joined(theirs: list[Result], ours: list[Result]) -> list[Result]:
    """Each side keeps its order. What both have comes once, as the team has it."""

    def rank(entry: Result) -> tuple[object, ...]:
        return entry.get("score"), entry.get("memories"), entry.get("date")

    def name(entry: Result) -> object:
        return entry.get("memory_id") or entry["entity"]

    found = {name(each): each for each in heapq.merge(theirs, ours, key=rank, reverse=True)}
    return list((found | {name(each): each for each in theirs}).values())
