"""The SDK's own client against MCP over HTTP, with tokens from the command line."""

import contextlib
import json
import signal
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest
from mcp.client.streamable_http import streamable_http_client

from memtrove.cli import main
from memtrove.errors import InvalidInput
from memtrove.integrations.mcp_http import create_app
from tests.listening import serving

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


@pytest.fixture
def where(folder_location):
    return folder_location


@pytest.fixture
def store(open_store, where):
    return open_store(where, embedder=None)


@pytest.fixture
def command(where, capsys):
    def command(*args):
        code = main(["--store", where, "--embedder", "none", "--json", *args])
        out, err = capsys.readouterr()
        assert code == 0, err
        return json.loads(out)

    return command


@pytest.fixture
def token(command):
    def token(agent, project, *more):
        return command("token", "create", "--agent", agent, "--project", project, *more)["token"]

    return token


@pytest.fixture
def url(store, token):
    token("first", "elsewhere")
    with serving(create_app(store)) as url:
        yield url


@pytest.fixture
def client(url, client_of):
    return lambda secret, **options: client_of(transport(f"{url}/mcp", secret), **options)


@contextlib.asynccontextmanager
async def transport(url, secret):
    headers = {"Authorization": f"Bearer {secret}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False) as http,
        streamable_http_client(url, http_client=http) as streams,
    ):
        yield streams


def post(url, secret, headers=(), **body):
    sent = {"Accept": "application/json", "Content-Type": "application/json", **dict(headers)}
    if secret is not None:
        sent["Authorization"] = f"Bearer {secret}"
    return httpx2.post(f"{url}/mcp", headers=sent, trust_env=False, **body or {"json": PING})


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_two_tokens_cannot_see_each_others_projects(client, token, store, mode):
    ours = client(token("coder", "atlas"), mode=mode)
    theirs = client(token("coder", "borealis"), mode=mode)
    id = ours("write", content="The launch is on Tuesday")["memory_id"]
    ours("workingstate", action="write", content="Plan the launch")
    session = ours.session("Plan the launch")
    other = theirs("write", content="Our launch is on Friday")["memory_id"]

    assert (store.get(id).project, store.get(id).agent) == ("atlas", "coder")
    assert ours.ids("search", query="launch") == ours.ids("list") == [id]
    assert theirs.ids("search", query="launch") == theirs.ids("list") == [other]
    assert "Tuesday" not in json.dumps(theirs("activate", task="launch"))
    assert theirs("workingstate")["content"] == ""
    for tool, arguments in [
        ("search", {"query": "launch", "project": "atlas"}),
        ("list", {"project": "atlas"}),
        ("list", {"project": "borealis/../atlas"}),
        ("get", {"memory_id": id}),
        ("get", {"memory_id": id[:8]}),
        ("write", {"content": "Planted", "project": "atlas"}),
        ("write", {"content": "Planted", "agent": "planner"}),
        ("write", {"content": "Planted", "supersedes": [id]}),
        ("edit", {"memory_id": id, "content": "Planted"}),
        ("edit", {"memory_id": other, "signal": "coder", "collection": "atlas"}),
        ("forget", {"memory_id": id}),
        ("feedback", {"memory_id": id, "verdict": "stale"}),
        ("consolidate", {"memory_ids": [id], "content": "Planted"}),
        ("remember", {**session, "content": "Planted", "type": "fact"}),
    ]:
        assert "Tuesday" not in theirs.refused(tool, **arguments)
    assert [(each.id, each.version) for each in store.list()] == [(id, 1)]


def test_calls_at_the_same_time_each_keep_their_token(client, token, store):
    clients = {name: client(token(name, name)) for name in ("one", "two")}
    calls = [clients[n].start("write", content=f"{n} {i}") for i in range(10) for n in clients]
    assert not any(call.result(60).is_error for call in calls)
    for name in clients:
        stored = store.view(project=name).list()
        assert sorted((m.agent, m.content) for m in stored) == [
            (name, f"{name} {i}") for i in range(10)
        ]


def test_a_token_gets_nothing_from_the_servers_own_handle(store, token, client_of):
    store.add("A private hunch", visibility="agent")
    store.view(project="@personal").add("A personal hunch")
    secret = token("coder", "atlas")
    with serving(create_app(store.view(also_reads="@personal"))) as url:
        call = client_of(transport(f"{url}/mcp", secret))
        assert call.ids("search", query="hunch") == []
        assert "personal" in call.refused("list", project="@personal")
        assert "personal" in call.refused("write", content="Planted", project="@personal")
        assert "personal" in call.refused("write", content="Planted", scope="personal")


def test_further_projects_are_read_or_written_as_the_token_says(client, token, store):
    rule = store.view(project="rules").add("Review every change").memory
    call = client(token("coder", "atlas", "--also-read", "rules", "--allow-project", "ops"))
    assert call.ids("search", query="review") == [rule.id]
    assert "cannot be changed" in call.refused("forget", memory_id=rule.id)
    id = call("write", content="Restart the proxy", project="ops")["memory_id"]
    assert store.view(project="ops").get(id).agent == "coder"


def test_a_read_only_token_changes_nothing(client, token, store):
    memory = store.add("Deploys happen on Thursdays").memory
    store.working_state.write("Half way")
    call = client(token("viewer", "atlas", "--read-only"))
    assert all(each.annotations.read_only_hint for each in call.definitions().values())
    assert call.ids("search", query="deploys") == [memory.id]
    assert call("workingstate")["content"] == "Half way"
    assert "only reads" in call.refused("workingstate", action="clear")
    call.refused("workingstate", action="undo")
    call.refused("workingstate", action="write", content="Planted")
    call.refused("write", content="Planted")
    call.refused("forget", memory_id=memory.id)
    call.refused("feedback", memory_id=memory.id, verdict="used")
    assert list(store.list()) == [memory]
    assert store.working_state.read().content == "Half way"


def test_only_a_live_token_is_let_in(url, token, command):
    secret = token("coder", "atlas")
    assert post(url, secret).status_code == 200
    wrong = secret[:-1] + ("0" if secret[-1] != "0" else "1")
    for refused in (None, "x", wrong, secret[:21]):
        answer = post(url, refused)
        assert answer.status_code == 401
        assert answer.headers["WWW-Authenticate"].startswith("Bearer")
    command("token", "revoke", command("token", "list")[-1]["id"])
    assert post(url, secret).status_code == 401


def test_large_requests_and_browsers_are_refused_and_proxies_are_not(url, token):
    secret = token("coder", "atlas")
    assert post(url, secret, content=b" " * (4 * 2**20 + 1)).status_code == 413
    assert post(url, secret, content=iter([b" " * 2**20] * 5)).status_code == 413
    assert post(url, secret, {"Origin": "https://site.example"}).status_code == 403
    assert post(url, secret, {"Host": "memory.example"}).status_code == 200


def test_health_needs_no_token_and_follows_the_store(url, store):
    assert httpx2.get(f"{url}/health", trust_env=False).json() == {"status": "ok"}
    store.close()
    answer = httpx2.get(f"{url}/health", trust_env=False)
    assert (answer.status_code, answer.json()) == (503, {"status": "unavailable"})


def test_it_never_runs_without_tokens(store, where, capsys):
    with pytest.raises(InvalidInput, match="no tokens"):
        create_app(store)
    assert main(["--store", where, "serve", "--http", "--port", "0"]) == 2
    assert "memtrove token create" in capsys.readouterr().err


def test_a_secret_is_shown_once_and_never_stored(token, command, where):
    secret = token("coder", "atlas", "--read-only")
    (listed,) = command("token", "list")
    assert (listed["agent"], listed["project"], listed["read_only"]) == ("coder", "atlas", True)
    files = b"".join(path.read_bytes() for path in Path(where).rglob("*") if path.is_file())
    assert listed["id"].encode() in files
    assert secret[-40:].encode() not in files + json.dumps(listed).encode()


class TestOnEveryBackend:
    @pytest.fixture
    def where(self, shared_location):
        return shared_location

    def test_tokens_end_with_their_project_or_when_revoked(self, url, token, command, where):
        secret, purged = token("coder", "atlas"), token("coder", "blog")
        command("purge", "--whole-project", "blog", "--yes")
        assert (post(url, secret).status_code, post(url, purged).status_code) == (200, 401)
        assert command("token", "revoke", secret)["agent"] == "coder"
        assert post(url, secret).status_code == 401
        assert main(["--store", where, "token", "revoke", secret]) == 3


@pytest.mark.parametrize(
    ("args", "advice"),
    [
        (["token", "create"], "--agent"),
        (["token", "create", "--agent", "coder", "--project-from-repo"], "--project P"),
        (["serve", "--port", "1"], "--http"),
    ],
)
def test_a_missing_option_is_named(args, advice, capsys):
    assert main(args) == 2
    assert advice in capsys.readouterr().err


def test_a_port_in_use_is_named(url, where, capsys):
    port = url.rpartition(":")[2]
    assert main(["--store", where, "serve", "--http", "--port", port]) == 5
    assert f"port {port}" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_the_command_serves_on_loopback_until_interrupted(where, token, client_of):
    secret = token("coder", "atlas")
    args = ["--store", where, "--embedder", "none", "serve", "--http", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", "memtrove", *args], **pipes) as server:
        try:
            url = server.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            call = client_of(transport(url, secret))
            id = call("write", content="Tea at four")["memory_id"]
            assert call.ids("search", query="tea") == [id]
        finally:
            server.send_signal(signal.SIGINT)
        assert "Traceback" not in server.communicate(timeout=30)[1]
    assert server.returncode == 130


@pytest.mark.parametrize("path", ["/mcp", "/mcp/"])
def test_an_unknown_tool_is_a_protocol_error_with_or_without_a_slash(url, token, path):
    call = PING | {"method": "tools/call", "params": {"name": "memory_fly"}}
    headers = {"Accept": "application/json", "Authorization": f"Bearer {token('bot', 'atlas')}"}
    error = httpx2.post(url + path, json=call, headers=headers, trust_env=False).json()["error"]
    assert (error["code"], "use memory_activate" in error["message"]) == (-32602, True)
    assert httpx2.post(url + path, json=call, trust_env=False).status_code == 401
