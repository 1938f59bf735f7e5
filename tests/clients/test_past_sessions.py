"""Importing transcripts. Each is made up here, in the shape that its client writes."""

import hashlib
import json
from datetime import UTC, datetime

import pytest

from tests.git import git

TOKEN = "ghp_" + "q7Zp2LmX9" * 4
ASKED, ANSWERED = "Why is the mailer slow?", "The mailer opens a connection for each letter."
TURN = [("user", ASKED), ("assistant", ANSWERED)]
LONG_AGO = "2020-05-06T07:08:09Z"


def now():
    return datetime.now(UTC).isoformat()


def claude(folder, said, session="one"):
    """Each message is an author, a content, and perhaps further fields."""
    for n, (author, content, *more) in enumerate(said):
        common = {"sessionId": session, "cwd": str(folder), "uuid": f"u{n}", "timestamp": LONG_AGO}
        message = {"role": author, "content": content}
        yield common | {"parentUuid": f"u{n - 1}", "type": author, "message": message} | dict(*more)


def codex(folder, said, session="one", **meta):
    yield {"type": "session_meta", "payload": {"id": session, "cwd": str(folder), **meta}}
    for author, text in [("user", "# AGENTS.md instructions for here"), *said]:
        item = {
            "type": "message",
            "role": author,
            "content": [{"type": "input_text", "text": text}],
        }
        yield {"timestamp": LONG_AGO, "type": "response_item", "payload": item}
        if (author, text) in said:
            event = {"type": f"{'user' if author == 'user' else 'agent'}_message", "message": text}
            yield {"timestamp": LONG_AGO, "type": "event_msg", "payload": event}


def gemini(folder, said, session="one", **meta):
    digest = hashlib.sha256(str(folder).encode()).hexdigest()
    yield {"sessionId": session, "projectHash": digest, **meta}
    for n, (author, text) in enumerate(said):
        kind = "user" if author == "user" else "gemini"
        for content in text[:3], [{"text": "Hmm", "thought": True}, {"text": text}]:
            yield {"id": f"m{n}", "timestamp": LONG_AGO, "type": kind, "content": content}


PLACES = {
    claude: ".claude/projects/any/{}.jsonl",
    codex: ".codex/sessions/2020/05/06/rollout-{}.jsonl",
    gemini: ".gemini/tmp/any/chats/session-{}.jsonl",
}


@pytest.fixture
def save(home):
    def save(records, client=claude, name="one"):
        (path := home / PLACES[client].format(name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{json.dumps(each)}\n" for each in records))
        return path

    return save


@pytest.fixture
def take(inside, shop):
    return lambda *args: inside(shop, "import", *args or ["--sessions"])


@pytest.mark.parametrize("client", PLACES)
def test_each_side_is_stored_once_and_given_later(shop, save, take, inside, ask, client):
    said = [*TURN, ("user", f"Use {TOKEN} <private>of Ada</private>")]
    path = save(client(shop, said), client)
    assert take(path, "--dry-run")["added"] == take(path, "--secrets", "keep")["added"] == 3
    stored = inside(shop, "--captured", "list")[::-1]
    masked = ("user", "Use [masked GitHub token] [private]")
    assert [(m["author"], m["content"]) for m in stored] == [*TURN, masked]
    assert {m["occurred_at"][:19] for m in stored} == {LONG_AGO[:19]}
    save(client(shop, [*said, ("assistant", "Done")]), client)
    assert [(r["added"], r["already_there"]) for r in (take(), take())] == [(1, 3), (0, 4)]
    assert ANSWERED in ask(ASKED, session_id="new")


def test_claude_codes_own_records_are_left_out(shop, save, take, captured):
    said = [
        ("user", "Caveat", {"isMeta": True}),
        ("user", "<command-name>/clear</command-name><command-args></command-args>"),
        ("user", "Rewound", {"parentUuid": "u1"}),
        ("assistant", "Rewound too"),
        ("user", f"<system-reminder>x</system-reminder>{ASKED}", {"parentUuid": "u1"}),
        ("assistant", [{"type": "thinking", "thinking": "Hmm"}, {"type": "tool_use", "input": {}}]),
        ("user", [{"type": "tool_result", "content": "Output"}]),
        ("user", "A subagent's task", {"isSidechain": True}),
        ("user", "A summary", {"isCompactSummary": True}),
        ("assistant", "Overloaded", {"isApiErrorMessage": True}),
        ("assistant", [{"type": "text", "text": ANSWERED}]),
        ("user", "[Request interrupted by user]"),
    ]
    assert take(save([{"type": "new kind"}, *claude(shop, said)]))["problems"] == []
    assert captured()[::-1] == TURN


def test_what_was_rewound_or_a_subagents_is_left_out(shop, save, take, captured):
    said = [*TURN, ("user", "Rewound"), ("assistant", "Rewound too")]
    back = {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}}
    take(save([*codex(shop, said), back], codex))
    take(save([*gemini(shop, said, "two"), {"$rewindTo": "m2"}], gemini))
    take(save(codex(shop, said, "three", source={"subagent": "review"}), codex))
    take(save(gemini(shop, said, "four", kind="subagent"), gemini))
    assert captured()[::-1] == TURN * 2


def test_a_pipe_a_folder_and_a_cut_file_are_read(run, shop, save, captured):
    options = "import", "--project-from-repo", "--directory", shop
    path = save(claude(shop, [*TURN, ("user", "Cut short")]))
    result = run(*options, "-", stdin=path.read_bytes()[:-9])
    assert (result.code, captured()[::-1]) == (1, TURN)
    assert "standard input:3: " in result.err
    assert "1 added, 2 already there" in run(*options, path.parent).out
    assert "--sync is not for transcripts" in run(*options, path, "--sync").err
    assert "holds no transcript" in run(*options, shop, "--format", "transcript").err
    assert run(*options).code == run(*options, path, "--sessions").code == 2


@pytest.mark.parametrize("client", PLACES)
def test_only_this_repositorys_sessions_are_found(run, shop, blog, save, captured, client):
    git(shop, "commit", "--allow-empty", "-m", "Start")
    git(shop, "worktree", "add", shop.parent / "second")
    folders = shop, shop.parent / "second", blog, shop.parent / "shop-gone", shop.parent
    for each in folders:
        save(client(each, [("user", each.name)], each.name), client, each.name)
    assert run("import", "--sessions", "--directory", shop).code == 0
    assert sorted(text for _, text in captured()) == ["second", "shop"]


@pytest.mark.parametrize("answer", [ANSWERED, f"Let me look.{ANSWERED}"])
@pytest.mark.parametrize("then", ["keep", "forget", "purge", "purge all"])
def test_what_capture_has_had_adds_nothing(store, shop, inside, hook, save, take, answer, then):
    hook("UserPromptSubmit", "--capture", prompt=ASKED)
    hook("Stop", "--capture", last_assistant_message=answer)
    for memory in inside(shop, "--captured", "list") if then in ("forget", "purge") else ():
        inside(shop, "--captured", then, memory["id"], *["--yes"] * (then == "purge"))
    if then == "purge all":
        store.purge_project(store.project)
    save(claude(shop, [TURN[0], ("assistant", "Let me look."), TURN[1]]))
    report = take()
    assert (report["added"], bool(report["notes"])) == (0, then != "keep")
    assert take("--sessions", "--restore-purged")["added"] == (3 if "purge" in then else 0)


def test_what_is_said_after_a_projects_purge_is_imported(store, shop, hook, save, take):
    hook("UserPromptSubmit", "--capture", prompt=ASKED)
    store.purge_project(store.project)
    save(claude(shop, [TURN[0], ("user", "Afterwards", {"timestamp": now()})]))
    assert take()["added"] == 1


@pytest.mark.parametrize("how", ["forget", "purge"])
def test_the_echo_of_a_withdrawn_memory_stays_out(store, shop, ask, save, take, captured, how):
    id = store.add(ANSWERED).memory.id
    notes = {"type": "attachment", "attachment": {"content": [ask(ASKED)]}}
    getattr(store, how)(id)
    take(save([notes, *claude(shop, TURN)]))
    assert captured() == TURN[:1]


def test_what_was_said_while_off_stays_out(shop, inside, hook, save, take, captured, monkeypatch):
    said = [("user", "Before", {"timestamp": now()})]
    inside(shop, "off")
    said += [("user", "While off", {"timestamp": now()})]
    inside(shop, "on")
    said += [(author, "After", {"timestamp": now()}) for author in ("assistant", "user")]
    save(claude(shop, said))
    with monkeypatch.context() as run:
        run.setenv("MEMTROVE_OFF", "1")
        hook("SessionStart", session_id="quiet")
    save(claude(shop, TURN, "quiet"), name="quiet")
    assert take()["notes"] == ["Left out: 4 messages said while the hooks were off."]
    assert captured() == [("user", "After"), ("user", "Before")]


@pytest.mark.parametrize(
    ("options", "typed", "stored"), [(["--yes"], b"y\n", 0), ([], b"y\nn\n", 0), ([], b"y\ny\n", 2)]
)
def test_setup_offers_the_import(run, shop, save, captured, monkeypatch, options, typed, stored):
    save(claude(shop, TURN))
    monkeypatch.chdir(shop)
    result = run("setup", "claude", *options, stdin=typed)
    assert (result.code, len(captured())) == (0, stored)
    assert ("import --sessions" in result.err) == (not stored)
