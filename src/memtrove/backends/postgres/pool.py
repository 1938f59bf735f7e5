"""The connections to one server.

psycopg's own pool does not fit. It connects in background threads, which do not survive a fork
and turn "wrong password" or "server is down" into a timeout, and it keeps no connections for reads.
"""

import functools
import sys
from collections.abc import Callable, Mapping
from typing import TypeVar

import psycopg

from memtrove.backends import pool
from memtrove.backends.postgres.address import Address
from memtrove.backends.postgres.connection import Connection, Row, lost

T = TypeVar("T")


class Pool(pool.Pool[Connection]):
    """Gives idle connections back to the server, and turns failures into `BackendError`s."""

    def __init__(self, address: Address, *, idle_seconds: float = 30) -> None:
        connect = functools.partial(Connection, address)
        super().__init__(connect, "PostgreSQL", idle_seconds=idle_seconds)

    def run(self, work: Callable[[Connection], T], *, writing: bool = False) -> T:
        def explained(db: Connection) -> T:
            handled_by_the_caller = sys.exception()
            try:
                return work(db)
            except psycopg.Error as error:
                # The driver may fail while it tidies up after an interrupt, which must get out.
                cause = error.__context__
                while isinstance(cause, Exception) and cause is not handled_by_the_caller:
                    cause = cause.__context__
                if cause is not None and cause is not handled_by_the_caller:
                    raise cause from None
                raise db.failure(error) from error
            finally:
                if db.is_lost:  # Whatever cut this one off has probably cut off the others.
                    self.close_idle()

        try:
            return super().run(explained, writing=writing)
        except psycopg.Error as error:  # A new connection failed while it was being set up.
            raise lost(error) from error

    def rows(self, query: str, parameters: Mapping[str, object]) -> list[Row]:
        return self.run(lambda db: db.rows(query, parameters))
