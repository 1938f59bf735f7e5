import json
import socket

import pytest

from memtrove import MemoryStore
from memtrove.embedders.onnx import DEFAULT_MODEL
from memtrove.testing import HashEmbedder

TASK = "Ship login\n- [ ] callback\n- [ ] tests"


def ids(memories):
    return [each.get("memory", each)["id"] for each in memories]


def test_add_passes_on_every_option(ask):
    added = ask(
        *("add", "Staging is on 5433", "--type", "fact", "-t", "Infra", "--topic", "db"),
        *("--macro-topic", "ops", "--domain", "acme/db", "--confidence", "0.5", "--pinned"),
        *("--key", "port", "--author", "ops", "--thread", "t", "--occurred-at", "2020-02-03"),
        *("--expires-at", "2999-01-01T00:00:00Z", "--metadata", '{"a": [1]}'),
        *("--visibility", "agent", "--agent", "planner"),
    )
    expected = {
        "content": "Staging is on 5433",
        "type": "fact",
        "topics": ["infra", "db"],
        "macro_topics": ["ops"],
        "domain": "acme/db",
        "confidence": 0.5,
        "pinned": True,
        "key": "port",
        "author": "ops",
        "thread": "t",
        "occurred_at": "2020-02-03T00:00:00+00:00",
        "expires_at": "2999-01-01T00:00:00+00:00",
        "metadata": {"a": [1]},
        "visibility": "agent",
        "agent": "planner",
    }
    assert {name: added["memory"][name] for name in expected} == expected
    assert ask("list") == []


def test_add_says_what_it_did(run):
    id = run("add", "Tea at four").out.removeprefix("created ")
    assert run("add", "Tea at four ").out == f"matched {id}"


def test_global_options_go_before_or_after_the_verb(ask, add, tmp_path, monkeypatch):
    other = tmp_path / "other"
    id = add("Tea", "--store", other, "--project", "a")
    assert ids(ask("--store", other, "--project", "a", "list")) == [id]
    assert ids(ask("--project", "b", "list", "--project", "a", "--store", other)) == [id]
    assert ids(ask("--also-read", "a", "list", "--also-read", "c", "--store", other)) == [id]
    assert ask("list", "--store", other) == ask("list", "--project", "a") == []
    monkeypatch.setenv("MCP_PROJECT", "a")
    assert ids(ask("list", "--store", other)) == [id]


def test_search_recall_and_context(run, ask, add):
    fact = add("Tokens expire after an hour", "--type", "fact")
    note = add("Tokens are rotated", "--type", "note", "-t", "auth")
    assert set(ids(ask("search", "tokens")["hits"])) == {fact, note}
    assert ids(ask("search", "tokens", "--type", "fact")["hits"]) == [fact]
    assert ids(ask("search", "-", "-t", "auth", stdin=b"tokens\n")["hits"]) == [note]
    assert ids(ask("recall", "tokens")["hits"]) == [note]
    assert "--offset 1" in run("search", "tokens", "-n", "1").err
    assert "Tokens are rotated" in run("context", "tokens").out
    nothing = run("search", "zebra")
    assert (nothing.code, nothing.out, nothing.err) == (0, "", "Nothing found.\n")


def test_a_table_is_cut_short_aloud_and_json_is_whole(run, ask):
    with MemoryStore.open(embedder=None) as store:
        store.add_many({"content": f"Note {n}"} for n in range(51))
    table = run("list")
    assert len(table.out.splitlines()) == 1 + 50
    assert "--limit 0" in table.err
    assert len(run("list", "-n", "0").out.splitlines()) == 1 + 51
    assert len(ask("list")) == 51
    assert [each["content"] for each in ask("list", "-n", "1")] == ["Note 50"]


def test_edit_and_history(run, ask, add):
    old, id = add("Port 5432"), add("Port 5434", "-t", "db", "--pinned")
    memory = ask("edit", id, "--content", "Port 5433", "--add-topic", "x", "--supersedes", old[:8])[
        "memory"
    ]
    assert (memory["content"], memory["topics"], memory["pinned"]) == (
        "Port 5433",
        ["db", "x"],
        True,
    )
    assert ask("edit", id, "--unpinned")["memory"]["pinned"] is False
    assert "(superseded) Port 5432" in run("list").out
    assert [event["kind"] for event in ask("history", id)] == ["created", "edited", "edited"]
    assert "Port 5434" in run("history", id).out


def test_task_steps(run, ask, add):
    id = add(TASK, "--type", "task")
    ask("task", "add", id, "docs", "release")
    ask("task", "toggle", id, 0, 2)
    ask("task", "edit", id, 1, "more tests")
    ask("task", "remove", id, 3)
    assert run("task", "steps", id).out.splitlines()[2:] == [
        "0     [x]   callback",
        "1     [ ]   more tests",
        "2     [x]   docs",
    ]
    edited = ask("edit", id, "--status", "done", "--output", "It uses PKCE", "--summary", "Out")
    assert (edited["memory"]["type"], edited["memory"]["summary"]) == ("task_done", "Out")
    assert edited["output"]["sources"] == [id]
    assert "not a task" in run("task", "steps", edited["output"]["id"]).err


def test_forgotten_and_expired_memories_can_be_named(ask, add):
    id, expired = add("Tea"), add("Milk", "--expires-at", "2001-01-01")
    assert ask("show", id[:8])["state"] == "live"
    ask("forget", id[:8])
    assert (ask("list"), ids(ask("list", "--forgotten"))) == ([], [id])
    assert [ask("show", each)["state"] for each in (id, expired)] == ["forgotten", "expired"]
    ask("restore", id[:8])
    ask("restore", expired)
    assert ids(ask("list")) == [expired, id]


def test_an_ambiguous_prefix_changes_nothing(run, ask):
    with MemoryStore.open(embedder=None) as store:
        firsts = [store.add(f"Note {n}").memory.id[0] for n in range(17)]
    result = run("forget", max(firsts, key=firsts.count))
    assert (result.code, "Several ids" in result.err) == (2, True)
    assert len(ask("list")) == 17


@pytest.mark.parametrize(("answer", "code"), [(b"y\n", 0), (b"n\n", 1), (b"\n", 1), (b"", 1)])
def test_purge_asks(run, ask, add, answer, code):
    result = run("purge", add("Secret plan"), stdin=answer)
    assert (result.code, len(ask("list"))) == (code, code)
    assert "Secret plan" in result.err


def test_purge_of_a_project_takes_private_memories_and_spares_others(run, ask, add):
    add("Mine", "--project", "a", "--agent", "x", "--visibility", "agent")
    kept = add("Kept")
    assert run("purge", "--whole-project", "a").code == 1
    assert len(ask("purge", "--whole-project", "a", "--yes")["erased"]) == 1
    assert ids(ask("list", "--also-read", "a", "--agent", "x")) == [kept]


def test_working_state(run, ask):
    assert ask("state", "read") is None
    ask("state", "write", "-", "--ttl-days", "1", stdin=b"Half way\nthrough\n")
    assert run("state", "read").out == "Half way\nthrough\n"
    assert ask("state", "path")["path"].endswith(".md")
    ask("--agent", "coder", "state", "write", "Something else")
    assert "Written by coder" in run("state", "read").err
    assert run("state", "undo").out == "Half way\nthrough\n"
    ask("state", "clear")
    assert run("state", "read").out == ""


def test_inbox(run, ask, add):
    id = add("Look at this")
    ask("edit", id, "--signal", "coder", "--agent", "planner")
    assert [each["sender"] for each in ask("inbox", "list", "--agent", "coder")] == ["planner"]
    assert "Look at this" in run("inbox", "--agent", "coder", "list").out
    assert ask("inbox", "ack", id[:8], "--agent", "coder") == {"acknowledged": 1}
    assert ask("inbox", "list", "--agent", "coder") == []


def test_audit_archivist_and_stats(run, ask, add):
    id = add("Milk", "--expires-at", "2001-01-01")
    assert [(f["kind"], f["memory_ids"]) for f in ask("audit")] == [("expired", [id])]
    assert id in run("audit").out
    assert f"{id}  retired" in run("archivist", "--dry-run").out
    assert ask("stats")["expired"] == 1
    assert ask("archivist")["retired"] == [id]
    assert ["forgotten", "1"] in map(str.split, run("stats").out.splitlines())


def test_reindex_and_backup(ask, add, tmp_path):
    id = add("Die Häuser")
    assert ask("reindex", "--language", "german")["language"] == "german"
    copy = ask("backup", tmp_path / "copy")["path"]
    assert ids(ask("search", "haus", "--store", copy)["hits"]) == [id]


def test_a_warning_is_one_line_and_leaves_the_json_alone(run):
    with MemoryStore.open(embedder=HashEmbedder()) as store:
        store.add("Tea at four")
    result = run("search", "tea", "--json", "--embedder", "auto")
    assert len(json.loads(result.out)["hits"]) == 1
    assert result.err.startswith("Warning: ")
    assert result.err.count("\n") == 1


def test_export_and_import_through_a_pipe(run, ask, add, tmp_path):
    add("Thé à quatre heures")
    exported = run("export", "-").out.encode()
    assert ask("import", "-", "--store", tmp_path / "new", stdin=exported)["added"] == 1
    assert ask("list", "--store", tmp_path / "new") == ask("list")


def test_a_whole_store_moves(run, ask, add, tmp_path):
    add("Tea"), add("Milk", "--project", "b")
    file, new = tmp_path / "all.jsonl", tmp_path / "new"
    assert ask("export", file, "--all") == {
        "path": str(file),
        "memories": 2,
        "projects": ["b", "default"],
    }
    assert "--all" in run("import", file, "--store", new).err
    assert ask("import", file, "--all", "--store", new)["projects"] == ["b", "default"]


def test_bad_records_are_reported_by_line_and_by_exit_code(run):
    rows = b"content,confidence,user\nTea,1,ann\nMilk,much,ann\nRye,1,bo\n"
    result = run("import", "-", stdin=rows)
    assert result.code == 1
    assert result.err.startswith("standard input:3: ")
    assert "csv: 2 added, 0 already there, 1 problem\n" in result.out
    assert "default/users/bo" in result.out
    assert run("import", "-").err == "Error: standard input is empty: export it again.\n"


@pytest.mark.model
def test_reindex_changes_the_model(ask):
    with MemoryStore.open(embedder=HashEmbedder()) as store:
        id = store.add("Credentials expire after 45 minutes").memory.id
        store.add("The orchard floods in March")
    assert ask("reindex", "--embedder", DEFAULT_MODEL)["embedder"] == DEFAULT_MODEL
    assert ids(ask("search", "how long does a login last?", "--embedder", "auto")["hits"])[0] == id


def test_a_database_that_refuses_keeps_its_password(run):
    pytest.importorskip("psycopg")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for password in "s3cret", "s3cret%zz":
            url = f"postgresql://me:{password}@127.0.0.1:{deaf.getsockname()[1]}/db"
            result = run("list", "--store", url)
            assert result.err.startswith("Error: ")
            assert "s3cret" not in result.err
