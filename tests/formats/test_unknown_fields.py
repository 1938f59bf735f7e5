"""Fields that a newer version stored survive this version's edits."""

import json

import attrs
import pytest

from memtrove import protocols
from memtrove.protocols import PutItem, Record
from memtrove.store import handle_of
from memtrove.testing import HashEmbedder
from memtrove.testing.contract.samples import put


def as_stored(store, id):
    return json.loads(protocols.dumps(handle_of(store).find(id, hidden=None)))


def add_fields(store, item, **fields):
    data = {**item.data, **fields}
    handle_of(store).storage.commit([PutItem(attrs.evolve(item, data=data))])


@pytest.mark.parametrize(
    "change",
    [
        lambda store, id: store.edit(id, content="The port is 5434", metadata={}),
        lambda store, id: store.add("The port is 5434", key="port"),
        lambda store, id: store.feedback(id, "used"),
        lambda store, id: store.restore(store.forget(id).id),
        lambda store, id: store.reindex(language="german"),
    ],
    ids=["edit", "key", "feedback", "forget", "reindex"],
)
def test_in_a_record(store, change):
    id = store.add("The port is 5433", key="port", metadata={"dropped": 1}).memory.id
    data = as_stored(store, id) | {"rank": [1, {"of": 3}]}
    data["memory"]["mood"] = {"calm": None}
    newer = protocols.loads(json.dumps(data), Record)
    handle_of(store).storage.commit([attrs.evolve(put("any"), record=newer, expected=1)])
    store.reindex()
    change(store, id)
    data = as_stored(store, id)
    assert (data["rank"], data["memory"]["mood"]) == ([1, {"of": 3}], {"calm": None})
    assert data["memory"].get("metadata", {}) == store.get(id).metadata


def test_in_the_settings(location, open_store):
    store = open_store(location, types={"recipe": 10})
    store.add("The first vector")

    def settings():
        return handle_of(store).storage.items("", "settings")[0]

    data = settings().data
    model, types = data["model"] | {"build": 7}, {"recipe": data["types"]["recipe"] | {"icon": 1}}
    add_fields(store, settings(), quota=5, model=model, types=types)
    store.reindex(language="german")
    assert [settings().data[name] for name in ("quota", "model", "types")] == [5, model, types]
    store.reindex(HashEmbedder(8))
    assert settings().data["quota"] == 5
    assert "build" not in settings().data["model"]


def test_in_a_session_and_the_working_state(store):
    session = store.sessions.activate("Fix the login")
    store.working_state.write("First")
    for item in handle_of(store).storage.items(store.project):
        add_fields(store, item, colour="red")
    session.commit("success")
    store.working_state.write("Second")
    items = handle_of(store).storage.items(store.project)
    assert [(item.version, item.data["colour"]) for item in items] == [(3, "red")] * 2
