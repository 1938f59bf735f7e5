"""Real servers in processes of their own."""

import json
import signal
import subprocess
import sys

import pytest

from memtrove import MemoryStore

GATED_SERVER = """
import os, pathlib, signal, sys, time
from memtrove import MemoryStore
from memtrove.integrations.mcp import serve
from memtrove.testing import HashEmbedder

class Noisy(HashEmbedder):
    def embed(self, texts, *, purpose):
        print("printed")
        os.write(1, b"written\\n")
        while not pathlib.Path(sys.argv[1]).exists():
            time.sleep(0.01)
        return super().embed(texts, purpose=purpose)

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
with MemoryStore.open("memory://", embedder=Noisy()) as store:
    serve(store)
"""


@pytest.fixture
def command(shared_location):
    return ["-m", "memtrove", "--store", shared_location, "--embedder", "none"]


def test_flags_and_environment(launch, command, shared_location):
    with MemoryStore.open(shared_location, project="me", embedder=None) as mine:
        preference = mine.add("Prefer tabs").memory.id
    flags = ["--also-read", "me", "--allow-project", "docs", "serve", "--allow-project", "web"]
    call = launch(*command, *flags, env={"MCP_PROJECT": "atlas"}, mode="legacy")
    session = call.session()
    assert session["scope"] == "project:atlas"
    id = call("remember", **session, content='["café", "記憶"]', type="fact")["memory_id"]
    assert call("get", memory_id=id)["content"] == '["café", "記憶"]'
    assert call.ids("search", query="tabs") == [preference]
    id = call("write", content="A guide", project="docs")["memory_id"]
    assert call("get", memory_id=id)["project"] == "docs"
    assert "--allow-project" in call.refused("write", content="Hello", project="me")
    assert "--agent" in call.refused("write", content="Hello", scope="agent")


def test_two_servers_and_the_cli_work_on_one_store_at_once(launch, command):
    base = [*command, "--project", "atlas"]
    planner, coder = (launch(*base, "serve", "--agent", name) for name in ("planner", "coder"))
    steps = "".join(f"- [ ] step {n}\n" for n in range(20))
    task = planner("write", content=f"Plan\n{steps}", entry_type="task")["memory_id"]
    session = planner.session()

    with subprocess.Popen([sys.executable, *base, "add", "Typed in a terminal"]) as cli:
        calls = []
        for n in range(20):
            server = (planner, coder)[n % 2]
            calls += [
                server.start("edit", memory_id=task, toggle=[n]),
                server.start("write", content="Everyone says this"),
                server.start("search", query="step"),
                planner.start("remember", **session, content=f"Finding {n}", type="fact"),
            ]
        results = [each.result(60) for each in calls]
    assert cli.returncode == 0
    assert [each.content for each in results if each.is_error] == []

    assert [step["done"] for step in coder("get", memory_id=task)["steps"]] == [True] * 20
    assert len({each.structured_content["memory_id"] for each in results[1::4]}) == 1
    assert len(coder.ids("list", types=["fact"], limit=50)) == 20
    assert coder("search", query="terminal")["results"][0]["content"] == "Typed in a terminal"
    planner("edit", memory_id=task, signal="coder")
    assert coder.ids("list", inbox=True) == [task]
    shown = subprocess.check_output([sys.executable, *base, "show", task], encoding="utf-8")
    assert "step 19" in shown


def test_the_server_answers_while_the_model_is_not_ready(launch, tmp_path):
    gate = tmp_path / "ready"
    call = launch("-c", GATED_SERVER, str(gate), read_timeout_seconds=60)
    try:
        write = call.start("write", content="Waits for the model")
        assert "memory_write" in call.definitions()
        assert call("workingstate")["content"] == ""
        assert not write.done()
    finally:
        gate.touch()
    assert not write.result(60).is_error


def send(server, **message):
    server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
    server.stdin.flush()


@pytest.fixture
def server(tmp_path):
    """A process that has shaken hands, and whose pipes the test reads itself."""
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", GATED_SERVER, tmp_path], **pipes) as server:
        send(server, id=1, method="initialize", params=hello)
        assert json.loads(server.stdout.readline())["result"]["serverInfo"]["name"] == "memtrove"
        send(server, method="notifications/initialized")
        yield server


def test_only_protocol_reaches_stdout(server):
    write = {"name": "memory_write", "arguments": {"content": "Hello"}}
    send(server, id=2, method="tools/call", params=write)
    assert json.loads(server.stdout.readline())["result"]["structuredContent"]["memory_id"]
    server.stdin.close()
    assert server.stdout.read() == b""
    assert {b"printed", b"written"} <= set(server.stderr.read().split())
    assert server.wait(60) == 0


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_ends_a_server_that_waits_for_input(server):
    server.send_signal(signal.SIGINT)
    assert server.wait(60) == -signal.SIGINT
    assert server.stderr.read() == b""


def test_the_tools_need_no_extra_and_the_server_names_its_own():
    program = """
import sys
sys.modules.update(dict.fromkeys(["mcp", "anyio", "pydantic", "click", "langchain_core"]))
from memtrove import MemoryStore
from memtrove.integrations.tools import memory_tools
print(memory_tools(MemoryStore.open("memory://", embedder=None))[0]("A task")["scope"])
import memtrove.integrations.mcp
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.stdout == "project:default\n"
    assert "needs the 'mcp' extra" in run.stderr
