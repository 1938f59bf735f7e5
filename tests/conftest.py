"""Fixtures that run one test over every backend."""

import contextlib
import os
import signal
import time

import pytest
from hypothesis import settings

from memtrove import MemoryStore
from memtrove.backends.indexes import cards
from memtrove.testing import FakeClock, HashEmbedder
from tests import postgres_server
from tests.needs import lacking

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A run in the background ignores Ctrl-C, and the commands that it starts would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# A new folder store takes the machine's time zone.
os.environ["TZ"] = "UTC"
time.tzset()


@pytest.fixture(autouse=True)
def _never_the_users_own_store(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMTROVE_STORE", str(tmp_path / "default-store"))
    monkeypatch.delenv("MCP_PROJECT", raising=False)


@pytest.fixture(autouse=True)
def _cards_from_their_index_at_once(monkeypatch):
    """Few tests search often enough to get there. Their other processes take the usual way."""
    monkeypatch.setattr(cards, "LOADED_AFTER", 0)


@pytest.fixture
def memory_location():
    return "memory://"


@pytest.fixture
def folder_location(tmp_path):
    return str(tmp_path / "store")


@pytest.fixture
def postgres_url():
    """The server that the tests share."""
    return os.environ.get(postgres_server.VARIABLE) or lacking(
        f"a PostgreSQL server: run `nox -s postgres`, or name one in {postgres_server.VARIABLE}"
    )


@pytest.fixture
def postgres_location(postgres_url):
    with postgres_server.fresh_store(postgres_url) as location:
        yield location


@pytest.fixture
def own_postgres_server(postgres_url):
    """A server that the test may stop. Like the shared one, it is only used when asked for."""
    if postgres_server.programs() is None:
        lacking("PostgreSQL's programs: put them on the PATH, or set MEMTROVE_POSTGRES_BIN")
    with postgres_server.Server(fsync="off") as server:
        yield server


@pytest.fixture(params=["memory", "folder", "postgres"])
def location(request):
    """Where a new, empty store can be opened."""
    return request.getfixturevalue(f"{request.param}_location")


@pytest.fixture(params=["folder", "postgres"])
def shared_location(request):
    """As `location`, but it can be opened again, and by other processes."""
    return request.getfixturevalue(f"{request.param}_location")


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def embedder():
    return HashEmbedder()


@pytest.fixture
def open_store(clock, embedder):
    """Opens stores as the agent "planner" of project "atlas", and closes them afterwards."""
    defaults = {"project": "atlas", "agent": "planner", "clock": clock, "embedder": embedder}
    with contextlib.ExitStack() as stores:
        yield lambda location, **options: stores.enter_context(
            MemoryStore.open(location, **defaults | options)
        )


@pytest.fixture
def store(location, open_store):
    return open_store(location)


@pytest.fixture
def add(store):
    """`store.add`, returning the memory."""
    return lambda content, **fields: store.add(content, **fields).memory


@pytest.fixture
def task(add):
    return add(
        "Ship login\n- [ ] callback\n- [ ] tests\n- [x] design\n", type="task", topics=["auth"]
    )


@pytest.fixture
def other(store):
    """Another agent in the same project."""
    return store.view(agent="coder")
