"""The page over a store of the test's own."""

import pytest
from starlette.testclient import TestClient

from memtrove.web import create_app


@pytest.fixture
def store(open_store):
    """The page holds no rule that depends on the backend, so most tests use the quickest."""
    return open_store("memory://")


@pytest.fixture
def app(store):
    """As `memtrove ui` starts it by default: without an agent."""
    return create_app(store.view(agent=None), "secret")


@pytest.fixture
def stranger(app):
    """A client without the token."""
    with TestClient(app, base_url="http://127.0.0.1:4000") as client:
        yield client


@pytest.fixture
def client(stranger):
    stranger.base_url = stranger.get("/?token=secret").url
    stranger.headers["Origin"] = "http://127.0.0.1:4000"
    return stranger
