"""The plain functions: called directly, and by two frameworks' agents."""

import json

import pytest
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic_ai import Agent, Tool
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import FunctionModel

from memtrove.errors import NotFound
from memtrove.integrations.tools import memory_tools


def by_name(store, **options):
    return {tool.__name__: tool for tool in memory_tools(store, **options)}


def test_the_functions_are_the_servers_tools(call, store):
    tools = by_name(store)
    assert list(tools) == list(call.definitions())
    id = tools["memory_write"]("Login uses PKCE", tags=["auth"])["memory_id"]
    assert tools["memory_get"](id) == call("get", memory_id=id)
    assert tools["memory_search"]("login") == call("search", query="login")


def test_errors_are_returned_unless_raising_is_asked_for(call, store):
    message = call.refused("get", memory_id="nope")
    assert by_name(store)["memory_get"]("nope") == {"ok": False, "error": message}
    with pytest.raises(NotFound, match="nope"):
        by_name(store, raise_errors=True)["memory_get"]("nope")


def test_one_allowed_project_can_be_a_bare_string(store):
    write = by_name(store, allow_projects="docs")["memory_write"]
    assert write("Hello", project="docs")["disposition"] == "created"
    assert "allow_projects" in write("Hello", project="d")["error"]


def test_frameworks_derive_the_same_arguments(call, store):
    for name, definition in call.definitions().items():
        function, expected = by_name(store)[name], definition.input_schema
        for schema in (
            convert_to_openai_tool(function)["function"]["parameters"],
            Tool(function).tool_def.parameters_json_schema,
        ):
            assert list(schema["properties"]) == list(expected["properties"])
            assert schema.get("required", []) == expected["required"]
    edit = Tool(by_name(store)["memory_edit"]).tool_def.parameters_json_schema["properties"]
    assert edit["toggle"]["description"] == "Steps to tick or untick."
    assert edit["edit_step"]["anyOf"][0]["required"] == ["index", "text"]


def work():
    """What the model does: it yields calls, and is sent their results."""
    session = yield "memory_activate", {"task": "Ship login"}
    ids = {"session_id": session["session_id"], "scope": session["scope"]}
    batch = [{"content": "Login uses PKCE", "type": "fact"}, "malformed"]
    remembered = yield "memory_remember", ids | {"memories": batch}
    assert [each["ok"] for each in remembered["results"]] == [True, False]

    task = {"content": "Ship login\n- [ ] callback", "tags": '["auth"]'}
    refused = yield "memory_write", task | {"entry_type": "todo"}
    assert "entry_type 'todo' is unknown" in refused["error"]
    written = yield "memory_write", task | {"entry_type": "task"}
    step = {"index": 0, "text": "the callback"}
    yield "memory_edit", {"memory_id": written["memory_id"], "edit_step": step}
    yield "memory_edit", {"memory_id": written["memory_id"], "toggle": [0]}

    found = yield "memory_search", {"query": "PKCE"}
    yield None, found["results"][0]["content"]


def with_langchain(tools, script):
    class Scripted(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

        def _generate(self, messages, *args, **options):
            last = messages[-1]
            name, said = script.send(json.loads(last.content) if last.type == "tool" else None)
            call = {"name": name, "args": said, "id": str(len(messages))}
            self.messages = iter([AIMessage("", tool_calls=[call]) if name else said])
            return super()._generate(messages, *args, **options)

    agent = create_agent(Scripted(messages=iter([])), tools)
    return agent.invoke({"messages": ["Ship login"]})["messages"][-1].content


def with_pydantic_ai(tools, script):
    def model(messages, _):
        last = messages[-1].parts[-1]
        name, said = script.send(last.content if isinstance(last, ToolReturnPart) else None)
        return ModelResponse([ToolCallPart(name, said) if name else TextPart(said)])

    return Agent(FunctionModel(model), tools=tools).run_sync("Ship login").output


@pytest.mark.parametrize("run", [with_langchain, with_pydantic_ai])
def test_an_agent_works_with_the_tools_and_recovers_from_an_error(store, run):
    assert run(memory_tools(store), work()) == "Login uses PKCE"
    (task,) = store.list(types="task")
    assert (task.content, task.topics) == ("Ship login\n- [x] the callback", ("auth",))
