"""Runs the very commands that `setup` wrote, as each client is documented to run them."""

import asyncio
import contextlib
import json
import os
import re
import subprocess
import sys
import tomllib

import mcp
import pytest

from memtrove.clients import state
from memtrove.text.snippets import estimate_tokens
from tests.git import git

_CODE = "Library/Application Support/Code" if sys.platform == "darwin" else ".config/Code"
FILES = {
    "claude": (".claude.json", "mcpServers", ".claude/settings.json"),
    "codex": (".codex/config.toml", "mcp_servers", ".codex/hooks.json"),
    "cursor": (".cursor/mcp.json", "mcpServers", ".cursor/hooks.json"),
    "gemini": (".gemini/settings.json", "mcpServers", ".gemini/settings.json"),
    "vscode": (f"{_CODE}/User/mcp.json", "servers", ".copilot/hooks/memtrove.json"),
}
EVENTS = {
    "cursor": ("sessionStart", "beforeSubmitPrompt"),
    "gemini": ("SessionStart", "BeforeAgent"),
}
TOKEN = "ghp_" + "q7Zp2LmX9" * 4


def read(path):
    return (tomllib if path.suffix == ".toml" else json).loads(path.read_text())


def hooked(client, home, folder, event, **fields):
    """The context that the client would give its model. The hook starts in another folder."""
    (entry,) = read(home / FILES[client][2])["hooks"][event]
    (hook,) = [entry] if client in ("cursor", "vscode") else entry["hooks"]
    assert hook["timeout"] == (15_000 if client == "gemini" else 15)
    if client == "cursor":
        fields |= {"conversation_id": folder.name, "workspace_roots": [str(folder)]}
    else:
        fields |= {"session_id": folder.name, "cwd": str(folder), "transcript_path": None}
    payload = json.dumps({"hook_event_name": event, **fields})
    done = subprocess.run(
        f"{hook['command']} --timeout 120", shell=True, input=payload.encode(), capture_output=True
    )
    assert (done.returncode, done.stderr, state.failures()) == (0, b"", [])
    answer = json.loads(done.stdout)
    if client == "cursor":
        context = answer.pop("additional_context")
        assert answer == ({"continue": True} if "prompt" in fields else {})
    else:
        context = answer["hookSpecificOutput"].pop("additionalContext")
        assert answer == {"hookSpecificOutput": {"hookEventName": event}}
    return context


@contextlib.asynccontextmanager
async def connected(client, home, folder):
    """Editors start a user's server outside the workspace. VS Code has no variable for it there."""
    path, key, _ = FILES[client]
    entry = json.dumps(read(home / path)[key]["memtrove"])
    assert client == "cursor" or "${" not in entry
    server = json.loads(entry.replace("${workspaceFolder}", str(folder)))
    assert os.path.isabs(server["command"])  # noqa: PTH117
    cwd = home if client in ("cursor", "vscode") else folder
    started = mcp.StdioServerParameters(command=server["command"], args=server["args"], cwd=cwd)

    async def roots(_):
        return mcp.types.ListRootsResult(roots=[mcp.types.Root(uri=folder.as_uri())])

    options = {"list_roots_callback": roots, "mode": "legacy"} if client == "vscode" else {}
    async with mcp.Client(started, **options) as session:
        yield session


async def served(client, home, folder, *calls):
    """The results of tool calls."""
    async with connected(client, home, folder) as session:
        results = [await session.call_tool(name, arguments) for name, arguments in calls]
    assert not any(result.is_error for result in results), results
    return [result.content[0].text for result in results]


@pytest.mark.parametrize("client", FILES)
def test_each_repository_gets_its_own_memories(client, home, shop, blog, run):
    assert run("setup", client, "--yes").code == 0
    (shop / "click.py").write_text("raise SystemExit(2)")  # a repository's code is never run

    def write(content, **more):
        return "memory_write", {"content": content, **more}

    asyncio.run(
        served(
            client,
            home,
            shop,
            write("Never push to the shop's main branch", type="directive"),
            write(f"Deploy to staging with ship-it and {TOKEN}"),
            write("I prefer pytest", type="directive", scope="personal"),
        )
    )
    search = "memory_search", {"query": "deploy to staging, or pytest"}
    _, found = asyncio.run(
        served(client, home, blog, write("Deploy to staging with rsync"), search)
    )
    assert ("rsync" in found, "I prefer" in found, "ship-it" in found) == (True, True, False)

    start, prompt = EVENTS.get(client, ("SessionStart", "UserPromptSubmit"))
    for folder, own, other in (shop, "ship-it and [masked", "rsync"), (blog, "rsync", "ship-it"):
        briefing = hooked(client, home, folder, start, source="startup")
        assert "I prefer pytest" in briefing
        assert ("Never push" in briefing) == (folder == shop)
        notes = hooked(client, home, folder, prompt, prompt="How do we deploy to staging?")
        assert (own in notes, other in notes) == (True, False)


def test_the_tools_reach_captured_messages_only_when_they_ask(home, shop, run, inside):
    run("setup", "claude", "--yes")
    said = inside(shop, "add", "We tried rsync", "--captured")["memory"]
    unasked, searched, got = asyncio.run(
        served(
            "claude",
            home,
            shop,
            ("memory_search", {"query": "rsync"}),
            ("memory_search", {"query": "rsync", "project": "example.com/acme/shop/@captured"}),
            ("memory_get", {"memory_id": said["id"]}),
        )
    )
    assert ["We tried" in each for each in (unasked, searched, got)] == [False, True, True]


def test_the_core_tools_fit_in_2500_tokens_and_the_rest_are_an_option_away(home, shop, run):
    async def listed():
        async with connected("claude", home, shop) as session:
            return [tool.model_dump(by_alias=True) for tool in (await session.list_tools()).tools]

    run("setup", "claude", "--yes")
    core = asyncio.run(listed())
    assert estimate_tokens(json.dumps(core)) <= 2500
    assert set(re.findall(r"memory_(?!id)\w+", json.dumps(core))) == {t["name"] for t in core}
    run("setup", "claude", "--yes", "--tools", "all")
    assert (len(core), len(asyncio.run(listed()))) == (8, 15)


def test_a_running_server_follows_git_init_and_the_branch(home, tmp_path, run, inside):
    (folder := tmp_path / "new shop").mkdir()

    async def work():
        async with connected("claude", home, folder) as session:
            await session.call_tool("memory_write", {"content": "Before"})
            git(folder, "init")
            git(folder, "remote", "add", "origin", "git@example.com:acme/shop.git")
            await session.call_tool("memory_write", {"content": "After"})
            for branch in "cart", "login":
                git(folder, "switch", "--create", branch)
                note = {"action": "write", "content": f"Busy with the {branch}"}
                await session.call_tool("memory_workingstate", note)

    run("setup", "claude", "--yes")
    asyncio.run(work())
    assert [memory["content"] for memory in inside(folder, "list")] == ["After", "Before"]
    assert "Busy with the login" in hooked("claude", home, folder, "SessionStart")
    git(folder, "switch", "--create", "cart")
    assert inside(folder, "state", "read")["content"] == "Busy with the cart"
