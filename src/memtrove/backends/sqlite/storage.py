"""A `ChangeFeed` over a SQLite file."""

import contextlib
import json
import os
import sqlite3
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from memtrove.backends.indexes.cards import CardIndex
from memtrove.backends.sqlite import cells, commit, history, items, queries, rows, schema, spaces
from memtrove.backends.sqlite.connection import LOG_PAGES, Connection
from memtrove.backends.sqlite.database import Database, failures
from memtrove.errors import BackendError
from memtrove.model import codec, precision
from memtrove.model.arrays import Cards
from memtrove.model.filters import Filter
from memtrove.model.memory import Event
from memtrove.model.records import Card, Entry, Item, Record, SpaceTotal, ThreadTotal, Vectors
from memtrove.model.writes import Write
from memtrove.protocols import ChangeFeed, Mark
from memtrove.system import waiting

FILE_NAME = "memtrove.db"

_UNFINISHED_COPY = f"{FILE_NAME}.partial"
_CARD_INDEX = "card-index"
_SCRUB_PATIENCE_SECONDS = 3
_BULK_WRITES, _BULK_LOG_PAGES = 256, 16_000
"""Large commits change the same pages again and again, so their log is copied less often."""
_ANY_UNEMBEDDED = "SELECT 1 FROM memory_rows INDEXED BY unembedded WHERE chunks = 0 LIMIT 1"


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
            db.checkpoint_after(_BULK_LOG_PAGES if len(writes) >= _BULK_WRITES else LOG_PAGES)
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
        columns = f"m.number, {cells.at('m.record')}"
        if limit is None and before is None:
            found = dict(self._select(columns, where))
        else:
            most = -1 if limit is None else limit
            found = dict(self._query(where, lambda w: queries.newest(columns, w, before, most)))
        with failures(self._path):
            newest = sorted(found, reverse=True)[:limit]
            return [codec.loads(found[n].decode(), Record, number=n) for n in newest]

    def cards(self, where: Filter) -> list[Card]:
        with failures(self._path):
            return rows.cards_of(self._select(rows.CARD, where))

    def candidates(self, where: Filter) -> Cards:
        return self._cards.select(where)

    def vectors(self, where: Filter) -> dict[int, Vectors]:
        found = self._select(f"m.number, m.chunks, m.is_packed, {cells.at('m.vectors')}", where)
        with failures(self._path):
            return {
                number: _numbers_in(data, is_packed).reshape(chunks, -1)
                for number, chunks, is_packed, data in found
                if chunks
            }

    def count(self, where: Filter) -> int:
        return int(self._select("count(*)", where)[0][0])

    def numbers(self, where: Filter) -> list[int]:
        return [number for (number,) in self._select("m.number", where)]

    def space_totals(self, prefix: str, live_at: int) -> list[SpaceTotal]:
        found = self._database.rows(spaces.TOTALS, (live_at, *spaces.paths_around(prefix)))
        with failures(self._path):
            totals = [SpaceTotal(spaces.named(names), *counts) for names, *counts in found]
        return sorted(
            (total for total in totals if total.space.project.startswith(prefix)),
            key=lambda total: total.space.project,
        )

    def thread_totals(self, where: Filter) -> list[ThreadTotal]:
        def select(where: Filter) -> list[queries.Sql]:
            text, parameters = queries.select("max(m.number), count(*), max(m.happened)", where)
            return [queries.Sql(f"{text} AND m.thread IS NOT NULL GROUP BY m.thread", parameters)]

        return list(map(ThreadTotal._make, self._query(where, select)))

    def stamps(self, where: Filter) -> list[tuple[int, int, int]]:
        return self._select("m.number, m.version, m.confirmed", where)

    def values(self, where: Filter, field: str) -> dict[int, Any]:
        def select(where: Filter) -> list[queries.Sql]:
            value = f"json_quote(json_extract(CAST({cells.at('m.record')} AS TEXT), ?))"
            text, parameters = queries.select(f"m.number, {value}", where)
            return [queries.Sql(text, (f"$.memory.{field}", *parameters))]

        found = self._query(where, select)
        return {number: json.loads(value) for number, value in found if value != "null"}

    def history(self, record: Record) -> list[Event]:
        return self._database.read(lambda db: history.read(db, record.number))

    def items(
        self, project: str | None, kind: str | None = None, key: str | None = None
    ) -> list[Item]:
        query = items.select(project, kind, key)
        if project != "" or kind is None or key is None:
            return self._decoded(self._database.rows(*query))
        self._database.require_same_file()  # Nearly every call starts with the store's settings.
        return self._decoded(self._database.remembered(*query))

    def items_under(self, prefix: str, kind: str) -> list[Item]:
        found = self._decoded(self._database.rows(*items.select_around(prefix, kind)))
        return [item for item in found if item.project.startswith(prefix)]

    def nudge(self) -> None:
        self._cards.nudge()

    def flush(self) -> None:
        self._cards.flush()

    def rebuild(self) -> None:
        self._cards.rebuild()

    def scrub(self) -> None:
        """Scrub the card index, rewrite the file if an erasure calls for it, and empty its log."""

        def scrub(db: Connection) -> None:
            db.wait_at_most(waiting.limited(_SCRUB_PATIENCE_SECONDS))
            self._empty_log(db)  # This comes first, so as not to rewrite the file in vain.
            if db.execute("SELECT 1 FROM rewrite WHERE is_due").fetchall():
                with db:
                    db.execute("BEGIN IMMEDIATE")
                    cells.drop_free(db)
                db.execute("VACUUM")
                db.execute("UPDATE rewrite SET is_due = 0")
                self._empty_log(db)

        self._cards.scrub()
        self._database.write(scrub)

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
        if found := self._database.remembered(commit.HEAD):
            return Mark(*found[0])
        return self._database.read(commit.head)  # which reports the damage

    def changed(self, since: Mark, *, cards: bool = False) -> tuple[Mark, list[int]] | None:
        query = "SELECT * FROM log WHERE commits >= ? ORDER BY commits"
        log = self._database.rows(query, (since.commits,))
        if not log or log[0][:3] != since:
            return None
        with failures(self._path):
            numbers = rows.unpack(b"".join(row[3] for row in log[1:]))
        wanted = map(abs, numbers) if cards else (number for number in numbers if number > 0)
        return Mark(*log[-1][:3]), sorted(set(wanted))

    def everything(self) -> tuple[Mark, list[int]]:
        mark = self.head()
        found = self._database.rows("SELECT number FROM memory_rows INDEXED BY by_space")
        return mark, sorted(number for (number,) in found)

    def entries(self, numbers: Sequence[int]) -> dict[int, Entry]:
        found = self._select(rows.ENTRY, Filter(spaces=None, numbers=numbers))
        with failures(self._path):
            return rows.entries_of(found)

    def keys(self, codes: Collection[int]) -> dict[int, bytes]:
        return dict(self._database.remembered(*spaces.keys_query(codes)))

    def last_exposure(self) -> int:
        return int(self._database.rows("SELECT commits FROM rewrite")[0][0])

    def _select(self, columns: str, where: Filter) -> list[Any]:
        return self._query(where, lambda where: [queries.select(columns, where)])

    def _query(
        self, where: Filter, selects: Callable[[Filter], Iterable[queries.Sql]]
    ) -> list[Any]:
        """The rows of the queries that *selects* makes for *where*."""

        def read(db: Connection) -> list[Any]:
            with db:
                if where.labels:
                    db.execute("BEGIN")  # An erasure must not change their keys meanwhile.
                stored = spaces.blinded(db, where)
                return [row for each in selects(stored) for row in db.execute(*each).fetchall()]

        return self._database.read(read)

    def _decoded(self, found: list[Any]) -> list[Item]:
        with failures(self._path):
            decoded = [items.decoded(*row) for row in found]
        return sorted(decoded, key=lambda item: (item.project, item.kind, item.key))

    def _empty_log(self, db: Connection) -> None:
        if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            raise BackendError(f"A long read of {self._path} keeps its write-ahead log in use.")


def _numbers_in(data: bytes, is_packed: bool) -> Vectors:
    return precision.unpacked(data) if is_packed else np.frombuffer(data, "<f4")
