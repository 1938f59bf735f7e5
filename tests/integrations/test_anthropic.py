import asyncio
from concurrent.futures import ThreadPoolExecutor

import anthropic
import pytest
from anthropic.lib.tools import ToolError
from anthropic.tools.memory import BetaLocalFilesystemMemoryTool

from memtrove import AsyncMemoryStore
from memtrove.engine.transaction import Transaction
from memtrove.integrations.anthropic import AsyncMemoryTool, MemoryTool
from tests import standins

FILE = "/memories/food.md"
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


@pytest.fixture
def ada(store):
    return store.for_user("ada")


@pytest.fixture
def run(ada):
    tool = MemoryTool(ada)
    tool.call({"command": "create", "path": FILE, "file_text": "Likes tea\nHates okra\n"})
    return lambda command, path=FILE, **more: tool.call({"command": command, "path": path, **more})


def files(store):
    return {memory.key: memory.content for memory in store.list()}


@pytest.mark.parametrize("is_async", [False, True])
def test_the_sdks_runner_drives_it(ada, monkeypatch, tmp_path, is_async):
    monkeypatch.setenv("HOME", str(tmp_path))
    create = {"command": "create", "path": FILE, "file_text": "Likes tea"}
    call = {"type": "tool_use", "id": "toolu_1", "name": "memory", "input": create}
    request = {"model": "small", "max_tokens": 9, "messages": [{"role": "user", "content": "Hi"}]}

    async def converse(**options):
        async with anthropic.AsyncAnthropic(**options) as client:
            tools = [AsyncMemoryTool(AsyncMemoryStore(ada))]
            await client.beta.messages.tool_runner(**request, tools=tools).until_done()

    with standins.running(monkeypatch) as server:
        server.answers = [call, {**call, "id": "toolu_2"}, {"type": "text", "text": "Noted"}]
        options = {"base_url": server.url, "api_key": standins.KEY}
        if is_async:
            asyncio.run(converse(**options))
        else:
            with anthropic.Anthropic(**options) as client:
                client.beta.messages.tool_runner(**request, tools=[MemoryTool(ada)]).until_done()
    assert server.requests[0]["tools"] == [{"type": "memory_20250818", "name": "memory"}]
    first, second = (each["messages"][-1]["content"][0] for each in server.requests[1:])
    assert first["content"] == f"File created successfully at: {FILE}"
    assert (second["content"], second["is_error"]) == (f"Error: File {FILE} already exists", True)


def test_it_replies_as_the_sdks_own_backend_does(ada, tmp_path):
    ours, theirs = MemoryTool(ada), BetaLocalFilesystemMemoryTool(str(tmp_path / "files"))
    view, moved = {"command": "view", "path": FILE}, "/memories/old/food.md"
    for command in [
        {"command": "create", "path": FILE, "file_text": ""},
        view,
        {"command": "insert", "path": FILE, "insert_line": 0, "insert_text": "a\r\n茶\nc\nd\ne\n"},
        {"command": "insert", "path": FILE, "insert_line": 5, "insert_text": "f"},
        {"command": "str_replace", "path": FILE, "old_str": "d", "new_str": "D"},
        view,
        {**view, "view_range": [2, 3]},
        {**view, "view_range": [4, -1]},
        {"command": "rename", "old_path": FILE, "new_path": moved},
        {"command": "rename", "old_path": "/memories/old", "new_path": "/memories/new"},
        {"command": "rename", "old_path": "/memories/new/food.md", "new_path": FILE},
        view,
        {"command": "delete", "path": FILE},
        {"command": "create", "path": FILE, "file_text": "again"},
        view,
    ]:
        assert ours.call(command) == theirs.call(command)


def test_a_directory_is_listed_two_levels_deep(run):
    for path in ("a/b/c.md", "a/d.md", ".hidden", "ab.md"):
        run("create", f"/memories/{path}", file_text="x" * 1024)
    assert run("view", "/memories/").splitlines()[1:] == [
        "4.0K\t/memories",
        "2.0K\t/memories/a/",
        "1.0K\t/memories/a/b/",
        "1.0K\t/memories/a/d.md",
        "1.0K\t/memories/ab.md",
        "21B\t/memories/food.md",
    ]
    run("delete", "/memories/a")
    assert len(run("view", "/memories").splitlines()) == 4


def test_files_are_the_users_memories(store, ada, run):
    run("str_replace", old_str="okra", new_str="beets")
    (hit,) = ada.search("beets").hits
    assert [event.memory.content[-5:-1] for event in ada.history(hit.memory.id)] == ["okra", "eets"]
    bob = MemoryTool(store.for_user("bob").view(also_reads=ada.project))
    assert FILE not in bob.call({"command": "view", "path": "/memories"})
    store.purge_user("ada")
    assert FILE not in run("view", "/memories")


def test_a_reply_says_what_was_masked(ada, run):
    for reply in (
        run("create", "/memories/keys", file_text=f"Token: {TOKEN}"),
        run("insert", insert_line=0, insert_text=TOKEN),
        run("str_replace", old_str="okra", new_str=TOKEN),
    ):
        assert "masked: " in reply
        assert TOKEN not in reply + str(files(ada))


def test_edits_at_the_same_time_all_count(ada, run):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: run("insert", insert_line=0, insert_text=str(n)), range(8)))
    assert len(files(ada)[FILE].splitlines()) == 10


OUTSIDE = "/other/a", "memories/a", "/memories2/a", "/memories/../a", "/memories/%2e%2e/a"


@pytest.mark.parametrize(
    ("command", "arguments", "reply"),
    [
        *(("create", {"path": path, "file_text": "x"}, "inside /memories") for path in OUTSIDE),
        ("rename", {"old_path": FILE, "new_path": "/memories/..\\a"}, "inside /memories"),
        ("rename", {"old_path": FILE, "new_path": "/memories"}, "already exists"),
        ("create", {"path": f"{FILE}/a", "file_text": "x"}, "is a file"),
        ("create", {"path": f"/memories/{TOKEN}", "file_text": "x"}, "secret"),
        ("create", {"path": "/memories/a", "file_text": "x" * 200_001}, "200,000"),
        ("create", {}, "file_text"),
        ("view", {"path": "/memories/food"}, "does not exist"),
        ("view", {"view_range": [9, 10]}, "view_range"),
        ("str_replace", {"old_str": "rice", "new_str": ""}, "did not appear verbatim"),
        ("str_replace", {"old_str": "es", "new_str": ""}, "in lines: 1, 2"),
        ("insert", {"insert_line": 3, "insert_text": "x"}, r"\[0, 2\]"),
        ("delete", {"path": "/memories/"}, "itself"),
    ],
)
def test_a_bad_command_changes_nothing(ada, run, command, arguments, reply):
    with pytest.raises(ToolError, match=reply):
        run(command, **arguments)
    assert files(ada) == {FILE: "Likes tea\nHates okra\n"}


def test_a_renamed_file_still_expires(ada, run):
    old = ada.edit(ada.get(key=FILE).id, expires_at="2999-01-01").memory
    run("rename", old_path=FILE, new_path="/memories/meals.md")
    assert ada.get(key="/memories/meals.md").expires_at == old.expires_at


def test_what_a_file_said_before_a_correction_never_comes_back(run, ada):
    for text in "Likes coffee", "Likes cocoa":
        ada.replace(ada.get(key=FILE).id, text)
    run("rename", old_path=FILE, new_path="/memories/drink.md")
    assert [each.content for each in ada.list() if not each.superseded_by] == ["Likes cocoa"]
    run("delete", "/memories/drink.md")
    assert files(ada) == {}


@pytest.mark.parametrize("command", ["create", "rename"])
def test_a_file_that_appears_just_before_the_commit_is_not_overwritten(
    ada, run, monkeypatch, command
):
    new, writes = "/memories/new.md", Transaction.writes

    def after_a_rival(transaction, embedded):
        monkeypatch.undo()
        run("create", new, file_text="The rival's")
        return writes(transaction, embedded)

    monkeypatch.setattr(Transaction, "writes", after_a_rival)
    with pytest.raises(ToolError, match="already exists"):
        run(command, new, file_text="Ours", old_path=FILE, new_path=new)
    assert files(ada) == {FILE: "Likes tea\nHates okra\n", new: "The rival's"}
