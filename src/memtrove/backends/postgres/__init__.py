"""A store in PostgreSQL with pgvector: records, terms and vectors commit together."""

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
