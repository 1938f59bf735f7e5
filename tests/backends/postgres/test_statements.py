"""Statements that are prepared, refused or interrupted."""

import contextlib
import signal
import threading

import pytest
from psycopg import errors

from memtrove.backends.postgres import address, connection, queries
from memtrove.backends.postgres.connection import Connection
from memtrove.engine.labels import summaries_of
from memtrove.model.filters import Filter
from memtrove.testing.contract.samples import HERE, put
from tests.reliability.helpers import eventually

PREPARED = "SELECT count(*) FROM pg_prepared_statements"


@pytest.fixture
def db(postgres_location):
    with contextlib.closing(Connection(address.parse(postgres_location))) as db:
        yield db


def test_a_connection_works_after_a_statement_that_failed(db):
    query = "SELECT %(a)s / %(b)s, %(a)s"
    with pytest.raises(errors.DivisionByZero):
        db.rows(query, {"a": 6, "b": 0})
    assert db.is_ready()
    assert db.rows(query, {"a": 6, "b": 2, "unused": 0}) == [(3, 6)]


def test_a_session_keeps_only_so_many_statements(postgres_location, monkeypatch):
    monkeypatch.setattr(connection, "_MOST_PREPARED", 5)
    with contextlib.closing(Connection(address.parse(postgres_location))) as db:
        for n in [*range(20), *range(20)]:
            assert db.rows(f"SELECT {n}") == [(n,)]
            assert 0 < db.rows(PREPARED)[0][0] <= 7


def test_more_is_sent_and_received_at_once_than_a_socket_holds(db):
    text = "x" * 10_000_000
    assert db.rows("SELECT %(text)s::text", {"text": text}) == [(text,)]


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
def test_an_interrupt_ends_a_read_that_waits_on_both_sides(backend, admin):
    backend.storage.commit([put("a")])
    waiting = "SELECT count(*) FROM pg_locks WHERE relation = 'memories'::regclass AND NOT granted"

    def interrupt():
        eventually(lambda: admin.execute(waiting).fetchone() == (1,))
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    with admin.transaction(), contextlib.ExitStack() as stack:
        stack.callback(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        admin.execute("LOCK memories")
        threading.Thread(target=interrupt).start()
        with pytest.raises(KeyboardInterrupt):
            backend.storage.count(HERE)
        eventually(lambda: admin.execute(waiting).fetchone() == (0,))
    assert backend.storage.count(HERE) == 1


@pytest.mark.parametrize(
    "conditions",
    [{}, {"numbers": [1, 2]}, {"labels": [summaries_of(["an id"])]}, {"unembedded": True}],
)
def test_a_read_of_the_whole_store_does_not_visit_each_user(
    postgres_location, open_store, conditions, request
):
    store, users = open_store(postgres_location), 30
    for user in range(users):
        store.for_user(user).add("A text")
    where = Filter(spaces=None, hidden=None, **conditions)
    query = "EXPLAIN (ANALYZE, FORMAT JSON) " + queries.newest("m.number", where)
    values = queries.parameters(where) | {"before": 2**62, "limit": 2}
    (((explained,),),) = request.getfixturevalue("db").rows(query, values)

    def visits(step):
        own = max(step["Actual Rows"], 1) * step["Actual Loops"]
        return max([own, *map(visits, step.get("Plans", ()))])

    assert visits(explained["Plan"]) < users / 3
