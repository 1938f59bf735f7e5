"""The git repository that holds a folder: its root, its branch, and running git in it."""

import os
import re
import subprocess
from pathlib import Path

from memtrove.errors import BackendError

_REDIRECTIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE")
"""In a git hook, they name another repository."""


def root_of(folder: Path) -> Path | None:
    """The top of the working tree that holds *folder*, if there is one."""
    folder = folder.resolve()
    above = (folder, *folder.parents) if folder.is_dir() else ()
    return next((each for each in above if is_root(each)), None)


def branch_of(folder: Path | None) -> str | None:
    """The branch that is checked out, or being rebased or bisected. `None` outside a repository.

    A detached HEAD goes by its worktree, as `HEAD` or `HEAD of NAME`: no branch has such a name.
    """
    if folder is None or (root := root_of(folder)) is None:
        return None
    own = _git_folder(root)
    head = first_line(own / "HEAD")
    if head == "ref: refs/heads/.invalid":  # The references are in a table, which git must read.
        head = f"ref: refs/heads/{git(root, 'branch', '--show-current').strip()}"
    for name in (
        head,
        *(first_line(own / f"rebase-{kind}/head-name") for kind in ("merge", "apply")),
    ):
        if branch := name.partition("refs/heads/")[2]:
            return branch
    if not re.fullmatch(r"|[0-9a-f]{40,}", bisected := first_line(own / "BISECT_START")):
        return bisected
    return f"HEAD of {own.name}" if (own / "commondir").exists() else "HEAD"


def common_folder(root: Path) -> Path:
    """The `.git` folder that all worktrees of a repository share."""
    own = _git_folder(root)
    return (own / first_line(own / "commondir")).resolve()


def _git_folder(root: Path) -> Path:
    """Where git keeps this worktree's own files. Asking git would cost each hook a process."""
    if (root / ".git").is_dir():
        return root / ".git"
    return root / first_line(root / ".git").removeprefix("gitdir: ")


def first_line(path: Path) -> str:
    """Of one of git's files, or "" if there is none."""
    try:
        return path.read_text("utf-8", "surrogateescape").partition("\n")[0].strip()
    except OSError:
        return ""


def is_root(folder: Path) -> bool:
    """In a linked worktree or a submodule, `.git` is a file."""
    return any(map(os.path.isfile, (folder / ".git", folder / ".git" / "HEAD")))


def git(root: Path, *arguments: str, seconds: float | None = None) -> str:
    """What git writes when it is run in *root*. Raises `BackendError` if it fails."""
    environment = {name: value for name, value in os.environ.items() if name not in _REDIRECTIONS}
    try:
        done = subprocess.run(
            ["git", "-C", root, "-c", "core.fsmonitor=", *arguments],  # That is a program to run.
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environment,
            check=False,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        raise BackendError(f"git takes too long in {root}.") from None
    except OSError as error:
        raise BackendError(f"git cannot be run ({error.strerror}): install it.") from error
    if done.returncode:
        raise BackendError(
            f"git cannot read {root}: {done.stderr.decode(errors='replace').strip()}"
        )
    return os.fsdecode(done.stdout)
