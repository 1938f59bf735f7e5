"""The tools that frame a piece of work. Their docstrings are written for the model."""

import contextlib
from datetime import tzinfo
from typing import Any, Literal

from memtrove import Note
from memtrove.errors import BackendError, InvalidInput, NotFound
from memtrove.integrations.tools import habits, results
from memtrove.integrations.tools.arguments import Claims, Texts
from memtrove.integrations.tools.definition import Effect, tool
from memtrove.integrations.tools.projects import Projects
from memtrove.integrations.tools.results import Result
from memtrove.model import checks, times
from memtrove.model.results import Added, Outcome
from memtrove.store import MemoryStore

_SMALL_BATCH = 10
"""In a larger one there is room only for the id of each entry's closest look-alike."""
_SHORTEST_REPLACEMENT = 6
"""A shorter word, such as "8080" or "dead", is too likely to start some id by chance."""


@tool(Effect.ADDS, session_id=str, scope=str, context=str, working_state=str, signals=list)
def memory_activate(projects: Projects, task: str, *, budget: int = 2000) -> Result:
    """Open a session and get a briefing: standing rules, open tasks, relevant memories with their
    ids, the working state, and unread signals from other agents. Call it first, once per task.

    Args:
        task: What you are about to do, in a sentence.
        budget: Tokens for context, up to 8,000.
    """
    budget = min(checks.integer(budget, "budget", least=0), results.PAGE_TOKENS)
    session = projects.store.sessions.activate(task, budget=budget)
    state = session.working_state
    note = state.content if state else ""
    if (start := results.head(note, results.FIELD_TOKENS)) != note:
        note = f"{start}… (memory_workingstate has the rest)"
    inbox = results.signals(projects.writable.values())
    return {
        "session_id": session.id,
        "scope": session.scope,
        "context": session.context.text,
        "working_state": note,
        **results.present(working_state_author=state and state.author),
        "signals": results.fitting(inbox, results.FIELD_TOKENS),
        "unread_signals": sum(len(store.inbox.list()) for store in projects.writable.values()),
    }


@tool(
    Effect.ADDS,
    stored=bool,
    memory_id=str,
    disposition=str,
    type=str,
    scope=str,
    source_event_id=str,
    similar=list,
    results=list,
)
def memory_remember(
    projects: Projects,
    *,
    session_id: str,
    scope: str,
    content: str | None = None,
    type: str | None = None,
    occurred_at: str | None = None,
    memories: Claims | None = None,
) -> Result:
    """Store lasting knowledge found in a session. Call it unprompted, once something is confirmed
    that a future task would need; not for guesses or progress. Write one claim per entry, naming
    its subject and keeping exact names, conditions and reasons. An exact repeat is matched, not
    stored twice; similar lists older memories that it may supersede (memory_edit).

    Args:
        scope: As memory_activate returned it, like session_id.
        type: Required with content: fact, preference, decision, constraint, lesson, warning,
            open_question, instruction, or any entry_type of memory_write.
        occurred_at: RFC 3339 time of the event, if not now.
        memories: Up to 200 claims, in place of content, type and occurred_at. Each succeeds or
            fails alone.
    """
    store = projects.store
    # The store tells the two forms apart, and refuses a mix of them.
    claims: dict[str, Any] = {"content": content, "type": type, "occurred_at": occurred_at}
    if memories is not None:
        entries = checks.several(memories, "memories", store.limits.batch)
        claims["memories"] = memories if isinstance(memories, str) else list(map(_claim, entries))
    elif content is None:
        raise InvalidInput("There is no claim: give content and type, or at least one in memories.")
    stored: Added | list[Outcome] = store.sessions.remember(
        session_id=session_id, scope=scope, **claims
    )
    if isinstance(stored, Added):
        return _receipt(store, stored, scope)
    terse = len(stored) > _SMALL_BATCH
    return {"scope": scope, "results": [_envelope(store, each, scope, terse) for each in stored]}


@tool(Effect.CHANGES, action=str, content=str, author=str, expires_at=str)
def memory_workingstate(
    projects: Projects,
    action: Literal["read", "write", "clear", "undo"] = "read",
    content: str | None = None,
) -> Result:
    """This branch's scratch note on unfinished work. It is never searched and lapses after 7 days.
    Write it before you stop, read it when you resume, and clear it only if the user asks. undo
    brings back the one before.

    Args:
        content: For write, in brief: the goal, files in play, progress, and what to do next.
    """
    state, zone = projects.store.working_state, projects.store.timezone()
    if action == "write":
        if content is None:
            raise InvalidInput("action 'write' has no content: give the note's text.")
        old = None
        with contextlib.suppress(BackendError):  # a file that cannot be read may be replaced
            old = state.read()
        new = state.write(content)
        receipt: Result = {
            "action": "write",
            "expires_at": times.local(new.expires_at, zone).isoformat(),
        }
        if old and old.author != new.author:
            receipt["replaced"] = _origin(old, zone)
        return receipt
    if content:
        raise InvalidInput(f"content goes with action 'write', not '{action}': change one of them.")
    if action == "clear":
        state.clear()
    elif note := state.undo() if action == "undo" else state.read():
        return {
            "action": action,
            "content": note.content,
            **_origin(note, zone),
            "expires_at": times.local(note.expires_at, zone).isoformat(),
        }
    return {"action": action, "content": ""}


@tool(Effect.CHANGES, memory_id=str, verdict=str, superseded_by=str)
def memory_feedback(
    projects: Projects,
    memory_id: str,
    verdict: Literal["used", "irrelevant", "stale", "acknowledged"],
    *,
    replacement: str | None = None,
    session_id: str | None = None,
) -> Result:
    """Say how a memory served you. Call it with used after relying on one, which keeps it from
    fading; with stale if it no longer holds; with acknowledged to clear its signals from your
    inbox.

    Args:
        replacement: With stale: the corrected sentence, or the id of the memory that has it.
    """
    store, memory_id = projects.changing(memory_id)
    receipt = {"memory_id": memory_id, "verdict": verdict}
    if verdict == "acknowledged":
        if replacement is not None:
            raise InvalidInput("replacement only goes with the verdict 'stale': leave it out.")
        store.inbox.ack(memory_id)
        return receipt
    session_id = session_id if store is projects.store else None  # sessions span one project
    if len(checks.token(replacement)) >= _SHORTEST_REPLACEMENT:
        with contextlib.suppress(NotFound):  # then it is the corrected sentence
            replacement = projects.find(replacement, "replacement").id
    memory = store.feedback(memory_id, verdict, replacement=replacement, session_id=session_id)
    return receipt | results.present(superseded_by=memory.superseded_by)


@tool(Effect.ADDS, session_id=str, stored=bool, memory_id=str, type=str)
def memory_commit(
    projects: Projects,
    session_id: str,
    outcome: Literal["success", "partial", "failure"],
    *,
    verified: bool = False,
    steps: Texts | None = None,
) -> Result:
    """Close a session. Call it when the task ends, after storing what you learned. The steps of a
    verified success are kept as a procedure, and those of a failure as a warning.

    Args:
        verified: You checked the result, say by running tests.
        steps: What you did, in order.
    """
    memory = projects.store.sessions.get(session_id).commit(outcome, verified, steps or ())
    kept = {"memory_id": memory.id, "type": memory.type} if memory else {}
    return {"session_id": session_id, "stored": memory is not None, **kept}


def _claim(entry: object) -> object:
    """An entry of a batch, read as a tool's arguments are. A bad one is left to fail alone."""
    if isinstance(entry, dict):
        with contextlib.suppress(InvalidInput):
            claim = habits.renamed(entry, ["type"])
            if habits.is_blank(claim.get("occurred_at")):
                claim["occurred_at"] = None
            return claim
    return entry


def _origin(note: Note, zone: tzinfo) -> Result:
    updated_at = times.local(note.updated_at, zone).isoformat()
    return results.present(author=note.author, updated_at=updated_at)


def _receipt(store: MemoryStore, added: Added, scope: str) -> Result:
    return {
        "stored": True,
        "memory_id": added.memory.id,
        "disposition": added.disposition.value,
        "type": added.memory.type,
        "scope": scope,
        "source_event_id": added.event_id,
        "similar": results.look_alikes(store, added),
    }


def _envelope(store: MemoryStore, outcome: Outcome, scope: str, terse: bool) -> Result:
    if outcome.data is None:
        return {"index": outcome.index, "ok": False, "error": str(outcome.error)}
    data = _receipt(store, outcome.data, scope)
    if terse:
        data["similar"] = [{"memory_id": each["memory_id"]} for each in data["similar"][:1]]
    return {"index": outcome.index, "ok": True, "data": data}
