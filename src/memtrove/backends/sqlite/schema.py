"""The database's format: making it, recognising it, and bringing it up to date."""

import contextlib
import itertools
import os
import sqlite3
from collections.abc import Sequence
from pathlib import Path

from memtrove.backends.sqlite import moving
from memtrove.errors import BackendError
from memtrove.system import waiting

APPLICATION_ID = int.from_bytes(b"mtrv")

_MOVED = " This is no damage but a newer format: restore nothing, upgrade memtrove and restart"

MIGRATIONS: Sequence[Sequence[str]] = (
    (
        # The long columns come last, so that reading a card never reads past them.
        """CREATE TABLE memories (
            number INTEGER PRIMARY KEY,
            project TEXT NOT NULL,
            id TEXT NOT NULL,
            version INTEGER NOT NULL,
            space INTEGER NOT NULL,
            hidden INTEGER NOT NULL,
            embedded INTEGER NOT NULL,
            happened INTEGER NOT NULL,
            expires INTEGER NOT NULL,
            thread INTEGER,
            position INTEGER,
            length INTEGER NOT NULL,
            traits INTEGER NOT NULL,
            fold INTEGER,
            type TEXT NOT NULL,
            confidence REAL NOT NULL,
            confirmed INTEGER NOT NULL,
            pinned INTEGER NOT NULL,
            author TEXT,
            labels BLOB NOT NULL,
            terms TEXT NOT NULL,
            record TEXT NOT NULL
        )""",
        "CREATE UNIQUE INDEX by_id ON memories (project, id)",
        "CREATE INDEX by_space ON memories (space)",
        "CREATE INDEX by_thread ON memories (thread, position) WHERE thread IS NOT NULL",
        "CREATE INDEX unembedded ON memories (space) WHERE embedded = 0",
        """CREATE TABLE labels (
            label INTEGER NOT NULL, number INTEGER NOT NULL, PRIMARY KEY (label, number)
        ) WITHOUT ROWID""",
        """CREATE TABLE vectors (
            number INTEGER PRIMARY KEY, chunks INTEGER NOT NULL, data BLOB NOT NULL
        )""",
        """CREATE TABLE events (
            serial INTEGER PRIMARY KEY, number INTEGER NOT NULL, event TEXT NOT NULL
        )""",
        "CREATE INDEX by_memory ON events (number)",
        """CREATE TABLE items (
            project TEXT NOT NULL,
            kind TEXT NOT NULL,
            key TEXT NOT NULL,
            version INTEGER NOT NULL,
            data TEXT NOT NULL,
            PRIMARY KEY (project, kind, key)
        ) WITHOUT ROWID""",
        # A row for each commit. The last one is never deleted, so no count is ever reused.
        """CREATE TABLE log (
            commits INTEGER PRIMARY KEY,
            changes INTEGER NOT NULL,
            token INTEGER NOT NULL,
            numbers BLOB NOT NULL
        )""",
        "INSERT INTO log VALUES (0, 0, random(), x'')",
        f"PRAGMA application_id = {APPLICATION_ID}",
    ),
    # Format 2 also has other terms, and more fields in its JSON. The new number stops a writer of
    # format 1, which would mix the terms and drop the fields. Its readers still find the old
    # tables as they know them.
    (
        # A memory's vectors are here, or else in `vectors` if packing would change them.
        """CREATE TABLE packed_vectors (
            number INTEGER PRIMARY KEY, chunks INTEGER NOT NULL, data BLOB NOT NULL
        )""",
        # See history.py.
        """CREATE TABLE first_events (
            number INTEGER PRIMARY KEY, event TEXT NOT NULL, record TEXT
        )""",
    ),
    # Format 3 logs each change to a card, and keeps first events shorter. The new number stops a
    # writer of format 2, which would leave the card index out of date and unscrubbed.
    (),
    # Format 4 has other labels and terms, and remembers purges. The new number stops a writer of
    # format 3, which would mix the labels and bring purged text back.
    (),
    # Format 5 keeps users' bytes in cells, and blinds labels: see cells.py and moving.py.
    (
        *(f"DROP INDEX {name}" for name in ("by_id", "by_space", "by_thread", "unembedded")),
        *(f"ALTER TABLE {name} RENAME TO old_{name}" for name in moving.OLD_TABLES),
        "DELETE FROM labels",
        "CREATE TABLE cells (cell INTEGER PRIMARY KEY, data BLOB NOT NULL)",
        """CREATE TABLE free_cells (
            size INTEGER NOT NULL, cell INTEGER NOT NULL, PRIMARY KEY (size, cell)
        ) WITHOUT ROWID""",
        # `names`, `entry`, `record`, `vectors`, `event` and `item` refer to cells.
        """CREATE TABLE spaces (
            space INTEGER PRIMARY KEY, path BLOB NOT NULL, names INTEGER NOT NULL
        )""",
        "CREATE INDEX by_path ON spaces (path)",
        # `project` is the code of the project's shared space.
        """CREATE TABLE memory_rows (
            number INTEGER PRIMARY KEY,
            project INTEGER NOT NULL,
            id TEXT NOT NULL,
            version INTEGER NOT NULL,
            space INTEGER NOT NULL,
            hidden INTEGER NOT NULL,
            happened INTEGER NOT NULL,
            expires INTEGER NOT NULL,
            thread INTEGER,
            position INTEGER,
            length INTEGER NOT NULL,
            traits INTEGER NOT NULL,
            confidence REAL NOT NULL,
            confirmed INTEGER NOT NULL,
            pinned INTEGER NOT NULL,
            entry INTEGER NOT NULL,
            record INTEGER NOT NULL,
            chunks INTEGER NOT NULL,
            is_packed INTEGER NOT NULL,
            vectors INTEGER
        )""",
        """CREATE TABLE events (
            serial INTEGER PRIMARY KEY, number INTEGER NOT NULL, event INTEGER NOT NULL
        )""",
        """CREATE TABLE first_events (
            number INTEGER PRIMARY KEY, event INTEGER NOT NULL, record INTEGER
        )""",
        """CREATE TABLE item_cells (
            path BLOB NOT NULL,
            kind TEXT NOT NULL,
            key BLOB NOT NULL,
            version INTEGER NOT NULL,
            item INTEGER NOT NULL,
            PRIMARY KEY (path, kind, key)
        ) WITHOUT ROWID""",
        # Its one row tells the last commit that called for rewriting the whole store.
        "CREATE TABLE rewrite (commits INTEGER NOT NULL, is_due INTEGER NOT NULL)",
        "INSERT INTO rewrite VALUES (0, 0)",
        "CREATE UNIQUE INDEX by_id ON memory_rows (project, id)",
        "CREATE INDEX by_space ON memory_rows (space)",
        "CREATE INDEX by_thread ON memory_rows (thread, position) WHERE thread IS NOT NULL",
        "CREATE INDEX unembedded ON memory_rows (space) WHERE chunks = 0",
        "CREATE INDEX by_number ON events (number)",
        "CREATE INDEX by_kind ON item_cells (kind)",
        # A process of an older format takes a missing table for damage, and shows its name.
        # SQLite renames no table while these views exist.
        *(f'CREATE VIEW {name} AS SELECT * FROM "{_MOVED}"' for name in ("memories", "items")),
    ),
)
"""The statements that lead from each format to the next. Released ones never change."""

_PAGE = 4_096
"""Bytes. A write changes a page here and there in each index, so larger ones slow it down."""
_SMALLEST_PAGE = 512
_CHECKED_WHOLE_BELOW = 16 * 1024 * 1024
"""Bytes. In a larger file, damage is found by the read that meets it."""


def create(path: Path) -> None:
    """Make the database aside, so that a file under its name is always a whole one."""
    if path.exists():  # Another process was quicker.
        return
    draft = path.with_suffix(".new")
    draft.unlink(missing_ok=True)
    for file, suffix in itertools.product((draft, path), ("-journal", "-wal", "-shm")):
        file.with_name(file.name + suffix).unlink(missing_ok=True)
    draft.touch(mode=0o600)
    with contextlib.closing(sqlite3.connect(draft, isolation_level=None)) as connection:
        connection.execute(f"PRAGMA page_size = {_PAGE}")
        migrate(connection)
        connection.execute("PRAGMA journal_mode = WAL")
    publish(draft, path)


def publish(draft: Path, path: Path) -> None:
    """Rename, in a way that outlasts a power cut."""
    waiting.once_closed(lambda: draft.replace(path))
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def check_size(path: Path) -> None:
    """Call this first: SQLite takes a truncated file for a new database, and deletes its log."""
    if path.stat().st_size < _SMALLEST_PAGE:
        raise _foreign(path)


def format_of(connection: sqlite3.Connection, path: Path) -> int:
    """Raises if a newer version has migrated it, which may happen while we have it open."""
    if (found := _pragma(connection, "user_version")) > len(MIGRATIONS):
        raise BackendError(
            f"{path} has format {found}, newer than the format {len(MIGRATIONS)} that this "
            "version reads. It was left as it is: upgrade memtrove."
        )
    return found


def is_outdated(connection: sqlite3.Connection, path: Path) -> bool:
    """Whether it needs migrating. Raises, having written nothing, if we must not use it."""
    if _pragma(connection, "application_id") != APPLICATION_ID:
        raise _foreign(path)
    found = format_of(connection, path)
    if path.stat().st_size < _CHECKED_WHOLE_BELOW:
        (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise sqlite3.DatabaseError(" ".join(verdict.split()))
    return found < len(MIGRATIONS) or moving.is_unfinished(connection)


def migrate(connection: sqlite3.Connection) -> None:
    """Each step commits together with its format number. The caller holds the write lock."""
    while True:
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            if moving.is_unfinished(connection):
                moving.step(connection)
            elif (found := _pragma(connection, "user_version")) < len(MIGRATIONS):
                for statement in MIGRATIONS[found]:
                    connection.execute(statement)
                connection.execute(f"PRAGMA user_version = {found + 1}")
            else:
                return


def _foreign(path: Path) -> BackendError:
    return BackendError(
        f"{path} is damaged, or not a memtrove database. It was left as it is: "
        "restore a backup, or choose another folder."
    )


def _pragma(connection: sqlite3.Connection, name: str) -> int:
    return int(connection.execute(f"PRAGMA {name}").fetchone()[0])
