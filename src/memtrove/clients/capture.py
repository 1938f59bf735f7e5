"""What is kept of a conversation. The hook and the import of transcripts share these rules."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

import attrs

from memtrove.clients import frame, state
from memtrove.model import checks
from memtrove.model.memory import Memory
from memtrove.projects import captured
from memtrove.projects.personal import PERSONAL
from memtrove.screening import secrets
from memtrove.store import MemoryStore
from memtrove.text.patterns import lazy
from memtrove.text.repetition import repeats

USER, ASSISTANT, COMPACTION = "user", "assistant", "compaction"

_CLIENTS_TAGS = """
    system-reminder task-notification teammate-message user-prompt-submit-hook command-message
    local-command-caveat local-command-stdout local-command-stderr bash-input bash-stdout
    bash-stderr ide_opened_file ide_selection ide_diagnostics hook_context session_context
    environment_context user_instructions user_shell_command turn_aborted subagent_notification
    hook_prompt system_reminder state_snapshot
"""
_CLIENTS_LINES = lazy(
    r"(?m)^\[Request interrupted by user[^]\n]*\]$"
    r"|(?<=</task-notification>)\n(?:Read the output file|Full transcript available) .*"
    r"|\A# Context from my IDE setup:(?s:.*?)^## My request for Codex:"
)
_PRIVATE_TAG = lazy(r"(?i)<\s*(/?)\s*private(?:\s[^<>]*)?>")
_PRIVATE = "[private]"
_WORD = lazy(r"\w+(?:[-.@]\w+)*")
_TELLING_WORDS = 4
"""So many words in a row are no coincidence."""
_MOST_PRIVATE_WORDS = 5_000


@attrs.frozen
class Conversation:
    """One session, whose texts are to be given in the order in which they were said."""

    store: MemoryStore
    session: str | None
    private: set[str]
    """Digests of the phrases that were marked as private so far."""

    @property
    def messages(self) -> MemoryStore:
        return messages_of(self.store)

    @property
    def thread(self) -> str | None:
        return state.thread_of(self.session)

    def own_words(self, text: str) -> str:
        """*text* less what a client or the hook wrote."""
        text = _CLIENTS_LINES.sub("", checks.UNSTORABLE.sub("\ufffd", text))
        for tag in _CLIENTS_TAGS.split():
            above, closing, rest = text.rpartition(f"</{tag}>")  # No block opens after the last.
            if closing:
                block = rf"(?s)(?<!`)<{tag}(?:\s[^<>]*)?>.*?{closing}"
                text = re.sub(block, "", above + closing) + rest
        return frame.without_notes(text, [self.store, self.messages])

    def kept(self, author: str, text: str) -> str:
        """What may be stored of *text*. Its secrets are masked, whatever the store's policy."""
        if author == COMPACTION and self.private:  # It may retell them in any words.
            return ""
        public, passages = _split_private(self.own_words(text))
        for passage in passages:
            words = _WORD.findall(passage)[:_MOST_PRIVATE_WORDS]
            self.private.update(self._digest(phrase) for phrase in _telling_phrases(words))
        text = _PRIVATE.join(public)
        if self.private and author != USER:
            text = self._without_private_phrases(text)
        return secrets.masked(text).strip() if text.replace(_PRIVATE, "").strip() else ""

    def items(
        self, author: str, text: str, given: Iterable[Memory] = (), at: datetime | None = None
    ) -> Iterator[dict[str, Any]]:
        """The arguments of `add` for a text that is kept: several, if one cannot hold it.

        It is linked to those of the memories *given* to the model that it repeats.
        """
        repeated = [memory.id for memory in given if repeats(text, memory.content)]
        for piece in _pieces(text, self.store.limits.content):
            yield {
                "content": piece,
                "type": "message",
                "author": author,
                "thread": self.thread,
                "occurred_at": at,
                "ephemeral": True,
                "metadata": {captured.REPEATS: repeated} if repeated else None,
                # By its key, what comes twice is stored once.
                "key": f"hook:{state.digest(self.session or '', author, piece)}",
            }

    def may_leave(self, author: str, text: str) -> bool:
        """Whether a text that is kept may go to a team: it repeats nothing personal or private.

        A summary never does, since it may retell such a memory in any words.
        """
        seen = self.store.view(also_reads=[PERSONAL]).list()
        own = (each for each in seen if each.project == PERSONAL or each.visibility == "agent")
        return author != COMPACTION and not any(repeats(text, each.content) for each in own)

    def _without_private_phrases(self, text: str) -> str:
        words = list(_WORD.finditer(text))
        spans: list[list[int]] = []
        for at, word in enumerate(words):
            for end in range(at + 1, min(at + _TELLING_WORDS, len(words)) + 1):
                if self._digest([each[0] for each in words[at:end]]) in self.private:
                    if not spans or word.start() > spans[-1][1]:
                        spans.append([word.start(), 0])
                    spans[-1][1] = max(spans[-1][1], words[end - 1].end())
        for start, end in reversed(spans):
            text = f"{text[:start]}{_PRIVATE}{text[end:]}"
        return text

    def _digest(self, words: list[str]) -> str:
        return state.digest(self.session or "", " ".join(words).casefold())[:10]


def public(text: str) -> str:
    """*text* without its private passages, and with its secrets masked."""
    return secrets.masked(" ".join(_split_private(text)[0]))


def messages_of(store: MemoryStore) -> MemoryStore:
    return store.view(project=captured.project_of(store.project), also_reads=())


def _split_private(text: str) -> tuple[list[str], list[str]]:
    """The text around the private passages, and those. One that is left open runs to the end."""
    public, private, depth, start = [], [], 0, 0
    tags = list(_PRIVATE_TAG.finditer(text))
    last_closing = max((tag.start() for tag in tags if tag[1]), default=-1)
    for tag in tags:
        is_only_named = text[tag.start() - 1 : tag.start()] == "`" and tag.start() > last_closing
        if not (tag[1] or is_only_named):
            depth += 1
            if depth == 1:
                public.append(text[start : tag.start()])
                start = tag.end()
        elif tag[1] and depth:
            depth -= 1
            if not depth:
                private.append(text[start : tag.start()])
                start = tag.end()
    return (
        ([*public, ""], [*private, text[start:]]) if depth else ([*public, text[start:]], private)
    )


def _telling_phrases(words: list[str]) -> Iterator[list[str]]:
    """What gives a passage away: a run of its words, a long number or a code."""
    for at, word in enumerate(words):
        if at == 0 or at + _TELLING_WORDS <= len(words):
            yield words[at : at + _TELLING_WORDS]
        if len(word) > 3 and re.search(r"[\d@]", word):
            yield [word]


def _pieces(text: str, longest: int) -> Iterator[str]:
    while len(text) > longest:
        cut = max(text.rfind("\n", 1, longest), text.rfind(" ", 1, longest))
        cut = cut if cut > longest // 2 else longest
        yield text[:cut].rstrip()
        text = text[cut:].lstrip()
    if text:
        yield text
