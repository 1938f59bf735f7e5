"""Mirrors the memories that were chosen for a team in a repository's `.memtrove/` folder."""

import warnings
from pathlib import Path

from memtrove.clients.sharing import paths
from memtrove.errors import MemtroveError, MemtroveWarning
from memtrove.store import MemoryStore
from memtrove.system import repository
from memtrove.text.plurals import counted

_MOST_NEW = 200
"""Files that one hook takes in. With thousands, it would run out of time before its briefing."""


def catch_up(store: MemoryStore, location: str | None, folder: Path | None) -> str:
    """Sync, if this clone shares. Returns what the model should pass on to the user.

    That quotes nothing from the folder, not even a file's name, since it may be a stranger's.
    """
    path = paths.ledger_of(store.project, location)
    if folder is None or not path.exists() or (root := repository.root_of(folder)) is None:
        return ""
    from memtrove.clients.sharing import ledger
    from memtrove.clients.sharing.mirror import Mirror

    try:
        with ledger.opened(path) as record:
            if not record.clones or ledger.clone_id(root) not in record.clones:
                return ""
            report = Mirror(store, root, record).sync(most_new=_MOST_NEW)
    except (MemtroveError, OSError) as error:
        warnings.warn(f"Sharing: {error}", MemtroveWarning, stacklevel=2)
        return "Tell the user that .memtrove/ could not be read: `memtrove share` says why."
    if not report.unsettled:
        return ""
    return (
        f"Tell the user that .memtrove/ has {counted(len(report.unsettled), 'file', 'files')} to "
        "review with `memtrove share`. Only the user may accept one."
    )
