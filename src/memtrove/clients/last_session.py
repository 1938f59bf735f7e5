"""Where the last session on a branch stopped.

Only its date and the names of its files are kept here. Its words are read from what was captured,
so they go when that is forgotten or purged.
"""

import contextlib
import json
import shutil
import time
from pathlib import Path
from typing import Self

import attrs

from memtrove.clients import state
from memtrove.errors import BackendError
from memtrove.system import repository

_MOST_FILES = 12


@attrs.frozen(kw_only=True)
class LastSession:
    """A session, as of its last answer."""

    thread: str | None
    branch: str | None
    at: float
    files: list[str]
    more_files: int

    @classmethod
    def of(cls, project: str, folder: Path | None) -> Self | None:
        try:
            return cls(**json.loads(_path(project, repository.branch_of(folder)).read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return None


def begin(given: state.Given, folder: Path | None) -> None:
    """Note what the session's work will be compared with."""
    if given.began_at:
        return
    given.began_at = time.time()
    if root := folder and repository.root_of(folder):
        with contextlib.suppress(BackendError):  # There may be no commit yet.
            given.began_on = repository.git(root, "rev-parse", "--verify", "HEAD").strip()


def note_answer(
    project: str, folder: Path | None, session: str | None, hold: state.Holding
) -> None:
    with state.given(project, session, hold) as given:
        files = _changed(folder, given) if folder and given.began_at else []
    last = LastSession(
        thread=state.thread_of(session),
        branch=repository.branch_of(folder),
        at=time.time(),
        files=files[:_MOST_FILES],
        more_files=len(files[_MOST_FILES:]),
    )
    state.save(_path(project, last.branch), attrs.asdict(last))


def erase(project: str) -> None:
    shutil.rmtree(_path(project, None).parent, ignore_errors=True)


def _changed(folder: Path, given: state.Given) -> list[str]:
    """The files that were written or removed since the session began, the latest first."""
    root, paths = repository.root_of(folder), set(given.edited)
    if root:
        listing = "ls-files", "-z", "--others", "--exclude-standard"
        paths.update(repository.git(root, *listing).split("\0"))
        try:
            diff = "--no-optional-locks", "diff", "-z", "--name-only", "--no-renames"
            paths.update(repository.git(root, *diff, given.began_on, "--").split("\0"))
        except BackendError:  # It began before the first commit.
            paths.update(repository.git(root, "ls-files", "-z").split("\0"))
    touched = {path: _touched((root or folder) / path) for path in sorted(paths) if path}
    recent = (path for path, at in touched.items() if at >= given.began_at)
    return sorted(recent, key=lambda path: -touched[path])


def _touched(path: Path) -> float:
    """A removal shows in the folder above."""
    try:
        return max(path.lstat().st_mtime, path.lstat().st_ctime)
    except OSError:
        return _touched(path.parent) if path != path.parent else 0


def _path(project: str, branch: str | None) -> Path:
    return state.folder() / "last" / state.digest(project) / f"{state.digest(branch or '')}.json"
