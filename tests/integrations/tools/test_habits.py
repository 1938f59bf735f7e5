"""Calls as models and clients really make them: fillers, other names, shortened ids."""

import attrs
import jsonschema
import pytest

from memtrove.projects.personal import PERSONAL

FILLERS = {"string": "", "array": [], "object": {}, "integer": 0, "number": 0, "boolean": False}


@pytest.fixture
def memory(store):
    """A task with something to lose in every field."""
    return store.add(
        "Ship login\n- [ ] callback\n\n## Summary\nHalf done",
        type="task",
        topics=["auth"],
        macro_topics=["web"],
        domain="acme/auth",
        confidence=0.8,
        pinned=True,
        metadata={"pr": 7},
        expires_at="2026-01-01",
    ).memory


def optional(tool):
    schema = tool.input_schema
    return {k: v for k, v in schema["properties"].items() if k not in schema["required"]}


def filled_in(call, name):
    schemas = optional(call.definitions()[f"memory_{name}"])
    return {argument: FILLERS[schema["type"][0]] for argument, schema in schemas.items()}


def test_every_optional_argument_is_nullable(call):
    for tool in call.definitions().values():
        for schema in optional(tool).values():
            jsonschema.validate(None, schema)


@pytest.mark.parametrize("blank", [None, "", [], {}], ids=repr)
def test_every_tool_takes_blanks_as_not_given(call, store, memory, blank):
    valid = {"memory_id": memory.id, "memory_ids": [memory.id], "outcome": "partial"}
    valid |= {"verdict": "irrelevant"}
    for name, tool in call.definitions().items():
        name, given = name.removeprefix("memory_"), valid | call.session()
        meant = {each: given.get(each, "login") for each in tool.input_schema["required"]}
        meant |= {"content": "Hello", "type": "fact"} if name == "remember" else {}
        call(name, **dict.fromkeys(optional(tool), blank) | meant)
        if name == "forget":
            store.restore(memory.id)
    now = store.get(memory.id)
    assert now == attrs.evolve(memory, version=now.version)


def test_a_model_that_fills_in_an_edit_loses_nothing(call, store, memory):
    fillers = filled_in(call, "edit") | {"edit_step": {"index": 0, "text": ""}}
    result = call("edit", memory_id=memory.id, **fillers | {"add_topics": ["sso"]})
    assert store.get(memory.id) == attrs.evolve(memory, version=2, topics=("auth", "sso"))
    assert "pinned" in result["ignored"]


def test_a_model_that_fills_in_writes_and_reads(call, store):
    id = call("write", content="Logins time out", **filled_in(call, "write"))["memory_id"]
    assert store.get(id).confidence == 1
    assert call.ids("search", query="logins", **filled_in(call, "search")) == [id]
    assert call.ids("recall", query="logins", **filled_in(call, "recall")) == []
    assert call.ids("list", **filled_in(call, "list")) == [id]


@pytest.mark.parametrize("beside", [{}, {"add_topics": [], "toggle": [], "content": None}])
def test_clearing_is_meant_where_nothing_is_plainly_a_filler(call, store, memory, beside):
    clearing = {"domain": "", "set_summary": "", "metadata": {}, "pinned": False, "confidence": 0}
    assert "ignored" not in call("edit", memory_id=memory.id, **clearing, **beside)
    now = store.get(memory.id)
    assert (now.domain, now.summary, now.metadata) == (None, None, {})
    assert (now.pinned, now.confidence) == (False, 0)


@pytest.mark.parametrize(
    "filler", [{"content": ""}, {"topics": []}, {"tags": "[]"}, {"edit_step": {}}, {"toggle": ""}]
)
def test_one_plain_filler_is_enough_to_keep_everything(call, store, memory, filler):
    call("edit", memory_id=memory.id, domain="", set_summary="", metadata={}, **filler)
    assert store.get(memory.id) == memory


def test_a_blank_required_argument_is_still_an_error(call):
    assert "content is blank" in call.refused("write", content="", tags=[])


def test_fillers_and_other_names_inside_a_batch(call, store):
    claims = [
        {"content": "One", "type": "fact", "occurred_at": ""},
        {"content": "Two", "entry_type": "lesson", "occurred_at": None},
        {"content": "Three", "type": "fact", "entry_type": "lesson"},
    ]
    result = call(
        "remember", **call.session(), **filled_in(call, "remember") | {"memories": claims}
    )
    assert [each["ok"] for each in result["results"]] == [True, True, False]
    assert [memory.type for memory in store.list()] == ["lesson", "fact"]


def test_geminis_scheduling_flag_is_ignored(call):
    assert call.ids("list", wait_for_previous=True) == []
    assert "has no argument 'wait'" in call.refused("list", wait=True, wait_for_previous=False)


@pytest.mark.parametrize("topics", ["topics", "tags"])
@pytest.mark.parametrize("type", ["type", "entry_type", "types"])
def test_each_name_for_one_thing_works_in_every_tool(call, store, type, topics):
    store.add("Login is slow")
    id = call("write", content="Login uses PKCE", **{type: "fact", topics: ["auth"]})["memory_id"]
    for filter in ({type: "fact"}, {topics: ["auth"]}):
        assert call.ids("search", query="login", **filter) == call.ids("list", **filter) == [id]
    edited = call("edit", memory_id=id, add_tags=["b"], **{type: "lesson", topics: ["a"]})
    assert (edited["type"], edited["topics"]) == ("lesson", ["a", "b"])
    assert call("remember", **call.session(), content="Hi", **{type: "fact"})["type"] == "fact"


def test_two_names_may_not_disagree(call):
    assert "given twice" in call.refused("write", content="Hello", tags=["a"], topics=["b"])
    call("write", content="Hello", tags=["a"], topics="a", type="", entry_type="fact")
    assert len(call.ids("list", tags="a", type="fact")) == 1


def test_the_start_of_an_id_is_enough(call, store):
    a, b, c, d = (store.add(f"Deploy on day {n}").memory.id for n in range(4))
    assert call("get", memory_id=a[:8])["memory_id"] == a
    assert call("consolidate", memory_ids=[a[:8], b[:8]], content="Days")["sources"] == [a, b]
    call("edit", memory_id=b[:8], supersedes=[a[:8]])
    stale = call("feedback", memory_id=b[:8], verdict="stale", replacement=c[:8])
    assert (store.get(a).superseded_by, stale["memory_id"], stale["superseded_by"]) == (b, b, c)
    new = call("write", content="Deploy daily", supersedes=c[:8])["memory_id"]
    assert store.get(c).superseded_by == new
    for undo in (False, True):
        assert call("forget", memory_id=d[:8], undo=undo)["memory_id"] == d


def test_a_start_that_could_be_chance_changes_nothing(call, store):
    id = store.add("Deploy on Friday").memory.id
    assert call("get", memory_id=id[0])["memory_id"] == id
    assert "no memory" in call.refused("forget", memory_id=id[0])
    starts = [store.add(f"Number {n}").memory.id[0] for n in range(17)]
    assert "Several ids" in call.refused("get", memory_id=max(starts, key=starts.count))


def test_a_start_never_reaches_what_the_tools_cannot_see(call, store):
    private = store.view(agent="coder").add("Mine", visibility="agent").memory.id
    elsewhere = store.view(project="secret").add("Theirs").memory.id
    for id in (private, elsewhere):
        assert id not in call.refused("get", memory_id=id[:8])


def test_the_personal_scope_is_written_on_request_and_read_everywhere(connect, store):
    one, two = (
        connect(store.view(project=name, also_reads=PERSONAL), allow_projects=PERSONAL)
        for name in ("one", "two")
    )
    one("write", content="This repository runs pytest")
    id = one("write", content="I prefer pytest", scope="personal")["memory_id"]
    assert two.ids("search", query="pytest") == [id]
    assert two("forget", memory_id=id)["forgotten"]
    assert "leave out project" in one.refused(
        "write", content="Hi", scope="personal", project="two"
    )


def test_the_personal_scope_has_to_be_allowed(connect, store):
    call = connect(store.view(also_reads=PERSONAL))
    assert "--project-from-repo" in call.refused("write", content="Hello", scope="personal")


@pytest.mark.parametrize("blanks", [[""], [" ", ""], [None], '[""]', " "])
def test_a_list_of_blanks_is_an_empty_list(call, store, memory, blanks):
    assert call.ids("search", query="login", topics=blanks, types=blanks) == [memory.id]
    written = call("write", content="Tea at four", tags=blanks, supersedes=blanks)
    assert store.get(written["memory_id"]).topics == ()
    lists = dict.fromkeys(("topics", "macro_topics", "toggle", "add_steps", "supersedes"), blanks)
    call("edit", memory_id=memory.id, confidence=0.5, **lists)
    edited = store.get(memory.id)
    assert (edited.topics, edited.steps, edited.confidence) == (("auth",), memory.steps, 0.5)
    assert call("remember", **call.session(), content="No cache", type="fact", memories=blanks)


def test_blanks_among_other_items_are_dropped_but_keep_their_place_in_a_batch(call, store):
    written = call("write", content="Tea at four", tags=["", "food"], types=["fact", ""])
    memory = store.get(written["memory_id"])
    assert (memory.topics, memory.type) == (("food",), "fact")
    claims = [{"content": "", "type": ""}, {"content": "No cache", "type": "fact"}]
    results = call("remember", **call.session(), memories=claims)["results"]
    assert [each["ok"] for each in results] == [False, True]
