"""Items. Each is a cell, which is found by hashes of its project and key."""

import hashlib
import json
import sqlite3

from memtrove.backends.sqlite import cells, spaces
from memtrove.backends.sqlite.queries import Sql
from memtrove.model import codec, writes
from memtrove.model.records import Item

_ITEMS = f"SELECT kind, version, {cells.at('i.item')} FROM item_cells i"
_AT = "WHERE path = ? AND kind = ? AND key = ?"


def select(project: str | None, kind: str | None, key: str | None) -> Sql:
    given = {
        "path": None if project is None else spaces.path_of(project),
        "kind": None if kind is None else _column(kind),
        "key": None if key is None else _hashed(key),
    }
    wanted = {f"{name} = ?": value for name, value in given.items() if value is not None}
    return Sql(f"{_ITEMS} WHERE {' AND '.join(wanted)}", tuple(wanted.values()))


def select_around(prefix: str, kind: str) -> Sql:
    query = f"{_ITEMS} INDEXED BY by_kind WHERE kind = ? AND path BETWEEN ? AND ?"
    return Sql(query, (_column(kind), *spaces.paths_around(prefix)))


def decoded(kind: str, version: int, cell: bytes) -> Item:
    project, key, data, *named = json.loads(cell.decode())
    return Item(project, named[0] if named else kind, key, data, version)


def expect(db: sqlite3.Connection, item: Item) -> int | None:
    """Conflicts unless the stored item has this one's version. Returns its cell, if it has one."""
    rows = db.execute(f"SELECT version, item FROM item_cells {_AT}", _address(item)).fetchall()
    version, cell = rows[0] if rows else (0, None)
    writes.require(version == item.version)
    return cell


def put(db: sqlite3.Connection, heap: cells.Cells, item: Item, old: int | None) -> None:
    """Store it as the version after its own, in place of the cell *old*."""
    parts = [item.project, item.key, item.data, *[item.kind] * (":" in item.kind)]
    cell = heap.replace(old, cells.padded(f"[{','.join(map(codec.dumps, parts))}]"))
    update = f"UPDATE item_cells SET version = ?, item = ? {_AT}"
    insert = "INSERT INTO item_cells (version, item, path, kind, key) VALUES (?, ?, ?, ?, ?)"
    db.execute(update if old else insert, (item.version + 1, cell, *_address(item)))


def erase(db: sqlite3.Connection, heap: cells.Cells, item: Item) -> None:
    heap.free(expect(db, item))
    db.execute(f"DELETE FROM item_cells {_AT}", _address(item))


def _address(item: Item) -> tuple[bytes, str, bytes]:
    return spaces.path_of(item.project), _column(item.kind), _hashed(item.key)


def _column(kind: str) -> str:
    """A kind may have an agent's name after a colon, and then only the cell holds it."""
    return _hashed(kind).hex() if ":" in kind else kind


def _hashed(key: str) -> bytes:
    return hashlib.blake2b(key.encode(), digest_size=16).digest()
