"""What a purge does to the files of shared memories."""

import contextlib
from collections.abc import Collection
from pathlib import Path

from memtrove.clients.sharing import ledger, paths
from memtrove.errors import MemtroveError
from memtrove.system import repository

_HISTORY = "git's history keeps the text, and so does every clone that has it."


def after_purge(project: str, ids: Collection[str], *, whole: bool = False) -> str:
    """Delete the files of *ids*, and return what the user must know. "" if none was shared.

    To erase a *whole* project is no decision for the team, so that only turns sharing off.
    """
    was_shared = False
    for path in paths.ledgers_of(project).glob("*.json"):
        with ledger.opened(path) as record:
            links = {name: link for name, link in record.links.items() if link.id in ids}
            if not links and record.withdrawn.keys().isdisjoint(ids):
                continue
            was_shared = True
            if whole:
                path.unlink()
                continue
            for name, link in links.items():
                record.withdraw(name)
                for root in link.seen:
                    _delete(Path(root), name, record.clones)
    if whole and was_shared:
        return f"Sharing is off now. The files in .memtrove/ stay, and {_HISTORY}"
    return f"This was shared in .memtrove/: commit the removal, but {_HISTORY}" * was_shared


def _delete(root: Path, name: str, clones: list[str]) -> None:
    """A file that stays is reported by the next sync."""
    from memtrove.clients.sharing import pages

    with contextlib.suppress(MemtroveError, OSError):
        if repository.root_of(root) == root and ledger.clone_id(root) in clones:
            (pages.folder_in(root) / name).unlink()
