import json

import attrs

import memtrove
from memtrove.transfer import export_memories, import_memories


def test_every_value_that_the_store_returns_becomes_json(store, other, task, tmp_path):
    edited = store.edit(task.id, toggle=[0], output="It uses PKCE", signal="coder")
    store.working_state.write("Halfway")
    session = other.sessions.activate("login")
    values = [
        *(edited, task, task.steps[0], session, session.working_state, session.signals[0]),
        *store.add_many([{"content": "Tea"}, {"content": ""}]),
        *(store.add("Coffee", expires_at="2001-01-01"), store.search("login"), store.stats()),
        *(store.context("login"), store.history(task.id)[0], store.archivist.audit()[0]),
        *(store.archivist.run(), store.limits, store.types["fact"], memtrove.Weights()),
        export_memories(store, tmp_path / "all.jsonl"),
        import_memories(store, tmp_path / "all.jsonl"),
        store.purge(task.id),
    ]
    for value in values:
        data = value.to_dict()
        assert json.loads(json.dumps(data)) == data
        assert {name for name in attrs.fields_dict(type(value)) if name[0] != "_"} <= set(data)


def test_times_enums_and_errors_are_plain(store, clock):
    good, bad = store.add_many([{"content": "Tea", "topics": ["drinks"]}, {"content": ""}])
    memory = good.to_dict()["data"]["memory"]
    assert (memory["created_at"], memory["topics"]) == (clock().isoformat(), ["drinks"])
    assert type(memory["visibility"]) is str
    error = {"type": "InvalidInput", "message": str(bad.error)}
    assert bad.to_dict() == {"index": 1, "data": None, "error": error, "ok": False}


def test_the_dict_is_a_copy(add):
    memory = add("Tea", metadata={"cups": [{"size": 1}]})
    memory.to_dict()["metadata"]["cups"][0]["size"] = 2
    assert memory.metadata == {"cups": [{"size": 1}]}
