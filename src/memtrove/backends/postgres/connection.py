"""One connection: how it is set up, and what its failures mean."""

import os
import struct
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
import psycopg
from psycopg import errors, pq, sql
from psycopg.adapt import Dumper
from psycopg.types.numeric import Int8BinaryDumper

from memtrove.backends.postgres.address import Address
from memtrove.errors import BackendError
from memtrove.model.records import Vectors
from memtrove.system import waiting

Row = tuple[Any, ...]

BREADTH = 100
"""The rows that a walk through a graph keeps."""

_DEFAULTS = {
    "fallback_application_name": "memtrove",
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}
_CONNECT_SECONDS = "5"
_MOST_PREPARED = 200
_REAL = psycopg.postgres.types["float4"]

_SETTINGS = {
    # Every query is written for one index, so one plan serves, whatever the statistics say.
    "plan_cache_mode": "force_generic_plan",
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",
    "enable_memoize": "off",
    "max_parallel_workers_per_gather": "0",
    "jit": "off",
    "hnsw.iterative_scan": "relaxed_order",
    "hnsw.ef_search": str(BREADTH),
    "lock_timeout": f"{waiting.SECONDS}s",
}

_BEGIN = """
    -- A commit must see what was committed while it waited for its locks.
    BEGIN ISOLATION LEVEL READ COMMITTED;
    {settings};
    SET LOCAL lock_timeout = {milliseconds};
    -- A host that freezes in a commit must not stop the others for good.
    SET LOCAL idle_in_transaction_session_timeout = '60s';
    SELECT set_config('synchronous_commit', 'on', true)
    WHERE current_setting('synchronous_commit') = 'off';
    {script}
"""

_ABOUT_THE_SERVER = """
    SELECT pg_catalog.pg_backend_pid(), (
        SELECT extnamespace::regnamespace::text FROM pg_catalog.pg_extension
        WHERE extname = 'vector'
    )
"""


def integers(values: Iterable[int]) -> str:
    """A `bigint[]` as text, which is many times quicker than having a list adapted."""
    return f"{{{','.join(map(str, values))}}}"


class Reals(bytes):
    """A flat `real[]` in the server's own form. The server can cast it to `vector`."""

    @classmethod
    def of(cls, values: Vectors) -> Self:
        cells = np.empty(values.size, [("bytes", ">i4"), ("value", ">f4")])
        cells["bytes"], cells["value"] = 4, values.ravel()
        return cls(struct.pack(">5i", 1, 0, _REAL.oid, values.size, 1) + cells.tobytes())


class _RealsDumper(Dumper):
    format = pq.Format.BINARY
    oid = _REAL.array_oid

    def dump(self, obj: Reals) -> bytes:
        return obj


class Connection:
    """Outside `begin`, each query is a transaction and one round trip.

    A pooler may give each transaction to another session, and each session to other clients.
    So behind one, settings last for one transaction, and statements are not prepared.
    """

    def __init__(self, address: Address) -> None:
        self.schema = address.schema
        self._raw = _connect(address)
        self.user, self.database = self._raw.info.user, self._raw.info.dbname
        self._raw.adapters.register_dumper(int, Int8BinaryDumper)
        self._raw.adapters.register_dumper(Reals, _RealsDumper)
        self._raw.prepared_max = _MOST_PREPARED
        try:
            self.configure()
        except BaseException:
            self.close()
            raise

    def configure(self) -> None:
        """Find out which schema holds pgvector, and whether there is a pooler."""
        ((process, extension),) = self._raw.execute(_ABOUT_THE_SERVER, prepare=False).fetchall()
        # A pooler makes up the process id that it gives at login.
        self._is_pooled = process != self._raw.info.backend_pid
        self._raw.prepare_threshold = None if self._is_pooled else 0
        path = ", ".join(filter(None, [quoted(self.schema), extension]))
        self._settings = "SELECT " + ", ".join(
            f"set_config('{name}', {sql.quote(value, self._raw)}, {self._is_pooled})"
            for name, value in (_SETTINGS | {"search_path": path}).items()
        )
        if not self._is_pooled:
            self.run(self._settings)

    def begin(self, script: str = "") -> None:
        """Open a transaction, and run *script* in it."""
        limit = max(round(waiting.limited() * 1000), 1)  # Zero would mean no limit.
        self.run(_BEGIN.format(settings=self._settings, milliseconds=limit, script=script))

    def rows(self, query: str, parameters: Mapping[str, object] | None = None) -> list[Row]:
        """The result of a query."""
        if not (self._is_pooled and self._is_idle()):
            return self._raw.execute(query, parameters, binary=True).fetchall()
        with self._raw.pipeline():  # Its statements make up one transaction.
            self._raw.execute(self._settings)
            cursor = self._raw.execute(query, parameters, binary=True)
        return cursor.fetchall()

    def write(self, statement: str, parameters: Mapping[str, object]) -> int:
        """Run a statement that changes rows, in the open transaction. Returns how many."""
        return self._raw.execute(statement, parameters).rowcount

    def run(self, script: str) -> None:
        """Statements without parameters, sent together. Only `begin` assures the settings."""
        self._raw.execute(script, prepare=False)

    @property
    def is_lost(self) -> bool:
        return self._raw.closed

    def is_ready(self) -> bool:
        """Costs no round trip: a server that leaves sends a last message, and then closes."""
        try:
            self._raw.pgconn.consume_input()
            self._raw.pgconn.consume_input()
        except psycopg.OperationalError:
            return False
        return self._is_idle() and self._raw.pgconn.pipeline_status == pq.PipelineStatus.OFF

    def _is_idle(self) -> bool:
        return self._raw.pgconn.transaction_status == pq.TransactionStatus.IDLE

    def close(self) -> None:
        self._raw.close()

    def failure(self, error: psycopg.Error) -> BackendError:
        """*error* in words that say what to do."""
        if self.is_lost:
            return lost(error)
        if isinstance(error, errors.LockNotAvailable):
            return waiting.Busy(
                f"Another client still holds a lock on the store in the schema {self.schema!r}, "
                "or on this project in it. Nothing was changed: try again, or look for that "
                "client in pg_locks."
            )
        remedy = "nothing was changed"
        if isinstance(error, errors.InsufficientPrivilege):
            schema, role = quoted(self.schema), quoted(self.user)
            remedy = (
                f"have an administrator run: GRANT USAGE ON SCHEMA {schema} TO {role}; "
                f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA {schema} TO {role}; "
                f"GRANT USAGE ON ALL SEQUENCES IN SCHEMA {schema} TO {role}; and change the format "
                "or the embedder as the role that owns the tables"
            )
        return BackendError(f"PostgreSQL refused ({cause(error)}): {remedy}.")


def lost(error: psycopg.Error) -> BackendError:
    return BackendError(
        f"The connection to PostgreSQL was lost ({cause(error)}). Nothing was changed: try again."
    )


def cause(error: psycopg.Error) -> str:
    """Without the server's details, which may quote a memory."""
    return " ".join((error.diag.message_primary or str(error)).split())


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _connect(address: Address) -> psycopg.Connection[Row]:
    patience = {"connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", _CONNECT_SECONDS)}
    parameters: dict[str, Any] = _DEFAULTS | patience | address.parameters
    parameters["client_encoding"] = "UTF8"
    try:
        return psycopg.connect(autocommit=True, **parameters)
    except psycopg.Error as error:
        reason = cause(error)
    except UnicodeError:
        reason = "the host's name is not valid"
    # Raised out here, as the driver's error carries the password in an attribute.
    raise BackendError(
        f"Cannot connect to PostgreSQL ({reason}): check the location, and that the server is up."
    )
