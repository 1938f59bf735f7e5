"""A `ChangeFeed` over a SQLite file."""

import contextlib
import json
import os
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from memtrove.backends.indexes.cards import CardIndex
from memtrove.backends.sqlite import commit, history, queries, schema
from memtrove.backends.sqlite.connection import Connection
from memtrove.backends.sqlite.database import Database, failures
from memtrove.errors import BackendError
from memtrove.model import codec, precision
from memtrove.model.arrays import Cards
from memtrove.model.filters import Filter, Space
from memtrove.model.memory import Event
from memtrove.model.records import Card, Entry, Item, Record, SpaceTotal, ThreadTotal, Vectors
from memtrove.model.writes import Write
from memtrove.protocols import ChangeFeed, Mark
from memtrove.system import waiting

FILE_NAME = "memtrove.db"

_UNFINISHED_COPY = f"{FILE_NAME}.partial"
_CARD_INDEX = "card-index"
_SCRUB_PATIENCE_SECONDS = 3
_CARD = ", ".join(f"m.{field}" for field in Card._fields)
_ENTRY = ", ".join(f"m.{field}" for field in Entry._fields)
_ITEMS = "SELECT project, kind, key, data, version FROM items WHERE"
_SPACES = """
    SELECT project, space, max(number), sum(live), max(CASE WHEN live THEN confirmed END)
    FROM (
        SELECT project, space, number, confirmed, NOT hidden AND expires > :live_at AS live
        FROM memories INDEXED BY by_id WHERE project >= :prefix AND project < :prefix || x'ff'
    ) GROUP BY project, space
"""
"""No UTF-8 text holds the byte FF, so the range ends past every name with the prefix."""
_ANY_UNEMBEDDED = "SELECT 1 FROM memories INDEXED BY unembedded WHERE embedded = 0 LIMIT 1"


class SqliteStorage(ChangeFeed):
    """Keeps a store's records in SQLite.

    Any number of processes may have it open. A commit is on disk when it returns.

    Args:
        folder: Where the database is kept. It is made if need be.

    Raises:
        BackendError: The database cannot be opened, is damaged, or has a newer format.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._path = Path(folder).absolute() / FILE_NAME
        self._database = Database(self._path)
        self._cards = CardIndex(self, self._path.with_name(_CARD_INDEX))
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def _prepare(self) -> None:
        with failures(self._path):
            if not self._path.exists():
                if self._path.with_name(_UNFINISHED_COPY).exists():
                    raise BackendError(
                        f"{self._path.parent} is a backup that was not finished: use another."
                    )
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._database.lock.run(lambda: schema.create(self._path))
            schema.check_size(self._path)
        if self._database.read(lambda db: schema.is_outdated(db, self._path)):
            self._database.write(schema.migrate)

    def commit(self, writes: Sequence[Write]) -> None:
        def apply(db: Connection) -> None:
            with db:
                db.execute("BEGIN IMMEDIATE")
                schema.format_of(db, self._path)
                commit.Commit(db).run(writes)

        self._database.write(apply)

    def records(
        self, where: Filter, *, before: int | None = None, limit: int | None = None
    ) -> list[Record]:
        if where.unembedded and not self._database.remembered(_ANY_UNEMBEDDED):
            return []
        columns = "m.number, m.record"
        if limit is None and before is None:
            selects = [queries.select(columns, where)]
        else:
            selects = list(queries.newest(columns, where, before, -1 if limit is None else limit))
        rows = dict(row for select in selects for row in self._database.rows(*select))
        with failures(self._path):
            newest = sorted(rows, reverse=True)[:limit]
            return [codec.loads(rows[number], Record, number=number) for number in newest]

    def cards(self, where: Filter) -> list[Card]:
        return list(map(Card._make, self._select(_CARD, where)))

    def candidates(self, where: Filter) -> Cards:
        return self._cards.select(where)

    def vectors(self, where: Filter) -> dict[int, Vectors]:
        join = "LEFT JOIN packed_vectors p USING (number) LEFT JOIN vectors v USING (number)"
        columns = "m.number, coalesce(p.chunks, v.chunks), p.data, v.data"
        rows = self._select(columns, where, join=join)
        with failures(self._path):
            return {
                number: _numbers_in(packed, plain).reshape(chunks, -1)
                for number, chunks, packed, plain in rows
                if chunks
            }

    def count(self, where: Filter) -> int:
        return int(self._select("count(*)", where)[0][0])

    def numbers(self, where: Filter) -> list[int]:
        return [number for (number,) in self._select("m.number", where)]

    def space_totals(self, prefix: str, live_at: int) -> list[SpaceTotal]:
        totals = []
        rows = self._database.rows(_SPACES, {"prefix": prefix, "live_at": live_at})
        for project, code, member, *counts in rows:
            spaces = [Space(project)]
            if code != spaces[0].code:  # A private space's owner is stored only in its records.
                records = self.records(Filter(spaces=None, numbers=[member], hidden=None))
                spaces = [Space.of(record.memory) for record in records]
            totals += [SpaceTotal(space, *counts) for space in spaces if space.code == code]
        return totals

    def thread_totals(self, where: Filter) -> list[ThreadTotal]:
        text, parameters = queries.select("max(m.number), count(*), max(m.happened)", where)
        query = f"{text} AND m.thread IS NOT NULL GROUP BY m.thread"
        return list(map(ThreadTotal._make, self._database.rows(query, parameters)))

    def stamps(self, where: Filter) -> list[tuple[int, int, int]]:
        return self._select("m.number, m.version, m.confirmed", where)

    def values(self, where: Filter, field: str) -> dict[int, Any]:
        text, parameters = queries.select("m.number, json_quote(json_extract(m.record, ?))", where)
        rows = self._database.rows(text, (f"$.memory.{field}", *parameters))
        return {number: json.loads(value) for number, value in rows if value != "null"}

    def history(self, record: Record) -> list[Event]:
        return self._database.read(lambda db: history.read(db, record.number))

    def items(
        self, project: str | None, kind: str | None = None, key: str | None = None
    ) -> list[Item]:
        if project != "" or kind is None or key is None:
            given = {"project": project, "kind": kind, "key": key}
            wanted = " AND ".join(f"{name} = :{name}" for name in given if given[name] is not None)
            rows = self._database.rows(f"{_ITEMS} {wanted}", given)
        else:  # Nearly every call starts with the store's settings.
            self._database.require_same_file()
            query = f"{_ITEMS} project = '' AND kind = ? AND key = ?"
            rows = self._database.remembered(query, (kind, key))
        with failures(self._path):
            return [Item(name, kind, key, json.loads(data), n) for name, kind, key, data, n in rows]

    def nudge(self) -> None:
        self._cards.nudge()

    def flush(self) -> None:
        self._cards.flush()

    def rebuild(self) -> None:
        self._cards.rebuild()

    def scrub(self) -> None:
        """Scrub the card index, rewrite the file and empty its log.

        `secure_delete` alone is not enough: it misses the copies that moving a row leaves.
        """

        def rewrite(db: Connection) -> None:
            db.wait_at_most(waiting.limited(_SCRUB_PATIENCE_SECONDS))
            self._empty_log(db)  # This comes first, so as not to rewrite the file in vain.
            db.execute("VACUUM")
            self._empty_log(db)

        self._cards.scrub()
        self._database.write(rewrite)

    def copy_to(self, folder: Path) -> None:
        draft = folder / _UNFINISHED_COPY

        def copy(db: Connection) -> None:
            with failures(draft, (OSError, sqlite3.OperationalError)):
                draft.touch(mode=0o600)
                with contextlib.closing(sqlite3.connect(draft)) as target:
                    db.backup(target)
                schema.publish(draft, folder / FILE_NAME)

        self._database.read(copy)

    def close(self) -> None:
        self._cards.close()
        self._database.close()

    def head(self) -> Mark:
        if rows := self._database.remembered(commit.HEAD):
            return Mark(*rows[0])
        return self._database.read(commit.head)  # which reports the damage

    def changed(self, since: Mark, *, cards: bool = False) -> tuple[Mark, list[int]] | None:
        query = "SELECT * FROM log WHERE commits >= ? ORDER BY commits"
        rows = self._database.rows(query, (since.commits,))
        if not rows or rows[0][:3] != since:
            return None
        with failures(self._path):
            numbers = commit.unpack(b"".join(row[3] for row in rows[1:]))
        wanted = map(abs, numbers) if cards else (number for number in numbers if number > 0)
        return Mark(*rows[-1][:3]), sorted(set(wanted))

    def everything(self) -> tuple[Mark, list[int]]:
        mark = self.head()
        rows = self._database.rows("SELECT number FROM memories INDEXED BY by_space")
        return mark, sorted(number for (number,) in rows)

    def entries(self, numbers: Sequence[int]) -> dict[int, Entry]:
        rows = self._select(f"m.number, {_ENTRY}", Filter(spaces=None, numbers=numbers))
        with failures(self._path):
            return {
                number: Entry(space, commit.unpack(labels), *rest)
                for number, space, labels, *rest in rows
            }

    def _select(self, columns: str, where: Filter, join: str = "") -> list[Any]:
        return self._database.rows(*queries.select(columns, where, join=join))

    def _empty_log(self, db: Connection) -> None:
        if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            raise BackendError(f"A long read of {self._path} keeps its write-ahead log in use.")


def _numbers_in(packed: bytes | None, plain: bytes) -> Vectors:
    return np.frombuffer(plain, "<f4") if packed is None else precision.unpacked(packed)
