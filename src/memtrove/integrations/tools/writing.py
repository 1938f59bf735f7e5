"""The tools that store and change memories. Their docstrings are written for the model."""

from typing import Any, Literal

from memtrove.errors import InvalidInput
from memtrove.integrations.tools import results
from memtrove.integrations.tools.arguments import (
    Indices,
    Object,
    StepText,
    Texts,
    is_serialized_object,
)
from memtrove.integrations.tools.definition import Effect, tool
from memtrove.integrations.tools.projects import Projects
from memtrove.integrations.tools.results import Result
from memtrove.model import checks, policies
from memtrove.projects.personal import PERSONAL


@tool(Effect.ADDS, result=str, memory_id=str, disposition=str, similar=list)
def memory_write(
    projects: Projects,
    content: str,
    *,
    entry_type: str = "memory",
    scope: Literal["project", "agent", "personal"] = "project",
    project: str | None = None,
    tags: Texts | None = None,
    confidence: float = 1.0,
    domain: str | None = None,
    supersedes: Texts | None = None,
) -> Result:
    """Store one memory. Call it whenever you learn or decide something that a later session would
    have to find out again. If a returned similar memory is now wrong, name it in supersedes of
    memory_edit on the new one.

    Args:
        content: Text that makes sense alone.
        entry_type: fact, decision, preference, constraint, lesson, warning, open_question, note,
            doc, skill (a how-to), directive (a standing rule, always briefed), task (with "- [ ]"
            steps), and more.
        scope: agent keeps it private to you. personal is for what the user says holds in every
            repository.
        project: Another one that you may write to.
        tags: Topics to filter by.
        confidence: 0 to 1.
        domain: A path, such as acme/billing.
        supersedes: Ids that it replaces.
    """
    if scope == "personal" and PERSONAL not in projects.writable:
        raise InvalidInput(
            "These tools have no personal scope: leave out scope, or have the user start them "
            f"with --project-from-repo (allow_projects={PERSONAL!r} in Python)."
        )
    store = projects.writing(PERSONAL if scope == "personal" else project)
    if project not in (None, store.project, projects.store.project):
        raise InvalidInput("scope 'personal' is a place of its own: leave out project.")
    if scope == "agent":
        projects.need_agent("scope 'agent'")
    # Checked here, so that errors use the names that the caller did.
    added = store.add(
        content,
        type=policies.known_type(entry_type, store.types, "entry_type"),
        topics=checks.topics(tags, "tags", store.limits),
        visibility="agent" if scope == "agent" else "project",
        confidence=confidence,
        domain=domain,
        supersedes=[each.id for each in projects.find_all(supersedes, "supersedes")],
    )
    memory = added.memory
    return {
        "result": f"{added.disposition.capitalize()} {memory.type} {memory.id}.",
        "memory_id": memory.id,
        "disposition": added.disposition.value,
        "similar": results.look_alikes(store, added),
    }


@tool(Effect.CHANGES, memory_id=str, version=int, steps=list, output_id=str)
def memory_edit(
    projects: Projects,
    memory_id: str,
    *,
    content: str | None = None,
    type: str | None = None,
    topics: Texts | None = None,
    add_topics: Texts | None = None,
    remove_topics: Texts | None = None,
    macro_topics: Texts | None = None,
    add_macro_topics: Texts | None = None,
    remove_macro_topics: Texts | None = None,
    ref: str | None = None,
    artifact: str | None = None,
    expires_at: str | None = None,
    ephemeral: bool | None = None,
    toggle: Indices | None = None,
    add_steps: Texts | None = None,
    remove_steps: Indices | None = None,
    edit_step: StepText | None = None,
    set_status: Literal["pending", "active", "blocked", "review", "done"] | None = None,
    set_summary: str | None = None,
    output: str | None = None,
    signal: str | None = None,
    collection: str | None = None,
    supersedes: Texts | None = None,
    domain: str | None = None,
    confidence: float | None = None,
    pinned: bool | None = None,
    metadata: Object | None = None,
    if_version: int | None = None,
) -> Result:
    """Change the given fields of a memory, all or nothing. Call it as soon as a memory proves
    wrong, and as a task moves on. Steps count from 0, as they were before this call.
    content cannot go with toggle, set_summary or the step arguments.

    Args:
        content: The whole new text, as prose, not JSON.
        topics: Replaces all tags; one must remain.
        macro_topics: Replaces the broad tags; 3 at most.
        ref: A ticket or parent id, added to topics.
        artifact: A commit or file, added to topics.
        expires_at: YYYY-MM-DD or never; wins over ephemeral.
        ephemeral: Expire in 90 days.
        toggle: Steps to tick or untick.
        set_summary: The task's Summary section; "" removes it.
        output: One finding, up to 1,000 characters, stored as a linked fact.
        signal: An agent, or owner, whose inbox gets this shared memory.
        collection: With signal: the memory's project.
        supersedes: Ids that it replaces.
        pinned: Never fades, and is in every briefing.
        if_version: Refuse at any other version.
    """
    changes: dict[str, Any] = dict(locals())
    del changes["projects"], changes["memory_id"]
    store, memory_id = projects.changing(memory_id)
    changes["supersedes"] = [each.id for each in projects.find_all(supersedes, "supersedes")]
    if content is not None and is_serialized_object(
        checks.text(content, "content", store.limits.content)
    ):
        raise InvalidInput(
            "content is a serialized object: give the memory's text alone, "
            "and topics, type or metadata as arguments of their own."
        )
    edited = store.edit(memory_id, **changes)
    memory = edited.memory
    receipt = results.present(output_id=edited.output and edited.output.id, version=memory.version)
    brief = results.brief(memory, projects.store.timezone())
    return brief | results.progress(memory) | receipt


@tool(Effect.SETS, memory_id=str, forgotten=bool)
def memory_forget(projects: Projects, memory_id: str, *, undo: bool = False) -> Result:
    """Hide a memory from every search and briefing. Call it when the user asks, or it should
    never have been stored. undo brings it back.
    """
    store, memory_id = projects.changing(memory_id)
    memory = store.restore(memory_id) if checks.flag(undo, "undo") else store.forget(memory_id)
    return {"memory_id": memory.id, "forgotten": not undo}


@tool(Effect.ADDS, memory_id=str, sources=list)
def memory_consolidate(projects: Projects, memory_ids: Texts, content: str) -> Result:
    """Store your summary of several memories, linked to them; they stay as they are. Call it when
    one subject is scattered over many.

    Args:
        content: The summary.
    """
    sources = projects.find_all(memory_ids, "memory_ids")
    if not sources:
        raise InvalidInput("memory_ids is empty: name the memories to sum up.")
    homes = {memory.project for memory in sources}
    if homes <= {projects.store.project, *projects.store.also_reads}:
        store = projects.store
    elif len(homes) == 1:
        store = projects.writing(homes.pop())
    else:
        raise InvalidInput("memory_ids are from different projects: sum up each project's apart.")
    summary = store.archivist.consolidate([memory.id for memory in sources], content)
    return {"memory_id": summary.id, "sources": list(summary.sources)}
