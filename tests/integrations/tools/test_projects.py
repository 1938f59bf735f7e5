"""What a server may read and write outside its own project."""

import pytest


@pytest.fixture
def call(connect, store):
    return connect(store.view(also_reads=["me"]), allow_projects=["docs"])


def add(store, project, content="Prefer tabs"):
    return store.view(project=project).add(content).memory.id


def by_id(id):
    return {
        "edit": {"memory_id": id, "pinned": True},
        "feedback": {"memory_id": id, "verdict": "used"},
        "forget": {"memory_id": id},
    }


@pytest.mark.parametrize("project", ["me", "secret"])
def test_writing_elsewhere_has_to_be_allowed(call, store, project):
    assert "--allow-project" in call.refused("write", content="Hello", project=project)
    assert not list(store.view(project=project).list())


def test_a_memory_in_an_allowed_project_is_reached_by_id(call, store):
    id = call("write", content="The guide is in Markdown", project="docs")["memory_id"]
    docs = store.view(project="docs")
    assert call("get", memory_id=id)["project"] == "docs"
    call("edit", memory_id=id, add_topics=["guide"], signal="owner")
    assert docs.get(id).topics == ("guide",)
    assert call.ids("list", inbox=True) == [id]
    call("feedback", memory_id=id, verdict="acknowledged")
    assert docs.inbox.list() == []
    call("feedback", memory_id=id, verdict="used", session_id=call.session()["session_id"])
    assert docs.history(id)[-1].kind == "used"
    call("forget", memory_id=id)
    assert not list(docs.list())
    call("forget", memory_id=id, undo=True)
    summary = call("consolidate", memory_ids=[id], content="Markdown")
    assert docs.get(summary["memory_id"]).sources == (id,)


def test_an_allowed_project_is_searched_only_when_named(call, store):
    own, mine, docs = (add(store, name, f"Tabs in {name}") for name in ("atlas", "me", "docs"))
    assert set(call.ids("search", query="tabs")) == set(call.ids("list")) == {own, mine}
    for project, id in (("atlas", own), ("me", mine), ("docs", docs)):
        assert call.ids("search", query="tabs", project=project) == [id]
        assert call.ids("list", project=project) == [id]
    assert "different projects" in call.refused("consolidate", memory_ids=[own, docs], content="x")


def test_a_project_that_is_only_read_cannot_be_changed(call, store):
    id = add(store, "me")
    assert call("get", memory_id=id)["content"] == "Prefer tabs"
    for tool, arguments in by_id(id).items():
        assert "--allow-project" in call.refused(tool, **arguments)
    assert len(store.view(project="me").history(id)) == 1


def test_any_other_project_is_out_of_reach(call, store):
    id = add(store, "secret")
    reads = {"get": {"memory_id": id}, "consolidate": {"memory_ids": [id], "content": "Tabs"}}
    for tool, arguments in (by_id(id) | reads).items():
        message = call.refused(tool, **arguments)
        assert "no memory" in message
        assert "secret" not in message
    assert "--also-read" in call.refused("search", query="tabs", project="secret")
    assert "--also-read" in call.refused("list", project="secret")
