"""One connection: how it is set up, how values travel, and what its failures mean."""

import os
import struct
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import psycopg
from psycopg import errors, pq
from psycopg.adapt import Dumper
from psycopg.types.numeric import Int8BinaryDumper

from memtrove.backends.postgres.address import Address
from memtrove.errors import BackendError
from memtrove.model.records import Vectors

Row = tuple[Any, ...]

_DEFAULTS = {
    "fallback_application_name": "memtrove",
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}
_CONNECT_SECONDS = "5"

_SETTINGS = """
    -- Every query names its own way in, so one plan serves, whatever the statistics say.
    SET plan_cache_mode = force_generic_plan;
    SET enable_seqscan = off;
    SET enable_bitmapscan = off;
    SET enable_memoize = off;
    SET max_parallel_workers_per_gather = 0;
    SET jit = off;
    SET memtrove.format = 2;
    SET hnsw.iterative_scan = relaxed_order;
    SET hnsw.ef_search = 100;
    -- A commit must see what was committed while it waited for its locks.
    SET default_transaction_isolation = 'read committed';
    -- A host that freezes in a commit must not stop the others for good.
    SET idle_in_transaction_session_timeout = '60s';
    SET lock_timeout = '120s';
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off';
    SELECT set_config('search_path', concat_ws(', ', '"{schema}"', (
        SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'vector'
    )), false);
"""


def integers(values: Iterable[int]) -> str:
    """A `bigint[]` as text, which is many times quicker than having a list adapted."""
    return f"{{{','.join(map(str, values))}}}"


class _RealsDumper(Dumper):
    """Sends a numpy array as a flat `real[]`, which the server can cast to `vector`."""

    format = pq.Format.BINARY
    oid = psycopg.postgres.types["float4"].array_oid

    def dump(self, obj: Vectors) -> bytes:
        cells = np.empty(obj.size, [("bytes", ">i4"), ("value", ">f4")])
        cells["bytes"], cells["value"] = 4, obj.ravel()
        element = psycopg.postgres.types["float4"].oid
        return struct.pack(">5i", 1, 0, element, obj.size, 1) + cells.tobytes()


class Connection:
    """Outside `run("BEGIN")`, each statement is a transaction and one round trip."""

    def __init__(self, address: Address) -> None:
        self.schema = address.schema
        self._raw = _connect(address)
        self.user, self.database = self._raw.info.user, self._raw.info.dbname
        self._raw.adapters.register_dumper(int, Int8BinaryDumper)
        self._raw.adapters.register_dumper(np.ndarray, _RealsDumper)
        self._cursor = self._raw.cursor(binary=True)
        try:
            self.configure()
        except BaseException:
            self.close()
            raise

    def configure(self) -> None:
        self.run(_SETTINGS.format(schema=self.schema))

    def rows(self, query: str, parameters: Mapping[str, object] | None = None) -> list[Row]:
        """The result of a query, which is prepared when it is first used."""
        return self._cursor.execute(query, parameters, prepare=True).fetchall()

    def write(self, statement: str, parameters: Mapping[str, object]) -> int:
        """As `rows`, for a statement that changes rows. Returns how many."""
        return self._cursor.execute(statement, parameters, prepare=True).rowcount

    def run(self, script: str) -> None:
        """Statements without parameters, sent together."""
        self._raw.execute(script, prepare=False)

    @property
    def is_lost(self) -> bool:
        return self._raw.closed

    @property
    def is_idle(self) -> bool:
        return self._raw.pgconn.transaction_status == pq.TransactionStatus.IDLE

    def was_hung_up_on(self) -> bool:
        """Costs no round trip: a server that leaves sends a last message, and then closes."""
        try:
            self._raw.pgconn.consume_input()
            self._raw.pgconn.consume_input()
        except psycopg.OperationalError:
            return True
        return False

    def close(self) -> None:
        self._raw.close()

    def failure(self, error: psycopg.Error) -> BackendError:
        """*error* in words that say what to do."""
        if self.is_lost:
            return lost(error)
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
