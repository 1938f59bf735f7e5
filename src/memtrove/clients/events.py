"""What a client sends to the hook, and the answer that it understands."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import attrs

from memtrove.clients.catalogue import CLAUDE, CLIENTS, CURSOR, Moment
from memtrove.clients.relay import MOST_BYTES
from memtrove.errors import InvalidInput
from memtrove.model import checks

_MOMENTS = {name: at for client in CLIENTS.values() for name, at in client.events.items()}
_TEXTS = {
    Moment.PROMPT: ("prompt",),
    Moment.ANSWER: ("last_assistant_message", "prompt_response", "text"),
    Moment.SUMMARY: ("compact_summary",),
}
_BEFORE_DRIVE = re.compile(r"^/(?=[A-Za-z]:)")
"""On Windows, Cursor spells a workspace's root as /c:/src/shop."""
_FILE_TOOL = "(?i)edit|write|patch|replace|create_file|^read_file$"
"""VS Code runs a hook for every tool, whatever the matcher."""
_PATCHED = r"(?m)^\*\*\* (?:Add File|Update File|Delete File|Move to): (.+?)\s*$"


@attrs.frozen(kw_only=True)
class Event:
    """One call of the hook. The payload tells its client, since some run each other's hooks."""

    name: str
    moment: Moment | None
    """`None` for an event that the hook has no use for."""
    session: str | None
    folder: Path | None
    source: str | None
    """Why a session starts: `startup`, `resume`, `clear` or `compact`."""
    text: str
    files: tuple[str, ...]
    """The whole paths of the files that a tool is about to change."""
    subagent: str | None
    from_cursor: bool
    drops_context: bool
    """Whether the client throws the answer away, as Gemini CLI does after `/clear`."""

    @property
    def listener(self) -> str | None:
        """Whose context the answer goes into. A subagent has one of its own."""
        return f"{self.session}/{self.subagent}" if self.subagent else self.session

    @classmethod
    def parse(cls, data: bytes, agent: str | None, variables: Mapping[str, str]) -> Self:
        """*agent* tells whose *variables* to believe: a client may have inherited another's."""
        if len(data) > MOST_BYTES:
            raise InvalidInput(f"The event has over {MOST_BYTES:,} bytes.")
        try:
            payload = json.loads(data.decode(json.detect_encoding(data), errors="replace"))
        except (ValueError, RecursionError) as error:
            raise InvalidInput(f"Standard input is not a client's event ({error}).") from None
        if not isinstance(payload, dict):
            raise InvalidInput("Standard input is not a client's event, which is a JSON object.")

        def first(*values: object) -> str | None:
            text = next((each for each in values if isinstance(each, str) and each), None)
            return text and checks.UNSTORABLE.sub("\ufffd", text)

        def field(*names: str) -> str | None:
            return first(*map(payload.get, names))

        if (name := field("hook_event_name", "hookEventName")) is None:
            raise InvalidInput("The event has no hook_event_name.")
        moment, roots = _MOMENTS.get(name), payload.get("workspace_roots")
        root = first(*roots if isinstance(roots, list) else ())
        variable = CLIENTS.get(agent or "", CLAUDE).folder_variable
        started_in = variable and variables.get(variable)
        folder = (root and _BEFORE_DRIVE.sub("", root)) or started_in or field("cwd")
        files: tuple[str, ...] = ()
        if moment is Moment.EDIT:
            if re.search(_FILE_TOOL, field("tool_name", "toolName") or ""):
                named = filter(None, map(first, _files(payload.get("tool_input"))))
                files = tuple(str(Path(field("cwd") or folder or "", each)) for each in named)
            moment = moment if files else None
        return cls(
            name=name,
            moment=moment,
            session=field("conversation_id", "session_id", "sessionId"),
            folder=Path(folder) if folder else None,
            source=field("source"),
            text=(field(*_TEXTS[moment]) if moment in _TEXTS else None) or "",
            files=files,
            subagent=field("agent_id", "agentId", "subagent_id"),
            drops_context=field("source") == "clear" and "timestamp" in payload,
            from_cursor=name in CURSOR.events or "cursor_version" in payload,
        )

    def answer(self, context: str) -> bytes:
        """What to write so that the model gets *context*. Writing nothing is an answer too."""
        fields: dict[str, Any] = {}
        if self.from_cursor and self.moment is Moment.PROMPT:
            fields["continue"] = True
        if self.from_cursor and context:
            fields["additional_context"] = context
        elif context:
            fields["hookSpecificOutput"] = {
                "hookEventName": self.name,
                "additionalContext": context,
            }
        return f"{json.dumps(fields, ensure_ascii=False)}\n".encode() if fields else b""


def _files(arguments: object) -> list[object]:
    """The files that a tool's *arguments* name: directly, in a list of edits, or in a patch."""
    given = arguments if isinstance(arguments, dict) else {"input": arguments}
    edits = given.get("replacements")
    found = [
        each.get(name)
        for each in (given, *(edits if isinstance(edits, list) else ()))
        for name in ("file_path", "filePath", "notebook_path", "absolute_path")
        if isinstance(each, dict)
    ]
    patches = (given.get(name) for name in ("command", "input", "patch"))
    return found + [
        n for each in patches if isinstance(each, str) for n in re.findall(_PATCHED, each)
    ]
