"""Sharing the server: poolers, idle connections, and waiting for locks."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from memtrove.backends.pool import MOST_CONNECTIONS
from memtrove.backends.postgres import address, locks
from memtrove.backends.postgres.pool import Pool
from memtrove.errors import BackendError
from memtrove.system import waiting
from tests import pgbouncer
from tests.needs import lacking
from tests.postgres_server import fresh_store
from tests.reliability.helpers import contents, eventually, found

SESSION_STATE = """
    SELECT name FROM pg_settings WHERE source = 'session' AND name != 'application_name'
    UNION ALL SELECT statement FROM pg_prepared_statements
    UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
"""
"""PgBouncer itself sets the application's name for each client."""


@pytest.fixture(params=[1, 3], ids=["one session", "three sessions"])
def pooled_url(request, admin):
    if pgbouncer.program() is None:
        lacking("PgBouncer: install it, as with `apt-get install pgbouncer`")
    with pgbouncer.in_front_of(admin.info, sessions=request.param) as url:
        yield url


def test_stores_behind_a_transaction_pooler_keep_apart_and_leave_nothing_in_a_session(
    postgres_url, pooled_url, open_store, connect
):
    def use(location):
        schema = location.rpartition("=")[2]
        store = open_store(f"{pooled_url}?schema={schema}")
        for n in range(7):  # A driver prepares a statement once it has seen it five times.
            memory = store.add(f"Note {n} of {schema}").memory
            assert found(store, memory.content)[0] == memory.content
        assert store.purge(memory.id).complete
        store.reindex()
        return [f"Note {n} of {schema}" for n in range(6)]

    with fresh_store(postgres_url) as one, fresh_store(postgres_url) as other:
        with ThreadPoolExecutor(2) as threads:
            written = list(threads.map(use, (one, other)))
        assert [contents(open_store(each)) for each in (one, other)] == written
    client = connect(pooled_url)
    assert [client.execute(SESSION_STATE).fetchall() for _ in range(3)] == [[]] * 3


def test_idle_connections_are_given_back_and_made_again(postgres_location, schema, admin):
    location = f"{postgres_location}&application_name={schema}"
    sessions = "SELECT count(*) FROM pg_stat_activity WHERE application_name = %s"
    threads = threading.active_count()
    with contextlib.closing(Pool(address.parse(location), idle_seconds=0.05)) as pool:
        for _ in range(2):
            assert pool.run(lambda db: admin.execute(sessions, [schema]).fetchone()) == (1,)
            eventually(lambda: admin.execute(sessions, [schema]).fetchone() == (0,))
            eventually(lambda: threading.active_count() <= threads)


def test_reads_go_on_while_many_writers_wait(
    postgres_url, postgres_location, schema, open_store, admin, connect
):
    store, holder = open_store(postgres_location), connect(postgres_url)
    store.add("Before")
    holder.execute("BEGIN; " + locks.taking(schema, {"atlas": True}))
    with pytest.raises(BackendError, match=f"holds a lock.*{schema}.*Nothing was changed"):
        waiting.at_most(0.01, lambda: store.add("Too late"))
    blocked = "SELECT count(*) FROM pg_stat_activity WHERE %s = ANY(pg_blocking_pids(pid))"
    with ThreadPoolExecutor(2 * MOST_CONNECTIONS) as threads:
        try:
            added = threads.map(store.add, [f"Note {n}" for n in range(2 * MOST_CONNECTIONS)])
            eventually(lambda: admin.execute(blocked, [holder.info.backend_pid]).fetchone()[0] > 5)
            assert waiting.at_most(20, lambda: found(store, "before")) == ["Before"]
        finally:
            holder.execute("COMMIT")
    assert len(list(added)) + 1 == len(contents(store))
