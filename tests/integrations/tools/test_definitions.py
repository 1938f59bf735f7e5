"""What a client is told about the tools, and how arguments are taken."""

import json

import jsonschema
import pytest
from mcp import MCPError

from memtrove.text.snippets import estimate_tokens

READ_ONLY = {"search", "recall", "get", "list", "audit"}
ADDING = {"activate", "remember", "write", "consolidate", "commit"}
ALTERING = {"profile", "edit", "forget", "feedback", "workingstate"}


@pytest.fixture
def tools(call):
    return {name.removeprefix("memory_"): tool for name, tool in call.definitions().items()}


def test_all_definitions_fit_in_five_thousand_tokens(tools):
    assert tools.keys() == READ_ONLY | ADDING | ALTERING
    listed = [tool.model_dump(mode="json", by_alias=True) for tool in tools.values()]
    assert estimate_tokens(json.dumps(listed)) <= 5_000


def test_schemas_are_valid_and_closed(tools):
    for tool in tools.values():
        jsonschema.Draft202012Validator.check_schema(tool.input_schema)
        jsonschema.Draft202012Validator.check_schema(tool.output_schema)
        assert tool.input_schema["additionalProperties"] is False
        assert "Args:" not in tool.description
    edit_step = tools["edit"].input_schema["properties"]["edit_step"]
    assert edit_step["required"] == ["index", "text"]
    memories = tools["remember"].input_schema["properties"]["memories"]
    assert memories["description"].endswith("Each succeeds or fails alone.")


@pytest.mark.parametrize(
    ("name", "required", "defaults"),
    [
        ("remember", ["session_id", "scope"], {}),
        ("write", ["content"], {"entry_type": "memory", "scope": "project", "confidence": 1.0}),
        ("edit", ["memory_id"], {}),
        ("recall", ["query"], {"limit": 10, "offset": 0}),
        ("workingstate", [], {"action": "read"}),
    ],
)
def test_required_arguments_and_defaults(tools, name, required, defaults):
    schema = tools[name].input_schema
    assert schema["required"] == required
    assert {k: v["default"] for k, v in schema["properties"].items() if "default" in v} == defaults


def test_annotations(tools):
    def having(hint):
        return {name for name, tool in tools.items() if getattr(tool.annotations, hint)}

    assert having("read_only_hint") == READ_ONLY
    assert having("idempotent_hint") == READ_ONLY | {"forget", "profile"}
    assert having("destructive_hint") == ALTERING
    assert having("open_world_hint") == set()


def test_unknown_names_are_errors(call, tools):
    for name in tools:
        assert "has no argument 'colour'" in call.refused(name, colour=None)
    assert "did you mean 'tags'?" in call.refused("write", content="Hello", tag="a")
    with pytest.raises(MCPError, match="no tool 'memory_add'"):
        call("add", content="Tea")


@pytest.mark.parametrize("wrong", [7.5, True, {"a": [1]}, [[None]], "\0"], ids=repr)
def test_a_value_of_the_wrong_type_is_never_a_crash(call, store, tools, wrong):
    id = store.add("Plan\n- [ ] one", type="task").memory.id
    valid = {"memory_id": id, "memory_ids": [id], "verdict": "used", "outcome": "partial"}
    for name, tool in tools.items():
        given = valid | call.session()
        base = {each: given.get(each, "text") for each in tool.input_schema["required"]}
        for argument, schema in tool.input_schema["properties"].items():
            if wrong == "\0" or not jsonschema.Draft202012Validator(schema).is_valid(wrong):
                result = call.start(name, **base | {argument: wrong}).result(60)
                assert result.is_error or argument == "memories", (name, argument)
                assert "server's log" not in result.content[0].text, (name, argument)


def test_values_sent_as_json_text_are_understood(call, store):
    task = "Plan\n- [ ] one\n- [ ] two"
    id = call("write", content=task, entry_type="task", tags=' ["a", "b"]', confidence="0.5")[
        "memory_id"
    ]
    call(
        "edit",
        memory_id=id,
        toggle="[0]",
        edit_step='{"index": 1, "text": "three"}',
        metadata='{"pr": 7}',
        pinned="true",
        if_version=1.0,
    )
    memory = store.get(id)
    assert (memory.topics, memory.confidence, memory.pinned) == (("a", "b"), 0.5, True)
    assert [(step.text, step.done) for step in memory.steps] == [("one", True), ("three", False)]
    assert memory.metadata == {"pr": 7}
    batch = json.dumps([{"content": "Hello", "type": "fact"}])
    assert call("remember", **call.session(), memories=batch)["results"][0]["ok"]


@pytest.mark.parametrize("tag", ["auth", "[wip] auth", "2024", "null"])
def test_a_bare_string_is_one_item(call, store, tag):
    assert store.get(call("write", content="Hello", tags=tag)["memory_id"]).topics == (tag,)


@pytest.mark.parametrize("tags", ['["a", "b"', "['a', 'b']"])
def test_a_broken_list_is_not_taken_for_one_item(call, tags):
    assert "tags starts like a list" in call.refused("write", content="Hello", tags=tags)


@pytest.mark.parametrize("text", ['{"a":  1}', '["a", "b"]', "[x] done", "null", "1.50", '"hi"'])
def test_text_that_looks_like_json_stays_text(call, store, text):
    written = call("write", content=text, entry_type="task")["memory_id"]
    remembered = call("remember", **call.session(text), content=text, type="fact")["memory_id"]
    output = call("edit", memory_id=written, output=text)["output_id"]
    assert {store.get(id).content for id in (written, remembered, output)} == {text}
    call("workingstate", action="write", content=text)
    assert call("workingstate")["content"] == text
    assert call.ids("search", query=text)


def test_null_counts_as_left_out(call, store):
    result = call("write", content="Hello", entry_type=None, scope=None, tags=None, confidence=None)
    assert store.get(result["memory_id"]).type == "memory"
