"""What an agent would be given for a prompt. It comes from the very code that agents use."""

import os
import secrets
from pathlib import Path

from starlette.responses import Response

from memtrove.clients import hook
from memtrove.errors import InvalidInput
from memtrove.model.results import Context
from memtrove.model.users import user_of
from memtrove.projects.personal import PERSONAL
from memtrove.store import MemoryStore
from memtrove.text.snippets import estimate_tokens
from memtrove.web.visit import Visit, beside, route, whole_number

_LABELS = {"query": "The prompt", "budget": "The budget", "folder": "The folder"}
_BUDGET = "2000"
_LONGEST_IN_A_URL = 2_000
_MOST_KEPT = 8


@route("POST", "/prompt")
def ask(visit: Visit) -> Response:
    """Go on to an address with the result, so that Back works. A long prompt is kept aside."""
    params = {name: visit.field(name) for name in ("query", "budget", "via", "folder", "agent")}
    if len(params["query"]) > _LONGEST_IN_A_URL:
        kept, params["kept"] = visit.request.app.state.long_prompts, secrets.token_hex(8)
        kept[params["kept"]] = params.pop("query")
        for key in list(kept)[:-_MOST_KEPT]:
            kept.pop(key, None)
    return visit.done("", "/prompt", "", **params, asked=1, also=visit.form.getlist("also"))


@route("GET", "/prompt")
def show(visit: Visit) -> Response:
    query = visit.request.app.state.long_prompts.get(visit.param("kept"), visit.param("query"))
    budget, by_hook = visit.param("budget") or _BUDGET, visit.param("via") == "hook"
    asked = any(name in visit.request.query_params for name in ("asked", "query"))
    also = _other_projects(visit, by_hook, asked)
    reader = visit.store.view(also_reads=[name for name, ticked in also.items() if ticked])
    folder = visit.param("folder").strip()
    if not (asked or folder) and reader.project == visit.opened.project:
        folder = str(visit.request.app.state.folder or "")
    given, errors = {}, {}
    try:
        if visit.param("kept") and not query:
            raise InvalidInput("query was too long to be kept: paste it again.")
        if by_hook:
            given = _by_hook(reader, folder, query)
        elif asked:
            context = reader.context(query, budget=whole_number(budget, "budget"))
            given = {"With this prompt": context}
    except InvalidInput as error:
        errors = beside(error, _LABELS)
    return visit.show(
        "prompt.html",
        400 if errors else 200,
        query=query,
        budget=budget,
        by_hook=by_hook,
        folder=folder,
        also=also,
        given=given,
        errors=errors,
    )


def _other_projects(visit: Visit, by_hook: bool, asked: bool) -> dict[str, bool]:
    """The projects that an agent might read too, and whether each is ticked.

    A hook reads the personal scope, a program only if it says so, and a chat's user never.
    """
    offered = dict.fromkeys(visit.opened.also_reads, True)
    if user_of(visit.store.project):
        offered.pop(PERSONAL, None)
    elif any(visit.store.view(project=PERSONAL).list()):
        offered.setdefault(PERSONAL, by_hook)
    offered.pop(visit.store.project, None)
    if asked:
        return {name: name in visit.request.query_params.getlist("also") for name in offered}
    return offered


def _by_hook(store: MemoryStore, folder: str, query: str) -> dict[str, Context]:
    """A session's start, and *query* as its first prompt."""
    if folder and not os.path.isdir(os.path.expanduser(folder)):  # noqa: PTH111, PTH112 (never raise)
        raise InvalidInput("folder does not exist.")
    start, prompt, failed = hook.preview(
        store, Path(folder).expanduser() if folder else None, query
    )
    given = {"With this prompt": (prompt, failed)} if query.strip() else {}
    return {
        when: Context(each.text, list(each.memories), estimate_tokens(each.text), by_words)
        for when, (each, by_words) in (given | {"When the session starts": (start, False)}).items()
    }
