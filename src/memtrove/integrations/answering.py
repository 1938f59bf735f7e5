"""Answers the hooks of a team's laptops, as one more method of MCP over HTTP.

A question names no project, agent or folder. The token decides the first two, and all that needs
a repository is done on the laptop.
"""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import anyio.to_thread
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from pydantic import Field

from memtrove.clients import capture, state
from memtrove.clients.asking import METHOD, Answer, Grant
from memtrove.clients.entries import Entry
from memtrove.clients.recall import MOST_NAMES, Recall, unchanged
from memtrove.errors import InvalidInput, MemtroveError
from memtrove.integrations.tools.projects import Projects
from memtrove.integrations.tools.results import PAGE_TOKENS
from memtrove.model import codec
from memtrove.projects import captured
from memtrove.screening.policy import Secrets

if TYPE_CHECKING:
    from memtrove import Token


class Question(types.RequestParams):
    """What `clients/asking.py` sends."""

    about: Literal["token", "briefing", "prompt", "files", "known", "message"]
    session: str | None = None
    budget: int = Field(default=0, ge=0, le=PAGE_TOKENS)
    text: str = ""
    author: Literal["user", "assistant"] = "user"
    names: list[str] = Field(default=[], max_length=MOST_NAMES)
    known: dict[str, str] = Field(default={})
    standing: list[str] = Field(default=[])


def with_hook(server: Server[Any], projects_for: Callable[[Any], Projects]) -> Server[Any]:
    async def answer(context: Any, question: Question) -> dict[str, Any]:
        request = context.request
        try:
            return await anyio.to_thread.run_sync(
                lambda: _answer(question, projects_for(request), request.state.token)
            )
        except MemtroveError as error:
            raise MCPError(types.INVALID_PARAMS, str(error)) from None

    server.add_request_handler(METHOD, Question, answer)
    return server


def _answer(question: Question, projects: Projects, token: "Token") -> dict[str, Any]:
    store, budget = projects.store, question.budget
    talk = captured.project_of(store.project)
    grant = Grant(
        agent=token.agent,
        projects=[*projects.writable, *store.also_reads],
        read_only=token.read_only,
        may_capture=talk in projects.writable and not token.read_only,
    )
    conversation = capture.Conversation(store, question.session, set())
    recall = Recall(store, conversation.thread, reads_messages=talk in grant.projects)
    found: list[Entry] = []
    match question.about:
        case "briefing":
            found = recall.standing(budget, ())
            found += [*recall.working_state(budget), *recall.signals(budget)]
        case "prompt":
            known = unchanged(store, question.known)
            standing = [id for id in question.standing if id in known]
            found = recall.bearing_on(question.text, budget, known, standing)
        case "files":
            found = recall.naming(question.names)
        case "known":
            found = [Entry("", "", each) for each in store.list(ids=question.known.keys())]
        case "message":
            if not grant.may_capture:
                raise InvalidInput(f"This token may not write to {talk}.")
            heard = store.list(ids=question.known.keys()) if question.author != capture.USER else ()
            for item in conversation.items(question.author, question.text, heard):
                conversation.messages.add(**item)
    marks = {e.memory.id: state.fingerprint(e.memory.content) for e in found if e.memory}
    answer = Answer(grant=grant, entries=found, fingerprints=marks)
    plain: dict[str, Any] = json.loads(codec.dumps(answer))
    return Secrets(store.secrets or Secrets.MASK).hide(plain)
