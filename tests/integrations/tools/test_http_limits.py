"""Past a limit the HTTP server answers 429, and other tokens go on."""

import contextlib
import socket
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from urllib.parse import urlsplit

import httpx2
import pytest

from memtrove.access.tokens import Tokens
from memtrove.integrations import admission, connections
from memtrove.integrations.mcp_http import create_app
from tests.listening import serving

WRONG = f"memtrove_{'0' * 12}_{'0' * 64}"


@pytest.fixture
def store(open_store, folder_location):
    return open_store(folder_location, embedder=None)


@pytest.fixture
def secrets(store):
    return [store.view(agent=name).tokens.create()[1] for name in ("ann", "bob", "cy")]


@pytest.fixture
def url(store, secrets):
    with serving(create_app(store)) as url:
        yield url


@pytest.fixture
def ping(url):
    with httpx2.Client(trust_env=False, timeout=30) as client:
        yield lambda secret: client.post(
            f"{url}/mcp",
            json={"jsonrpc": "2.0", "id": 1, "method": "ping"},
            headers={"Accept": "application/json", "Authorization": f"Bearer {secret}"},
        )


@contextlib.contextmanager
def in_flight(url, secret, count):
    """Requests that have been let in, and whose bodies the server waits for."""
    head = (
        f"POST /mcp HTTP/1.1\r\nHost: here\r\nAuthorization: Bearer {secret}\r\n"
        "Content-Type: application/json\r\nContent-Length: 9\r\nExpect: 100-continue\r\n\r\n"
    )
    with contextlib.ExitStack() as stack:
        clients = []
        for _ in range(count):
            address = "127.0.0.1", urlsplit(url).port
            clients.append(stack.enter_context(socket.create_connection(address, timeout=30)))
            clients[-1].sendall(head.encode())
            assert b" 100 " in clients[-1].recv(4096)
        yield clients


def test_a_token_past_its_rate_waits_alone(ping, secrets, monkeypatch):
    monkeypatch.setattr(admission, "BURST", 3)
    monkeypatch.setattr(admission, "RATE", 0)
    answers = [ping(secrets[0]) for _ in range(5)]
    assert [each.status_code for each in answers] == [200, 200, 200, 429, 429]
    assert answers[-1].headers["Retry-After"] == "1"
    assert ping(secrets[1]).status_code == 200
    monkeypatch.setattr(admission, "RATE", 10**6)
    assert ping(secrets[0]).status_code == 200


def test_one_token_cannot_take_every_place(url, ping, secrets):
    with in_flight(url, secrets[0], admission.IN_FLIGHT_A_TOKEN):
        assert "in flight" in ping(secrets[0]).json()["error_description"]
        assert ping(secrets[1]).status_code == 200


def test_a_full_server_refuses_at_once(url, ping, secrets, monkeypatch):
    monkeypatch.setattr(admission, "IN_FLIGHT", 4)
    with in_flight(url, secrets[0], 2), in_flight(url, secrets[1], 2):
        assert ping(secrets[2]).status_code == 429
        assert httpx2.get(f"{url}/health", trust_env=False).status_code == 200


def test_a_closed_connection_gives_its_place_back(url, ping, secrets, monkeypatch, caplog):
    monkeypatch.setattr(admission, "IN_FLIGHT_A_TOKEN", 1)
    monkeypatch.setattr(connections, "PATIENCE_SECONDS", 0.5)
    with in_flight(url, secrets[0], 1) as (client,), contextlib.suppress(ConnectionError):
        assert client.recv(4096) == b""
    assert any(ping(secrets[0]).status_code == 200 for _ in range(200))
    assert not [each for each in caplog.records if each.exc_info]


def test_wrong_tokens_wait_in_a_lane_of_their_own(ping, secrets, monkeypatch):
    monkeypatch.setattr(admission, "STRANGERS", 4)
    go_on, verify = threading.Event(), Tokens.verify

    def slow_for_wrong_ones(self, secret):
        assert secret != WRONG or go_on.wait(30)
        return verify(self, secret)

    monkeypatch.setattr(Tokens, "verify", slow_for_wrong_ones)
    assert ping(secrets[0]).status_code == 200
    with ThreadPoolExecutor(10) as pool:
        answers = as_completed([pool.submit(ping, WRONG) for _ in range(10)])
        assert [next(answers).result().status_code for _ in range(6)] == [429] * 6
        assert ping(secrets[0]).status_code == 200
        go_on.set()
        assert [each.result().status_code for each in answers] == [401] * 4
    assert ping(secrets[1]).status_code == 200
