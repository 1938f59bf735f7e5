"""memory_activate, memory_feedback, memory_commit and memory_workingstate."""

import pytest


def test_activate_briefs_the_agent(call, store):
    id = store.add("The login times out after an hour").memory.id
    store.working_state.write("Halfway through the callback")
    briefing = call("activate", task="Fix the login")
    assert store.sessions.get(briefing["session_id"]).task == "Fix the login"
    assert briefing["scope"] == "project:atlas"
    assert id in briefing["context"]
    assert briefing["working_state"] == "Halfway through the callback"
    assert call("activate", task="Fix the login", budget=0)["context"] == ""


@pytest.mark.parametrize(
    ("arguments", "type"),
    [
        ({"outcome": "success", "verified": True, "steps": ["Raise the timeout"]}, "procedure"),
        ({"outcome": "failure", "steps": ["Raise the timeout"]}, "warning"),
        ({"outcome": "success", "steps": ["Raise the timeout"]}, None),
        ({"outcome": "partial"}, None),
    ],
)
def test_commit_closes_the_session(call, store, arguments, type):
    session = call.session()
    result = call("commit", session_id=session["session_id"], **arguments)
    assert (result["stored"], result.get("type")) == (type is not None, type)
    assert [memory.id for memory in store.list()] == ([result["memory_id"]] if type else [])
    assert "closed" in call.refused("remember", **session, content="Late", type="fact")


def test_feedback_counts_once_in_a_session(call, store):
    id, session_id = store.add("Deploy on Friday").memory.id, call.session()["session_id"]
    for verdict in ("used", "used", "irrelevant"):
        call("feedback", memory_id=id, verdict=verdict, session_id=session_id)
    assert [event.kind for event in store.history(id)] == ["created", "used", "irrelevant"]


def test_stale_feedback_stores_the_replacement(call, store):
    id = store.add("Deploy on Friday").memory.id
    result = call("feedback", memory_id=id, verdict="stale", replacement="Deploy on Monday")
    assert store.get(result["superseded_by"]).content == "Deploy on Monday"
    assert "acknowledged" in call.refused("feedback", memory_id=id, verdict="seen")


def test_the_working_state_is_read_written_and_cleared(call):
    assert call("workingstate") == {"action": "read", "content": ""}
    written = call("workingstate", action="write", content="# Login\nNext: tests")
    assert written["expires_at"] == "2025-01-08T00:00:00+00:00"
    assert call("workingstate", action="read")["content"] == "# Login\nNext: tests"
    assert call.ids("search", query="login tests") == call.ids("list") == []
    call("workingstate", action="clear")
    assert call("workingstate")["content"] == ""


def test_the_working_state_lapses(call, clock):
    call("workingstate", action="write", content="Halfway")
    clock.advance(days=7)
    assert call("workingstate")["content"] == ""


def test_the_working_state_can_be_edited_as_a_file(connect, open_store, folder_location):
    store = open_store(folder_location)
    call = connect(store)
    call("workingstate", action="write", content="Halfway")
    store.working_state.path.write_text("Nearly there")
    assert call("workingstate")["content"] == "Nearly there"
    store.working_state.path.write_text("too long to read " * 9_000)
    call("workingstate", action="write", content="Short again")
    assert call("workingstate")["content"] == "Short again"


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"action": "write"}, "no content"),
        ({"content": "Meant to be written"}, "'write'"),
        ({"action": "clear", "content": "Meant to be written"}, "'write'"),
        ({"action": "delete"}, "read, write, clear"),
    ],
)
def test_an_unclear_working_state_call_keeps_the_note(call, store, arguments, named):
    store.working_state.write("Halfway")
    assert named in call.refused("workingstate", **arguments)
    assert store.working_state.read().content == "Halfway"


def test_the_working_state_names_its_author_and_an_overwrite_is_undone(call, connect, store):
    coder = connect(store.view(agent="coder"))
    assert "replaced" not in call("workingstate", action="write", content="The plan")
    assert coder("activate", task="Go on")["working_state_author"] == "planner"
    assert coder("workingstate", action="write", content="Code")["replaced"]["author"] == "planner"
    assert call("workingstate")["author"] == "coder"
    undone = coder("workingstate", action="undo")
    assert (undone["content"], undone["author"]) == ("The plan", "planner")
