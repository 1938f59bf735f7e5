"""The transcripts of Claude Code, Codex and Gemini CLI: what each side said, and no tool traffic.

The formats are internal to those clients, so records and fields that are unknown are passed over.
`clients/past_sessions.py` decides what of a transcript is stored.
"""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

import attrs

from memtrove.errors import InvalidInput
from memtrove.transfer.readers import chats, json_records
from memtrove.transfer.readers.json_records import JsonObject
from memtrove.transfer.readers.records import Problem, Records

_RECORDS_TO_TRY = 50
_TEXT_BLOCKS = (None, "text", "Text", "input_text", "output_text")
_NOT_SAID = ("isSidechain", "isMeta", "isCompactSummary", "isApiErrorMessage")
_COMMAND = re.compile(r"(?s)<command-(name|args)>(.*?)</command-\1>")
_CODEX_EVENTS = {"user_message": "user", "UserMessage": "user"}
_CODEX_EVENTS |= {"agent_message": "assistant", "AgentMessage": "assistant"}
_CODEX_OWN = ("# AGENTS.md instructions", "<skill>")
_GEMINI_AUTHORS = {"user": "user", "gemini": "assistant"}


@attrs.frozen
class Header:
    """Whose transcript a file is, and where its session ran."""

    client: str
    session: str
    folder: str | None = None
    folder_hash: str | None = None
    """The SHA-256 of the folder's path, which is all that Gemini CLI records."""
    is_subagents: bool = False


class Said(NamedTuple):
    """One message. A prompt may be blank, or be the client's: it still starts a turn."""

    line: int
    session: str
    author: str
    text: str
    time: object


@attrs.define
class Transcript:
    """A file's messages in order, less those that were rewound."""

    said: list[tuple[Said, datetime | None]] = attrs.Factory(list)
    marked: list[str] = attrs.Factory(list)
    """The texts with the marker that was asked for, wherever they stood."""
    problems: list[Problem] = attrs.Factory(list)


def header_of(records: Records) -> Header | None:
    """`None` if the file is no transcript."""
    with contextlib.suppress(InvalidInput), records.source.text() as file:
        if not file.read(4096).lstrip().startswith(("{", "[", "//", "```")):
            return None
        for item in itertools.islice(_items(records), _RECORDS_TO_TRY):
            match item.members if isinstance(item, JsonObject) else {}:
                case {"type": "session_meta", "payload": {"id": str(id)} as meta}:
                    is_subagents = "subagent" in _mapping(meta.get("source"))
                    return Header("codex", id, _string(meta.get("cwd")), None, is_subagents)
                case {"sessionId": str(id), "projectHash": str(digest)} as meta:
                    return Header("gemini-cli", id, None, digest, meta.get("kind") == "subagent")
                case {"sessionId": str(id), "type": str(), "message": {"role": str()}} as meta:
                    return Header("claude-code", id, _string(meta.get("cwd")))
                case {"memtrove": _} | {"mapping": _} | {"chat_messages": _}:
                    break
    return None


def read(records: Records, header: Header, marker: str) -> Transcript:
    transcript = Transcript()

    def objects() -> Iterator[JsonObject]:
        for item in _items(records):
            if isinstance(item, Problem):
                transcript.problems.append(item)
            else:
                transcript.marked += (text for text in _strings(item.members) if marker in text)
                yield item

    for said in () if header.is_subagents else _READERS[header.client](objects(), header.session):
        try:
            at = records.moment("Its time", said.time) if said.time else None
            transcript.said.append((said, at))
        except InvalidInput as error:
            transcript.problems.append(records.problem(said.line, error))
            transcript.said.append((said._replace(text=""), None))
    return transcript


def _claude_code(objects: Iterable[JsonObject], session: str) -> Iterable[Said]:
    """A prompt was rewound if a later one has the same parent."""
    said: list[tuple[str | None, Said]] = []
    parents: dict[str | None, str | None] = {}
    prompts: dict[str | None, str | None] = {}
    rewound: set[str | None] = set()
    for item in objects:
        record = item.members
        id, parent = _string(record.get("uuid")), _string(record.get("parentUuid"))
        parents[id] = parent
        message, attachment = _mapping(record.get("message")), _mapping(record.get("attachment"))
        author, content = record.get("type"), message.get("content")
        if attachment.get("type") == "queued_command":  # typed while the agent was at work
            author, content = "user", attachment.get("prompt")
        text = _text(content)
        is_said = not any(map(record.get, _NOT_SAID)) and message.get("model") != "<synthetic>"
        if not (text and is_said and author in ("user", "assistant")):
            continue
        if author == "user" and parent and id:
            rewound |= {prompts.get(parent)} - {id, None}
            prompts[parent] = id
        if author == "user" and text.lstrip().startswith("<command-"):
            command = dict(_COMMAND.findall(text))
            text = f"{command.get('name', '')} {command['args']}" if command.get("args") else ""
        own = _string(record.get("sessionId")) or session
        said.append((id, Said(item.line, own, author, text, record.get("timestamp"))))
    for id, parent in parents.items():
        if id and parent in rewound:
            rewound.add(id)
    return [each for id, each in said if id not in rewound]


def _codex(objects: Iterable[JsonObject], session: str) -> Iterable[Said]:
    """Events say what was shown. Items also hold what Codex wrote in the user's role."""
    shown: list[Said] = []
    sent: list[Said] = []
    for item in objects:
        kind, time = item.members.get("type"), item.members.get("timestamp")
        payload = _mapping(item.members.get("payload"))
        event = (
            _mapping(payload.get("item")) if payload.get("type") == "item_completed" else payload
        )
        text = _text(event.get("message") or event.get("content"))
        if kind == "event_msg" and (author := _CODEX_EVENTS.get(str(event.get("type")))):
            if not (shown and (shown[-1].author, shown[-1].text) == (author, text)):
                shown.append(Said(item.line, session, author, text, time))
        elif kind == "response_item" and payload.get("role") in ("user", "assistant"):
            if not (payload["role"] == "user" and text.startswith(_CODEX_OWN)):
                sent.append(Said(item.line, session, payload["role"], text, time))
        elif payload.get("type") == "thread_rolled_back":
            turns = count if isinstance(count := payload.get("num_turns"), int) else 0
            for said in (shown, sent) if turns > 0 else ():
                starts = [at for at, each in enumerate(said) if each.author == "user"][-turns:]
                del said[min(starts, default=len(said)) :]
    authors = {each.author for each in shown}
    both = [*shown, *(each for each in sent if each.author not in authors)]
    return sorted(both, key=lambda each: each.line)


def _gemini_cli(objects: Iterable[JsonObject], session: str) -> Iterable[Said]:
    """A message is written again whenever it grows. Older releases wrote one list of them."""
    said: dict[str, Said] = {}
    for item in objects:
        record = item.members
        if (target := _string(record.get("$rewindTo"))) in said:
            said = dict(itertools.takewhile(lambda pair: pair[0] != target, said.items()))
        listed = _mapping(record.get("$set") or record).get("messages")
        for message in map(_mapping, listed) if isinstance(listed, list) else [record]:
            id, author = _string(message.get("id")), _GEMINI_AUTHORS.get(str(message.get("type")))
            text = _text(message.get("displayContent") or message.get("content"))
            text = text.partition("--- Content from referenced files ---")[0]
            if id:  # Any may be the one that is rewound to.
                author = author if text else None
                said[id] = Said(item.line, session, author or "", text, message.get("timestamp"))
    return [each for each in said.values() if each.author]


_READERS: dict[str, Callable[[Iterable[JsonObject], str], Iterable[Said]]] = {
    "claude-code": _claude_code,
    "codex": _codex,
    "gemini-cli": _gemini_cli,
}


def _items(records: Records) -> Iterator[JsonObject | Problem]:
    return json_records.items(records, longest=chats.LONGEST)


def _text(content: object) -> str:
    """The words in a message's content, which is text or blocks."""
    if isinstance(content, str):
        return content
    blocks = content if isinstance(content, list) else [content]
    texts = (
        block.get("text") if isinstance(block, dict) else block
        for block in blocks
        if _mapping(block).get("type") in _TEXT_BLOCKS and not _mapping(block).get("thought")
    )
    return "\n".join(filter(None, map(_string, texts)))


def _strings(value: object) -> Iterator[str]:
    waiting = [value]
    for each in waiting:
        if isinstance(each, str):
            yield each
        elif isinstance(each, dict | list):
            waiting += each.values() if isinstance(each, dict) else each


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _string(value: object) -> str | None:
    return value if isinstance(value, str) else None
