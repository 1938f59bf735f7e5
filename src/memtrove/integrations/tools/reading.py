"""The tools that change nothing. Their docstrings are written for the model that calls them."""

from datetime import tzinfo
from typing import Any, Literal

import attrs

from memtrove.errors import InvalidInput
from memtrove.integrations.tools import results
from memtrove.integrations.tools.arguments import Texts
from memtrove.integrations.tools.definition import Effect, tool
from memtrove.integrations.tools.projects import Projects
from memtrove.integrations.tools.results import Result
from memtrove.model import checks
from memtrove.model.results import Page
from memtrove.screening.policy import Secrets


@tool(Effect.READS, results=list, est_tokens=int, next_offset=int)
def memory_search(
    projects: Projects,
    query: str,
    *,
    types: Texts | None = None,
    topics: Texts | None = None,
    domain: str | None = None,
    entity: str | None = None,
    since: str | None = None,
    until: str | None = None,
    project: str | None = None,
    mode: Literal["hybrid", "keyword", "semantic"] = "hybrid",
    min_relevance: float = 0.0,
    limit: int = 10,
    offset: int = 0,
) -> Result:
    """Search memories by words and meaning. Call it before you ask or work out what may be known.
    Results are excerpts; succeeded_by names newer ones. Pass next_offset as offset for more.

    Args:
        topics: All must be present.
        since: A date or time, as is until.
        min_relevance: 0 to 1. Under 0.3 is probably unrelated.
    """
    options: dict[str, Any] = dict(locals())
    del options["projects"], options["project"]
    store = projects.reading(project)
    options["limit"] = results.page_size(store, limit)
    return _hits(store.search(**options), store.timezone(), offset)


@tool(Effect.READS, results=list, est_tokens=int, next_offset=int)
def memory_recall(
    projects: Projects, query: str, *, domain: str | None = None, limit: int = 10, offset: int = 0
) -> Result:
    """Look up memories of type note, and no others, by keyword. Call it for reference facts and
    rules that were filed as notes. Results and paging are as in memory_search.

    Args:
        query: Plain words; a note needs only one of them.
        domain: A path with all below it, or an inner part: tax finds acme/billing/tax.
    """
    size = results.page_size(projects.store, limit)
    page = projects.store.recall(query, domain=domain, limit=size, offset=offset)
    return _hits(page, projects.store.timezone(), offset)


@tool(Effect.READS, memory_id=str, content=str, version=int, next_offset=int)
def memory_get(projects: Projects, memory_id: str, *, offset: int = 0) -> Result:
    """Read one memory in full. Call it if an excerpt is too short, and before editing a task's
    steps. For the rest, pass next_offset as offset.
    """
    memory = projects.find(memory_id, to_change=False)
    memory = projects.reading(memory.project).get(memory.id)
    content = Secrets(projects.store.secrets or Secrets.MASK).hide(memory.content)  # before a cut
    return results.whole(attrs.evolve(memory, content=content), projects.store.timezone(), offset)


@tool(Effect.READS, results=list, next_offset=int)
def memory_list(
    projects: Projects,
    *,
    types: Texts | None = None,
    topics: Texts | None = None,
    domain: str | None = None,
    entity: str | None = None,
    project: str | None = None,
    inbox: bool = False,
    entities: bool = False,
    limit: int = 20,
    offset: int = 0,
) -> Result:
    """Browse memories, newest first. Call it for open tasks (type task) or your inbox.

    Args:
        entities: Count the names in them instead, for entity.
        inbox: List your unread signals instead. Clear each with memory_feedback.
    """
    store = projects.reading(project)
    size = results.page_size(store, limit)
    filters: dict[str, Any] = {"types": types, "topics": topics, "domain": domain, "entity": entity}
    if checks.flag(inbox, "inbox"):
        if any(filters.values()) or project or entities:
            raise InvalidInput("inbox lists every unread signal: leave out the filters.")
        projects.need_agent("inbox")
        return results.page_of(results.signals(projects.writable.values()), size, offset)
    if checks.flag(entities, "entities"):
        counts = store.entities(**filters).items()
        return results.page_of(
            ({"entity": name, "memories": n} for name, n in counts), size, offset
        )
    zone = store.timezone()
    briefs = (results.brief(each, zone) for each in store.list(**filters))
    return results.page_of(briefs, size, offset)


@tool(Effect.READS, results=list, total=int, next_offset=int)
def memory_audit(projects: Projects, *, limit: int = 20, offset: int = 0) -> Result:
    """Report what needs attention: possible contradictions, expired or faded memories, neglected
    tasks, an expired working state. Call it when asked to review or tidy the memory.
    """
    size = results.page_size(projects.store, limit)
    findings = projects.store.archivist.audit()
    entries = (
        {"kind": each.kind.value, "message": each.message, "memory_ids": list(each.memory_ids)}
        for each in findings
    )
    return results.page_of(entries, size, offset) | {"total": len(findings)}


def _hits(page: Page, zone: tzinfo, offset: int) -> Result:
    entries = [results.found(hit, zone) for hit in page.hits]
    shown = results.page(entries, offset, more=page.next_offset is not None)
    return shown | {"est_tokens": sum(entry["est_tokens"] for entry in shown["results"])}
