"""A writer holds up the making of missing vectors, and not the search that misses them."""

import contextlib
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import filelock
import pytest

from memtrove.model.filters import digest
from tests.looking import texts


@contextlib.contextmanager
def one_of_our_writers(location):
    with filelock.FileLock(Path(location, "write.lock")):
        yield


@contextlib.contextmanager
def another_program(location):
    with contextlib.closing(sqlite3.connect(Path(location, "memtrove.db"))) as db:
        db.execute("BEGIN IMMEDIATE")
        yield


@contextlib.contextmanager
def a_transaction(location):
    import psycopg

    from memtrove.backends.postgres.locks import STORE

    schema = parse_qs(urlsplit(location).query)["schema"][0]
    with psycopg.connect(location.rpartition("schema=")[0][:-1]) as db:
        db.execute("SELECT pg_advisory_xact_lock(%s)", [digest(schema, "atlas")])
        db.execute("SELECT pg_advisory_xact_lock_shared(%s)", [digest(schema, STORE)])
        yield


@pytest.mark.parametrize(
    ("backend", "writer"),
    [("folder", one_of_our_writers), ("folder", another_program), ("postgres", a_transaction)],
)
def test_a_search_answers_while_someone_writes(request, open_store, embedder, backend, writer):
    location = request.getfixturevalue(f"{backend}_location")
    store = open_store(location)
    open_store(location, embedder=None).add("Apples keep until March")
    with ThreadPoolExecutor(1) as pool, writer(location):
        assert texts(pool.submit(store.search, "apples").result(20)) == ["Apples keep until March"]
        assert store.stats().without_vectors == 1
    store.search("apples")
    assert store.stats().without_vectors == 0
    assert embedder.calls.count(("document", ["Apples keep until March"])) == 1
