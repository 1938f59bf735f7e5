"""The conversations that ChatGPT and Claude export: a memory for each message that was shown."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from memtrove.errors import InvalidInput
from memtrove.model import checks
from memtrove.transfer.readers.json_records import JsonObject
from memtrove.transfer.readers.records import DERIVED_KEY, Found, Problem, Records, fingerprint
from memtrove.transfer.readers.values import identifier

LISTS = ("conversations",)
SUMMARIES = {"conversations_memory", "project_memories"}
"""What an object in Claude's memories.json holds."""
LONGEST = 50_000_000
"""The characters of one conversation, with all its branches, tool traffic and attachments."""

_UNSHOWN = {"system", "developer", "tool"}
_CITATION = re.compile(
    " ?\ue200(?:(?:file)?cite|navlist|i|image_group)\ue202[^\ue200\ue201]*\ue201"
)
_ENTITY = re.compile('\ue200entity\ue202\\["[^"]*", ?"([^"]*)"[^\ue200\ue201]*\ue201')
_MARKS = re.compile("[\ue200-\ue206]")

_Object = dict[str, Any]


class _Message(NamedTuple):
    id: object
    role: object
    text: str
    time: object


def read_record(entry: JsonObject, records: Records) -> Iterator[Found | Problem]:
    chat = entry.members
    if chat.keys() & SUMMARIES:
        yield from _summaries(entry.line, chat, records)
        return
    messages_of = _chatgpt_messages if "mapping" in chat else _claude_messages
    title = _storable(str(_first(chat, "title", "name") or ""))
    try:
        messages = [each for each in messages_of(chat) if each.text.strip()]
    except (AttributeError, LookupError, TypeError):
        raise InvalidInput(
            f"The conversation {title[:80]!r} is not laid out as an export's are. Export it again."
        ) from None
    time = _first(chat, "create_time", "created_at")
    thread = str(
        _first(chat, "conversation_id", "uuid", "id") or fingerprint([title, time, messages[:1]])
    )
    for number, (id, role, text, at) in enumerate(messages, 1):
        time, role = at or time, identifier(str(role))
        if role in _UNSHOWN:
            continue
        try:
            fields = {
                "content": _storable(text),
                "type": "message",
                "author": "user" if role == "human" else role,
                "thread": thread,
                "topics": [title],
                "metadata": {"title": title} if title else {},
                "occurred_at": records.moment("Its time", time) if time else None,
                "key": DERIVED_KEY + fingerprint([thread, id or [number, text]]),
            }
            yield records.found(entry.line, fields, user=_account(chat))
        except InvalidInput as error:
            yield records.problem(entry.line, f"Message {number} of {title[:80]!r}: {error}")


def _summaries(line: int, members: _Object, records: Records) -> Iterator[Found | Problem]:
    """What Claude remembers of an account's conversations, and of each of its projects."""
    account, projects = _account(members), members.get("project_memories") or {}
    parts = projects.items() if isinstance(projects, dict) else [("projects", projects)]
    for project, text in [(None, members.get("conversations_memory") or ""), *parts]:
        try:
            if not isinstance(text, str | None):
                raise InvalidInput("A summary is not laid out as an export's are: export it again.")
            if text and text.strip():
                fields = {
                    "content": _storable(text),
                    "type": "note",
                    "metadata": {"claude_project": project} if project else {},
                    "key": f"claude:{fingerprint([account, project])}",
                }
                yield records.found(line, fields, user=account)
        except InvalidInput as error:
            yield records.problem(line, error)


def _account(members: _Object) -> str | None:
    account = _first(members, "account", "account_uuid")
    id = account.get("uuid") if isinstance(account, dict) else account
    return str(id) if id else None


def _chatgpt_messages(chat: _Object) -> Iterator[_Message]:
    nodes = chat["mapping"]
    parents = {id: node.get("parent") for id, node in nodes.items()}
    for id in _branch(parents, chat.get("current_node")):
        message = nodes[id].get("message")
        if not message or message.get("recipient") not in (None, "all"):  # a call to a tool
            continue
        if not (message.get("metadata") or {}).get("is_visually_hidden_from_conversation"):
            parts = (message.get("content") or {}).get("parts") or ()
            text = "\n".join(p if isinstance(p, str) else p.get("text") or "" for p in parts if p)
            text = _MARKS.sub("", _ENTITY.sub(r"\1", _CITATION.sub("", text)))
            yield _Message(id, message["author"]["role"], text, message.get("create_time"))


def _claude_messages(chat: _Object) -> Iterator[_Message]:
    messages = chat["chat_messages"]
    if all(each.get("uuid") and "parent_message_uuid" in each for each in messages):
        by_id = {each["uuid"]: each for each in messages}
        parents = {id: each["parent_message_uuid"] for id, each in by_id.items()}
        if not by_id.keys().isdisjoint(parents.values()):
            messages = [by_id[id] for id in _branch(parents, chat.get("current_leaf_message_uuid"))]
    for message in messages:
        # Beside blocks, "text" may also hold the model's thinking and stand-ins for tool calls.
        blocks = message.get("content") if isinstance(message.get("content"), list) else []
        texts = (block.get("text") or "" for block in blocks if block.get("type") == "text")
        text = "\n\n".join(texts) if blocks else message.get("text") or ""
        yield _Message(message.get("uuid"), message["sender"], text, message.get("created_at"))


def _branch(parents: _Object, leaf: object) -> list[str]:
    """The ids from the root to the leaf that was kept. If none is named, that is the last one."""
    if leaf not in parents:
        inner = set(parents.values())
        leaf = next((id for id in reversed(parents) if id not in inner), None)
    branch: dict[str, None] = {}
    while isinstance(leaf, str) and leaf in parents and leaf not in branch:
        branch[leaf] = None
        leaf = parents[leaf]
    return list(reversed(branch))


def _storable(text: str) -> str:
    """Pasted text may hold a NUL or half an emoji, and nobody can correct an export by hand."""
    return checks.UNSTORABLE.sub("\ufffd", text).strip()


def _first(members: _Object, *names: str) -> object:
    return next(filter(None, map(members.get, names)), None)
