"""Which checkouts and commands use a team's server, and how its answers join the local ones."""

import asyncio
import shutil

import pytest

from memtrove import MemoryStore
from memtrove.clients import state, team
from memtrove.integrations.tools.catalogue import TOOLS
from memtrove.integrations.tools.projects import Projects
from tests.clients.test_end_to_end import connected, hooked, served
from tests.clients.test_team import CAPTURE, DEPLOY, QUESTION, REMOTE, join, server, write  # noqa: F401
from tests.git import git, repository

# ruff: noqa: F811 (the fixtures are imported)


@pytest.mark.parametrize("kind", ["clone", "fork", "submodule", "nested", "template"])
def test_no_other_checkout_gets_the_token(server, join, ask, home, shop, blog, tmp_path, kind):
    server.store.add(DEPLOY)
    join()
    heard, other = server.heard, tmp_path / "other"
    if kind == "clone":
        repository(other, REMOTE)
    elif kind == "fork":
        repository(other, "git@example.com:stranger/shop.git")
        git(other, "remote", "add", "upstream", REMOTE)
    elif kind == "submodule":
        git(shop, "commit", "--allow-empty", "-m", "Start")
        git(blog, "-c", "protocol.file.allow=always", "submodule", "add", str(shop), "lib")
        other = blog / "lib"
    elif kind == "nested":
        other = repository(shop / "vendor/shop", REMOTE)
    else:
        shutil.copytree(shop, other)
        git(other, "remote", "set-url", "origin", "git@example.com:ann/diary.git")
    assert ask(QUESTION, cwd=str(other)) == ""
    asyncio.run(served("claude", home, other, write("Tea at four")))
    assert server.heard == heard


def test_the_token_follows_a_move_and_a_worktree_but_not_the_path(
    server, join, ask, shop, tmp_path
):
    server.store.add(DEPLOY)
    join()
    moved = shop.rename(tmp_path / "moved")
    git(moved, "commit", "--allow-empty", "-m", "Start")
    git(moved, "worktree", "add", str(tmp_path / "topic"))
    repository(shop, "git@example.com:stranger/shop.git")
    found = [ask(QUESTION, cwd=str(tmp_path / n), session_id=n) for n in ("moved", "topic", "shop")]
    assert [DEPLOY in each for each in found] == [True, True, False]


def test_each_clone_keeps_the_token_that_it_was_given(server, join, home, shop, tmp_path):
    join()
    join(folder=repository(tmp_path / "second", REMOTE), token=server.token("bob"))
    asyncio.run(served("claude", home, shop, write(DEPLOY)))
    assert [each.agent for each in server.store.list()] == ["ann"]


@pytest.mark.parametrize("options", [["--personal"], ["--project", "diary"]])
def test_another_project_stays_here_in_a_joined_repository(server, join, run, home, shop, options):
    join()
    heard = server.heard
    assert run("setup", "claude", "--yes", *options).code == 0
    asyncio.run(served("claude", home, shop, write("I keep a walrus")))
    assert "walrus" in hooked(
        "claude", home, shop, "UserPromptSubmit", prompt="Who keeps a walrus?"
    )
    assert "--project-from-repo" in join(*options, code=2).err
    assert server.heard == heard


def test_a_running_server_follows_joining_and_leaving(server, join, run, home, shop, store):
    server.store.add(DEPLOY, pinned=True)
    store.add("Tea at four", pinned=True)
    assert run("setup", "claude", "--yes").code == 0

    async def work():
        async with connected("claude", home, shop) as session:

            async def finds():
                found = await session.call_tool("memory_search", {"query": "deploy"})
                notes = hooked("claude", home, shop, "SessionStart", source="clear")
                return DEPLOY in found.content[0].text, DEPLOY in notes

            assert await finds() == (False, False)
            join()
            assert await finds() == (True, True)
            assert run("setup", "claude", "--repo", "--remove", "-y", "--directory", shop).code == 0
            assert await finds() == (False, False)

    asyncio.run(work())
    assert state.failures() == []


@pytest.mark.parametrize("event", ["UserPromptSubmit", "Stop"])
def test_capture_keeps_a_private_memory_here(server, join, hook, store, event):
    hunch = "The walrus importer was probably broken by Bob last week"
    store.view(agent="coder").add(hunch, visibility="agent")
    join(*CAPTURE, token=server.token(allow_projects="atlas/@captured"))
    hook("SessionStart")
    said = f"Thanks. {hunch}."
    hook(event, "--capture", prompt=said, last_assistant_message=said, session_id="two")
    assert server.said() == []


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("search", {"query": "deploy"}), ("recall", {"query": "deploy"}), ("list", {})],
)
@pytest.mark.parametrize("limit", [None, 3, 100])
def test_joined_pages_keep_the_limit_and_give_each_memory_once(server, tool, arguments, limit):
    with MemoryStore.open("memory://", project="shop", embedder=None) as local:
        ids = [
            store.add(f"Deploy the {name}{n} {'service ' * n}", type="note").memory.id
            for store, name, count in ((local, "cart", 14), (server.store, "till", 23))
            for n in range(count)
        ]
        joined = team.Team(url=server.url, token=server.token(), projects=["atlas"])
        projects, found, page = Projects.of(local, (), joined), [], {"next_offset": 0}
        while "next_offset" in page:
            paging = {"limit": limit, "offset": page["next_offset"]}
            page = TOOLS[f"memory_{tool}"].call(projects, arguments | paging)
            assert 0 < len(page["results"]) <= (limit or (20 if tool == "list" else 10))
            found += (each["memory_id"] for each in page["results"])
    assert sorted(found) == sorted(ids)
