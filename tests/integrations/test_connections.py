"""A real server closes connections that keep it waiting, and no others."""

import asyncio
import contextlib
import select
import socket
import time
from urllib.parse import urlsplit

import httpx2
import pytest
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse, StreamingResponse
from starlette.routing import Route

from memtrove import web
from memtrove.integrations import connections
from tests.listening import serving

PATIENCE = 0.4
GET = b"GET /echo HTTP/1.1\r\nHost: here\r\n\r\n"
POST = b"POST /echo HTTP/1.1\r\nHost: here\r\nContent-Length: 100000\r\n\r\n"
CHUNKED = b"POST /echo HTTP/1.1\r\nHost: here\r\nTransfer-Encoding: chunked\r\n\r\n"
REFUSED = POST.replace(b"echo", b"nowhere")


async def echo(request):
    body = b""
    while (message := await request.receive()).get("more_body"):
        body += message["body"]
    return PlainTextResponse(f"got {len(body + message.get('body', b''))}.")


async def slow(request):
    await asyncio.sleep(PATIENCE * 2)
    return await echo(request)


async def stream(_):
    async def parts():
        for part in "ab":
            await asyncio.sleep(PATIENCE * 2)
            yield part

    return StreamingResponse(parts())


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(connections, "PATIENCE_SECONDS", PATIENCE)


@pytest.fixture
def url():
    routes = [Route(f"/{f.__name__}", f, methods=["GET", "POST"]) for f in (echo, slow, stream)]
    with serving(Starlette(routes=routes)) as url:
        yield url


def connect(url):
    return socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=30)


def read_until(client, end):
    data = b""
    while not data.endswith(end):
        part = client.recv(4096)
        assert part, data
        data += part
    return data


def is_closed(client, drip=b""):
    with contextlib.suppress(ConnectionError):
        for _ in range(600):
            client.sendall(drip)
            if select.select([client], [], [], 0.05)[0] and not client.recv(4096):
                return True
        return False
    return True


@pytest.mark.parametrize("is_reused", [False, True])
@pytest.mark.parametrize(
    ("sent", "drip"),
    [
        (b"", b""),
        (GET[:-4], b""),
        (GET[:-4], b"e"),
        (POST, b""),
        (POST + b"x" * 50_000, b""),
        (POST, b"x"),
        (CHUNKED, b"1\r\nx\r\n"),
        (REFUSED, b"x"),
    ],
    ids=["nothing", "head", "head drips", "no body", "body", "body drips", "chunks", "refused"],
)
def test_a_silent_or_half_sent_request_is_closed(url, is_reused, sent, drip):
    with connect(url) as client:
        if is_reused:
            client.sendall(GET)
            read_until(client, b"got 0.")
        client.sendall(sent)
        assert is_closed(client, drip)


def test_slow_work_and_streams_are_not_cut_off(url):
    with httpx2.Client(base_url=url, trust_env=False) as client:
        assert client.post("/slow", content=b"x" * 300_000).text == "got 300000."
        assert client.get("/stream").text == "ab"


def test_a_slow_request_behind_another_is_not_cut_off(url):
    with connect(url) as client:
        client.sendall(GET + POST.replace(b"echo", b"slow").replace(b"100000", b"1") + b"x")
        assert read_until(client, b"got 1.").count(b"200 OK") == 2


def test_a_steady_upload_may_take_long(url):
    with connect(url) as client:
        client.sendall(POST)
        for _ in range(20):
            time.sleep(PATIENCE / 8)
            client.sendall(b"x" * 5000)
        assert b"200 OK" in read_until(client, b"got 100000.")


def test_silent_connections_make_room_for_new_ones(url, monkeypatch):
    monkeypatch.setattr(connections, "PATIENCE_SECONDS", 600)
    monkeypatch.setattr(connections, "MOST_IDLE", 5)
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(connect(url)) for _ in range(8)]
        assert all(map(is_closed, clients[:3]))
        clients[-1].sendall(GET)
        assert b"200 OK" in read_until(clients[-1], b"got 0.")


def test_the_review_page_closes_them_too(open_store, folder_location):
    app = web.create_app(open_store(folder_location, embedder=None), "s" * 43)
    with serving(app) as url, connect(url) as client:
        client.sendall(GET[:-4])
        assert is_closed(client)
