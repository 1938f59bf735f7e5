"""Storage in one SQLite file."""

from memtrove.backends.sqlite.storage import SqliteStorage

__all__ = ["SqliteStorage"]
