"""Statements that are sent together, prepared, refused or interrupted."""

import contextlib
import signal
import threading

import pytest
from psycopg import errors

from memtrove.backends.postgres import address, wire
from memtrove.backends.postgres.connection import Connection
from memtrove.backends.postgres.wire import Statement
from memtrove.testing.contract.samples import HERE, put
from tests.reliability.helpers import eventually

PREPARED = "SELECT count(*) FROM pg_prepared_statements"


@pytest.fixture
def db(postgres_location):
    with contextlib.closing(Connection(address.parse(postgres_location))) as db:
        yield db


def divided(dividend, divisor):
    return Statement("SELECT %(a)s / %(b)s, %(a)s", {"a": dividend, "b": divisor, "unused": 0})


def test_each_statement_gets_its_own_rows_whether_it_was_prepared_or_not(db):
    assert db.answers([divided(6, 2), divided(8, 2)]) == [[(3, 6)], [(4, 8)]]
    mixed = [Statement("SELECT 'new'"), divided(1, 1), divided(1.0, 2), Statement("SELECT LIMIT 0")]
    assert db.answers(mixed) == [[("new",)], [(1, 1)], [(0.5, 1.0)], []]


def test_the_statements_around_one_that_failed_work_afterwards(db):
    before, after = Statement("SELECT 'before'"), Statement("SELECT 'after'")
    with pytest.raises(errors.DivisionByZero):
        db.answers([before, divided(1, 0), after])
    assert db.is_ready()
    assert db.answers([before, divided(1, 1), after]) == [[("before",)], [(1, 1)], [("after",)]]


def test_a_session_keeps_only_so_many_statements(db, monkeypatch):
    monkeypatch.setattr(wire, "MOST_PREPARED", 5)
    for n in [*range(20), *range(20)]:
        assert db.rows(f"SELECT {n}") == [(n,)]
        assert 0 < db.rows(PREPARED)[0][0] <= 7


def test_more_is_sent_and_received_at_once_than_a_socket_holds(db):
    echo = Statement("SELECT %(text)s::text", {"text": "x" * 10_000_000})
    assert db.answers([echo] * 3) == [[(echo.values["text"],)]] * 3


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
