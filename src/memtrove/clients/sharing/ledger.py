"""Which clones share a project's memories, and what was last in step.

It is kept outside the repository, where no commit can reach it.
"""

import contextlib
import json
import secrets
from collections.abc import Iterator
from pathlib import Path

import attrs
from filelock import FileLock, Timeout

from memtrove.clients.state import digest, save
from memtrove.errors import BackendError
from memtrove.system import repository, waiting


@attrs.define
class Link:
    """Ties a file to a memory. Each digest is `None` if that side was gone."""

    id: str
    file: str | None = None
    """The file's digest when the two were last in step."""
    memory: str | None = None
    """The memory's at that time. It differs where the store has tidied what it was given."""
    seen: dict[str, str | None] = attrs.Factory(dict)
    """By worktree, the digest that the file had there when that was last in step."""
    rival: str | None = None
    """The id of the copy that keeps our side of a conflict."""


@attrs.define
class Ledger:
    """One project's, in one store. Its clones and worktrees all have the same memories."""

    clones: list[str] = attrs.Factory(list)
    links: dict[str, Link] = attrs.Factory(dict)
    """By the file's name."""
    accepted: dict[str, str] = attrs.Factory(dict)
    """The digest of each text that the user has accepted or written, with its memory's id."""
    withdrawn: dict[str, str] = attrs.Factory(dict)
    """By id, a digest of the file's name for each memory that was purged or is shared no more."""

    def withdraw(self, name: str) -> None:
        id = self.links.pop(name).id
        self.withdrawn[id] = digest(name)
        self.revoke(id)

    def revoke(self, id: str) -> None:
        """No text of this memory counts as accepted any more, and no digest of one is kept."""
        self.accepted = {each: owner for each, owner in self.accepted.items() if owner != id}


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Ledger]:
    """The ledger, to read and change. It is saved after an error too, since some work was done."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        lock = FileLock(path.with_suffix(".lock")).acquire(waiting.limited(waiting.SECONDS))
    except Timeout:
        raise BackendError("Another process is syncing .memtrove/: try again.") from None
    with lock:
        try:
            fields = json.loads(path.read_bytes()) if path.exists() else {"links": {}}
            links = {name: Link(**link) for name, link in fields["links"].items()}
            ledger = Ledger(**fields | {"links": links})
        except (ValueError, TypeError, LookupError, AttributeError):
            raise BackendError(f"{path} is damaged: delete it, and share again.") from None
        before = attrs.asdict(ledger)
        try:
            yield ledger
        finally:
            if (after := attrs.asdict(ledger)) != before:
                save(path, after)


def clone_id(root: Path, *, create: bool = False) -> str | None:
    """The same in each worktree and after a move, but not in a copy or a new clone at that path."""
    mark = repository.common_folder(root) / "memtrove-clone"
    if create and not mark.exists():
        mark.write_text(secrets.token_hex(16))
    return digest(mark.read_bytes().hex(), str(mark.stat().st_ino)) if mark.exists() else None
