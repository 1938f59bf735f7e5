"""The plain functions: called directly, and by three frameworks' agents."""

import ast
import asyncio
import contextvars
import inspect
import json

import agents
import pytest
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic_ai import Agent, Tool
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import FunctionModel

from memtrove import AsyncMemoryStore
from memtrove.errors import InvalidInput, NotFound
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


def test_only_picks_tools(store):
    assert list(by_name(store, only=["search", "memory_write"])) == [
        "memory_write",
        "memory_search",
    ]
    assert list(by_name(store, only="get")) == ["memory_get"]
    with pytest.raises(InvalidInput, match="'memory_add', which is no tool"):
        memory_tools(store, only=["add"])


def test_one_set_of_tools_serves_many_users_and_none_reaches_another(store):
    user = contextvars.ContextVar("user")
    tools = by_name(lambda: store.for_user(user.get()))
    user.set("ada")
    id = tools["memory_write"]("Ada likes tea")["memory_id"]
    theirs = store.for_user("ada").project
    user.set("bob")
    assert tools["memory_search"]("tea")["results"] == []
    attempts = [
        tools["memory_search"]("tea", project=theirs),
        tools["memory_list"](project=theirs),
        tools["memory_list"](project=store.project),
        tools["memory_write"]("Hello", project=theirs),
        tools["memory_write"]("Hello", supersedes=[id]),
        tools["memory_write"]("Hello", scope="personal"),
        tools["memory_get"](id[:8]),
        tools["memory_edit"](id, content="Hello"),
        tools["memory_consolidate"]([id], "Hello"),
    ]
    assert [each["ok"] for each in attempts] == [False] * len(attempts)
    assert [(m.id, m.version) for m in store.for_user("ada").list()] == [(id, 1)]


def test_a_missing_user_is_the_programs_error(store):
    with pytest.raises(InvalidInput, match="user id"):
        by_name(lambda: store.for_user(None))["memory_list"]()
    with pytest.raises(InvalidInput, match="must be a MemoryStore"):
        by_name(lambda: None)["memory_list"]()
    with pytest.raises(InvalidInput, match="must be a MemoryStore"):
        memory_tools("./memory")


@pytest.mark.asyncio
async def test_asynchronous_tools(store):
    face = AsyncMemoryStore(store)

    async def find():
        return face

    for tools in (by_name(face), by_name(find), by_name(lambda: face, asynchronous=True)):
        assert all(map(inspect.iscoroutinefunction, tools.values()))
        id = (await tools["memory_write"]("Login uses PKCE"))["memory_id"]
        assert (await tools["memory_get"](id))["content"] == store.get(id).content
        assert (await tools["memory_get"]("nope"))["ok"] is False
    with pytest.raises(InvalidInput, match="asynchronous"):
        memory_tools(find, asynchronous=False)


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


def test_no_object_in_a_strict_schema_has_free_keys(store):
    def objects(schema):
        if isinstance(schema, dict) and schema.get("type") == "object":
            yield schema
        if isinstance(schema, dict | list):
            for part in schema.values() if isinstance(schema, dict) else schema:
                yield from objects(part)

    for tool in memory_tools(store):
        found = list(objects(agents.function_tool(tool).params_json_schema))
        assert found
        assert all(set(each["required"]) == each["properties"].keys() for each in found)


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
    return asyncio.run(agent.ainvoke({"messages": ["Ship login"]}))["messages"][-1].content


def with_pydantic_ai(tools, script):
    def model(messages, _):
        last = messages[-1].parts[-1]
        name, said = script.send(last.content if isinstance(last, ToolReturnPart) else None)
        return ModelResponse([ToolCallPart(name, said) if name else TextPart(said)])

    return Agent(FunctionModel(model), tools=tools).run_sync("Ship login").output


def with_openai_agents(tools, script):
    """Its tools are strict, so the model sends every argument."""
    tools = {tool.name: tool for tool in map(agents.function_tool, tools)}

    def model(call):
        last = call.input[-1]
        name, said = script.send(ast.literal_eval(last["output"]) if "output" in last else None)
        if name is None:
            return [assistant_message(said)]
        nulls = dict.fromkeys(tools[name].params_json_schema["required"])
        return [function_call(name, nulls | said, call_id=str(len(call.input)))]

    scripted = ScriptedModel([ModelStep.respond(model)] * 10)
    agent = agents.Agent("coder", model=scripted, tools=list(tools.values()))
    offline = agents.RunConfig(tracing_disabled=True)
    return asyncio.run(agents.Runner.run(agent, "Ship login", run_config=offline)).final_output


@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize("run", [with_langchain, with_pydantic_ai, with_openai_agents])
def test_an_agent_works_with_the_tools_and_recovers_from_an_error(store, run, asynchronous):
    assert run(memory_tools(store, asynchronous=asynchronous), work()) == "Login uses PKCE"
    (task,) = store.list(types="task")
    assert (task.content, task.topics) == ("Ship login\n- [x] the callback", ("auth",))
