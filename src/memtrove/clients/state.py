"""What the hook keeps between calls: what each session was given, and why calls failed.

It is kept outside the store, so that it can be written when the store is locked or damaged.
It holds ids, digests and the names of files, and no memory's text.
"""

import contextlib
import hashlib
import json
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path

import attrs
import platformdirs
from filelock import FileLock

from memtrove.screening import secrets
from memtrove.system import files

_LOCK_SECONDS = 30
_SESSION_SECONDS = 30 * 86_400
_MOST_FAILURES = 20
_LONGEST_CAUSE = 500
_MOST_LOG_BYTES = 100_000


@attrs.define
class Given:
    """What a session's model has in its context already, and what it has done."""

    memories: dict[str, str] = attrs.Factory(dict)
    """By id, the fingerprint of the content that it saw."""
    briefing: str = ""
    """The fingerprint of the last briefing."""
    briefed_at: float = 0.0
    briefed: list[str] = attrs.Factory(list)
    """The ids of the briefing's standing memories."""
    briefing_is_due: bool = True
    files: list[str] = attrs.Factory(list)
    """Those whose memories it has."""
    from_team: dict[str, str] = attrs.Factory(dict)
    """As `memories`, for those that came from a team's server."""
    team_standing: list[str] | None = None
    """As `briefed`, once that server has briefed it."""

    began_at: float = 0.0
    began_on: str = ""
    """The commit that was checked out."""
    edited: list[str] = attrs.Factory(list)
    private: list[str] = attrs.Factory(list)
    """See `Conversation.private`."""

    def start_afresh(self) -> None:
        self.memories, self.files, self.from_team, self.team_standing = {}, [], {}, None


def digest(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]


def fingerprint(text: str) -> str:
    """Sixteen bits, which show that a text has changed but do not give a purged one away."""
    return digest(text)[:4]


def thread_of(session: str | None) -> str | None:
    """The thread in which a session is captured."""
    return session and f"session:{digest(session)}"


Holding = Callable[[Path], contextlib.AbstractContextManager[Callable[[str], object]]]


@contextlib.contextmanager
def holding(path: Path) -> Iterator[Callable[[str], object]]:
    """Lock a session's record, and give what saves it. A server has the hook do both."""
    with FileLock(path.with_suffix(".lock"), timeout=_LOCK_SECONDS):
        yield path.write_text


@contextlib.contextmanager
def given(project: str, session: str | None, hold: Holding = holding) -> Iterator[Given]:
    """A session's record, to read and change. An event that comes twice at once takes turns."""
    if session is None:
        yield Given()
        return
    path = folder() / "sessions" / f"{digest(project, session)}.json"
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with hold(path) as write:
        try:
            record = Given(**json.loads(path.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):  # At worst, something is given twice.
            record = Given()
        yield record
        write(json.dumps(attrs.asdict(record)))


def save(path: Path, value: object) -> None:
    """Write JSON, so that another hook reads all of it or none."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with files.drafting(path) as draft:
        draft.file.write(f"{json.dumps(value, indent=2)}\n".encode())
        draft.put_in_place()


def drop_old_sessions() -> None:
    for path in (folder() / "sessions").glob("*"):
        with contextlib.suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - _SESSION_SECONDS:
                path.unlink()


def log_path() -> Path:
    return folder() / "hook.log"


def log_failure(cause: str) -> None:
    """Note why a call gave less than it should. This itself never fails."""
    line = " ".join(secrets.masked(cause).split())[:_LONGEST_CAUSE]
    with contextlib.suppress(OSError):
        log_path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with log_path().open("a", encoding="utf-8", errors="replace") as log:
            if log.tell() > _MOST_LOG_BYTES:
                log.truncate(0)
            log.write(f"{datetime.now(UTC).isoformat()} {line}\n")


def failures() -> list[tuple[datetime, str]]:
    """The last failures with their times, oldest first."""
    entries = []
    with contextlib.suppress(OSError):
        for line in log_path().read_text("utf-8", "replace").splitlines():
            at, _, cause = line.partition(" ")
            with contextlib.suppress(ValueError):
                entries.append((datetime.fromisoformat(at).astimezone(UTC), cause))
    return entries[-_MOST_FAILURES:]


def folder() -> Path:
    return platformdirs.user_state_path("memtrove-hooks", appauthor=False)
