"""Past a limit the HTTP server answers 429, and other tokens go on."""

import asyncio
import contextlib
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx2
import pytest

from memtrove.access.tokens import Tokens
from memtrove.integrations import admission, connections
from memtrove.integrations.listening import LOOPBACK, Listener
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


def spy(monkeypatch, name):
    """The arguments of each call to that method of `Tokens`."""
    calls, method = [], getattr(Tokens, name)
    monkeypatch.setattr(Tokens, name, lambda self, *args: calls.append(args) or method(self, *args))
    return calls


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


def test_a_flood_of_wrong_tokens_shares_its_reads_and_keeps_no_token_out(
    store, secrets, monkeypatch
):
    reads, verified = spy(monkeypatch, "list"), spy(monkeypatch, "verify")
    wrong = [f"memtrove_{n:012x}_{'0' * 64}" for n in range(2_000)]
    mistyped = secrets[0][:-1]
    gate = admission.Admission(store)

    async def agent_of(secret):
        with contextlib.suppress(admission.Unknown):
            async with gate.of(secret) as token:
                return token.agent

    async def flood():
        return await asyncio.gather(*map(agent_of, [*wrong, mistyped, *secrets]))

    assert asyncio.run(flood()) == [None] * 2_001 + ["ann", "bob", "cy"]
    assert (len(reads), sorted(verified)) == (1, sorted((s,) for s in [mistyped, *secrets]))


def test_a_token_in_use_does_not_wait_for_wrong_ones(store, ping, secrets, monkeypatch):
    began, go_on, read = threading.Event(), threading.Event(), Tokens.list

    def slowly(self):
        found = read(self)
        began.set()
        assert go_on.wait(30)
        return found

    assert ping(secrets[0]).status_code == 200
    monkeypatch.setattr(Tokens, "list", slowly)
    with ThreadPoolExecutor(2) as pool:
        wrong = pool.submit(ping, WRONG)
        assert began.wait(30)
        newer = pool.submit(ping, store.view(agent="di").tokens.create()[1])
        assert ping(secrets[0]).status_code == 200
        go_on.set()
        assert (wrong.result().status_code, newer.result().status_code) == (401, 200)


def test_an_answer_does_not_wait_for_its_headers_to_be_acknowledged():
    with (
        Listener.open(LOOPBACK, 0).socket as listening,
        socket.create_connection(listening.getsockname()),
        listening.accept()[0] as accepted,
    ):
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
