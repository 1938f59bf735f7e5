"""Reads the messages of OpenAI, Anthropic and LangChain by their shape, importing none of them."""

import json
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from memtrove.errors import InvalidInput
from memtrove.model import checks
from memtrove.model.limits import Limits


class Extra(StrEnum):
    """The authors whose messages are left out unless the caller includes them."""

    SYSTEM = "system"
    TOOL = "tool"


class Message(NamedTuple):
    """Who said what."""

    author: str
    content: str


_AUTHORS = {
    **dict.fromkeys(("user", "human", "humanmessagechunk"), "user"),
    **dict.fromkeys(("assistant", "ai", "aimessagechunk"), "assistant"),
    **dict.fromkeys(("system", "developer", "systemmessagechunk"), "system"),
    **dict.fromkeys(("tool", "function", "toolmessagechunk"), "tool"),
}
_TEXT_BLOCKS = (None, "text", "input_text", "output_text", "refusal")
_TOOL_BLOCKS = ("tool_use", "tool_result", "_call", "_call_output")
"""How the types of calls and their results end."""
_SILENT_ITEMS = ("reasoning", "remove", "item_reference", "compaction")
_SHAPE = "give a mapping with role and content, or a LangChain message"


def read(messages: object, include: object, limits: Limits) -> list[Message]:
    """The text of *messages*, in order. Those that hold none are left out."""
    wanted = checks.several(include, "include", limits.batch)
    unwanted = set(Extra) - {checks.choice(name, "include", Extra) for name in wanted}
    if _field(messages, "role") or _field(messages, "type"):
        messages = [messages]
    if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
        raise InvalidInput(f"messages must be a list of messages, not {type(messages).__name__}.")
    found = []
    for index, message in enumerate(messages):
        name = f"messages[{index}]"
        for author, content in _parts(message, name):
            if author not in unwanted and content.strip():
                checks.text(author, f"The role of {name}", limits.name_length)
                found.append(Message(author, checks.text(content, name, limits.content)))
    return found


def _parts(message: Any, name: str) -> Iterator[Message]:
    """What the message's author said, and the tool traffic that it carries."""
    if isinstance(message, tuple | list) and len(message) == 2:
        message = {"role": message[0], "content": message[1]}
    elif _field(message, "role") is None and isinstance(_field(message, "data"), Mapping):
        # This is how LangChain's messages_to_dict writes a message.
        message = {"type": _field(message, "type"), **_field(message, "data")}
    role, kind = _field(message, "role"), _field(message, "type")
    if role is None and _is_tool_traffic(message):  # an item of OpenAI's Responses API
        yield _tool_message(message)
    elif role is not None or kind not in _SILENT_ITEMS:
        author, blocks = _author(role, kind, name), _blocks(message, name)
        # LangChain lists a call among the blocks and again in tool_calls.
        traffic = list(filter(_is_tool_traffic, blocks))
        calls = traffic or _field(message, "tool_calls") or ()
        if not isinstance(calls, Iterable):
            raise InvalidInput(
                f"The tool_calls of {name} must be a list, not {checks.shown(calls)}."
            )
        yield from map(_tool_message, calls if author != "assistant" else ())
        yield Message(author, _text(_checked(blocks, name)))
        yield from map(_tool_message, calls if author == "assistant" else ())


def _author(role: object, kind: object, name: str) -> str:
    if isinstance(role, str):
        return _AUTHORS.get(checks.token(role).lower(), role)
    if role is None and (author := _AUTHORS.get(checks.token(kind).lower())):
        return author
    raise InvalidInput(f"{name} has no role: {_SHAPE}.")


def _blocks(message: object, name: str) -> list[Any]:
    content = _field(message, "parts") or _field(message, "content")  # Gemini and Vercel say parts
    if content is None:
        known = ("content", "tool_calls", "function_call", "refusal", "audio")
        if all(_field(message, field, ...) is ... for field in known):
            raise InvalidInput(f"{name} has no content: {_SHAPE}.")
        content = _field(message, "refusal") or _field(_field(message, "audio"), "transcript") or ""
    if isinstance(content, str) or _field(content, "type"):
        return [content]
    if not isinstance(content, list | tuple):
        raise InvalidInput(
            f"The content of {name} must be text or a list of blocks, not {checks.shown(content)}."
        )
    return list(content)


def _checked(blocks: list[Any], name: str) -> list[Any]:
    """Refuse a text block that cannot be read, since passing over it would lose its words."""
    for block in blocks:
        is_text = _field(block, "type") in _TEXT_BLOCKS
        # Amazon Bedrock's images and documents are mappings without a type.
        is_media = isinstance(block, Mapping) and not block.keys() & {"type", "text"}
        if is_text and not is_media and not isinstance(_text_of(block), str):
            raise InvalidInput(f"{name} has a block without readable text: {checks.shown(block)}.")
    return blocks


def _text(blocks: Iterable[object]) -> str:
    texts = (_text_of(block) for block in blocks if _field(block, "type") in _TEXT_BLOCKS)
    return "\n".join(text for text in texts if isinstance(text, str) and text)


def _text_of(block: object) -> object:
    if isinstance(block, str):
        return block
    text = _field(block, "refusal") or _field(block, "text")
    return _field(text, "value", text)  # OpenAI's Assistants API wraps the text in an object


def _is_tool_traffic(block: object) -> bool:
    return checks.token(_field(block, "type")).endswith(_TOOL_BLOCKS)


def _tool_message(block: object) -> Message:
    """A call as `name(arguments)`, or a result as its text."""
    call = _field(block, "function") or block
    if name := _field(call, "name"):
        given = _field(call, "arguments") or _field(call, "input") or _field(call, "args") or ""
        return Message("tool", f"{name}({_written(given)})")
    result = _field(block, "content") or _field(block, "output") or ""
    return Message("tool", _text(result) if isinstance(result, list) else _written(result))


def _written(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _field(source: object, name: str, default: object = None) -> Any:
    """A mapping's value or an object's attribute: the SDKs deal in both."""
    if isinstance(source, Mapping):
        return source.get(name, default)
    return getattr(source, name, default)
