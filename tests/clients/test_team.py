"""Teammates, each with a HOME of their own, share one memory on a real server."""

import asyncio
import json
import os
import socket
import stat
import time

import attrs
import pytest
from starlette.responses import PlainTextResponse, RedirectResponse

from memtrove import MemoryStore
from memtrove.clients import asking, state, team
from memtrove.clients.team import Team
from memtrove.errors import BackendError, InvalidInput
from memtrove.integrations.mcp_http import create_app
from memtrove.system import repository
from tests.clients.test_end_to_end import TOKEN, connected, hooked, served
from tests.git import git
from tests.git import repository as new_repository
from tests.listening import serving

REMOTE = "git@example.com:acme/shop.git"
DEPLOY, QUESTION = "Deploy to staging with ship-it", "How do we deploy to staging?"
RULE, WISH = "Never push to the main branch", "I prefer terse answers about walruses"
CAPTURE = "--capture", "--capture-to-server"


@attrs.define
class Server:
    """Keeps all that it is sent. Any *stand_in* answers in its place."""

    store: MemoryStore
    url: str = ""
    heard: bytes = b""
    stand_in: object = None

    def token(self, agent="ann", **rights):
        return self.store.view(agent=agent).tokens.create(**rights)[1]

    def said(self):
        return [each.content for each in self.store.view(project="atlas/@captured").list()]


@pytest.fixture
def server(tmp_path):
    with MemoryStore.open(tmp_path / "served", project="atlas", embedder=None) as store:
        server = Server(store)
        server.token("admin")
        real = create_app(store)

        async def app(scope, receive, send):
            async def listen():
                message = await receive()
                server.heard += message.get("body", b"")
                return message

            await ((scope["type"] == "http" and server.stand_in) or real)(scope, listen, send)

        with serving(app) as server.url:
            yield server


@pytest.fixture
def join(run, server, shop):
    def join(*options, folder=shop, token=None, url=None, code=0):
        token = token or server.token()
        where = "--directory", folder, "--url", url or server.url
        result = run("setup", "claude", "--yes", *where, *options, stdin=f"{token}\n".encode())
        assert result.code == code, result.err
        assert token not in result.out + result.err
        return result

    return join


@pytest.fixture
def doctor(run, shop):
    def doctor():
        checks = json.loads(run("doctor", "--json", "--directory", shop).out)
        return next((c["verdict"], c["message"]) for c in checks if c["subject"] == "team")

    return doctor


@pytest.fixture
def failing(run, payload):
    """The output of a hook that may log a failure."""

    def failing(event, timeout=60, **fields):
        options = "--project-from-repo", "--agent", "coder", "--timeout", timeout
        result = run("hook", *options, stdin=payload(event, **fields))
        assert (result.code, result.err) == (0, "")
        return result.out

    return failing


def write(content, **more):
    return "memory_write", {"content": content, **more}


def test_what_one_agent_remembers_the_others_hook_recalls(
    server, join, home, shop, blog, tmp_path, monkeypatch
):
    join()
    calls = write(DEPLOY), write(RULE, type="directive"), write(f"The key is {TOKEN}")
    own = write(WISH, type="preference", scope="personal")
    asyncio.run(served("claude", home, shop, *calls, own))
    briefing = hooked("claude", home, shop, "SessionStart")
    assert (RULE in briefing, WISH in briefing) == (True, True)

    heard = server.heard
    asyncio.run(served("claude", home, blog, write("Deploy to staging with rsync")))
    notes = hooked("claude", home, blog, "UserPromptSubmit", prompt=QUESTION)
    assert ("rsync" in notes, DEPLOY in notes, server.heard) == (True, False, heard)

    bobs, clone = tmp_path / "bob", new_repository(tmp_path / "bob/src/shop", REMOTE)
    monkeypatch.setenv("HOME", str(bobs))
    join(folder=clone, token=server.token("bob"))
    briefing = hooked("claude", bobs, clone, "SessionStart")
    assert (RULE in briefing, WISH in briefing) == (True, False)
    assert DEPLOY in hooked("claude", bobs, clone, "UserPromptSubmit", prompt=QUESTION)
    assert {each.agent for each in server.store.list()} == {"ann"}
    assert (b"walrus" in server.heard, TOKEN.encode() in server.heard) == (False, False)


def test_the_tools_keep_what_is_the_users_own_here(server, join, home, shop, inside):
    earlier = inside(shop, "add", "Walruses deploy by hand")["memory"]["id"]
    wish = inside(shop, "--personal", "add", WISH)["memory"]["id"]
    shared = server.store.add(DEPLOY).memory.id
    join()

    async def work():
        async with connected("claude", home, shop) as session:

            async def call(tool, refused=False, **arguments):
                result = await session.call_tool(f"memory_{tool}", arguments)
                assert result.is_error == refused, result
                return result.structured_content

            await call("edit", memory_id=wish[:8], content="I prefer long walrus stories")
            await call("write", content="A walrus hunch", scope=" Agent")
            await call("write", content="A walrus habit", scope="PERSONAL")
            await call("write", content="A walrus liking", project="@personal")
            await call("write", content="A walrus typo", project="personal", refused=True)
            await call("write", content="No more walrus", supersedes=f'["{wish}"]', refused=True)
            await call("workingstate", action="write", content="Feeding the walrus")
            await call("edit", memory_id=earlier, add_topics="walrus")
            await call("edit", memory_id=shared, add_topics="ops")
            await call("write", content="Tea at four", project="example.com/acme/shop")
            await call("forget", memory_id="f" * 16, refused=True)
            found = await call("search", query="deploy")
            assert {each["memory_id"] for each in found["results"]} == {earlier, shared}

            server.stand_in = PlainTextResponse("", 502)
            await call("write", content="Lunch at one", refused=True)
            found = await call("search", query="deploy")
            assert ([e["memory_id"] for e in found["results"]], "502" in found["warning"]) == (
                [earlier],
                True,
            )

    asyncio.run(work())
    assert (b"alrus" in server.heard, wish[:8].encode() in server.heard) == (False, False)
    assert [(m.content, m.topics) for m in server.store.list()] == [
        ("Tea at four", ()),
        (DEPLOY, ("ops",)),
    ]


def test_a_memory_is_given_once_until_it_changes(server, join, hook, ask, inside, shop):
    wish = inside(shop, "--personal", "add", WISH, "--type", "preference")["memory"]["id"]
    inside(shop, "add", RULE, "--type", "directive")
    server.store.add(RULE, type="directive")
    id = server.store.add(DEPLOY).memory.id
    join()
    briefing = hook("SessionStart")
    assert (briefing.count(RULE), briefing.count("[memtrove notes]")) == (1, 1)
    assert DEPLOY in ask(f"{QUESTION} <private>for my walrus</private> {TOKEN}")
    assert ask(QUESTION) == ""
    server.store.edit(id, content="Deploy to staging with launch-it")
    assert "launch-it" in ask(QUESTION)
    assert not any(each.encode() in server.heard for each in (wish, "walrus", TOKEN, str(shop)))


def test_the_laptop_checks_the_teams_memories_against_its_files(server, join, hook, shop):
    (shop / "CLAUDE.md").write_text(RULE)
    (shop / "src").mkdir()
    (shop / "src/retry.py").write_text("limit = 3\n")
    git(shop, "add", ".")
    git(shop, "commit", "-m", "Start")
    server.store.add(RULE, type="directive")
    server.store.add("Attempts are limited in src/retry.py")
    server.store.add("Nobody uses old/retry.py")
    git(shop, "mv", "src/retry.py", "src/backoff.py")
    join()
    assert hook("SessionStart", "--agent", "claude") == ""
    edit = {"tool_name": "Edit", "tool_input": {"file_path": str(shop / "src/backoff.py")}}
    notes = hook("PreToolUse", **edit)
    assert ("was renamed to src/backoff.py" in notes, "Nobody" in notes) == (True, False)


def test_capture_stays_here_unless_the_server_is_chosen(server, join, ask, captured):
    join("--capture", token=server.token(allow_projects="atlas/@captured"))
    ask("We moved the office to Lisbon", "--capture")
    assert (captured(), server.said()) == ([("user", "We moved the office to Lisbon")], [])


def test_capture_to_the_server(server, join, run, hook, ask, inside, shop, captured):
    assert "--allow-project atlas/@captured" in join(*CAPTURE, code=5).err
    assert team.files() == []
    join(*CAPTURE, token=server.token(allow_projects="atlas/@captured"))
    inside(shop, "--personal", "add", WISH)
    ask("We moved the office to Lisbon <private>to be near Ada</private>", "--capture")
    hook("Stop", "--capture", last_assistant_message=f"Noted. {WISH}, you said.")
    hook("PostCompact", "--capture", compact_summary="They like sea mammals", session_id="two")
    assert server.said() == ["We moved the office to Lisbon [private]"]
    assert {"user", "assistant", "compaction"} <= {author for author, _ in captured()}
    assert ask("Where did we move the office?", session_id="three").count("Lisbon") == 1
    assert not any(each in server.heard for each in (b"walrus", b"Ada", b"mammals"))

    assert run("setup", "claude", "--yes", "--capture", "--directory", shop).code == 0
    ask("The lease runs until May", "--capture")
    assert len(server.said()) == 1


def test_a_captured_answer_does_not_outlast_the_teams_memory(server, join, hook, ask):
    id = server.store.add(DEPLOY).memory.id
    join(*CAPTURE, token=server.token(allow_projects="atlas/@captured"))
    assert DEPLOY in ask(QUESTION)
    hook("Stop", "--capture", last_assistant_message=f"{DEPLOY}, as always.")
    server.store.forget(id)
    assert "ship-it" not in ask(QUESTION, session_id="two")


def test_the_token_binds_whatever_is_asked(server, shop, monkeypatch):
    store = server.store
    store.add(DEPLOY)
    for project in "borealis", "atlas/@captured", "@personal":
        store.view(project=project).add("Deploy to staging in secret", type="directive")
    store.view(agent="bob").add("Deploy to staging in secret", visibility="agent")
    monkeypatch.delattr(repository, "root_of")
    monkeypatch.delattr(state, "folder")
    extra = {"project": "borealis", "agent": "bob", "cwd": str(shop), "budget": 900}

    def ask(token, about):
        question = {"about": about, "text": QUESTION, "names": ["staging"], **extra}
        return json.dumps(Team(url=server.url, token=token).call(asking.METHOD, question))

    reader = server.token(read_only=True)
    answers = [ask(reader, about) for about in ("briefing", "prompt", "files")]
    assert [(DEPLOY in each, "secret" in each) for each in answers[1:]] == [(True, False)] * 2
    assert "secret" not in answers[0]
    for token in server.token(), server.token(read_only=True, allow_projects="atlas/@captured"):
        with pytest.raises(BackendError, match="may not write"):
            ask(token, "message")
    with pytest.raises(BackendError, match="refuses"):
        ask(reader, "everything")
    assert len(server.said()) == 1


@pytest.mark.parametrize("options", [(), ("--repo",)])
def test_the_token_is_in_one_private_file_until_it_is_undone(
    server, join, run, home, shop, hook, doctor, options
):
    token = server.token()
    join(*options, token=token)
    hook("SessionStart")
    files = [each for top in (home, shop) for each in top.rglob("*") if each.is_file()]
    (path,) = [each for each in files if token.encode() in each.read_bytes()]
    assert (home in path.parents, stat.S_IMODE(path.stat().st_mode)) == (True, 0o600)
    assert not any(server.url.encode() in each.read_bytes() for each in files if each != path)
    assert doctor()[0] == "ok"
    path.chmod(0o644)
    assert "chmod 600" in doctor()[1]
    where = shop if options else home
    assert run("setup", "claude", "--remove", "--yes", "--directory", where, *options).code == 0
    assert not path.exists()


def test_the_token_may_come_from_the_environment(server, run, shop, monkeypatch):
    monkeypatch.setenv("MEMTROVE_TOKEN", token := server.token())
    command = "setup", "claude", "--directory", shop, "--url", f"{server.url}/mcp/"
    assert (run(*command, "--dry-run").code, run(*command).code) == (0, 1)
    assert (team.files(), server.heard) == ([], b"")
    assert run(*command, stdin=b"y\n").code == 0
    assert Team.of(shop).token == token


def test_a_set_up_that_cannot_work_changes_nothing(server, join, home):
    assert "refuses the token" in join(token=f"memtrove_{'0' * 12}_{'0' * 64}", code=5).err
    assert "no token" in join(token="hunter2", code=2).err
    assert "inside one" in join(folder=home, code=2).err
    assert "--capture" in join("--capture-to-server", code=2).err
    assert list(home.iterdir()) == []


@pytest.mark.parametrize(
    "url",
    [
        *("http://memory.example", "http://127.0.0.1.example", "http://localhost@memory.example"),
        *("https://ann:hunter2@memory.example", "https://memory.example/?token=hunter2"),
        *("memory.example", "ftp://localhost", "https://", "https://a b", "https://[", ""),
        "https://memory.example:port",
    ],
)
def test_an_unsafe_address_is_refused_and_not_shown(url):
    with pytest.raises(InvalidInput, match="--url") as refusal:
        team.address(url)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("url", ["https://memory.example/a", "http://localhost:1", "http://[::1]"])
def test_an_address_may_end_with_the_endpoint(url):
    assert team.address(url) == team.address(f"{url}/mcp/") == f"{url}/mcp"


def test_the_token_follows_no_redirect_and_no_proxy(server, join, monkeypatch):
    elsewhere = []

    async def other(scope, receive, send):
        if scope["type"] == "http":
            elsewhere.append(scope)
            await PlainTextResponse("")(scope, receive, send)

    with serving(other) as url:
        monkeypatch.setenv("http_proxy", url)
        join()
        for status in 302, 307:
            server.stand_in = RedirectResponse(url, status)
            assert f"answers {status}" in join(code=5).err
    assert elsewhere == []


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("revoked", "refuses the token"), ("down", "cannot be reached"), ("odd", "as memtrove does")],
)
def test_a_failing_server_leaves_the_local_notes(
    server, join, inside, shop, failing, doctor, fault, cause
):
    inside(shop, "--personal", "add", WISH, "--type", "preference")
    join(token=(token := server.token()))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        if fault == "revoked":
            server.store.tokens.revoke(token)
        elif fault == "odd":
            server.stand_in = PlainTextResponse(f"<html>{token}</html>")
        else:
            url = f"http://127.0.0.1:{closed.getsockname()[1]}"
            Team(url=url, token=token).save(shop, "example.com/acme/shop")
        assert WISH in failing("SessionStart")
        verdict, message = doctor()
    assert (verdict, cause in message, cause in state.failures()[0][1]) == ("failed", True, True)
    assert token not in message + state.log_path().read_text()


def test_a_slow_server_is_left_alone_and_briefs_later(
    server, join, inside, shop, failing, monkeypatch
):
    inside(shop, "--personal", "add", WISH, "--type", "preference")
    server.store.add(RULE, type="directive")
    join()
    asked = []

    async def silent(scope, receive, send):
        asked.append(scope)
        while (await receive())["type"] != "http.disconnect":
            pass

    server.stand_in = silent
    with monkeypatch.context() as patch:
        patch.setattr(asking, "SECONDS", 1)
        assert WISH in failing("SessionStart")
        assert failing("UserPromptSubmit", prompt=QUESTION) == ""
    assert (len(asked), "did not answer" in state.failures()[0][1]) == (1, True)

    server.stand_in = None
    (mark,) = state.folder().glob("slow-*")
    os.utime(mark, (0, time.time() - 60))
    assert RULE in failing("UserPromptSubmit", prompt=QUESTION)
    assert failing("UserPromptSubmit", prompt=QUESTION) == ""
