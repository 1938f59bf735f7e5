"""The text that the hook gives a model: a briefing, or what bears on a prompt or on a file."""

import functools
import json
from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import UTC, date, datetime
from pathlib import Path

import attrs

from memtrove.clients import (
    capture,
    echoes,
    entries,
    frame,
    instructions,
    named_files,
    repository,
    sharing,
    state,
)
from memtrove.clients.entries import Entry
from memtrove.clients.last_session import LastSession
from memtrove.model.memory import Memory
from memtrove.projects.personal import PERSONAL
from memtrove.screening import secrets
from memtrove.search import lines
from memtrove.store import MemoryStore
from memtrove.text import sameness, small_talk
from memtrove.text.plurals import counted

_MOST_BYTES = 9_500
"""As JSON. Clients cut a hook's answer at 10,000, some in characters and some in bytes."""
_BRIEFING_TOKENS = 2_000
_PROMPT_TOKENS = 900
_CAPTURED_SHARE = 0.3
_PREFERENCES_SHARE = 0.2
_TOKENS_A_SIGNAL = 250
_SIGNAL_CHARACTERS = 160
_FOR_A_VAGUE_PROMPT = 2
_MOST_ROUNDS = 3
_MOST_ABOUT_A_FILE = 200
_MOST_FOLLOWED = 3
"""Files of one edit whose earlier names git is asked for."""


@attrs.frozen
class Notes:
    """Framed text, and the memories that it gives. Both may be empty."""

    text: str = ""
    memories: tuple[Memory, ...] = ()
    standing: tuple[str, ...] = ()
    """The ids of those that are given whatever the prompt."""

    @property
    def fingerprints(self) -> dict[str, str]:
        return {memory.id: state.fingerprint(memory.content) for memory in self.memories}


@attrs.define(slots=False)
class Writer:
    """Writes the notes for one session, which works in *folder* and is captured in *thread*."""

    store: MemoryStore
    folder: Path | None
    thread: str | None
    client: str | None
    location: str | None
    """The store's, if it is not the default one."""
    syncs: bool = True
    """Whether a briefing first takes in the repository's shared memories."""
    embedder_failed: bool = attrs.field(default=False, init=False)

    def briefing(self, prompt: str = "") -> Notes:
        """What always holds, and where the work stands. Also what bears on any *prompt*."""
        store = self.store
        notice = sharing.catch_up(store, self.location, self.folder) if self.syncs else ""
        needless = [*self._in_its_files]
        needless += [t.id for t in store.list(types="task") if _is_ticked(t) and not t.pinned]
        rules = [m for m in store.list(types=("directive", "preference")) if not m.superseded_by]
        directives = [
            each for each in rules if each.type == "directive" and each.id not in needless
        ]
        preferences = [each for each in rules if each.type != "directive"]
        personal = [each for each in preferences if each.project == PERSONAL]

        def compose(budget: int) -> Notes:
            context = store.context("", budget=budget, profile=False, exclude_ids=needless)
            found = list(entries.of_context(context))
            zone = self.store.timezone()
            wishes = (Entry.of(frame.PREFERENCES, each, zone) for each in _missing(personal, found))
            found += entries.within(int(budget * _PREFERENCES_SHARE), wishes)
            standing = tuple(entry.memory.id for entry in found if entry.memory)
            found += _left_out(_missing(directives, found), "directive", "directives")
            found += _left_out(_missing(personal, found), "preference", "preferences")
            found += [*self._working_state(budget), *self._last_session(budget)]
            found += self._signals(budget)
            found += [Entry(frame.SHARING, f"> {notice}")] if notice else []
            if prompt:
                known = Notes(memories=tuple(e.memory for e in found if e.memory)).fingerprints
                found += self._bearing_on(prompt, min(budget, _PROMPT_TOKENS), known, standing)
            return attrs.evolve(self._framed(found), standing=standing)

        return _fitted(compose, _BRIEFING_TOKENS)

    def relevant(self, prompt: str, known: Mapping[str, str], briefed: Collection[str]) -> Notes:
        """What bears on *prompt*, but for what is *known*: ids, with their fingerprints."""
        standing = [id for id in briefed if id in known]

        def compose(budget: int) -> Notes:
            return self._framed(self._bearing_on(prompt, budget, known, standing))

        return _fitted(compose, _PROMPT_TOKENS)

    def inside(self, files: Collection[str]) -> list[str]:
        """Those of *files* that are in the repository, as paths from its root."""
        if not (root := self._root or self.folder):
            return []
        paths, root = (Path(each).resolve() for each in files), root.resolve()
        return [path.relative_to(root).as_posix() for path in paths if root in path.parents]

    def about_files(self, paths: Collection[str], known: Collection[str]) -> Notes:
        """The memories that name any of *paths* from the root, also by an earlier name."""
        root, found = self._root or self.folder or Path(), {}
        known = {*known, *self._in_its_files}
        tracked = list(paths)[:_MOST_FOLLOWED] if self._root else []
        former = [old for path in tracked for old in named_files.former_names(root, path)]
        for path in *paths, *former:
            query = path.rpartition("/")[2]
            page = self.store.search(query, mode="keyword", limit=_MOST_ABOUT_A_FILE)
            for hit in page.hits:
                memory = hit.memory
                is_named = any(named_files.means(n, path) for n in named_files.names(memory, root))
                if is_named and not (hit.succeeded_by or memory.id in known):
                    is_brief = hit.est_tokens < _PROMPT_TOKENS / 3 or memory.type == "directive"
                    is_whole = is_brief or secrets.find(memory.content)
                    text = None if is_whole else hit.snippet
                    found[memory.id] = Entry.of(
                        frame.ABOUT_FILES, memory, self.store.timezone(), text
                    )

        def compose(budget: int) -> Notes:
            kept = entries.within(budget, found.values())
            if rest := len(found) - len(kept):
                line = f"({counted(rest)} did not fit: search for the file's name.)"
                kept.append(Entry(frame.LEFT_OUT, line))
            return self._framed(kept)

        return _fitted(compose, _PROMPT_TOKENS)

    def _bearing_on(
        self, prompt: str, budget: int, known: Mapping[str, str], standing: Collection[str]
    ) -> list[Entry]:
        """What is known is dropped after the search, or weaker memories would take its place."""
        needless = [*standing, *self._in_its_files]
        context = self.store.context(prompt, budget=budget, standing=False, exclude_ids=needless)
        self.embedder_failed |= context.embedder_failed
        found = [*entries.of_context(context), *self._said_earlier(prompt, budget)]
        if small_talk.is_vague(prompt):
            found = found[:_FOR_A_VAGUE_PROMPT]

        def is_known(memory: Memory) -> bool:
            is_retold = state.fingerprint(memory.content) in known.values()
            return memory.id in known or (memory.type == "message" and is_retold)

        return [entry for entry in found if not (entry.memory and is_known(entry.memory))]

    def _said_earlier(self, prompt: str, budget: int) -> list[Entry]:
        """Captured messages get a small share of their own, and each text comes once."""
        messages = capture.messages_of(self.store)
        found: dict[str, Entry] = {}
        unwanted: set[str] = set()
        for _ in range(_MOST_ROUNDS if any(messages.list()) else 0):
            context = messages.context(
                prompt,
                budget=int(budget * _CAPTURED_SHARE),
                standing=False,
                exclude_ids=unwanted,
                exclude_thread=self.thread,
            )
            withdrawn, found = self._withdrawn(context.memories), {}
            for entry in entries.of_context(context):
                if entry.memory and entry.memory.id not in withdrawn:
                    found.setdefault(sameness.collapsing_form(entry.memory.content), entry)
            copies = _missing(context.memories, list(found.values()))
            if withdrawn or not copies:  # Only a copy leaves room that others deserve.
                break
            unwanted.update(each.id for each in copies)
        return [attrs.evolve(entry, heading=frame.EARLIER) for entry in found.values()]

    def _withdrawn(self, said: list[Memory]) -> set[str]:
        """A message also goes with its copy in another session."""
        hidden = capture.messages_of(self.store).list(forgotten=True) if said else ()
        texts = {each.content for each in hidden}
        return echoes.withdrawn(self.store, said) | {m.id for m in said if m.content in texts}

    def _working_state(self, budget: int) -> Iterator[Entry]:
        """Each line is quoted, so that none can pass for a heading or for the end of the notes."""
        if not (note := self.store.working_state.read()):
            return
        content, characters = secrets.masked(note.content), budget * 6 // 5
        by = f", by {lines.one_line(note.author)}" if note.author else ""
        heading = f"{frame.WORKING_STATE} ({self._day(note.updated_at)}{by})"
        for line in content[:characters].splitlines():
            yield Entry(heading, f"> {lines.one_line(line)}")
        if len(content) > characters:
            yield Entry(heading, "(It goes on: the memory tools read all of it.)")

    def _last_session(self, budget: int) -> Iterator[Entry]:
        last = LastSession.of(self.store.project, self.folder)
        if last is None or (last.thread and last.thread == self.thread):
            return
        on = f", on {lines.one_line(last.branch)}" if last.branch else ""
        heading = f"{frame.LAST_SESSION} ({self._day(datetime.fromtimestamp(last.at, UTC))}{on})"
        messages, characters = capture.messages_of(self.store), budget // 5
        said = list(messages.list(thread=last.thread)) if last.thread else []
        said.sort(key=lambda each: each.updated_at)
        asked = [m for m in said if m.author == capture.USER and not small_talk.is_vague(m.content)]
        asked = asked or [each for each in said if each.author == capture.USER][:1]
        answers = [each for each in said if each.author == capture.ASSISTANT][-1:]
        withdrawn = self._withdrawn([*asked[:1], *asked[-1:], *answers])

        def quoted(label: str, among: list[Memory], *, end: bool = False) -> Iterator[Entry]:
            for memory in (each for each in among if each.id not in withdrawn):
                text = lines.one_line(secrets.masked(memory.content))
                if len(text) <= characters:
                    yield Entry(heading, f"> {label}: {text}", memory)
                else:
                    part = f"…{text[-characters:]}" if end else f"{text[:characters]}…"
                    yield Entry(heading, f"> {label}: {part}")

        yield from quoted("Asked", asked[:1])
        yield from quoted("Asked last", asked[1:][-1:])
        files = lines.one_line(", ".join(path[-characters:] for path in last.files)) or "none"
        more = f", and {last.more_files:,} more" if last.more_files else ""
        yield Entry(heading, f"> Files changed: {files}{more}")
        yield from quoted("Its last answer ended", answers, end=True)

    def _signals(self, budget: int) -> Iterator[Entry]:
        signals = self.store.inbox.list()
        for signal in signals[: max(budget // _TOKENS_A_SIGNAL, 1)]:
            memory = self.store.get(signal.memory_id)
            label = f"signal, {self._day(signal.sent_at)}, from {signal.sender or 'the user'}"
            excerpt = secrets.masked(memory.content)[:_SIGNAL_CHARACTERS]
            line = lines.line(memory, label, excerpt).rstrip()
            yield Entry(f"{frame.SIGNALS} ({len(signals)})", line)

    def _day(self, moment: datetime) -> date:
        return moment.astimezone(self.store.timezone()).date()

    def _framed(self, found: list[Entry]) -> Notes:
        """Secrets are masked here too: the store may have been filled while it kept them."""
        if not found:
            return Notes()
        labelled = [e.memory for e in found if e.memory and e.line.startswith("- [")]
        own = (each for each in labelled if each.project != PERSONAL)
        changes = self._changes.notes(own) if self._changes else {}
        for at, entry in enumerate(found):
            if memory := entry.memory:
                ticked = ["every step ticked"] if _is_ticked(memory) else []
                found[at] = entry.remarking([*ticked, *changes.get(memory.id, ())])
        text = frame.around(secrets.masked(entries.text_of(found)))
        return Notes(text, tuple(entry.memory for entry in found if entry.memory))

    @functools.cached_property
    def _in_its_files(self) -> list[str]:
        return instructions.known_to(self.client, self.store, self.folder)

    @functools.cached_property
    def _root(self) -> Path | None:
        return self.folder and repository.root_of(self.folder)

    @functools.cached_property
    def _changes(self) -> named_files.Changes | None:
        return named_files.Changes(self._root) if self._root else None


def _is_ticked(memory: Memory) -> bool:
    return memory.type == "task" and bool(memory.steps) and all(s.done for s in memory.steps)


def _missing(memories: list[Memory], found: list[Entry]) -> list[Memory]:
    given = {entry.memory.id for entry in found if entry.memory}
    return [memory for memory in memories if memory.id not in given]


def _left_out(memories: list[Memory], one: str, many: str) -> Iterator[Entry]:
    if memories:
        count = counted(len(memories), f"more {one}", f"more {many}")
        yield Entry(frame.LEFT_OUT, f"({count} did not fit: list the memories of type {one}.)")


def _fitted(compose: Callable[[int], Notes], budget: int) -> Notes:
    """Tokens are only estimated, and some scripts take several bytes for a character."""
    notes = compose(budget)
    size = len(json.dumps(notes.text, ensure_ascii=False).encode())
    if size <= _MOST_BYTES or not budget:
        return notes
    return _fitted(compose, int(budget * 0.9 * _MOST_BYTES / size))
