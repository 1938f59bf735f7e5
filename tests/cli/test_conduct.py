"""What holds for every verb: exit codes, harmless output, documentation."""

import json
import re
import sys
from pathlib import Path

import click
import pytest

from memtrove import MemoryStore
from memtrove.cli.exits import Exit
from memtrove.cli.passwords import without_passwords
from memtrove.cli.verbs import memtrove
from memtrove.testing import HashEmbedder

MANUAL = (Path(__file__).parents[2] / "docs" / "cli.md").read_text(encoding="utf-8")
HOSTILE = "[red]x[/] :smile: \x1b]0;t\x07\x1b[2J\x9b\r\u202e"

EXAMPLES = {
    "add": ["{text}"],
    "edit": ["{id}", "--add-topic", "{text}2"],
    "forget": ["{id}"],
    "restore": ["{id}"],
    "purge": ["{id}"],
    "search": ["smile"],
    "recall": ["smile"],
    "list": [],
    "entities": [],
    "show": ["{id}"],
    "history": ["{id}"],
    "context": ["smile"],
    "task steps": ["{id}"],
    "task add": ["{id}", "step"],
    "task toggle": ["{id}", "0"],
    "task edit": ["{id}", "0", "step"],
    "task remove": ["{id}", "0"],
    "state read": [],
    "state write": ["{text}"],
    "state undo": [],
    "state clear": [],
    "state path": [],
    "inbox list": [],
    "inbox ack": ["{id}"],
    "stats": [],
    "add-messages": ['[{{"role": "user", "content": "Hello"}}]', "--thread", "{text}"],
    "projects": [],
    "profile": [],
    "threads": [],
    "forget-thread": ["{text}"],
    "purge-thread": ["{text}"],
    "purge-user": ["{text}"],
    "language": [],
    "timezone": [],
    "token create": [],
    "token list": [],
    "token revoke": ["{token}"],
    "audit": [],
    "archivist": [],
    "reindex": [],
    "backup": ["{folder}/copy"],
    "import": ["{folder}/users.json"],
    "export": ["{folder}/out.jsonl"],
}


def commands(group=memtrove, path=()):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))
        else:
            yield " ".join((*path, name)), command


@pytest.fixture
def example(run, tmp_path):
    """Runs a verb on a store whose every name and text would upset a terminal."""
    with MemoryStore.open(project=HOSTILE, agent=HOSTILE, embedder=None) as store:
        names = dict.fromkeys(["topics", "author", "domain", "key", "thread"], HOSTILE)
        task = f"{HOSTILE}\n- [ ] {HOSTILE}"
        id = store.add(task, type="task", metadata={HOSTILE: HOSTILE}, **names).memory.id
        store.add(HOSTILE, type="note")
        store.edit(id, signal=HOSTILE)
        store.working_state.write(f"Before {HOSTILE}")
        store.working_state.write(HOSTILE)
    (tmp_path / "users.json").write_text(json.dumps([{"memory": "Tea", "user_id": HOSTILE}]))

    def example(verb, *more):
        who = "--project", HOSTILE, "--agent", HOSTILE
        values = {"id": id, "text": HOSTILE, "folder": tmp_path}
        if verb.startswith("token"):
            values["token"] = json.loads(run(*who, "token", "create", "--json").out)["id"]
        args = [each.format(**values) for each in EXAMPLES[verb]]
        return run(*who, *verb.split(), *args, *more, stdin=b"y\n")

    return example


def test_every_verb_has_an_example():
    tested_apart = "serve", "ui", "setup", "doctor", "hook", "off", "on", "share"
    assert dict(commands()).keys() == {*EXAMPLES, *tested_apart}


@pytest.mark.parametrize("verb", EXAMPLES)
def test_json_is_one_document(example, verb):
    result = example(verb, "--json")
    assert result.code == 0, result.err
    assert isinstance(json.loads(result.out), dict | list)
    assert result.out.isascii()


@pytest.mark.parametrize("verb", EXAMPLES)
def test_stored_text_stays_text(example, verb):
    result = example(verb)
    assert result.code == 0, result.err
    assert not re.search("[\x1b\x07\x9b\r\u202e😄]", result.out + result.err)
    if verb in ("search", "recall", "list", "history", "task steps", "inbox list", "import"):
        assert "[red]x[/]" in result.out
        assert max(map(len, result.out.splitlines())) <= 80


def test_errors_that_quote_text_are_harmless(run):
    for args in [HOSTILE], ["list", f"--{HOSTILE}"], ["import", HOSTILE], ["show", HOSTILE]:
        result = run(*args)
        assert result.err.startswith("Error: ")
        assert not re.search("[\x1b\x07\x9b\r\u202e]", result.err)


@pytest.mark.parametrize(("name", "command"), list(commands()))
def test_each_command_and_option_is_documented(name, command):
    assert command.help
    assert f"`{name}`" in MANUAL.partition("## Verbs")[2]
    for option in command.params:
        if isinstance(option, click.Option) and not option.hidden:
            assert re.search(rf"{option.opts[0]}(?![\w-])", MANUAL), option.opts


def test_each_exit_code_is_documented():
    assert re.findall(r"^\| (\d+) \|", MANUAL, re.MULTILINE) == [str(int(code)) for code in Exit]


@pytest.mark.parametrize(
    ("args", "code", "cause"),
    [
        (["add", " "], 2, "content is blank"),
        (["add", "bad \udcff byte"], 2, "not text in UTF-8"),
        (["add", "x", "--type", "nope"], 2, "type 'nope' is unknown"),
        (["add", "x", "--confidence", "nan"], 2, "confidence"),
        (["add", "x", "--metadata", "{"], 2, "--metadata"),
        (["add", "x", "--metadata", "[" * 100_000], 2, "--metadata"),
        (["add", "x", "--metadata", "[1]"], 2, "metadata"),
        (["list", "--since", "last week"], 2, "since"),
        (["list", "--project", ""], 2, "project is blank"),
        (["search", "x", "--limit", "0"], 2, "limit"),
        (["serach", "x"], 2, "serach"),
        (["edit", "{id}"], 2, "Name a change"),
        (["purge"], 2, "--whole-project"),
        (["inbox", "list"], 2, "--agent"),
        (["import", "no such file"], 2, "no such file cannot be read"),
        (["export", "-", "--json"], 2, "name a file"),
        (["show", "nothing"], 3, "no memory 'nothing'"),
        (["show", "{id}", "--project", "other"], 3, "no memory"),
        (["edit", "{id}", "--pinned", "--if-version", "7"], 4, "version"),
        (["list", "--store", f"{__file__}/store"], 5, "test_conduct.py"),
    ],
)
def test_a_mistake_gets_a_line_and_a_code(run, add, args, code, cause):
    id = add("Tea")
    result = run(*(id if each == "{id}" else each for each in args))
    assert (result.code, result.out) == (code, "")
    assert re.match(f"Error: .*{cause}", result.err)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_standard_input_as_shells_send_it(ask, encoding):
    added = ask("add", "-", stdin="Thé\nà 4\r\n".encode(encoding))
    assert added["memory"]["content"] == "Thé\nà 4"


def test_utf8_arguments_are_understood_in_an_ascii_locale(ask):
    assert ask("add", "Zo\udcc3\udcab")["memory"]["content"] == "Zoë"


def test_standard_input_that_is_no_text_is_refused(run):
    assert "not text in UTF-8" in run("add", "-", stdin=b"Th\xe9").err


@pytest.mark.parametrize(
    "location",
    [
        "postgresql://me:s3cret@db/x",
        "postgresql://me:s3cret@w/ith@db/x",
        "postgresql://me@db/x?sslmode=require&password=s3cret",
        "host=db password='s3cret word'",
    ],
)
def test_passwords_are_starred(location):
    message = without_passwords(f"Cannot open {location}.", [location])
    assert "s3cret" not in message
    assert "db" in message


def test_a_url_in_the_wrong_place_keeps_its_password(run):
    result = run("nosuch://me:s3cret@db/x", "list")
    assert "nosuch://me:***@db/x" in result.err


def test_remedies_are_given_in_the_commands_own_terms(run, add):
    theirs = add("Tea", "--project", "b")
    assert "--project P" in run("forget", theirs, "--also-read", "b").err
    assert "--agent A" in run("add", "Tea", "--visibility", "agent").err
    assert "starts with a dash" in run("add", "- [ ] step").err
    assert run("add", "--type", "task", "--", "- [ ] step").code == 0
    with MemoryStore.open(embedder=HashEmbedder()) as store:
        store.add("Rye")
    assert "reindex --embedder" in run("list", "--embedder", "another/model").err


def test_a_closed_stream_is_no_error_and_spills_into_no_other(run, add, monkeypatch):
    add("Tea")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", None)
        assert run("show", "nothing").out == ""
        patch.setattr(sys, "stdout", None)
        assert run("list").code == 0
