import json

import pytest

CHAT = [{"role": "user", "content": "Tea?"}, {"role": "assistant", "content": "Green"}]


def contents(memories):
    return [memory["content"] for memory in memories]


def test_a_users_conversation_is_stored_and_read_in_order(run, ask):
    send = "--user", "a/b", "add-messages", "-", "--thread", "t"
    assert run(*send, stdin=json.dumps(CHAT[:1]).encode()).out == "stored 1 new message\n"
    assert contents(ask(*send, stdin=json.dumps(CHAT).encode())["messages"]) == ["Green"]
    assert contents(ask("list", "--user", "a/b", "--order", "oldest")) == ["Tea?", "Green"]
    assert [(t["name"], t["memories"]) for t in ask("threads", "--user", "a/b")] == [("t", 2)]
    assert ask("list") == ask("threads") == []
    assert "The user id is blank" in run("list", "--user", "").err


def test_every_project_is_listed(run, ask, add):
    add("Tea", "--user", "ada")
    add("Tea", "--project", "other")
    assert [each["name"] for each in ask("projects")] == ["default/users/ada", "other"]
    assert [each["user"] for each in ask("projects", "--below")] == [None, "ada"]
    assert "default/users/ada" in run("projects").out


def test_comparisons_the_past_and_the_expired(ask, add):
    add("Cheap tea", "--metadata", '{"price": 1}', "--expires-at", "2001-01-01")
    first = ask("add", "Dear tea", "--metadata", '{"price": 9}')["memory"]
    add("Plain tea")
    ask("edit", first["id"], "--content", "Dear coffee")
    assert contents(ask("list", "--where", '{"price": {"$gt": 0}}')) == ["Dear coffee"]
    assert contents(ask("list", "--expired")) == ["Cheap tea"]
    assert [
        hit["memory"] for hit in ask("search", "tea", "--as-of", first["created_at"])["hits"]
    ] == [first]


def test_times_are_typed_and_shown_in_the_projects_zone(run):
    assert run("timezone", "pacific/honolulu").out == "Pacific/Honolulu\n"
    run("add", "The late ferry", "--occurred-at", "2024-03-01 23:30")
    run("add", "The regatta", "--occurred-at", "2024-03-01")
    listed = run("list", "--since", "2024-03-01", "--until", "2024-03-01").out
    assert listed.count("2024-03-01") == 2
    assert "2024-03-01 23:30 HST" in run("show", listed.splitlines()[-1].split()[0]).out
    assert run("timezone", "default").out == "UTC\n"


def test_a_projects_language(run):
    assert run("language", "french", "--user", "ada").out == "french\n"
    assert run("language").out == "english\n"
    assert run("language", "default", "--user", "ada").out == "english\n"


def test_a_conversation_and_a_user_are_deleted(run, ask, add):
    first, second, third = (add("Tea", "--user", "ada", "--thread", name) for name in "abc")
    add("Tea", "--user", "bob", "--thread", "a")
    assert ask("forget-thread", "a", "--user", "ada") == {"forgotten": [first]}
    assert run("purge-thread", "b", "--user", "ada").code == run("purge-user", "ada").code == 1
    assert ask("purge-thread", "b", "--user", "ada", "--yes")["erased"] == [second]
    assert set(ask("purge-user", "ada", "--yes")["erased"]) == {first, third}
    assert [each["user"] for each in ask("projects")] == ["bob"]


@pytest.mark.parametrize("part", [["--user", "ada"], ["--captured"]])
@pytest.mark.parametrize(
    "command",
    [
        "purge --whole-project default --users --yes",
        "purge-user ada --yes",
        "export out --all",
        "import all.jsonl --all",
        "backup out",
        "reindex --language german",
    ],
)
def test_a_verb_that_goes_beyond_the_chosen_part_is_refused(run, ask, add, tmp_path, command, part):
    for options in [], ["--user", "ada"], ["--user", "bob"], ["--captured"]:
        add("Tea", *options)
    ask("export", "all.jsonl", "--all")
    before = ask("projects"), ask("language")
    result = run(*part, *command.split())
    assert (result.code, result.out) == (2, "")
    assert f"{part[0]} does not apply here" in result.err
    assert (ask("projects"), ask("language")) == before
    assert not (tmp_path / "out").exists()


def test_a_deletion_says_where_it_looked(run, add):
    add("Tea", "--project", "shop", "--user", "ada", "--thread", "t")
    assert run("forget-thread", "t").out == "forgot 0 memories in default\n"
    assert run("purge-thread", "t", "--yes").out == "erased 0 memories in default\n"
    assert run("purge-user", "ada", "--yes").out == "erased 0 memories in default/users/ada\n"
    erased = run("purge-user", "ada", "--yes", "--project", "shop").out
    assert erased == "erased 1 memory in shop/users/ada\n"
