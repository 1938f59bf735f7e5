import typing
from types import SimpleNamespace

import pytest
from langchain_core import messages as lc
from openai.types.responses import ResponseInputItemParam

from memtrove import MemoryStore
from memtrove.errors import InvalidInput

CALL = {"name": "track", "arguments": '{"order": 7}'}
OPENAI = [
    {"role": "developer", "content": "Be brief"},
    {
        "role": "user",
        "content": [
            {"type": "text", "text": "Where is it?"},
            {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}},
        ],
    },
    {"role": "assistant", "content": None, "tool_calls": [{"type": "function", "function": CALL}]},
    {"role": "tool", "tool_call_id": "1", "content": "Leeds"},
    SimpleNamespace(role="assistant", content="In Leeds", tool_calls=None),
]
RESPONSES = [
    {"role": "system", "content": "Be brief"},
    {"role": "user", "content": [{"type": "input_text", "text": "Where is it?"}]},
    {"type": "reasoning", "summary": []},
    {"type": "function_call", **CALL},
    {"type": "function_call_output", "output": "Leeds"},
    {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": "In Leeds"}],
    },
]
ANTHROPIC = [
    {"role": "system", "content": [{"type": "text", "text": "Be brief"}]},
    {"role": "user", "content": "Where is it?"},
    {
        "role": "assistant",
        "content": [
            {"type": "thinking", "thinking": "I should look"},
            {"type": "tool_use", "name": "track", "input": {"order": 7}},
        ],
    },
    {
        "role": "user",
        "content": [{"type": "tool_result", "content": [{"type": "text", "text": "Leeds"}]}],
    },
    {"role": "assistant", "content": [SimpleNamespace(type="text", text="In Leeds")]},
]
LANGCHAIN = [
    lc.SystemMessage("Be brief"),
    lc.HumanMessage(["Where is it?"]),
    lc.AIMessage("", tool_calls=[{"id": "1", "name": "track", "args": {"order": 7}}]),
    lc.ToolMessage("Leeds", tool_call_id="1"),
    lc.RemoveMessage("0"),
    lc.AIMessageChunk("In Leeds"),
]
GEMINI = [
    {"role": "system", "parts": [{"text": "Be brief"}]},
    {"parts": [{"text": "Where is it?"}, SimpleNamespace(text=None, inline_data=b"")]},
    {"role": "model", "parts": [{"functionCall": {"name": "track", "args": {"order": 7}}}]},
    {
        "role": "user",
        "parts": [{"text": None, "function_response": {"name": "track", "response": "Leeds"}}],
    },
    {"role": "model", "parts": None},
    {"role": "model", "parts": [{"text": "I should look", "thought": True}, {"text": "In Leeds"}]},
]
REALTIME = [
    {"role": "system", "content": [{"type": "input_text", "text": "Be brief"}]},
    {"role": "user", "content": [{"type": "input_audio", "transcript": "Where is it?"}]},
    {"role": "user", "content": [{"type": "input_audio", "transcript": None}]},
    {"type": "function_call", **CALL},
    {"type": "function_call_output", "output": "Leeds"},
    {"role": "assistant", "content": [{"type": "output_audio", "transcript": "In Leeds"}]},
]
DUMPED = [message.model_dump() for message in LANGCHAIN]


def said(messages, **options):
    with MemoryStore.open("memory://", embedder=None) as store:
        recorded = store.add_messages(messages, thread="t", **options)
    return [(memory.author, memory.content) for memory in recorded.messages]


@pytest.mark.parametrize(
    "messages",
    [
        OPENAI,
        RESPONSES,
        ANTHROPIC,
        GEMINI,
        REALTIME,
        LANGCHAIN,
        DUMPED,
        lc.messages_to_dict(LANGCHAIN),
    ],
)
def test_every_format_tells_the_same_conversation(messages):
    assert said(messages) == [("user", "Where is it?"), ("assistant", "In Leeds")]
    assert said(messages, include=["system", "tool"]) == [
        ("system", "Be brief"),
        ("user", "Where is it?"),
        ("tool", 'track({"order": 7})'),
        ("tool", "Leeds"),
        ("assistant", "In Leeds"),
    ]


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        ([("human", "Hi"), ("ai", "Hello")], [("user", "Hi"), ("assistant", "Hello")]),
        ([lc.ChatMessage("Hi", role="Ada")], [("Ada", "Hi")]),
        (lc.HumanMessage("Hi"), [("user", "Hi")]),
        ({"role": "User", "content": " Hi\n"}, [("user", " Hi\n")]),
        ([{"role": "user", "content": ["One", {"text": "two"}]}], [("user", "One\ntwo")]),
        ([{"role": "assistant", "content": None, "refusal": "No"}], [("assistant", "No")]),
        (iter([{"role": "user", "content": " "}]), []),
        ([{"role": "user", "content": "Hi", "data": {"page": 2}}], [("user", "Hi")]),
        ([("user", [{"type": "text", "text": {"value": "Hi"}}])], [("user", "Hi")]),
        ([("user", [{"image": {"format": "png"}}, {"text": "Hi"}])], [("user", "Hi")]),
        ([{"role": "assistant", "audio": {"transcript": "Hi"}}], [("assistant", "Hi")]),
    ],
)
def test_other_shapes(messages, expected):
    assert said(messages) == expected


def test_text_in_parts_is_stored(store):
    message = {"role": "user", "content": "", "parts": [{"type": "text", "text": "Hello"}]}
    assert [each.content for each in store.add_messages([message], thread="t").messages] == [
        "Hello"
    ]


def test_every_responses_item_without_speech_is_passed_over():
    items = [{"id": "1"}, {"id": "1", "type": None}]
    for schema in typing.get_args(ResponseInputItemParam):
        fields = typing.get_type_hints(schema)
        kind = typing.get_args(fields["type"])[0]
        if isinstance(kind, str) and kind != "message":
            items.append(dict.fromkeys(fields, "x") | {"type": kind})
    assert said([*items, ("user", "Hi")]) == [("user", "Hi")]


def test_what_langchain_writes_in_the_users_role_is_a_system_message():
    summary = lc.HumanMessage("So far", additional_kwargs={"lc_source": "summarization"})
    for messages in [summary], lc.messages_to_dict([summary]):
        assert (said(messages), said(messages, include="system")) == ([], [("system", "So far")])


def test_context_reads_a_list_of_content_blocks(store):
    store.add("The kayak is in the shed")
    image = {"type": "image", "source": {"type": "base64", "data": "AAAA"}}
    assert "shed" in store.context([image, {"type": "text", "text": "Where is the kayak?"}]).text
    assert store.context([image]).text == ""
    for bad in [7], 7, None, [{"role": "user"}]:
        with pytest.raises(InvalidInput, match="query"):
            store.context(bad)
