"""Where the ledgers are. A hook looks here first, and loads nothing more if it finds none."""

from pathlib import Path

import platformdirs

from memtrove.clients.state import digest
from memtrove.store import default_location


def ledger_of(project: str, location: str | None) -> Path:
    location = location or default_location()
    if "://" not in location:
        location = str(Path(location).expanduser().resolve())
    return ledgers_of(project) / f"{digest(location)}.json"


def ledgers_of(project: str) -> Path:
    """The folder with the project's ledger for each store."""
    return platformdirs.user_state_path("memtrove-sharing", appauthor=False) / digest(project)
