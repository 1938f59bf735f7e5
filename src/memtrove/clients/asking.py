"""The hook's side of asking a team's server, which `integrations/answering.py` answers."""

import contextlib
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any, Self

import attrs

from memtrove.clients import capture, state
from memtrove.clients.entries import Entry
from memtrove.clients.events import Event
from memtrove.clients.team import SECONDS, Slow, Team
from memtrove.errors import BackendError
from memtrove.model import codec
from memtrove.model.memory import Memory
from memtrove.system import waiting
from memtrove.text import small_talk

METHOD = "memtrove/hook"
_REST_SECONDS = 30
"""A server that was too slow is left alone so long, or it would hold up every prompt."""
_PROMPT_ENDS = 50_000


@attrs.frozen(kw_only=True)
class Grant:
    """What the server says that a token may do."""

    agent: str
    projects: list[str]
    """The first is its own."""
    read_only: bool
    may_capture: bool


@attrs.frozen(kw_only=True)
class Answer:
    """What the server gives for any question."""

    grant: Grant
    entries: list[Entry] = attrs.Factory(list)
    fingerprints: dict[str, str] = attrs.Factory(dict)


def grant_of(team: Team) -> Grant:
    """Raises `BackendError` with the cause and its remedy, unless the hook can use the server."""
    grant = _ask(team, {"about": "token"}, SECONDS / 3).grant
    _rest_mark(team).unlink(missing_ok=True)
    if team.captures and not grant.may_capture:
        raise team.failure(
            "takes no capture with this token. It needs one that writes, made with: "
            f"--allow-project {grant.projects[0]}/@captured"
        )
    return grant


@attrs.define
class Asking:
    """The questions of one event. They share a time limit, and a failure is only logged.

    Of what the session was given, the server hears only of what came from it.
    """

    team: Team
    given: state.Given
    session: str | None
    _seconds: float = attrs.field(factory=lambda: waiting.limited(SECONDS), init=False)
    _seen: dict[str, str] = attrs.field(factory=dict, init=False)
    _standing: dict[str, str] | None = attrs.field(default=None, init=False)

    @classmethod
    def of(cls, event: Event, project: str, given: state.Given) -> Self | None:
        try:
            team = Team.of(event.folder, project)
        except BackendError as error:
            state.log_failure(str(error))
            return None
        return cls(team, given, event.session and state.digest(event.session)) if team else None

    @property
    def has_briefed(self) -> bool:
        return self.given.team_standing is not None

    def briefing(self, budget: int) -> list[Entry]:
        answer = self._ask(about="briefing", budget=budget)
        self._standing = answer.fingerprints if answer else None
        return answer.entries if answer else []

    def bearing_on(self, prompt: str, budget: int) -> list[Entry]:
        if small_talk.says_nothing(text := capture.public(prompt)):
            return []
        if len(text) > 2 * _PROMPT_ENDS:
            text = f"{text[:_PROMPT_ENDS]}\n{text[-_PROMPT_ENDS:]}"
        known = self.given.from_team | (self._standing or {})
        standing = list(self._standing or self.given.team_standing or ())
        answer = self._ask(about="prompt", text=text, budget=budget, known=known, standing=standing)
        return answer.entries if answer else []

    def naming(self, names: Collection[str]) -> list[Entry]:
        answer = self._ask(about="files", names=list(names)) if names else None
        return answer.entries if answer else []

    def heard(self) -> list[Memory]:
        """The team's memories that the session was given."""
        known = self.given.from_team
        answer = self._ask(about="known", known=known) if known else None
        return [entry.memory for entry in answer.entries if entry.memory] if answer else []

    def keep(self, author: str, text: str) -> None:
        self._ask(about="message", author=author, text=text, known=self.given.from_team)

    def note(self, ids: Collection[str]) -> None:
        """Record that the model gets the memories with these *ids*."""
        self.given.from_team |= {id: mark for id, mark in self._seen.items() if id in ids}
        if self._standing is not None:
            self.given.team_standing = list(self._standing)

    def _ask(self, **question: Any) -> Answer | None:
        mark, began = _rest_mark(self.team), time.monotonic()
        if self._seconds <= 0:
            return None
        with contextlib.suppress(OSError):
            if abs(time.time() - mark.stat().st_mtime) < _REST_SECONDS:
                return None
        try:
            answer = _ask(self.team, question | {"session": self.session}, self._seconds)
        except BackendError as error:
            self._seconds = 0
            state.log_failure(str(error))
            if isinstance(error, Slow):
                with contextlib.suppress(OSError):
                    mark.touch()
            return None
        self._seconds -= time.monotonic() - began
        self._seen |= answer.fingerprints
        return answer


def _ask(team: Team, question: dict[str, Any], seconds: float) -> Answer:
    result = team.call(METHOD, question, seconds)
    try:
        return codec.from_json(result, Answer)
    except (ValueError, TypeError, KeyError, AttributeError):
        raise team.failure("gives an answer that this version cannot read.") from None


def _rest_mark(team: Team) -> Path:
    return state.folder() / f"slow-{state.digest(team.url)}"
