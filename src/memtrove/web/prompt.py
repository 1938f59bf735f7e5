"""What an agent would be given for a prompt. It comes from the very code that agents use."""

from starlette.responses import Response

from memtrove.clients import notes
from memtrove.errors import InvalidInput
from memtrove.model.results import Context
from memtrove.projects.personal import PERSONAL
from memtrove.store import MemoryStore
from memtrove.text.snippets import estimate_tokens
from memtrove.web.visit import Visit, beside, route, whole_number

_LABELS = {"query": "The prompt", "budget": "The budget"}
_BUDGET = "2000"


@route("GET", "/prompt")
def show(visit: Visit) -> Response:
    query, budget = visit.param("query"), visit.param("budget") or _BUDGET
    also = _other_projects(visit)
    reader = visit.store.view(also_reads=[name for name, ticked in also.items() if ticked])
    given, errors = {}, {}
    try:
        if query.strip() and visit.param("via") == "hook":
            given = _by_hook(reader, query)
        elif query.strip():
            context = reader.context(query, budget=whole_number(budget, "budget"))
            given = {"With this prompt": context}
    except InvalidInput as error:
        errors = beside(error, _LABELS)
    return visit.show(
        "prompt.html", 400 if errors else 200, budget=budget, also=also, given=given, errors=errors
    )


def _other_projects(visit: Visit) -> dict[str, bool]:
    """The projects that an agent might read too, and whether each is ticked."""
    offered = dict.fromkeys(visit.opened.also_reads, True)
    if any(visit.store.view(project=PERSONAL).list()):
        offered.setdefault(PERSONAL, True)
    offered.pop(visit.store.project, None)
    params = visit.request.query_params
    if "query" in params:
        return {name: name in params.getlist("also") for name in offered}
    return offered


def _by_hook(store: MemoryStore, query: str) -> dict[str, Context]:
    """As if it were the first prompt of a session."""
    writer = notes.Writer(store, folder=None, thread=None, client=None, location=None)
    briefing = writer.briefing()
    relevant = writer.relevant(query, briefing.digests, briefing.standing)
    return {
        when: Context(each.text, list(each.memories), estimate_tokens(each.text))
        for when, each in (("With this prompt", relevant), ("When the session starts", briefing))
    }
