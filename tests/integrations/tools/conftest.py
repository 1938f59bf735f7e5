"""The SDK's client, in a form that plain test functions can use."""

import contextlib
import json
import sys

import attrs
import pytest
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, StdioServerParameters

from memtrove.integrations.mcp import create_server


@attrs.frozen
class Caller:
    portal: BlockingPortal
    client: Client

    def __call__(self, tool, /, **arguments):
        """The structured result of a call that has to succeed."""
        result = self.start(tool, **arguments).result(60)
        assert not result.is_error, result.content[0].text
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def refused(self, tool, /, **arguments):
        """The message of a call that has to fail."""
        result = self.start(tool, **arguments).result(60)
        assert result.is_error, result.structured_content
        return result.content[0].text

    def start(self, tool, /, **arguments):
        return self.portal.start_task_soon(self.client.call_tool, f"memory_{tool}", arguments)

    def ids(self, tool, /, **arguments):
        return [entry["memory_id"] for entry in self(tool, **arguments)["results"]]

    def session(self, task="Fix the login"):
        session = self("activate", task=task)
        return {"session_id": session["session_id"], "scope": session["scope"]}

    def definitions(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}


@pytest.fixture
def client_of(open_store):  # so that clients hang up before their stores close
    with start_blocking_portal() as portal, contextlib.ExitStack() as clients:
        yield lambda server, **options: Caller(
            portal,
            clients.enter_context(portal.wrap_async_context_manager(Client(server, **options))),
        )


@pytest.fixture
def connect(client_of):
    """Serves a store in this process."""
    return lambda store, **options: client_of(create_server(store, **options))


@pytest.fixture
def launch(client_of):
    """Runs Python with these arguments as the server."""
    return lambda *args, env=None, **options: client_of(
        StdioServerParameters(command=sys.executable, args=list(args), env=env), **options
    )


@pytest.fixture
def store(open_store):
    """The tools hold no rule that depends on the backend, so most tests use the quickest."""
    return open_store("memory://")


@pytest.fixture
def call(connect, store):
    return connect(store)
