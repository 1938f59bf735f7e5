"""Turning the hooks off, and knowing later when they were, so that no import makes up for it.

These are the user's choices, so they are kept apart from the state that may be deleted.
"""

import json
import math
import os
import time
from pathlib import Path
from typing import Self

import attrs

from memtrove.clients import identity, state
from memtrove.clients.catalogue import Moment
from memtrove.clients.events import Event
from memtrove.errors import BackendError


@attrs.define
class Switch:
    """The hooks of one project."""

    path: Path
    pauses: list[list[float]] = attrs.Factory(list)
    """From when until when they were off. One that still lasts has no end."""

    @classmethod
    def of(cls, project: str) -> Self:
        path = _folder() / "projects" / f"{state.digest(project)}.json"
        try:
            return cls(path, **json.loads(path.read_bytes()))
        except FileNotFoundError:
            return cls(path)
        except (ValueError, TypeError):
            raise BackendError(
                f"{path} is damaged, so the hooks stay off for {project}: delete it."
            ) from None

    @property
    def is_off(self) -> bool:
        return any(len(pause) == 1 for pause in self.pauses)

    def was_off(self, first: float, last: float) -> bool:
        """Whether they were off at any time from *first* to *last*."""
        return any(start <= last and first <= min([*end, math.inf]) for start, *end in self.pauses)

    def turn(self, *, off: bool) -> None:
        if off == self.is_off:
            return
        if off:
            self.pauses.append([])
        self.pauses[-1].append(time.time())
        state.save(self.path, {"pauses": self.pauses})


@attrs.frozen
class Silence:
    """What the hooks have sat out of one session."""

    run: bool = False
    """A whole run of the client."""
    turn: bool = False
    """The prompt that is being answered."""

    @classmethod
    def of(cls, session: str | None) -> Self | None:
        try:
            return cls(**json.loads(_session_path(session).read_bytes()))
        except FileNotFoundError:
            return None


def is_off_for_run() -> bool:
    return os.environ.get("MEMTROVE_OFF", "").strip().lower() not in ("", "0", "false", "no")


def is_off_in(folder: Path | None) -> bool:
    was_ever_off = (_folder() / "projects").exists()
    return was_ever_off and any(Switch.of(p).is_off for p in identity.possible_projects(folder))


def silences(event: Event) -> bool:
    """Whether the hook must leave *event* alone. If so, its session is noted."""
    for_run = is_off_for_run()
    is_off = for_run or is_off_in(event.folder)
    earlier = Silence.of(event.session)
    was_asked_while_off = bool(earlier and earlier.turn)
    if event.session and (is_off or earlier):
        is_prompt = event.moment is Moment.PROMPT and not event.subagent
        turn = is_off if is_prompt else was_asked_while_off
        run = for_run or bool(earlier and earlier.run)
        state.save(_session_path(event.session), attrs.asdict(Silence(run, turn)))
    if event.moment is Moment.SUMMARY:  # It retells the whole session.
        return is_off or earlier is not None
    return is_off or (event.moment is Moment.ANSWER and was_asked_while_off)


def _session_path(session: str | None) -> Path:
    return _folder() / "sessions" / f"{state.digest(session or '')}.json"


def _folder() -> Path:
    """No variable moves it, since a client may hide the shell's from its hooks."""
    return Path.home() / ".local/share/memtrove-switches"
