import json

import pytest
from pydantic_ai import Agent, messages
from pydantic_ai.models.function import FunctionModel

ANSWERS = [
    [messages.ThinkingPart("Hmm"), messages.ToolCallPart("weather", {"city": "Leeds"})],
    [messages.TextPart("It rains."), messages.TextPart("Take a coat.")],
    [messages.TextPart("Welcome")],
]


@pytest.fixture(scope="module", params=["objects", "json"])
def history(request):
    answers = iter(ANSWERS)
    model = FunctionModel(lambda *_: messages.ModelResponse(next(answers)))
    agent = Agent(model, system_prompt="Be brief")

    @agent.tool_plain
    def weather(city: str):
        return {"sky": "rain"}

    picture = messages.BinaryContent(b"png", media_type="image/png")
    first = agent.run_sync(["Weather in Leeds?", picture, messages.TextContent("I walk")])
    result = agent.run_sync("Thanks for the weather", message_history=first.all_messages())
    is_json = request.param == "json"
    return json.loads(result.all_messages_json()) if is_json else result.all_messages()


def said(recorded):
    return [(message.author, message.content) for message in recorded.messages]


def test_what_was_said_is_stored_once(store, history):
    assert said(store.add_messages(history[:4], thread="t")) == [
        ("user", "Weather in Leeds?\nI walk"),
        ("assistant", "It rains.\nTake a coat."),
    ]
    assert said(store.add_messages(history, thread="t")) == [
        ("user", "Thanks for the weather"),
        ("assistant", "Welcome"),
    ]


def test_system_prompts_and_tools_can_be_included(store, history):
    assert said(store.add_messages(history[:3], thread="t", include=["system", "tool"])) == [
        ("system", "Be brief"),
        ("user", "Weather in Leeds?\nI walk"),
        ("tool", 'weather({"city": "Leeds"})'),
        ("tool", '{"sky": "rain"}'),
    ]


def test_a_context_leaves_out_what_the_model_has(store, add, history):
    note = add("The weather in Leeds is mostly wet")
    store.add_messages(history, thread="t")
    assert [memory.id for memory in store.context(history, min_relevance=0).memories] == [note.id]


def test_speech_is_kept_as_its_transcript(store):
    spoken = messages.ModelRequest([messages.SpeechPart(speaker="user", transcript="Hello")])
    assert said(store.add_messages(spoken, thread="t")) == [("user", "Hello")]
