"""The `Storage` and the `ChangeFeed` over a SQLite file."""

import contextlib
import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from memtrove.backends.feed import Mark
from memtrove.backends.locks import Busy, FileLock
from memtrove.backends.sqlite import commit, queries, schema, totals
from memtrove.backends.sqlite.pool import Pool, failure
from memtrove.errors import BackendError
from memtrove.model import codec
from memtrove.model.filters import Filter
from memtrove.model.memory import Event
from memtrove.model.records import Card, Entry, Item, Record, Vectors
from memtrove.model.totals import SpaceTotal, ThreadTotal
from memtrove.model.writes import Write

FILE_NAME = "memtrove.db"

_UNFINISHED_COPY = f"{FILE_NAME}.partial"
_PATIENCE_SECONDS = 120
_SCRUB_PATIENCE_MILLISECONDS = 3_000
_CARD = ", ".join(f"m.{field}" for field in Card._fields)
_ENTRY = ", ".join(f"m.{field}" for field in Entry._fields)


class SqliteStorage:
    """Keeps a store's truth in *folder*, which is made if need be.

    Any number of processes may have it open. A commit is on disk when it returns.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._path = Path(folder).absolute() / FILE_NAME
        self._lock = FileLock(self._path.with_name("write.lock"))
        self._pool = Pool(self._path)
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def _prepare(self) -> None:
        with self._own_errors():
            if not self._path.exists():
                if self._path.with_name(_UNFINISHED_COPY).exists():
                    raise BackendError(
                        f"{self._path.parent} is a backup that was not finished: use another."
                    )
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                with self._lock.held(_PATIENCE_SECONDS):
                    if not self._path.exists():
                        schema.create(self._path)
            schema.check_size(self._path)
        with self._pool.lend() as db:
            outdated = schema.is_outdated(db, self._path)
        if outdated:
            with self._writing() as db:
                schema.migrate(db)

    def commit(self, writes: Sequence[Write]) -> None:
        with self._writing() as db, db:
            db.execute("BEGIN IMMEDIATE")
            schema.format_of(db, self._path)
            commit.apply(db, writes)

    def try_commit(self, writes: Sequence[Write]) -> bool:
        with (
            contextlib.suppress(Busy),
            self._own_errors(),
            self._lock.held(0),
            self._pool.lend() as db,
            _busy_timeout(db, 0),
            db,
        ):
            try:
                db.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
                    return False
                raise
            schema.format_of(db, self._path)
            commit.apply(db, writes)
            return True
        return False

    def records(
        self, where: Filter, *, before: int | None = None, limit: int | None = None
    ) -> list[Record]:
        columns = "m.number, m.record"
        if limit is None and before is None:
            selects = [queries.select(columns, where)]
        else:
            selects = list(queries.newest(columns, where, before, -1 if limit is None else limit))
        with self._pool.lend() as db:
            rows = dict(row for select in selects for row in db.execute(*select))
            return [
                codec.from_json({**json.loads(rows[number]), "number": number}, Record)
                for number in sorted(rows, reverse=True)[:limit]
            ]

    def cards(self, where: Filter) -> list[Card]:
        with self._pool.lend() as db:
            return list(map(Card._make, db.execute(*queries.select(_CARD, where))))

    def vectors(self, where: Filter) -> dict[int, Vectors]:
        join = "CROSS JOIN vectors v ON v.number = m.number"
        select = queries.select("m.number, v.chunks, v.data", where, join=join)
        with self._pool.lend() as db:
            return {
                number: np.frombuffer(data, "<f4").reshape(chunks, -1)
                for number, chunks, data in db.execute(*select)
            }

    def count(self, where: Filter) -> int:
        with self._pool.lend() as db:
            return int(db.execute(*queries.select("count(*)", where)).fetchone()[0])

    def numbers(self, where: Filter) -> list[int]:
        with self._pool.lend() as db:
            return [number for (number,) in db.execute(*queries.select("m.number", where))]

    def space_totals(self, prefix: str, live_at: int) -> list[SpaceTotal]:
        with self._pool.lend() as db:
            return totals.of_spaces(db, prefix, live_at)

    def thread_totals(self, where: Filter) -> list[ThreadTotal]:
        with self._pool.lend() as db:
            return totals.of_threads(db, where)

    def history(self, record: Record) -> list[Event]:
        query = "SELECT event FROM events WHERE number = ? ORDER BY serial"
        with self._pool.lend() as db:
            return [codec.loads(text, Event) for (text,) in db.execute(query, (record.number,))]

    def items(self, project: str, kind: str | None = None, key: str | None = None) -> list[Item]:
        given = {"project": project, "kind": kind, "key": key}
        conditions = " AND ".join(f"{name} = :{name}" for name in given if given[name] is not None)
        query = f"SELECT kind, key, data, version FROM items WHERE {conditions}"
        with self._pool.lend() as db:
            return [
                Item(project, kind, key, json.loads(data), version)
                for kind, key, data, version in db.execute(query, given)
            ]

    def scrub(self) -> None:
        """Rewrite the file and empty its log.

        `secure_delete` alone is not enough: it misses the copies that moving a row leaves.
        """
        with self._writing() as db, _busy_timeout(db, _SCRUB_PATIENCE_MILLISECONDS):
            self._empty_log(db)  # first, so as not to rewrite the file in vain
            db.execute("VACUUM")
            self._empty_log(db)

    def copy_to(self, folder: Path) -> None:
        draft = folder / _UNFINISHED_COPY
        with self._pool.lend() as db:
            try:
                draft.touch(mode=0o600)
                with contextlib.closing(sqlite3.connect(draft)) as copy:
                    db.backup(copy)
                schema.publish(draft, folder / FILE_NAME)
            except (OSError, sqlite3.OperationalError) as error:
                raise failure(draft, error) from error

    def close(self) -> None:
        self._pool.close()

    def head(self) -> Mark:
        with self._pool.lend() as db:
            return commit.head(db)

    def changed(self, since: Mark) -> tuple[Mark, list[int]] | None:
        with self._pool.lend() as db:
            query = "SELECT * FROM log WHERE commits >= ? ORDER BY commits"
            rows = db.execute(query, (since.commits,)).fetchall()
            if not rows or rows[0][:3] != since:
                return None
            numbers = commit.unpack(b"".join(row[3] for row in rows[1:]))
        return Mark(*rows[-1][:3]), sorted(set(numbers))

    def everything(self) -> tuple[Mark, list[int]]:
        with self._pool.lend() as db:
            mark = commit.head(db)
            rows = db.execute("SELECT number FROM memories INDEXED BY by_space")
            return mark, sorted(number for (number,) in rows)

    def entries(self, numbers: Sequence[int]) -> dict[int, Entry]:
        select = queries.select(f"m.number, {_ENTRY}", Filter(spaces=None, numbers=numbers))
        with self._pool.lend() as db:
            return {
                number: Entry(space, commit.unpack(labels), *rest)
                for number, space, labels, *rest in db.execute(*select)
            }

    def _empty_log(self, db: sqlite3.Connection) -> None:
        if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            raise BackendError(f"A long read of {self._path} keeps its write-ahead log in use.")

    @contextlib.contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        """SQLite's own busy handler starves writers, so they queue at a lock of ours."""
        with self._own_errors(), self._lock.held(_PATIENCE_SECONDS), self._pool.lend() as db:
            yield db

    @contextlib.contextmanager
    def _own_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            raise failure(self._path, error) from error


@contextlib.contextmanager
def _busy_timeout(db: sqlite3.Connection, milliseconds: int) -> Iterator[None]:
    (usual,) = db.execute("PRAGMA busy_timeout").fetchone()
    db.execute(f"PRAGMA busy_timeout = {milliseconds}")
    try:
        yield
    finally:
        db.execute(f"PRAGMA busy_timeout = {usual}")
