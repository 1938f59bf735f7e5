"""The text that the hook gives a model: a briefing, or what bears on one prompt."""

import json
import re
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

import attrs

from memtrove.clients import frame
from memtrove.model.memory import Memory
from memtrove.projects import captured
from memtrove.screening import secrets
from memtrove.search import lines
from memtrove.store import MemoryStore

if TYPE_CHECKING:
    from memtrove import Note

_MOST_BYTES = 9_500
"""As JSON. Clients cut a hook's answer at 10,000, some in characters and some in bytes."""
_BRIEFING_TOKENS = 1_600
_PROMPT_TOKENS = 900
_CAPTURED_SHARE = 0.3
_TOKENS_A_SIGNAL = 200
_SIGNAL_CHARACTERS = 160


@attrs.frozen
class Notes:
    """Framed text, and the memories that it gives. Both may be empty."""

    text: str = ""
    memories: tuple[Memory, ...] = ()


def briefing(store: MemoryStore, prompt: str = "") -> Notes:
    """Directives, pinned memories, open tasks, the working state and unread signals.

    With a *prompt*, also what bears on that.
    """
    note, signals = store.working_state.read(), store.inbox.list()

    def compose(budget: int) -> Notes:
        standing = store.context(prompt, budget=budget)
        state = _working_state(note, characters=budget * 3 // 2) if note else ""
        waiting = f"## Unread signals ({len(signals)})\n" if signals else ""
        for signal in signals[: budget // _TOKENS_A_SIGNAL]:
            memory = store.get(signal.memory_id)
            label = f"signal, {signal.sent_at.date()}, from {signal.sender or 'the user'}"
            excerpt = secrets.masked(memory.content)[:_SIGNAL_CHARACTERS]
            waiting += lines.line(memory, label, excerpt)
        return _framed([standing.text, state, waiting], standing.memories)

    return _fitted(compose, _BRIEFING_TOKENS)


def relevant(store: MemoryStore, prompt: str, known: Collection[str], thread: str | None) -> Notes:
    """What bears on *prompt*, but for the ids that are *known* and the session's own *thread*.

    Captured messages get a small share of their own, after what was stored on purpose.
    """
    conversations = conversations_of(store)
    has_messages = any(conversations.list())

    def compose(budget: int) -> Notes:
        found = store.context(prompt, budget=budget, standing=False, exclude_ids=known)
        if not has_messages:
            return _framed([found.text], found.memories)
        said = conversations.context(
            prompt,
            budget=int(budget * _CAPTURED_SHARE),
            standing=False,
            exclude_ids=known,
            exclude_thread=thread,
        )
        earlier = re.sub("(?m)^## Relevant .*", "## From earlier conversations", said.text)
        return _framed([found.text, earlier], [*found.memories, *said.memories])

    return _fitted(compose, _PROMPT_TOKENS)


def conversations_of(store: MemoryStore) -> MemoryStore:
    return store.view(project=captured.project_of(store.project), also_reads=())


def _fitted(compose: Callable[[int], Notes], budget: int) -> Notes:
    """Tokens are only estimated, and some scripts take several bytes for a character."""
    notes = compose(budget)
    is_too_long = len(json.dumps(notes.text, ensure_ascii=False).encode()) > _MOST_BYTES
    return _fitted(compose, budget * 2 // 3) if is_too_long else notes


def _framed(sections: list[str], memories: list[Memory]) -> Notes:
    """Secrets are masked here too: the store may have been filled while it kept them."""
    if not (body := "\n\n".join(section.strip() for section in sections if section)):
        return Notes()
    return Notes(frame.around(secrets.masked(body)), tuple(memories))


def _working_state(note: "Note", characters: int) -> str:
    """Each line is quoted, so that none can pass for a heading or for the end of the notes."""
    content = secrets.masked(note.content)
    by = f", by {lines.one_line(note.author)}" if note.author else ""
    quoted = [f"> {lines.one_line(line)}" for line in content[:characters].splitlines()]
    more = ["(It goes on: the memory tools read all of it.)"] if len(content) > characters else []
    return "\n".join([f"## Working state ({note.updated_at.date()}{by})", *quoted, *more])
