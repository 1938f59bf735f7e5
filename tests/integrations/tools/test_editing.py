"""memory_edit and memory_forget."""

from datetime import UTC, datetime

import attrs
import pytest

TASK = "Ship login\n\n- [ ] callback\n- [x] design\n- [ ] tests\n"


@pytest.fixture
def task(store):
    return store.add(TASK, type="task", topics=["auth", "web"], macro_topics=["a", "b"]).memory


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"content": "Drop login"}, {"content": "Drop login", "steps": ()}),
        ({"type": "task_done"}, {"type": "task_done", "status": "done"}),
        ({"type": "result"}, {"type": "result", "status": None, "steps": ()}),
        ({"topics": ["SSO"]}, {"topics": ("sso",)}),
        ({"add_topics": ["sso"]}, {"topics": ("auth", "web", "sso")}),
        ({"remove_topics": ["web"]}, {"topics": ("auth",)}),
        ({"macro_topics": ["c"]}, {"macro_topics": ("c",)}),
        ({"add_macro_topics": ["c"]}, {"macro_topics": ("a", "b", "c")}),
        ({"remove_macro_topics": ["a"]}, {"macro_topics": ("b",)}),
        ({"ref": "12345678"}, {"topics": ("auth", "web", "12345678")}),
        ({"artifact": "1e45678"}, {"topics": ("auth", "web", "1e45678")}),
        ({"expires_at": "2025-02-01"}, {"expires_at": datetime(2025, 2, 2, tzinfo=UTC)}),
        ({"ephemeral": True}, {"expires_at": datetime(2025, 4, 1, tzinfo=UTC)}),
        ({"ephemeral": True, "expires_at": "never"}, {}),
        ({"set_status": "blocked"}, {"status": "blocked"}),
        ({"set_status": "done"}, {"status": "done", "type": "task_done"}),
        ({"domain": "acme/auth"}, {"domain": "acme/auth"}),
        ({"confidence": 0}, {"confidence": 0.0}),
        ({"pinned": True}, {"pinned": True}),
        ({"metadata": {"pr": [7]}}, {"metadata": {"pr": [7]}}),
        (
            {"content": "Shipped", "set_status": "review"},
            {"content": "Shipped", "steps": (), "status": "review"},
        ),
    ],
)
def test_an_argument_changes_its_field_and_no_other(call, store, task, changes, expected):
    result = call("edit", memory_id=task.id, **changes)
    assert result["memory_id"] == task.id
    assert store.get(task.id) == attrs.evolve(task, version=result["version"], **expected)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"toggle": [0, 1]}, "CALLBACK design tests"),
        ({"add_steps": ["docs"]}, "callback DESIGN tests docs"),
        ({"remove_steps": [0]}, "DESIGN tests"),
        ({"edit_step": {"index": 1, "text": "plan"}}, "callback PLAN tests"),
        (
            {"remove_steps": [0], "toggle": [2], "edit_step": {"index": 1, "text": "plan"}},
            "PLAN TESTS",
        ),
    ],
)
def test_steps(call, task, changes, expected):
    """In *expected*, a step in capitals is done."""
    steps = [
        {"index": index, "text": word.lower(), "done": word.isupper()}
        for index, word in enumerate(expected.split())
    ]
    assert call("edit", memory_id=task.id, **changes)["steps"] == steps
    assert call("get", memory_id=task.id)["steps"] == steps


def test_a_summary_is_set_and_cleared(call, store, task):
    call("edit", memory_id=task.id, set_summary="Half done")
    assert store.get(task.id).summary == "Half done"
    call("edit", memory_id=task.id, set_summary="")
    assert store.get(task.id).summary is None


def test_reopening_a_task_reverts_its_type(call, task):
    assert call("edit", memory_id=task.id, set_status="done")["type"] == "task_done"
    assert call("edit", memory_id=task.id, set_status="active")["type"] == "task"


def test_output_becomes_a_linked_fact(call, store, task):
    result = call("edit", memory_id=task.id, toggle=[0], output="The callback uses PKCE")
    fact = store.get(result["output_id"])
    assert (fact.type, fact.content) == ("fact", "The callback uses PKCE")
    assert (fact.sources, fact.topics) == ((task.id,), task.topics)


def test_if_version_makes_a_retried_toggle_safe(call, store, task):
    version = call("get", memory_id=task.id)["version"]
    toggle = {"memory_id": task.id, "toggle": [0], "if_version": version}
    call("edit", **toggle)
    assert "if_version" in call.refused("edit", **toggle)
    assert store.get(task.id).steps[0].done


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"content": "New", "toggle": [0]}, "cannot be combined"),
        ({"toggle": [3]}, "toggle"),
        ({"toggle": [True]}, "toggle"),
        ({"edit_step": {"index": 0}}, "edit_step"),
        ({"remove_topics": ["auth", "web"]}, "at least one"),
        ({"add_macro_topics": ["c", "d"]}, "macro_topics"),
        ({"toggle": [0], "output": "x" * 1001}, "output"),
        ({"signal": "coder", "collection": "me"}, "collection"),
        ({"content": '{"content": "New", "topics": ["a"]}'}, "serialized object"),
        ({"content": " {'content': 'New', 'pinned': True}\n"}, "serialized object"),
        ({"content": '[{"content": "New"}]'}, "serialized object"),
        ({"content": "{}"}, "serialized object"),
        ({"content": {"content": "New"}}, "content must be text"),
    ],
)
def test_a_refused_edit_changes_nothing(call, store, task, changes, named):
    assert named in call.refused("edit", memory_id=task.id, **changes)
    assert list(store.list()) == [task]


@pytest.mark.parametrize(
    "content",
    ["[draft] Ship it", "[1]", "{name} is replaced", '{"a": 1} is the body', "42", "[" * 5000],
    ids=lambda content: content[:20],
)
def test_text_that_only_resembles_an_object_is_kept(call, store, task, content):
    call("edit", memory_id=task.id, content=content)
    assert store.get(task.id).content == content


def test_a_signal_is_read_and_acknowledged(call, connect, store, task):
    coder = connect(store.view(agent="coder"))
    call("edit", memory_id=task.id, signal="coder", collection="atlas")
    (signal,) = coder("list", inbox=True)["results"]
    assert (signal["memory_id"], signal["sender"]) == (task.id, "planner")
    briefing = coder("activate", task="Anything")
    assert (briefing["signals"], briefing["unread_signals"]) == ([signal], 1)
    assert call.ids("list", inbox=True) == []

    coder("feedback", memory_id=task.id, verdict="acknowledged")
    assert coder.ids("list", inbox=True) == []
    assert "no unread signal" in coder.refused(
        "feedback", memory_id=task.id, verdict="acknowledged"
    )

    coder("edit", memory_id=task.id, signal="owner")
    assert call.ids("list", inbox=True) == [task.id]


def test_the_inbox_needs_an_agent_and_takes_no_filter(call, connect, store):
    assert "--agent" in connect(store.view(agent=None)).refused("list", inbox=True)
    assert "filters" in call.refused("list", inbox=True, types=["task"])


def test_forgetting_can_be_repeated_and_undone(call, task):
    for _ in range(2):
        assert call("forget", memory_id=task.id) == {"memory_id": task.id, "forgotten": True}
    assert call.ids("search", query="login") == []
    assert "forgotten" in call.refused("get", memory_id=task.id)
    assert call("forget", memory_id=task.id, undo=True)["forgotten"] is False
    assert call.ids("search", query="login") == [task.id]
