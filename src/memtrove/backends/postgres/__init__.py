"""A store in PostgreSQL with pgvector: records, terms and vectors commit together.

The project is the first column of every unique index, and each HNSW index covers one project, so
the tables can be partitioned with no setting. With the writers stopped, recreate each table but
`memtrove_format` as `(LIKE old INCLUDING ALL) PARTITION BY HASH (project)` and copy its rows. Copy
any `graph_…` index and `check_format` trigger by its definition. A test does this to a small store;
speed and HNSW indexes on partitions are not tested.

Connecting may take 5 s (`?connect_timeout=`), and waiting for a lock 120 s. A host that stalls for
60 s inside a commit is disconnected. A change of settings and a purge lock the whole store for
their commit. Reads wait only for a commit that drops an HNSW index, in a change of embedder.

Of a store's 8 connections, two are kept for reads, and an idle one is closed after 30 s. Behind a
pooler, settings last for one transaction and each statement is planned anew. Only PgBouncer 1.18 is
tested. Formats are numbered apart from a folder's, and a trigger stops the writes of an older
client that is still connected.
"""

import importlib.util

from memtrove.errors import missing_extra
from memtrove.protocols import Backend

__all__ = ["open_backend"]


def open_backend(location: str) -> Backend:
    """*location* is a libpq URL. Its parameter `schema` says where in the database to live."""
    if importlib.util.find_spec("psycopg") is None:
        raise missing_extra("postgres", "A PostgreSQL store")
    from memtrove.backends.postgres import address, schema
    from memtrove.backends.postgres.keywords import PostgresTextIndex
    from memtrove.backends.postgres.pool import Pool
    from memtrove.backends.postgres.storage import PostgresStorage
    from memtrove.backends.postgres.vectors import PostgresVectorIndex

    pool = Pool(address.parse(location))
    try:
        pool.run(schema.prepare)
    except BaseException:
        pool.close()
        raise
    return Backend(PostgresStorage(pool), PostgresTextIndex(pool), PostgresVectorIndex(pool))
