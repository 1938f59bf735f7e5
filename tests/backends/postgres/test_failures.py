"""Lost connections, restarts, forks, and errors that must not show a password."""

import logging
import os
import socket
import traceback
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import psycopg
import pytest

from memtrove import MemoryStore
from memtrove.backends import pool
from memtrove.backends.postgres import locks
from memtrove.errors import BackendError, InvalidInput
from memtrove.store import handle_of

REFUSES_SPACES = psycopg.pq.version() >= 180_000
"""An older libpq reads a space in a URL as part of the value."""


def contents(store):
    return sorted(memory.content for memory in store.list())


def hang_up_when_logging(admin, timing):
    admin.execute(
        "CREATE FUNCTION hang_up() RETURNS trigger LANGUAGE plpgsql AS "
        "'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(5); RETURN NULL; END'; "
        f"CREATE CONSTRAINT TRIGGER hang_up AFTER INSERT ON events INITIALLY {timing} "
        "FOR EACH ROW EXECUTE FUNCTION hang_up()"
    )


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.mark.parametrize(
    ("timing", "message"),
    [("IMMEDIATE", "Nothing was changed"), ("DEFERRED", "either whole or not at all")],
)
def test_a_connection_lost_in_a_commit_leaves_no_half_write(
    postgres_location, open_store, admin, timing, message
):
    store = open_store(postgres_location)
    store.add("First")
    hang_up_when_logging(admin, timing)
    with pytest.raises(BackendError, match=message):
        store.add("Second")
    for table in ("memories", "postings", "vectors", "events"):
        assert admin.execute(f"SELECT count(DISTINCT number) FROM {table}").fetchone() == (1,)
    admin.execute("DROP FUNCTION hang_up CASCADE")
    store.add("Third")
    assert contents(store) == ["First", "Third"]


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_a_store_outlives_a_restart(own_postgres_server, open_store, mode):
    server = own_postgres_server
    store, idle = open_store(server.url), open_store(server.url)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(store.add, "abcd"))
    server.stop(mode)
    for call in store.add, store.search:
        with pytest.raises(BackendError, match="PostgreSQL"):
            call("while down")
    server.start()
    store.add("e")
    assert contents(store) == contents(idle) == [*"abcde"]


def test_more_threads_than_connections_take_turns(postgres_location, schema, open_store, admin):
    store = open_store(f"{postgres_location}&application_name={schema}")
    texts = [f"Note {i:03}" for i in range(96)]
    with ThreadPoolExecutor(24) as threads:
        list(threads.map(store.add, texts))
    assert contents(store) == texts
    open_now = "SELECT count(*) FROM pg_stat_activity WHERE application_name = %s"
    assert 1 < admin.execute(open_now, [schema]).fetchone()[0] <= pool.MOST_CONNECTIONS


def test_a_busy_project_does_not_stop_another(postgres_location, schema, open_store, admin):
    store = open_store(postgres_location)
    store.add("Before")
    admin.execute("BEGIN; " + locks.taking(schema, {locks.STORE: False, "atlas": True}))
    with ThreadPoolExecutor(1) as thread:
        try:
            waiting = thread.submit(store.add, "After")
            store.view(project="other").add("Meanwhile")
            assert contents(store) == ["Before"]
        finally:
            admin.execute("COMMIT")
        waiting.result()
    assert contents(store) == ["After", "Before"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_and_its_parent_both_go_on(postgres_location, open_store):
    store = open_store(postgres_location)
    store.add("Before")
    if (child := os.fork()) == 0:
        try:
            for i in range(20):
                store.add(f"Child {i}")
            store.close()
            os._exit(0)
        finally:
            os._exit(1)
    for i in range(20):
        store.add(f"Parent {i}")
    assert os.waitpid(child, 0)[1] == 0
    assert len(contents(store)) == 41


def test_a_server_that_never_answers_is_given_up_on():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgresql://me@127.0.0.1:{silent.getsockname()[1]}/db?connect_timeout=2"
        with pytest.raises(BackendError, match=r"Cannot connect.*timeout"):
            MemoryStore.open(url)


def everything_said(location, kind, caplog):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "psycopg")
    with pytest.raises(kind) as failure:
        MemoryStore.open(location, embedder=None)
    assert failure.value.__context__ is None
    return "".join(traceback.format_exception(failure.value)) + caplog.text


@pytest.mark.parametrize(
    ("kind", "url"),
    [
        (BackendError, "postgresql://me:hunter2@{at}/db"),
        (BackendError, "POSTGRES://me:hunter%402%2F@{at}/db?schema=other"),
        (BackendError, "postgresql://{at}/db?password=hunter2&sslpassword=hunter3"),
        (InvalidInput, "postgresql://me:hunter%zz@{at}/db"),
        (InvalidInput, "postgresql://me:hunter%ff@{at}/db"),
        (InvalidInput, "postgresql://me:hunter%00@{at}/db"),
        (InvalidInput if REFUSES_SPACES else BackendError, "postgresql://me:hunter 2@{at}/db"),
        (InvalidInput, "postgresql://me:a@hunter@{at}/db"),
        (InvalidInput, "postgresql://me:1/hunter@{at}/db"),
        (InvalidInput, "postgresql://me:a?hunter@{at}/db"),
        (InvalidInput, "postgresql://127.0.0.1:hunter2"),
        (InvalidInput, "postgresql://me:hunter2@[::1/db"),
        (InvalidInput, "postgresql://me:hunter2@{at}/db?unknown=1"),
        (InvalidInput, "postgresql://{at}?password=a@hunter"),
        (InvalidInput, "postgresql://{at}/db?password=a&hunter"),
        (InvalidInput, "postgresql://{at}/db&password=hunter2"),
        (InvalidInput, "postgresql://{at}/db?schema=a?password=hunter2"),
        (InvalidInput, 'postgresql://me:hunter2@{at}/db?schema=a";drop'),
        (InvalidInput, "postgresql://me:hunter2@{at}/db?schema="),
    ],
)
def test_no_error_shows_the_password(closed_port, caplog, kind, url):
    assert "hunter" not in everything_said(url.format(at=f"127.0.0.1:{closed_port}"), kind, caplog)


def test_a_refused_login_says_so_without_the_password(postgres_url, caplog):
    parts = urlsplit(postgres_url)
    url = parts._replace(netloc=f"absent:hunter2@{parts.netloc.rpartition('@')[2]}").geturl()
    said = everything_said(url, BackendError, caplog)
    assert '"absent"' in said
    assert "hunter" not in said


def test_no_repr_or_log_shows_the_password(postgres_location, as_new_role, schema, admin, caplog):
    MemoryStore.open(postgres_location, embedder=None).close()
    location = as_new_role(postgres_location)
    admin.execute(f"GRANT pg_read_all_data TO {urlsplit(location).username}")
    caplog.set_level(logging.DEBUG, "psycopg")
    with MemoryStore.open(location, embedder=None) as store:
        with pytest.raises(BackendError, match="permission denied") as failure:
            store.add("Not allowed")
        backend = handle_of(store).core.backend
        said = repr([store, backend, vars(backend.storage), failure.value.__cause__])
    assert urlsplit(location).password not in said + str(failure.value) + caplog.text
