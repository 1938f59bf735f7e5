"""Who gets in, and what a request may do."""

import queue
import re
import signal
import subprocess
import sys
import webbrowser

import httpx2
import pytest
from starlette.testclient import TestClient

from memtrove.cli import main
from memtrove.integrations.listening import Listener


def routes(app, method):
    return [each.path for each in app.routes if method in getattr(each, "methods", ())]


def test_every_route_is_closed_without_the_token(app, stranger):
    stranger.cookies["memtrove"] = "secret"
    for path in [*routes(app, "GET"), "/static/base.css", "/nowhere"]:
        for query in ("", "?token=", "?token=wrong", "?token=sécret"):
            assert stranger.get(path + query).status_code == 401
    for path in routes(app, "POST"):
        assert stranger.post(path, headers={"Origin": "http://127.0.0.1:4000"}).status_code == 401


def test_the_token_is_exchanged_for_a_cookie_and_leaves_the_address(stranger):
    answer = stranger.get("/threads?project=other&token=secret")
    assert answer.status_code == 200
    assert re.fullmatch(r"http://127.0.0.1:4000/\w{32}/threads\?project=other", str(answer.url))
    cookie = answer.history[0].headers["Set-Cookie"].lower()
    assert "httponly" in cookie
    assert "samesite=strict" in cookie
    assert "secret" not in cookie + answer.text


def test_neither_the_cookie_nor_the_address_opens_the_page_alone(client):
    home, cookie = client.get("/").url, {"Cookie": f"memtrove={client.cookies['memtrove']}"}
    client.cookies.clear()
    assert client.get(home, headers=cookie).status_code == 200
    assert client.get(home).status_code == 401
    for path in ("/", "/review", f"/{'0' * 32}/", f"{home.path[:-1]}x/"):
        answer = client.get(home.copy_with(path=path), headers=cookie)
        assert (answer.status_code, home.path[:-1] in answer.text) == (401, False)


@pytest.mark.parametrize("host", ["site.example", "127.0.0.1.site.example", "localhost@x", ""])
def test_another_host_is_refused(client, host):
    del client.headers["Origin"]
    assert client.get("/?token=secret", headers={"Host": host}).status_code == 403


@pytest.mark.parametrize("origin", [None, "null", "https://site.example", "http://127.0.0.1:4001"])
def test_a_change_from_another_origin_is_refused(client, store, add, origin):
    memory = add("Tea at four")
    del client.headers["Origin"]
    headers = {"Origin": origin} if origin else {}
    assert client.post(f"/forget?id={memory.id}", headers=headers).status_code == 403
    assert client.get("/", headers=headers).status_code == (403 if origin else 200)
    assert store.get(memory.id) == memory


def test_every_answer_has_a_strict_policy(client):
    for path in ("/", "/nowhere", "/static/page.js", "/memory?id=unknown"):
        policy = client.get(path).headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert not any(loose in policy for loose in ("unsafe", "*", "http", "data:"))


def test_a_huge_form_is_refused(client):
    assert client.post("/add", content=b"content=" + b"x" * 9 * 2**20).status_code == 413


class TestOnEveryBackend:
    @pytest.fixture
    def store(self, location, open_store):
        return open_store(location)

    def test_looking_changes_nothing(self, app, client, store, add, clock):
        memory = add("Tea at four", thread="chat")
        note = store.working_state.write("Half way")
        history = store.history(memory.id)
        clock.advance(days=5)
        strength = store.strength(memory.id)
        query = f"?id={memory.id}&query=tea&name=chat&confirmed={memory.id}&content=Planted"
        for path in routes(app, "GET"):
            user = "&project=atlas/users/ada" * path.startswith("/user/")
            assert client.get(path + query + user).status_code == 200
        for path in set(routes(app, "POST")) - set(routes(app, "GET")):
            assert client.get(path + query).status_code == 405
        assert list(store.list()) == [memory]
        assert (store.history(memory.id), store.strength(memory.id)) == (history, strength)
        assert store.working_state.read() == note


def test_the_browser_gets_an_address_that_works_once(monkeypatch, capsys):
    opened, answers = queue.Queue(), []

    def serve(listener, app):
        listener.socket.close()
        for url in [opened.get(timeout=30)] * 2 + capsys.readouterr().out.splitlines() * 2:
            answers.append(TestClient(app).get(url).status_code)

    monkeypatch.setattr(webbrowser, "open", opened.put)
    monkeypatch.setattr(Listener, "serve", serve)
    assert main(["--embedder", "none", "ui"]) == 0
    assert answers == [200, 401, 200, 200]


def test_each_start_has_a_token_of_its_own(monkeypatch, capsys):
    monkeypatch.setattr(Listener, "serve", lambda self, app: self.socket.close())
    for _ in range(2):
        assert main(["--embedder", "none", "ui", "--no-browser"]) == 0
    assert len({line.partition("token=")[2] for line in capsys.readouterr().out.splitlines()}) == 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_the_command_serves_on_loopback_until_interrupted():
    command = [sys.executable, "-m", "memtrove", "--embedder", "none", "ui", "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as server, httpx2.Client(trust_env=False) as http:
        try:
            url = server.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            assert http.get(url.partition("?")[0]).status_code == 401
            assert "Nothing is remembered" in http.get(url, follow_redirects=True).text
        finally:
            server.send_signal(signal.SIGINT)
        errors = server.communicate(timeout=30)[1]
    assert server.returncode == 130
    assert "Traceback" not in errors
    assert url.partition("token=")[2] not in errors
