"""The one table that holds users' bytes. Its rows never move, so overwriting one erases it.

When SQLite rebalances a tree, it leaves copies of rows in the unused middle of pages, where
`secure_delete` misses them and only `VACUUM` clears them. A table is not rebalanced by appending
to it, or by giving a row a value of the same size, and nothing else is done to this one. Every
other table holds only numbers, ids and hashes, and refers to cells.
"""

import sqlite3
from typing import cast


def at(column: str) -> str:
    """SQL for the bytes of the cell that *column* refers to."""
    return f"(SELECT data FROM cells WHERE cell = {column})"


def padded(text: str, tail: bytes = b"") -> bytes:
    """JSON *text*, spaces and *tail*, in one of few sizes, so that freed cells are used again."""
    data = text.encode()
    size = len(data) + len(tail)
    step = 1 << max(size.bit_length() - 5, 3)
    return data + b" " * (-size % step) + tail


class Cells:
    """The cells, for the time of one write transaction."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._used_up: set[int] = set()
        """Sizes of which there is no free cell."""

    def add(self, data: bytes) -> int:
        db, size = self._db, len(data)
        if size not in self._used_up:
            query = "SELECT cell FROM free_cells WHERE size = ? LIMIT 1"
            for (cell,) in db.execute(query, (size,)).fetchall():
                db.execute("DELETE FROM free_cells WHERE size = ? AND cell = ?", (size, cell))
                db.execute("UPDATE cells SET data = ? WHERE cell = ?", (data, cell))
                return int(cell)
            self._used_up.add(size)
        return cast(int, db.execute("INSERT INTO cells (data) VALUES (?)", (data,)).lastrowid)

    def replace(self, cell: int | None, data: bytes) -> int:
        """The cell that holds *data* in place of *cell*, if there was one."""
        query = "UPDATE cells SET data = ?1 WHERE cell = ?2 AND length(data) = length(?1)"
        if cell and self._db.execute(query, (data, cell)).rowcount:
            return cell
        self.free(cell)
        return self.add(data)

    def free(self, *cells: int | None) -> None:
        for cell in filter(None, cells):
            for statement in (
                "UPDATE cells SET data = zeroblob(length(data)) WHERE cell = ?",
                "INSERT INTO free_cells SELECT length(data), cell FROM cells WHERE cell = ?",
            ):
                self._db.execute(statement, (cell,))
            self._used_up.clear()


def free_share(db: sqlite3.Connection) -> float:
    """How much of the file is free cells."""
    query = """SELECT (SELECT total(size) FROM free_cells) / page_count / page_size
        FROM pragma_page_count, pragma_page_size"""
    return float(db.execute(query).fetchall()[0][0])


def drop_free(db: sqlite3.Connection) -> None:
    """This moves the other cells, so no erasure is complete until a `VACUUM` has followed it."""
    db.execute("DELETE FROM cells WHERE cell IN (SELECT cell FROM free_cells)")
    db.execute("DELETE FROM free_cells")
