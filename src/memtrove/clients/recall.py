"""What a store has for the hook's notes. It reads no folder, so a team's server does it too."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import date, datetime

import attrs

from memtrove.clients import capture, echoes, entries, frame, state
from memtrove.clients.entries import Entry
from memtrove.model.memory import Memory
from memtrove.projects.personal import PERSONAL
from memtrove.screening import secrets
from memtrove.search import lines
from memtrove.store import MemoryStore
from memtrove.text import sameness, small_talk
from memtrove.text.plurals import counted

MOST_NAMES = 100
"""Of the files of one edit."""
_CAPTURED_SHARE = 0.3
_PREFERENCES_SHARE = 0.2
_TOKENS_A_SIGNAL = 250
_SIGNAL_CHARACTERS = 160
_FOR_A_VAGUE_PROMPT = 2
_MOST_ROUNDS = 3
_MOST_ABOUT_A_FILE = 200
_WHOLE_TOKENS = 300


@attrs.define
class Recall:
    """Finds the entries for one session, which is captured in *thread*."""

    store: MemoryStore
    thread: str | None
    reads_messages: bool = True
    embedder_failed: bool = attrs.field(default=False, init=False)

    def standing(self, budget: int, needless: Collection[str]) -> list[Entry]:
        """What holds whatever the prompt, and how much of that did not fit."""
        store = self.store
        done = (t.id for t in store.list(types="task") if is_ticked(t) and not t.pinned)
        needless = [*needless, *done]
        rules = [m for m in store.list(types=("directive", "preference")) if not m.superseded_by]
        directives = [m for m in rules if m.type == "directive" and m.id not in needless]
        personal = [m for m in rules if m.type != "directive" and m.project == PERSONAL]
        context = store.context("", budget=budget, profile=False, exclude_ids=needless)
        found, zone = list(entries.of_context(context)), store.timezone()
        wishes = (Entry.of(frame.PREFERENCES, each, zone) for each in _missing(personal, found))
        found += entries.within(int(budget * _PREFERENCES_SHARE), wishes)
        found += _left_out(_missing(directives, found), "directive", "directives")
        found += _left_out(_missing(personal, found), "preference", "preferences")
        return found

    def naming(self, names: Collection[str]) -> list[Entry]:
        """The current memories that hold one of these file *names*."""
        found, zone = {}, self.store.timezone()
        for name in names:
            for hit in self.store.search(name, mode="keyword", limit=_MOST_ABOUT_A_FILE).hits:
                memory = hit.memory
                if not hit.succeeded_by and any(
                    name in t for t in (memory.content, *memory.topics)
                ):
                    is_brief = hit.est_tokens < _WHOLE_TOKENS or memory.type == "directive"
                    text = None if is_brief or secrets.find(memory.content) else hit.snippet
                    found[memory.id] = Entry.of(frame.ABOUT_FILES, memory, zone, text)
        return list(found.values())

    def bearing_on(
        self, prompt: str, budget: int, known: Mapping[str, str], needless: Collection[str]
    ) -> list[Entry]:
        """What is known is dropped after the search, or weaker memories would take its place."""
        context = self.store.context(prompt, budget=budget, standing=False, exclude_ids=needless)
        self.embedder_failed |= context.embedder_failed
        found = [*entries.of_context(context), *self._said_earlier(prompt, budget)]
        new = (e for e in fitting(prompt, found) if not (e.memory and e.memory.id in known))
        return untold(new, known)

    def _said_earlier(self, prompt: str, budget: int) -> list[Entry]:
        """Captured messages get a small share of their own, and each text comes once."""
        messages = capture.messages_of(self.store)
        found: dict[str, Entry] = {}
        unwanted: set[str] = set()
        for _ in range(_MOST_ROUNDS if self.reads_messages and any(messages.list()) else 0):
            context = messages.context(
                prompt,
                budget=int(budget * _CAPTURED_SHARE),
                standing=False,
                exclude_ids=unwanted,
                exclude_thread=self.thread,
            )
            withdrawn, found = self.withdrawn(context.memories), {}
            for entry in entries.of_context(context):
                if entry.memory and entry.memory.id not in withdrawn:
                    found.setdefault(sameness.collapsing_form(entry.memory.content), entry)
            copies = _missing(context.memories, list(found.values()))
            if withdrawn or not copies:  # Only a copy leaves room that others deserve.
                break
            unwanted.update(each.id for each in copies)
        return [attrs.evolve(entry, heading=frame.EARLIER) for entry in found.values()]

    def withdrawn(self, said: list[Memory]) -> set[str]:
        """A message also goes with its copy in another session."""
        hidden = capture.messages_of(self.store).list(forgotten=True) if said else ()
        texts = {each.content for each in hidden}
        return echoes.withdrawn(self.store, said) | {m.id for m in said if m.content in texts}

    def working_state(self, budget: int) -> Iterator[Entry]:
        """Each line is quoted, so that none can pass for a heading or for the end of the notes."""
        if not (note := self.store.working_state.read()):
            return
        content, characters = secrets.masked(note.content), budget * 6 // 5
        by = f", by {lines.one_line(note.author)}" if note.author else ""
        heading = f"{frame.WORKING_STATE} ({self.day(note.updated_at)}{by})"
        for line in content[:characters].splitlines():
            yield Entry(heading, f"> {lines.one_line(line)}")
        if len(content) > characters:
            yield Entry(heading, "(It goes on: the memory tools read all of it.)")

    def signals(self, budget: int) -> Iterator[Entry]:
        signals = self.store.inbox.list()
        for signal in signals[: max(budget // _TOKENS_A_SIGNAL, 1)]:
            memory = self.store.get(signal.memory_id)
            label = f"signal, {self.day(signal.sent_at)}, from {signal.sender or 'the user'}"
            excerpt = secrets.masked(memory.content)[:_SIGNAL_CHARACTERS]
            line = lines.line(memory, label, excerpt).rstrip()
            yield Entry(f"{frame.SIGNALS} ({len(signals)})", line)

    def day(self, moment: datetime) -> date:
        return moment.astimezone(self.store.timezone()).date()


def unchanged(store: MemoryStore, given: Mapping[str, str]) -> dict[str, str]:
    """Those of the memories *given* that have not changed since, each with its fingerprint."""
    # Imports can give two projects the same id, and then our own memory counts.
    seen = sorted(store.list(ids=given.keys()), key=lambda m: m.project == store.project)
    now = {**given} | {memory.id: state.fingerprint(memory.content) for memory in seen}
    return {id: mark for id, mark in given.items() if now[id] == mark}


def untold(found: Iterable[Entry], known: Mapping[str, str]) -> list[Entry]:
    """*found* less the messages whose text is *known*, under whatever id."""
    told = set(known.values())
    return [
        entry
        for entry in found
        if not (
            (m := entry.memory) and m.type == "message" and state.fingerprint(m.content) in told
        )
    ]


def fitting(prompt: str, found: list[Entry]) -> list[Entry]:
    return found[:_FOR_A_VAGUE_PROMPT] if small_talk.is_vague(prompt) else found


def is_ticked(memory: Memory) -> bool:
    return memory.type == "task" and bool(memory.steps) and all(s.done for s in memory.steps)


def _missing(memories: list[Memory], found: list[Entry]) -> list[Memory]:
    given = {entry.memory.id for entry in found if entry.memory}
    return [memory for memory in memories if memory.id not in given]


def _left_out(memories: list[Memory], one: str, many: str) -> Iterator[Entry]:
    if memories:
        count = counted(len(memories), f"more {one}", f"more {many}")
        yield Entry(frame.LEFT_OUT, f"({count} did not fit: list the memories of type {one}.)")
