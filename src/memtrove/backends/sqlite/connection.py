"""One connection to the database file."""

import os
import re
import sqlite3
from pathlib import Path

from memtrove.backends.sqlite.presence import Presence

Identity = tuple[int, int]

BUSY_SECONDS = 30
"""The limit on a wait for one of SQLite's own locks."""

LOG_PAGES = 1_000
"""The size at which SQLite copies its write-ahead log into the file, by default."""

_SETTINGS = (
    "synchronous = FULL",
    "fullfsync = ON",
    "secure_delete = ON",
    "cache_size = -8000",
    "journal_size_limit = 16777216",
)


def identity(path: str | Path) -> Identity | None:
    """Tells the file at *path* from any that takes its place. `None` if there is no file."""
    try:
        status = os.stat(path)  # noqa: PTH116 (it takes a string too)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_dev, status.st_ino


class Connection(sqlite3.Connection):
    """Any thread may use it, one at a time. Each statement is a transaction, until a `BEGIN`."""

    presence: Presence | None = None

    def __init__(self, path: Path) -> None:
        # SQLite takes no host in a URI, so the server of a Windows share goes into the path.
        uri = re.sub("^file://(?!/)", "file:////", path.as_uri())
        super().__init__(
            f"{uri}?mode=rw",
            uri=True,
            timeout=BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        self._busy_seconds: float = BUSY_SECONDS
        self._log_pages = LOG_PAGES
        path = path.resolve()  # SQLite keeps its other files beside the target of a link.
        try:
            self.presence = Presence.join(path, self)
            for setting in _SETTINGS:
                self.execute(f"PRAGMA {setting}")
            self.execute("PRAGMA user_version").fetchall()  # Now SQLite has opened every file.
            self.presence.hold()
            self._log = {name: identity(name) for name in (f"{path}-wal", f"{path}-shm")}
        except BaseException:
            self.close()
            raise

    def wait_at_most(self, seconds: float) -> None:
        """Set the limit on a wait for one of SQLite's own locks."""
        if seconds != self._busy_seconds:
            self._busy_seconds = seconds
            self.execute(f"PRAGMA busy_timeout = {round(seconds * 1000)}").fetchall()

    def checkpoint_after(self, pages: int) -> None:
        if pages != self._log_pages:
            self._log_pages = pages
            self.execute(f"PRAGMA wal_autocheckpoint = {pages}").fetchall()

    def has_its_log(self) -> bool:
        """Whether the write-ahead log that it writes to is still the one in the folder."""
        return all(identity(name) == known for name, known in self._log.items())

    def is_ready(self) -> bool:
        return not self.in_transaction

    def close(self) -> None:
        presence, self.presence = self.presence, None
        if presence:
            presence.leave(self, super().close)
        else:
            super().close()

    def __del__(self) -> None:
        if self.presence:
            self.close()
