"""Fixtures that run one test over every backend."""

import contextlib
import functools
import os

import pytest
from hypothesis import settings

from memtrove import MemoryStore
from memtrove.embedders.onnx import OnnxEmbedder
from memtrove.errors import BackendError
from memtrove.testing import FakeClock, HashEmbedder
from tests import postgres_server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

_LACKING = "this machine lacks "


def _lacking(what):
    """Skip the test, except in CI, which must run them all."""
    if os.environ.get("CI") == "true":
        pytest.fail(_LACKING + what, pytrace=False)
    pytest.skip(_LACKING + what)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Give those skips one place of origin, so that the summary has one line for each cause."""
    report = yield
    if report.skipped and isinstance(report.longrepr, tuple) and _LACKING in report.longrepr[2]:
        report.longrepr = (__file__, _lacking.__code__.co_firstlineno, report.longrepr[2])
    return report


@functools.cache
def _model_failure():
    try:
        OnnxEmbedder().embed(["hello"], purpose="query")
    except BackendError as error:
        return str(error)
    return None


def pytest_runtest_setup(item):
    if item.get_closest_marker("model") and (failure := _model_failure()):
        _lacking(f"the default embedding model: {failure}")


@pytest.fixture(autouse=True)
def _never_the_users_own_store(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMTROVE_STORE", str(tmp_path / "default-store"))
    monkeypatch.delenv("MCP_PROJECT", raising=False)


@pytest.fixture
def memory_location():
    return "memory://"


@pytest.fixture
def folder_location(tmp_path):
    return str(tmp_path / "store")


@pytest.fixture
def postgres_url():
    """The server that the tests share."""
    return os.environ.get(postgres_server.VARIABLE) or _lacking(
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
        _lacking("PostgreSQL's programs: put them on the PATH, or set MEMTROVE_POSTGRES_BIN")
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
