"""Reads the messages of OpenAI, Anthropic, Gemini, LangChain and Pydantic AI by their shape.

Nothing here knows a store: the text comes out as it was sent, whatever its length.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from memtrove.errors import InvalidInput
from memtrove.model import checks


class Message(NamedTuple):
    """Who said what."""

    author: str
    """`user`, `assistant`, `system`, `tool`, or a role of the caller's own."""
    content: str
    name: str | None = None
    id: str | None = None
    at: int = 0
    """The index of the message that it came from. One with tool traffic gives several."""


_AUTHORS = {
    **dict.fromkeys(("user", "human", "humanmessagechunk"), "user"),
    **dict.fromkeys(("assistant", "ai", "aimessagechunk", "model"), "assistant"),
    **dict.fromkeys(("system", "developer", "systemmessagechunk"), "system"),
    **dict.fromkeys(("tool", "function", "toolmessagechunk"), "tool"),
}
_TEXT_BLOCKS = (None, "text", "input_text", "output_text", "refusal")
_AUDIO_BLOCKS = ("audio", "input_audio", "output_audio")
_TOOL_BLOCKS = ("tool_use", "tool_result", "_call", "_call_output")
"""How the types of calls and their results end."""
_TOOL_PARTS = ("function_call", "functionCall", "function_response", "functionResponse")
"""Gemini's parts have no type, and one of these fields instead."""
_SILENT_ITEMS = ("reasoning", "remove", "compaction", "configuration_update", "additional_tools")
"""They have a role or a field for text, and yet hold no speech."""
_NO_ID = "__fake_id__"
"""OpenAI's Agents SDK gives this to every answer of a model that has no ids."""
_SHAPE = "give a mapping with role and content, or a LangChain message"


def read(messages: object, field: str = "messages") -> list[Message]:
    """The text of *messages*, in order. Those that hold none are left out."""
    if any(_field(messages, name) for name in ("role", "type", "parts")):
        messages = [messages]
    if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
        raise InvalidInput(f"{field} must be a list of messages, not {type(messages).__name__}.")
    return [
        part._replace(at=at)
        for at, message in enumerate(messages)
        for part in _parts(message, f"{field}[{at}]")
        if part.content.strip()
    ]


def is_message(item: object) -> bool:
    """Whether *item* is a whole message, and not a block of one's content."""
    is_langchains = checks.token(_field(item, "type")).lower() in _AUTHORS
    has_fields = _field(item, "role") or _field(item, "parts")
    return bool(is_langchains or has_fields or isinstance(item, tuple | list))


def text_of(content: list[Any], field: str) -> str:
    """The words in the blocks of a message's *content*."""
    return _text(_checked(content, field))


def author_of(role: str) -> str:
    return _AUTHORS.get(checks.token(role).lower(), role)


def _parts(message: Any, where: str) -> Iterator[Message]:
    """What the message's author said, and the tool traffic that it carries."""
    if _field(message, "kind") in ("request", "response") and _field(message, "role") is None:
        yield from _pydantic_ai_parts(message, where)
        return
    if isinstance(message, tuple | list) and len(message) == 2:
        message = {"role": message[0], "content": message[1]}
    elif _field(message, "role") is None and isinstance(_field(message, "data"), Mapping):
        # This is how LangChain's messages_to_dict writes a message.
        message = {"type": _field(message, "type"), **_field(message, "data")}
    if _field(message, "role") is None and _is_tool_traffic(message):  # a Responses item
        yield _tool_message(message)
    elif not _is_silent(message):
        author, blocks = _author(message, where), _blocks(message, where)
        # LangChain lists a call among the blocks and again in tool_calls.
        traffic = list(filter(_is_tool_traffic, blocks))
        calls = traffic or _field(message, "tool_calls") or ()
        if not isinstance(calls, Iterable):
            raise InvalidInput(
                f"The tool_calls of {where} must be a list, not {checks.shown(calls)}."
            )
        name, id = (str(_field(message, field) or "").strip() or None for field in ("name", "id"))
        yield from map(_tool_message, calls if author != "assistant" else ())
        yield Message(author, _text(_checked(blocks, where)), name, None if id == _NO_ID else id)
        yield from map(_tool_message, calls if author == "assistant" else ())


def _pydantic_ai_parts(message: object, where: str) -> Iterator[Message]:
    """There the parts have the roles. Thoughts, files and the framework's notices are left out."""
    parts = _field(message, "parts")
    if not isinstance(parts, list | tuple) or not all(_field(p, "part_kind") for p in parts):
        raise InvalidInput(f"{where} must have a list of parts, each with a part_kind.")
    speaker = "user" if _field(message, "kind") == "request" else "assistant"
    said: list[Message] = []
    for part in parts:
        kind, content = str(_field(part, "part_kind")), _field(part, "content")
        if kind.endswith("tool-call"):
            call = {"name": _field(part, "tool_name"), "args": _field(part, "args")}
            said.append(_tool_message(call))
        elif kind.endswith("tool-return"):
            said.append(Message("tool", _written(content)))
        elif kind in ("system-prompt", "user-prompt", "text", "speech"):
            content = _field(part, "transcript") or content
            blocks = content if isinstance(content, list | tuple) else [content]
            texts = [
                _field(block, "content") if _field(block, "kind") == "text-content" else block
                for block in blocks
            ]
            text = "\n".join(each for each in texts if isinstance(each, str) and each)
            if speaker == "assistant" and said and said[-1].author == speaker:  # one answer
                text = "\n".join(filter(None, (said.pop().content, text)))
            said.append(Message("system" if kind == "system-prompt" else speaker, text))
    yield from said


def _is_silent(item: object) -> bool:
    """Whether it is an item without speech. Their types keep growing, so its fields decide."""
    kind = checks.token(_field(item, "type")).lower()
    if kind in _SILENT_ITEMS:
        return True
    is_message = kind == "message" or kind in _AUTHORS
    speaks = any(_field(item, name) for name in ("role", "content", "parts", "text", "message"))
    is_reference = _field(item, "id") and (not isinstance(item, Mapping) or len(item) <= 2)
    return bool(kind or is_reference) and not (is_message or speaks)


def _author(message: object, where: str) -> str:
    role, kind = _field(message, "role"), checks.token(_field(message, "type")).lower()
    if isinstance(role, str) and role.strip():
        author = author_of(role)
    elif role is None and kind in _AUTHORS:
        author = _AUTHORS[kind]
    elif not (role or kind) and isinstance(message, Mapping) and message.get("parts"):
        author = "user"  # Gemini's default
    else:
        raise InvalidInput(f"{where} has no role: {_SHAPE}.")
    # LangChain writes summaries and notices in the user's role, and marks them.
    is_marked = _field(_field(message, "additional_kwargs"), "lc_source")
    return "system" if author == "user" and is_marked else author


def _blocks(message: object, where: str) -> list[Any]:
    content = _field(message, "parts") or _field(message, "content")  # Gemini and Vercel say parts
    if content is None:
        known = ("content", "parts", "tool_calls", "function_call", "refusal", "audio")
        if all(_field(message, field, ...) is ... for field in known):
            raise InvalidInput(f"{where} has no content: {_SHAPE}.")
        content = _field(message, "refusal") or _field(_field(message, "audio"), "transcript") or ""
    if isinstance(content, str) or _field(content, "type"):
        return [content]
    if not isinstance(content, list | tuple):
        raise InvalidInput(
            f"The content of {where} must be text or a list of blocks, not {checks.shown(content)}."
        )
    return list(content)


def _checked(blocks: list[Any], where: str) -> list[Any]:
    """Refuse a text block that cannot be read, since passing over it would lose its words."""
    for block in blocks:
        kind, text = _field(block, "type"), _text_of(block)
        # Gemini's and Amazon Bedrock's images and documents have neither a type nor text.
        has_fields = isinstance(block, Mapping) or hasattr(block, "text")
        is_media = has_fields and kind is None and text is None
        if kind in _TEXT_BLOCKS and not is_media and not isinstance(text, str):
            raise InvalidInput(f"{where} has a block without readable text: {checks.shown(block)}.")
    return blocks


def _text(blocks: Iterable[object]) -> str:
    texts = (_text_of(block) for block in blocks if not _field(block, "thought"))
    return "\n".join(text for text in texts if isinstance(text, str) and text)


def _text_of(block: object) -> object:
    if isinstance(block, str):
        return block
    if _field(block, "type") in _AUDIO_BLOCKS:
        return _field(block, "transcript")
    if _field(block, "type") not in _TEXT_BLOCKS:
        return None
    text = _field(block, "refusal") or _field(block, "text")
    return _field(text, "value", text)  # OpenAI's Assistants API wraps the text in an object


def _is_tool_traffic(block: object) -> bool:
    if kind := checks.token(_field(block, "type")):
        return kind.endswith(_TOOL_BLOCKS)
    return any(_field(block, name) for name in _TOOL_PARTS)


def _tool_message(block: object) -> Message:
    """A call as `name(arguments)`, or a result as its text."""
    call = next(filter(None, (_field(block, name) for name in ("function", *_TOOL_PARTS))), block)
    result = _field(call, "response") or _field(block, "content") or _field(block, "output") or ""
    if _field(call, "name") and not _field(call, "response"):
        given = _field(call, "arguments") or _field(call, "input") or _field(call, "args") or ""
        return Message("tool", f"{_field(call, 'name')}({_written(given)})")
    return Message("tool", _text(result) if isinstance(result, list) else _written(result))


def _written(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _field(source: object, name: str, default: object = None) -> Any:
    """A mapping's value or an object's attribute: the SDKs deal in both."""
    if isinstance(source, Mapping):
        return source.get(name, default)
    return getattr(source, name, default)
