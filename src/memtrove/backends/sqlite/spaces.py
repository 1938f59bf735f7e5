"""Each space's names and secret key, and the hashes by which projects are looked up."""

import functools
import hashlib
import itertools
import json
import secrets
import sqlite3
from collections.abc import Collection

import attrs

from memtrove.backends import blinding
from memtrove.backends.sqlite import cells
from memtrove.model.filters import Filter, Space, is_store_wide

_NAMES = cells.at("s.names")
KEYS = f"SELECT space, substr({_NAMES}, 1, {blinding.KEY_BYTES}) FROM spaces s"
TOTALS = f"""
    SELECT {_NAMES}, sum(live), max(CASE WHEN live THEN confirmed END)
    FROM (
        SELECT s.space, names, confirmed, NOT hidden AND expires > ? AS live
        FROM spaces s INDEXED BY by_path CROSS JOIN memory_rows m INDEXED BY by_space USING (space)
        WHERE path BETWEEN ? AND ?
    ) s GROUP BY space
"""


@functools.lru_cache(maxsize=1024)
def path_of(project: str) -> bytes:
    """A hash for each part of its name, so that a project's users sort right after it."""
    heads = itertools.accumulate(project.split("/"), "{}/{}".format)
    return b"".join(hashlib.blake2b(head.encode(), digest_size=8).digest() for head in heads)


def paths_around(prefix: str) -> tuple[bytes, bytes]:
    """Bounds between which lie the project that *prefix* names and those under it, or else all."""
    path = path_of(prefix.removesuffix("/")) if prefix else b""
    return path, path + b"\xff" * 9


def named(cell: bytes) -> Space:
    return Space(*json.loads(cell[blinding.KEY_BYTES :]))


def keys_query(codes: Collection[int]) -> tuple[str, tuple[str]]:
    return f"{KEYS} WHERE space IN (SELECT value FROM json_each(?))", (str(list(codes)),)


def keys_in(db: sqlite3.Connection, project: str) -> dict[int, bytes]:
    return dict(db.execute(f"{KEYS} WHERE path = ?", (path_of(project),)).fetchall())


def blinded(db: sqlite3.Connection, where: Filter) -> Filter:
    """*where* with its labels as they are stored. It holds until the transaction ends."""
    if all(is_store_wide(label) for group in where.labels for label in group):
        return where
    if where.spaces is not None:
        keys = dict(db.execute(*keys_query([space.code for space in where.spaces])).fetchall())
    elif where.project is not None:
        keys = keys_in(db, where.project)
    else:
        keys = dict(db.execute(KEYS).fetchall())
    groups = [{blinding.label(k, x) for k in keys.values() for x in each} for each in where.labels]
    return attrs.evolve(where, labels=groups)


def create(db: sqlite3.Connection, heap: cells.Cells, code: int, space: Space) -> bytes:
    """Returns its key, which is new."""
    key, names = secrets.token_bytes(blinding.KEY_BYTES), json.dumps([space.project, space.owner])
    cell = heap.add(key + cells.padded(names))
    db.execute("INSERT INTO spaces VALUES (?, ?, ?)", (code, path_of(space.project), cell))
    return key


def remove(db: sqlite3.Connection, heap: cells.Cells, code: int) -> Space:
    """Erase its key and its names, and return those."""
    query = f"SELECT names, {_NAMES} FROM spaces s WHERE space = ?"
    ((cell, data),) = db.execute(query, (code,)).fetchall()
    heap.free(cell)
    db.execute("DELETE FROM spaces WHERE space = ?", (code,))
    return named(data)
