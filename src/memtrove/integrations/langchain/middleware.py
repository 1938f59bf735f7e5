"""A middleware that gives a LangChain agent a memory for each of its users."""

import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Literal

from memtrove.aio import in_thread
from memtrove.errors import InvalidInput, missing_extra
from memtrove.integrations.stores import AnyStore, synchronous
from memtrove.model import checks
from memtrove.model.users import UserId
from memtrove.store import MemoryStore

try:
    from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
    from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage
    from langgraph.config import get_config
    from langgraph.runtime import Runtime, get_runtime
except ImportError as error:
    raise missing_extra("langchain", "The LangChain middleware") from error

_PREAMBLE = (
    "Dated notes from your memory follow. They may be out of date, and what the user says now "
    "comes first."
)

_log = logging.getLogger(__name__)


class MemtroveMiddleware(AgentMiddleware[AgentState[Any], Any]):
    """Adds a user's relevant memories to each model call, and records each finished turn.

    The memories go into that call's system message, and never into the graph's state.

    A turn is stored without LangChain's summaries, under the run's `thread_id` or else its first
    message's id. A thread is left out of the memories while the model is sent it from its start.
    Once that start has been trimmed or summarized, the thread is searched too.

    Args:
        store: Each user has the project that its `for_user` gives. Closing it is left to you.
        user: The field of the run's context, or else of its `configurable`, that holds the user's
            id. Or a function from the context to the id. With `False`, all runs share *store*.
        budget: The most tokens that the memories may take.
        min_relevance: The relevance that a memory needs, if not the default of `context`.
        record: Whether to store the user's messages and the agent's answers.

    Raises:
        InvalidInput: An argument is refused. A run raises it too, if it names no user.
    """

    def __init__(
        self,
        store: AnyStore,
        *,
        user: str | Callable[[Any], UserId] | Literal[False] = "user_id",
        budget: int = 2000,
        min_relevance: float | None = None,
        record: bool = True,
    ) -> None:
        if not (user is False or isinstance(user, str) or callable(user)):
            raise InvalidInput(
                "user must name a field of the run's context, be a function of that context, "
                f"or be False, not {checks.shown(user)}."
            )
        if min_relevance is not None:
            checks.number(min_relevance, "min_relevance", least=0, most=1)
        self._store, self._user, self._min_relevance = synchronous(store), user, min_relevance
        self._budget = checks.integer(budget, "budget", least=0)
        self._records = checks.flag(record, "record")

    def current_store(self) -> MemoryStore:
        """Find the store of the run in progress. Give this method to `memory_tools`.

        Returns:
            The view of the run's user.

        Raises:
            InvalidInput: The run names no user.
        """
        if self._user is False:
            return self._store
        context = get_runtime().context
        if callable(self._user):
            return self._store.for_user(self._user(context))
        for source in (context, _configurable()):
            if (id := _field(source, self._user)) is not None:
                return self._store.for_user(id)
        raise InvalidInput(
            f"This run has no {self._user}, so it is unknown whose memory to use: "
            f"pass context={{{self._user!r}: …}}, or name another field with user=."
        )

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        """Call the model with the memories added. LangChain calls this.

        Args:
            request: The call that the agent is about to make.
            handler: Makes the call.

        Returns:
            What *handler* returns.

        Raises:
            InvalidInput: The run names no user.
            BackendError: The store fails.
        """
        return handler(self._with_memories(request))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        """As `wrap_model_call`, but search in a worker thread and await *handler*."""
        return await handler(await in_thread(self._with_memories, request))

    def after_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        """Record the turn that has just ended. LangChain calls this.

        Args:
            state: The agent's state, which holds the messages.
            runtime: Not used.

        Raises:
            InvalidInput: The run names no user.
            BackendError: The store fails.
        """
        self._record(state["messages"])

    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        """As `after_agent`, in a worker thread."""
        await in_thread(self._record, state["messages"])

    def _with_memories(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        memories = self.current_store().context(
            _as_text(request.messages), budget=self._budget, min_relevance=self._min_relevance
        )
        if not memories.text:
            return request
        system = _extended(request.system_message, f"{_PREAMBLE}\n\n{memories.text}")
        return request.override(system_message=system)

    def _record(self, messages: Sequence[AnyMessage]) -> None:
        if not (self._records and messages):
            return
        store = self.current_store()
        try:
            recorded = store.add_messages(
                _as_text(messages),
                thread=_thread(messages),
                turn_from=len(messages) - len(_turn(messages)),
            )
        except InvalidInput as error:  # a refused secret must not cost the user the answer
            _log.warning("A turn was not recorded in project %r: %s", store.project, error)
            return
        for problem in recorded.problems:
            _log.warning("In project %r, %s", store.project, problem)


def _turn(messages: Sequence[AnyMessage]) -> Sequence[AnyMessage]:
    """The last turn: from the user's last unanswered messages, or else from the last answer on."""
    asked = False
    for index in reversed(range(len(messages))):
        message = messages[index]
        is_answer = isinstance(message, AIMessage) and not message.tool_calls
        if (asked and message.type in ("ai", "tool")) or (is_answer and index < len(messages) - 1):
            return messages[index + 1 :]
        asked = asked or _is_from_the_user(message)
    return messages


def _is_from_the_user(message: AnyMessage) -> bool:
    """LangChain's own middleware writes in the user's role too, and marks what it writes."""
    return isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs


def _thread(messages: Sequence[AnyMessage]) -> str:
    """The run's `thread_id`. Without one, a conversation is known by its first message's id."""
    id = _configurable().get("thread_id")
    return str(id if id not in (None, "") else messages[0].id if messages else None)


def _as_text(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    return [message.model_copy(update={"content": message.text}) for message in messages]


def _extended(system: SystemMessage | None, text: str) -> SystemMessage:
    """Blocks stay blocks, since they can carry a provider's marks for caching."""
    if system is None:
        return SystemMessage(text)
    if isinstance(system.content, str):
        return system.model_copy(update={"content": f"{system.content}\n\n{text}"})
    return system.model_copy(update={"content": [*system.content, {"type": "text", "text": text}]})


def _configurable() -> Mapping[str, Any]:
    return get_config().get("configurable", {})


def _field(source: object, name: str) -> Any:
    return source.get(name) if isinstance(source, Mapping) else getattr(source, name, None)
