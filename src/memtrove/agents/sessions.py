"""Sessions: one agent's work on one task, from briefing to outcome."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, TypeVar, overload

import attrs

from memtrove.agents.inbox import Inbox
from memtrove.agents.working_state import Note, WorkingState
from memtrove.engine.handle import Handle
from memtrove.engine.transaction import Transaction, transact
from memtrove.errors import InvalidInput, NotFound
from memtrove.memories import adding
from memtrove.memories.drafts import NewMemory
from memtrove.memories.signals import Signal
from memtrove.model import checks, codec, times
from memtrove.model.memory import Memory, new_id
from memtrove.model.records import Item, Record
from memtrove.model.results import Added, Context, Outcome
from memtrove.model.values import Value
from memtrove.model.writes import EraseItem
from memtrove.search.context import context
from memtrove.search.prompts import Prompt

T = TypeVar("T")

_KIND = "session"
_KEPT_AFTER_CLOSING = timedelta(days=30)
_REQUIRED = ("content", "type")
_CLAIM = (*_REQUIRED, "occurred_at")


class Ending(StrEnum):
    """How a session's task went."""

    SUCCESS = "success"
    PARTIAL = "partial"
    FAILURE = "failure"


@attrs.frozen(kw_only=True)
class _State:
    task: str
    agent: str | None
    budget: int
    active_at: datetime
    outcome: Ending | None = None
    remarks: tuple[str, ...] = ()
    """The feedback given so far."""
    min_relevance: float | None = None


@attrs.frozen(kw_only=True)
class Session(Value):
    """A briefing for a task, and the means to close it."""

    id: str
    scope: str
    task: str
    closed: bool
    """Whether it had been committed, or idle for too long, when this object was made."""
    context: Context
    working_state: Note | None
    signals: list[Signal]
    _handle: Handle = attrs.field(repr=False, eq=False)

    def commit(
        self, outcome: str, verified: bool = False, steps: str | Iterable[str] = ()
    ) -> Memory | None:
        """Close the session, and keep what it taught.

        Args:
            outcome: `"success"`, `"partial"` or `"failure"`.
            verified: Whether the result was checked.
            steps: What was done. Those of a verified success are stored as a `procedure`, and those
                of a failure as a `warning`.

        Returns:
            That memory, if there is one.

        Raises:
            InvalidInput: An argument is refused, or the session is closed already.
        """
        handle, limit = self._handle, self._handle.limits.content
        ending = checks.choice(outcome, "outcome", Ending)
        taken = [checks.text(s, "steps", limit) for s in checks.several(steps, "steps", limit)]
        lesson = _lesson(handle, self.task, ending, checks.flag(verified, "verified"), taken)

        def decide(transaction: Transaction) -> Memory | None:
            _touch(transaction, outcome=ending)
            return adding.admit(transaction, lesson).memory if lesson else None

        return transact(handle, decide, session_id=self.id)


@attrs.frozen
class Sessions:
    """The sessions of a handle's agent. They are stored, so any process can go on with one."""

    _handle: Handle

    def activate(
        self, task: str, *, budget: int = 2000, min_relevance: float | None = None
    ) -> Session:
        """Start work on a task.

        Args:
            task: What is to be done. The briefing holds what bears on it.
            budget: The most tokens that the briefing's context may take.
            min_relevance: The `relevance` that its hits need, as in `context`.

        Returns:
            The open session, with its briefing.

        Raises:
            InvalidInput: An argument is refused.
        """
        handle = self._handle
        state = _State(
            task=handle.secrets.screen(checks.text(task, "task", handle.limits.query), "task"),
            agent=handle.agent,
            budget=checks.integer(budget, "budget", least=0),
            active_at=handle.now(),
            min_relevance=min_relevance,
        )
        session = self._session(new_id(), state)
        item = Item(handle.project, _KIND, session.id, {})
        transact(handle, lambda transaction: transaction.put_item(item, codec.to_json(state)))
        return session

    def get(self, id: str) -> Session:
        """Find a session again, whether it is open or closed.

        Args:
            id: The session's id.

        Returns:
            The session, with a fresh briefing.

        Raises:
            NotFound: This agent has no such session in this project.
        """
        return self._session(id, _read(self._handle, id)[1])

    @overload
    def remember(
        self,
        *,
        session_id: str,
        scope: str,
        content: str,
        type: str,
        occurred_at: times.When | None = None,
    ) -> Added: ...

    @overload
    def remember(
        self, *, session_id: str, scope: str, memories: Iterable[Mapping[str, Any]]
    ) -> list[Outcome]: ...

    def remember(
        self,
        *,
        session_id: str,
        scope: str,
        content: str | None = None,
        type: str | None = None,
        occurred_at: times.When | None = None,
        memories: Iterable[Mapping[str, Any]] | None = None,
    ) -> Added | list[Outcome]:
        """Store one claim, or several, as a part of a session.

        Args:
            session_id: An open session's id.
            scope: That session's `scope`.
            content: The text of a single claim.
            type: Its type.
            occurred_at: When it happened, if not now.
            memories: In place of those three, mappings of them, which succeed or fail one by one.

        Returns:
            What `add` returns or, for *memories*, what `add_many` does.

        Raises:
            InvalidInput: An argument is refused, or the session is closed.
            NotFound: The session is unknown.
        """
        handle = self._handle
        if checks.text(scope, "scope", handle.limits.query) != _scope(handle):
            raise InvalidInput(
                f"scope {checks.shown(scope)} is not the session's: give {_scope(handle)!r}."
            )
        claim = {"content": content, "type": type, "occurred_at": occurred_at}
        if memories is None:
            return _remember_one(handle, session_id, claim)
        if any(value is not None for value in claim.values()):
            raise InvalidInput(
                "memories replaces content, type and occurred_at: give one form, not both."
            )
        return _remember_each(handle, session_id, memories)

    def _session(self, id: str, state: _State) -> Session:
        handle = self._handle
        note = WorkingState(handle).read()
        return Session(
            id=id,
            scope=_scope(handle),
            task=handle.secrets.hide(state.task),
            closed=_is_closed(handle, state, handle.now()),
            context=context(
                handle, Prompt(state.task), budget=state.budget, min_relevance=state.min_relevance
            ),
            working_state=note and attrs.evolve(note, content=handle.secrets.hide(note.content)),
            signals=Inbox(handle).list(),
            handle=handle,
        )


def is_first(transaction: Transaction, remark: str) -> bool:
    """Note *remark* in the transaction's session, and say whether it is new there."""
    return remark not in _touch(transaction, remark=remark).remarks


def delete_old(handle: Handle) -> None:
    """Delete the project's sessions that closed long ago, every agent's: some never tidy up."""

    def decide(transaction: Transaction) -> None:
        cutoff = transaction.now - _KEPT_AFTER_CLOSING
        for item in handle.storage.items(handle.project, _KIND):
            state = codec.from_json(item.data, _State)
            if state.active_at < cutoff and _is_closed(handle, state, cutoff):
                transaction.write(EraseItem(item))

    transact(handle, decide)


def _touch(
    transaction: Transaction, *, outcome: Ending | None = None, remark: str | None = None
) -> _State:
    """Mark the transaction's session as active and return its earlier state. It must be open."""
    item, state = _read(transaction.handle, transaction.session_id)
    if _is_closed(transaction.handle, state, transaction.now):
        why = "was committed" if state.outcome else "was idle for too long"
        raise InvalidInput(f"Session {item.key!r} is closed, as it {why}: activate a new one.")
    remarks = tuple(dict.fromkeys((*state.remarks, remark))) if remark else state.remarks
    touched = attrs.evolve(state, active_at=transaction.now, outcome=outcome, remarks=remarks)
    transaction.put_item(item, codec.to_json(touched))
    return state


def _read(handle: Handle, id: object) -> tuple[Item, _State]:
    item = handle.item(_KIND, checks.identifier(id, "session_id"))
    if not item.version or item.data["agent"] != handle.agent:
        raise NotFound(f"There is no session {id!r} in {_scope(handle)!r}: activate one.")
    return item, codec.from_json(item.data, _State)


def _is_closed(handle: Handle, state: _State, now: datetime) -> bool:
    return state.outcome is not None or now - state.active_at >= handle.core.options.session_idle


def _scope(handle: Handle) -> str:
    return f"project:{handle.project}"


def _within(handle: Handle, session_id: str, work: Callable[[Transaction], T]) -> T:
    """Commit *work* as a part of the session, which must be open."""

    def decide(transaction: Transaction) -> T:
        _touch(transaction)
        return work(transaction)

    return transact(handle, decide, session_id=session_id)


def _remember_one(handle: Handle, session_id: str, claim: Mapping[str, Any]) -> Added:
    record = adding.draft(handle, _as_claim(claim))
    added = _within(handle, session_id, lambda transaction: adding.admit(transaction, record))
    return attrs.evolve(added, masked=handle.secrets.masks(claim))


def _remember_each(handle: Handle, session_id: str, claims: object) -> list[Outcome]:
    items = list(adding.each_of(claims, "memories"))
    records, masked = adding.draft_each(handle, items, read=_as_claim)
    if not records:
        raise InvalidInput("memories is empty: give at least one {content, type} entry.")
    results = _within(handle, session_id, lambda each: adding.admit_each(each, records))
    return list(adding.as_outcomes(results, masked))


def _as_claim(given: object) -> NewMemory:
    return NewMemory(**checks.arguments(given, "The claim", known=_CLAIM, required=_REQUIRED))


def _lesson(
    handle: Handle, task: str, ending: Ending, verified: bool, steps: list[str]
) -> Record | None:
    """What is worth keeping of a session, if anything."""
    if steps and ending == Ending.FAILURE:
        type, lead = "warning", "This did not work for"
    elif steps and ending == Ending.SUCCESS and verified:
        type, lead = "procedure", "Verified steps for"
    else:
        return None
    lines = (f"{n}. {step}" for n, step in enumerate(steps, 1))
    record = adding.draft(handle, NewMemory("\n".join([f"{lead}: {task}", *lines])))
    return attrs.evolve(record, memory=attrs.evolve(record.memory, type=type))
