import contextlib
import secrets
from urllib.parse import urlsplit

import psycopg
import pytest

from memtrove.store import opening


@pytest.fixture
def connect():
    with contextlib.ExitStack() as stack:
        yield lambda url: stack.enter_context(psycopg.connect(url, autocommit=True))


@pytest.fixture
def schema(postgres_location):
    return postgres_location.rpartition("=")[2]


@pytest.fixture
def admin(postgres_url, schema, connect):
    """A connection of the test's own, in the store's schema."""
    db = connect(postgres_url)
    db.execute(f"SET search_path = {schema}, public")
    return db


@pytest.fixture
def open_backend():
    with contextlib.ExitStack() as stack:
        yield lambda url: stack.enter_context(contextlib.closing(opening.open_backend(url)))


@pytest.fixture
def backend(postgres_location, open_backend):
    return open_backend(postgres_location)


@pytest.fixture
def new_database(postgres_url, admin):
    """Makes a database with the given options, and returns its URL."""
    name = f"test_{secrets.token_hex(8)}"

    def make(options=""):
        admin.execute(f"CREATE DATABASE {name} TEMPLATE template0 {options}")
        return urlsplit(postgres_url)._replace(path=f"/{name}").geturl()

    yield make
    admin.execute(f"DROP DATABASE IF EXISTS {name} (FORCE)")


@pytest.fixture
def as_new_role(admin):
    """Turns a URL into one for a role without privileges. Ask for it before `new_database`."""
    name, password = f"test_{secrets.token_hex(8)}", secrets.token_hex(8)
    admin.execute(f"CREATE ROLE {name} LOGIN PASSWORD '{password}'")

    def convert(url):
        parts = urlsplit(url)
        return parts._replace(
            netloc=f"{name}:{password}@{parts.netloc.rpartition('@')[2]}"
        ).geturl()

    yield convert
    admin.execute(f"DROP OWNED BY {name}; DROP ROLE {name}")
