"""Real hooks beside real servers, whose sockets are in a folder of the test's own."""

import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest

from memtrove import MemoryStore
from memtrove.clients import relay, state, switch
from memtrove.clients.catalogue import CLIENTS, Moment
from memtrove.embedders.model_files import DEFAULT_MODEL, hub_folder
from memtrove.store import default_location
from tests.git import git

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs local sockets")

DEPLOY = "How do we deploy to staging?"
OPTIONS = "--project-from-repo", "--agent", "coder", "--embedder", "none"
PATIENT = "--timeout", "3600"
COMMAND = """
import os, signal, sys
from memtrove.cli import main
from memtrove.clients import relay
relay._TEMPORARY = {temporary!r}
{fault}
main()
print(*sys.modules, file=sys.stderr)
"""
FAULT = """
from memtrove.clients import capture, hook, last_session, notes
{place} = lambda *_, **__: signal.raise_signal(signal.{signal})
"""
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}}
HELLO["clientInfo"] = {"name": "test", "version": "1"}


@pytest.fixture(autouse=True)
def temporary(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        monkeypatch.setattr(relay, "_TEMPORARY", folder)
        yield Path(folder)


@pytest.fixture
def sockets(temporary):
    return lambda: list(temporary.glob("*/*"))


@pytest.fixture
def command(temporary):
    def command(*args, fault=""):
        code = COMMAND.format(temporary=str(temporary), fault=fault)
        return [sys.executable, "-c", code, *map(str, args)]

    return command


@pytest.fixture
def serve(command):
    """Starts a server, and returns once it has answered its client."""
    with ExitStack() as stack:

        def serve(options=OPTIONS, fault="", cwd=None, **variables):
            server = subprocess.Popen(
                command("serve", *options, fault=fault),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | variables,
                cwd=cwd,
            )
            stack.enter_context(server)
            stack.callback(server.kill)
            hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}
            os.write(server.stdin.fileno(), json.dumps(hello).encode() + b"\n")
            assert b"memtrove" in server.stdout.readline()
            return server

        yield serve


@pytest.fixture
def call(command):
    """A hook's output, and whether a server did all of its work."""

    def call(event, *more, options=OPTIONS, fault="", **variables):
        args = command("hook", *options, *PATIENT, *more, fault=fault)
        done = subprocess.run(args, input=event, capture_output=True, env=os.environ | variables)
        assert done.returncode == 0, done.stderr
        loaded = set(done.stderr.decode().split())
        heavy = {"attrs", "click", "filelock", "json", "numpy", "pathlib", "typing"} & loaded
        assert "click" in heavy or not heavy
        return done.stdout.decode(), bool(loaded) and not heavy

    return call


@pytest.fixture
def prompt(store, payload):
    store.add("Deploy to staging with ship-it")
    return payload("UserPromptSubmit", prompt=DEPLOY)


def eventually(condition):
    for _ in range(3_000):
        if condition():
            return True
        time.sleep(0.1)
    return False


@pytest.mark.parametrize("client", CLIENTS.values(), ids=CLIENTS)
def test_a_server_answers_and_keeps_as_the_hook_itself_does(
    client, home, shop, blog, tmp_path, inside, payload, serve, call, run, captured, monkeypatch
):
    options = "--project-from-repo", "--agent", client.name, "--embedder", "none"
    inside(shop, "add", "Never push to main", "--type", "directive")
    inside(shop, "add", "Deploy to staging with ship-it")
    inside(shop, "add", "Attempts are limited in retry.py")
    fields = {
        "prompt": f"{DEPLOY} <private>The code is 4711-x</private>",
        "last_assistant_message": "We deploy to staging nightly, with 4711-x",
        "compact_summary": "We talked about staging",
        "tool_name": "Edit",
        "tool_input": {"file_path": str(shop / "retry.py")},
        "cwd": str(blog if client.folder_variable else shop),
    }
    names = [*client.events, *(n for n, at in client.events.items() if at is Moment.PROMPT), "Odd"]
    events = [payload(name, session_id=each, **fields) for each in "ab" for name in names]
    shutil.copytree(home, tmp_path / "before")
    server = serve(options)
    if client.folder_variable:
        monkeypatch.setenv(client.folder_variable, str(shop))

    def outcome(outputs):
        return [re.sub(r"\b[0-9a-f]{16}\b", "ID", each) for each in outputs], sorted(captured())

    outputs, served = zip(*(call(e, "--capture", options=options) for e in events), strict=True)
    warm = outcome(outputs)
    assert all(served)
    server.communicate()
    shutil.rmtree(home / ".local")
    shutil.copytree(tmp_path / "before", home, dirs_exist_ok=True)
    assert warm == outcome(
        run("hook", *options, *PATIENT, "--capture", stdin=e).out for e in events
    )
    assert all(each in "".join(outputs) for each in ("Never push", "ship-it"))
    assert (len(captured()) >= 4, "4711" in str(captured()), state.failures()) == (True, False, [])


def test_a_server_of_another_configuration_is_not_used(prompt, serve, call, home, blog):
    serve(cwd=blog)
    assert "ship-it" in call(prompt)[0]
    for more in ("--agent", "other"), ("--project", "p"), ("--secrets", "keep"), ("--personal",):
        assert call(prompt, *more) == ("", False)
    assert call(prompt, MEMTROVE_STORE=str(home / "other")) == ("", False)
    assert call(prompt, MEMTROVE_OFF="1") == ("", False)
    assert call(prompt, "--help")[0].startswith("Usage")
    assert call(prompt, GIT_EDITOR="true", XDG_CONFIG_HOME=str(home / ".config")) == ("", True)


def test_the_way_to_the_network_matters_only_with_a_team(serve, call, payload):
    serve()
    assert call(payload("SessionStart"), SSL_CERT_FILE="ours.pem")[1]
    Path(relay.TEAMS).expanduser().mkdir(parents=True)
    assert not call(payload("SessionStart"), SSL_CERT_FILE="ours.pem")[1]
    assert call(payload("SessionStart"))[1]


def test_a_relative_path_starts_from_the_folder_of_its_command(serve, call, payload, blog):
    serve((*OPTIONS, "--store", "store"), cwd=blog)
    assert not call(payload("SessionStart"), "--store", "store")[1]
    assert call(payload("SessionStart"), "--store", blog / "store")[1]
    assert not call(payload("SessionStart", cwd="."), "--store", blog / "store")[1]


def test_a_server_that_runs_older_code_is_not_used(prompt, serve, call, tmp_path):
    package = shutil.copytree(Path(relay.__file__).parents[1], tmp_path / "site/memtrove")
    serve(PYTHONPATH=str(package.parent))
    assert call(prompt, PYTHONPATH=str(package.parent))[1]
    assert not call(prompt)[1]
    os.utime(package / "clients/notes.py", (1, 1))
    assert not call(prompt, PYTHONPATH=str(package.parent))[1]


def test_a_server_sees_what_has_changed_since_it_started(store, serve, call, payload, run, shop):
    serve()

    def briefing(session):
        output, served = call(payload("SessionStart", session_id=session))
        assert served
        return output

    assert briefing("a") == ""
    store.add("Never push to main", type="directive")
    store.view(branch="topic").working_state.write("Halfway there")
    assert ("Never push" in (first := briefing("b")), "Halfway" in first) == (True, False)
    git(shop, "checkout", "-b", "topic")
    assert "Halfway" in briefing("c")
    run("--directory", shop, "off")
    assert briefing("d") == ""
    run("--directory", shop, "on")
    assert "Never push" in briefing("e")


def test_a_store_that_was_replaced_is_not_answered_from(serve, call, payload, home):
    options = "--store", home / "store", "--embedder", "none"
    for rule in "Never push to main", "Always push to main":
        shutil.rmtree(home / "store", ignore_errors=True)
        with MemoryStore.open(home / "store", embedder=None) as store:
            store.add(rule, type="directive")
        if "Never" in rule:
            serve(options)
        assert rule in call(payload("SessionStart", session_id=rule), options=options)[0]


@pytest.mark.parametrize("place", ["notes.Writer.briefing", "capture.Conversation.kept"])
@pytest.mark.parametrize("name", ["SIGKILL", "SIGSTOP"])
def test_a_server_that_fails_before_its_answer_is_out_changes_nothing(
    prompt, serve, call, captured, place, name
):
    server = serve(fault=FAULT.format(place=place, signal=name))
    hurry = "relay._SHARE_TO_FINISH = 0.001" if name == "SIGSTOP" else ""
    output, served = call(prompt, "--capture", fault=hurry)
    assert (output.count("ship-it"), served, captured()) == (1, False, [("user", DEPLOY)])
    server.kill()
    assert (call(prompt), state.failures()) == (("", False), [])


@pytest.mark.parametrize("name", ["SIGKILL", "SIGSTOP"])
def test_a_server_that_fails_after_its_answer_loses_no_capture(prompt, serve, call, captured, name):
    serve(fault=FAULT.format(place="capture.Conversation.items", signal=name))
    hurry = "relay._SHARE_TO_FINISH = 0.001" if name == "SIGSTOP" else ""
    output, served = call(prompt, "--capture", fault=hurry)
    assert "ship-it" in json.loads(output)["hookSpecificOutput"]["additionalContext"]
    assert (served, captured(), state.failures()) == (False, [("user", DEPLOY)], [])


def test_any_of_several_servers_answers_and_none_leaves_a_socket(prompt, serve, call, sockets, run):
    suspended, killed, ending = serve(), serve(), serve()
    assert [each.stat().st_mode & 0o777 for each in sockets()] == [0o600] * 3
    suspended.send_signal(signal.SIGSTOP)
    killed.kill()
    killed.wait()
    output, served = call(prompt)
    assert ("ship-it" in output, served, len(sockets())) == (True, True, 2)
    assert relay.finds_server(["hook", *OPTIONS, *PATIENT])
    ending.communicate()
    assert len(sockets()) == 1
    assert call(prompt, fault="relay._SHARE_TO_ACCEPT = 0") == ("", False)
    suspended.send_signal(signal.SIGCONT)
    suspended.communicate()
    assert (sockets(), relay.finds_server(["hook", *OPTIONS])) == ([], False)


def test_doctor_says_whether_a_server_would_answer(serve, run):
    assert "no server like it is running" in run("--json", "doctor").out
    serve(["--project-from-repo"])
    assert "through a running server" in run("--json", "doctor").out


def test_hooks_at_once_are_each_answered_and_kept_once(prompt, serve, call, payload, captured):
    serve(), serve()
    events = [payload("UserPromptSubmit", session_id=str(n), prompt=DEPLOY) for n in range(10)]
    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(lambda event: call(event, "--capture"), events * 2))
    assert all(served for _, served in answers)
    assert sum("ship-it" in output for output, _ in answers) == 10
    assert captured() == [("user", DEPLOY)] * 10


def test_a_served_hook_takes_turns_with_one_that_works_itself(prompt, serve, call, store):
    serve()
    with ThreadPoolExecutor() as pool:
        with state.given(store.project, "one") as given:
            waiting = pool.submit(call, prompt)
            with suppress(TimeoutError):
                waiting.result(2)
            given.briefing_is_due = False
            given.memories = {m.id: state.fingerprint(m.content) for m in store.list()}
        assert waiting.result() == ("", True)


@pytest.mark.parametrize("flaw", ["open", "link", "foreign", "swappable"])
def test_a_folder_that_others_can_reach_is_used_by_neither_end(temporary, monkeypatch, flaw):
    folder = temporary / f"memtrove-{os.getuid() + (flaw == 'foreign')}"
    folder.mkdir(0o700)
    (stale := folder / f"kind-{2**30}").touch()
    if flaw == "open":
        folder.chmod(0o770)
    elif flaw == "link":
        folder.symlink_to(folder.rename(temporary / "elsewhere"))
    elif flaw == "foreign":
        monkeypatch.setattr(os, "getuid", lambda own=os.getuid(): own + 1)  # noqa: B008
    else:
        temporary.chmod(0o777)
    with pytest.raises(PermissionError, match="not this user's alone"), relay.listening([]):
        pass
    assert not relay.finds_server(["hook"])
    assert list(folder.iterdir()) == [stale]


@pytest.mark.parametrize(
    "fault", ["relay._TEMPORARY += '/none'", "relay._kind = lambda _: 'x' * 200"]
)
def test_a_server_that_can_have_no_socket_still_serves(prompt, serve, call, sockets, fault):
    serve(fault=fault)
    output, served = call(prompt)
    assert ("ship-it" in output, served, sockets()) == (True, False, [])


def test_on_windows_no_server_is_looked_for(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.delattr("socket.AF_UNIX")
        patch.delattr("os.getuid")
        assert not relay.Attempt(["hook"]).through_server()


def test_other_verbs_and_bad_events_are_left_to_the_command(serve, call, command, store):
    serve()
    add = command(*OPTIONS[1:], "--project", store.project, "--json", "add", "-", "-t", "hook")
    subprocess.run(add, input=b"Ada drinks tea", capture_output=True, check=True)
    assert [each.content for each in store.list()] == ["Ada drinks tea"]
    assert call(b"[]") == ("", False)
    assert ["JSON object" in cause for _, cause in state.failures()] == [True]


def test_a_server_does_not_download_for_a_hook(prompt, serve, call):
    options = OPTIONS[:-2]
    fault = """
from threading import current_thread
from memtrove.embedders import model_files
model_files._download = lambda _: os._exit(1) if "hook" in current_thread().name else None
"""
    server = serve(options, fault=fault)
    output, served = call(prompt, options=options)
    assert ("ship-it" in output, served, server.poll()) == (True, False, None)
    assert "not cached" in state.failures()[-1][1]


@pytest.fixture(scope="module")
def models():
    return str(hub_folder(DEFAULT_MODEL).parents[2])


@pytest.mark.model
def test_a_server_finds_by_meaning_what_the_hook_does(models, serve, call, payload, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", models)
    with MemoryStore.open() as store:
        store.add("Green tea is her favourite beverage, and she has a cup every morning.")
    events = [
        payload("UserPromptSubmit", session_id=s, prompt="What does Ada drink?") for s in "ab"
    ]
    output, _ = call(events[0], options=())
    serve(())
    assert ("Green tea" in output, call(events[1], options=())) == (True, (output, True))


@pytest.mark.parametrize("cause", ["lock", "lock with a server", "slow"])
def test_a_capture_outlasts_the_hooks_time(prompt, serve, call, captured, shop, cause):
    event = json.dumps(json.loads(prompt) | {"prompt": f"{DEPLOY} <private>4711</private>"})
    stall = "from memtrove.clients import notes; notes.Writer.briefing = lambda *_: signal.pause()"
    assert captured() == []
    if "server" in cause:
        serve()
    with closing(sqlite3.connect(Path(default_location(), "memtrove.db"))) as other:
        if "lock" in cause:
            other.execute("BEGIN IMMEDIATE")
        call(event.encode(), "--capture", "--timeout", "3", fault=stall * (cause == "slow"))
        assert state.failures()
    assert eventually(captured)
    assert captured() == [("user", f"{DEPLOY} [private]")]


@pytest.mark.parametrize("step", ["was_purged", "add"])
@pytest.mark.parametrize("change", ["nothing", "off", "purge", "earlier purge"])
def test_a_late_capture_yields_to_what_came_after_it(
    prompt, store, run, captured, monkeypatch, step, change
):
    """The change comes before the late process looks, or while it waits for the lock."""
    real = getattr(MemoryStore, step)
    said = store.view(project=f"{store.project}/@captured").add("Good morning", type="message")
    if change == "earlier purge":
        store.purge_project(store.project)

    def changed_first(self, *args, **named):
        monkeypatch.setattr(MemoryStore, step, real)
        if change == "off":
            switch.Switch.of(store.project).turn(off=True)
        elif change == "purge":
            store.purge_project(store.project)
        return real(self, *args, **named)

    monkeypatch.setattr(MemoryStore, step, changed_first)
    run("hook", *OPTIONS, *PATIENT, "--capture", relay.LATE, time.time(), stdin=prompt)
    kept = [] if change in ("off", "purge") else [("user", DEPLOY)]
    new = [each for each in captured() if each[1] != said.memory.content]
    assert (new, state.failures()) == (kept, [])


def test_hooks_that_fail_at_once_are_all_logged():
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(state.log_failure, map(str, range(20))))
    assert sorted(int(cause) for _, cause in state.failures()) == list(range(20))
    for n in range(1_000):
        state.log_failure(f"{n} {'long ' * 100}")
    assert (state.failures()[-1][1][:3], state.log_path().stat().st_size < 200_000) == ("999", True)
