"""memory_remember, memory_write and memory_consolidate."""

from datetime import UTC, datetime

import pytest

FACT = "Atlas credentials expire after 45 minutes"


def test_remember_one_claim(call, store, clock):
    session = call.session()
    result = call(
        "remember", **session, content=FACT, type="fact", occurred_at="2024-08-26T11:30:00+02:00"
    )
    (memory,) = store.list()
    (event,) = store.history(memory.id)
    assert result == {
        "stored": True,
        "memory_id": memory.id,
        "disposition": "created",
        "type": "fact",
        "scope": "project:atlas",
        "source_event_id": event.id,
        "similar": [],
    }
    assert (memory.content, event.session_id) == (FACT, session["session_id"])
    assert memory.occurred_at == datetime(2024, 8, 26, 9, 30, tzinfo=UTC)
    assert memory.created_at == clock()


def test_a_repeat_is_matched_and_a_near_one_is_only_pointed_out(call):
    session = call.session()
    first, again, near = (
        call("remember", **session, content=content, type="fact")
        for content in (FACT, f" {FACT} ", FACT.replace("45", "30"))
    )
    assert (again["disposition"], again["memory_id"]) == ("matched", first["memory_id"])
    assert near["disposition"] == "created"
    assert near["similar"] == [{"memory_id": first["memory_id"], "content": FACT}]


@pytest.mark.parametrize(
    ("bad", "named"),
    [
        ({"content": "No type"}, "type"),
        ({"type": "fact"}, "content"),
        ({"content": " ", "type": "fact"}, "content"),
        ({"content": 7, "type": "fact"}, "content"),
        ({"content": "x", "type": "rumour"}, "rumour"),
        ({"content": "x", "type": "procedure"}, "verified"),
        ({"content": "x", "type": "fact", "scope": "project:b"}, "scope"),
        ({"content": "x", "type": "fact", "occurred_at": "noon"}, "occurred_at"),
        ("just text", "mapping"),
        (None, "mapping"),
    ],
)
def test_one_malformed_entry_fails_alone(call, store, bad, named):
    dated = {"content": "We chose PKCE", "type": "decision", "occurred_at": "2024-01-02T00:00:00Z"}
    batch = [{"content": FACT, "type": "fact"}, bad, dated]
    results = call("remember", **call.session(), memories=batch)["results"]
    assert [(each["index"], each["ok"]) for each in results] == [(0, True), (1, False), (2, True)]
    assert named in results[1]["error"]
    assert [set(each) - {"index", "ok"} for each in results] == [{"data"}, {"error"}, {"data"}]
    assert results[0]["data"]["disposition"] == "created"
    assert store.get(results[2]["data"]["memory_id"]).occurred_at.date().isoformat() == "2024-01-02"
    assert store.stats().memories == 2


ENTRY = {"content": FACT, "type": "fact"}


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({}, "content"),
        ({"content": FACT}, "type"),
        ({"content": FACT, "memories": [ENTRY]}, "not both"),
        ({"type": "fact", "memories": [ENTRY]}, "not both"),
        ({"occurred_at": "2024-01-01", "memories": [ENTRY]}, "not both"),
        ({"memories": []}, "at least one"),
        ({"memories": ENTRY}, "list"),
        ({"memories": [ENTRY] * 201}, "200"),
        (ENTRY | {"scope": "project:other"}, "project:atlas"),
        (ENTRY | {"scope": None}, "scope"),
        (ENTRY | {"session_id": None}, "session_id"),
        (ENTRY | {"session_id": "unknown"}, "activate"),
        ({"memories": [ENTRY], "session_id": "unknown"}, "activate"),
    ],
)
def test_remember_refuses(call, store, arguments, named):
    assert named in call.refused("remember", **call.session() | arguments)
    assert not list(store.list())


def test_write_has_defaults_for_all_but_content(call, store):
    result = call("write", content=FACT)
    (memory,) = store.list()
    assert result["memory_id"] == memory.id
    assert result["result"] == f"Created memory {memory.id}."
    assert (memory.type, memory.visibility, memory.project) == ("memory", "project", "atlas")
    assert (memory.topics, memory.confidence) == ((), 1.0)


def test_write_takes_every_argument(call, store):
    old = store.add(FACT).memory
    result = call(
        "write",
        content="Credentials now last an hour",
        entry_type="doc",
        scope="project",
        project="atlas",
        tags=["Auth", "tokens"],
        confidence=0.4,
        domain="acme/auth",
        supersedes=[old.id],
    )
    new = store.get(result["memory_id"])
    assert (new.type, new.topics, new.confidence) == ("doc", ("auth", "tokens"), 0.4)
    assert new.domain == "acme/auth"
    assert store.get(old.id).superseded_by == new.id


def test_every_type_that_add_takes_is_accepted(connect, open_store):
    store = open_store("memory://", types={"recipe": 30})
    call = connect(store)
    session = call.session()
    for name in {*store.types, "instruction"} - {"procedure"}:
        expected = store.add(f"Added as {name}", type=name).memory.type
        written = call("write", content=f"Written as {name}", entry_type=name)
        assert store.get(written["memory_id"]).type == expected
        assert call("remember", **session, content=f"Said as {name}", type=name)["type"] == expected


def test_a_directive_is_always_certain(call, store):
    result = call("write", content="Never force-push", entry_type="directive", confidence=0.2)
    assert store.get(result["memory_id"]).confidence == 1.0


def test_scope_agent_is_private(call, connect, store):
    id = call("write", content=FACT, scope="agent")["memory_id"]
    other = connect(store.view(agent="coder"))
    assert call.ids("search", query="credentials") == [id]
    assert other.ids("search", query="credentials") == []
    assert "no memory" in other.refused("get", memory_id=id)


def test_scope_agent_needs_an_agent(connect, store):
    message = connect(store.view(agent=None)).refused("write", content=FACT, scope="agent")
    assert "scope 'agent'" in message
    assert "--agent" in message


@pytest.mark.parametrize(
    "argument",
    [
        {"entry_type": "rumour"},
        {"scope": "world"},
        {"tags": [1]},
        {"confidence": 2},
        {"project": 1},
    ],
)
def test_write_errors_use_the_callers_names(call, argument):
    assert next(iter(argument)) in call.refused("write", content=FACT, **argument)


def test_a_look_alike_can_be_superseded(call):
    old = call("write", content="The staging database listens on port 5433")
    new = call("write", content="The staging database listens on port 5434")
    call("edit", memory_id=new["memory_id"], supersedes=[new["similar"][0]["memory_id"]])
    assert call("get", memory_id=old["memory_id"])["superseded_by"] == new["memory_id"]


def test_consolidate(call, store):
    ids = [store.add(text).memory.id for text in ("Login uses PKCE", FACT)]
    result = call("consolidate", memory_ids=ids, content="Login: PKCE, 45 minutes")
    summary = store.get(result["memory_id"])
    assert (summary.type, list(summary.sources), result["sources"]) == ("summary", ids, ids)
    assert "memory_ids is empty" in call.refused("consolidate", memory_ids=[], content="Nothing")
