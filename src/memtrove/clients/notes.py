"""The text that the hook gives a model: a briefing, or what bears on a prompt or on a file."""

import functools
import json
from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path

import attrs

from memtrove.clients import capture, entries, frame, instructions, named_files, sharing, state
from memtrove.clients.asking import Asking
from memtrove.clients.entries import Entry
from memtrove.clients.last_session import LastSession
from memtrove.clients.recall import MOST_NAMES, Recall, fitting, is_ticked, untold
from memtrove.model.memory import Memory
from memtrove.projects.personal import PERSONAL
from memtrove.screening import secrets
from memtrove.search import lines
from memtrove.store import MemoryStore
from memtrove.system import repository
from memtrove.text import small_talk
from memtrove.text.plurals import counted

_MOST_BYTES = 9_500
"""As JSON. Clients cut a hook's answer at 10,000, some in characters and some in bytes."""
_BRIEFING_TOKENS = 2_000
_PROMPT_TOKENS = 900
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
    team: Asking | None = None
    syncs: bool = True
    """Whether a briefing first takes in the repository's shared memories."""

    @functools.cached_property
    def recall(self) -> Recall:
        return Recall(self.store, self.thread)

    def briefing(self, prompt: str = "") -> Notes:
        """What always holds, and where the work stands. Also what bears on any *prompt*."""
        notice = sharing.catch_up(self.store, self.location, self.folder) if self.syncs else ""

        def compose(budget: int) -> Notes:
            found = self.recall.standing(budget, self._in_its_files)
            standing = tuple(entry.memory.id for entry in found if entry.memory)
            found += [*self.recall.working_state(budget), *self._last_session(budget)]
            found += self.recall.signals(budget)
            found += [Entry(frame.SHARING, f"> {notice}")] if notice else []
            found = self._joined(self.team.briefing(budget) if self.team else [], found)
            if prompt:
                known = Notes(memories=tuple(e.memory for e in found if e.memory)).fingerprints
                found += self._bearing_on(prompt, min(budget, _PROMPT_TOKENS), known, standing)
            return attrs.evolve(self._framed(found), standing=standing)

        return _fitted(compose, _BRIEFING_TOKENS)

    def relevant(self, prompt: str, known: Mapping[str, str], briefed: Collection[str]) -> Notes:
        """What bears on *prompt*, but for what is *known*: ids, with their fingerprints."""
        standing = [id for id in briefed if id in known]

        def compose(budget: int) -> Notes:
            found = []
            if self.team and not self.team.has_briefed:  # It was away when the session began.
                share = budget * _BRIEFING_TOKENS // _PROMPT_TOKENS
                found = self._joined(self.team.briefing(share), [])
            return self._framed(found + self._bearing_on(prompt, budget, known, standing))

        return _fitted(compose, _PROMPT_TOKENS)

    def inside(self, files: Collection[str]) -> list[str]:
        """Those of *files* that are in the repository, as paths from its root."""
        if not (root := self._root or self.folder):
            return []
        paths, root = (Path(each).resolve() for each in files), root.resolve()
        return [path.relative_to(root).as_posix() for path in paths if root in path.parents]

    def about_files(self, paths: Collection[str], known: Collection[str]) -> Notes:
        """The memories that name any of *paths* from the root, also by an earlier name."""
        root, known = self._root or self.folder or Path(), {*known, *self._in_its_files}
        tracked = list(paths)[:_MOST_FOLLOWED] if self._root else []
        paths = [*paths, *(old for path in tracked for old in named_files.former_names(root, path))]
        names = list(dict.fromkeys(path.rpartition("/")[2] for path in paths))
        theirs = self.team.naming(names[:MOST_NAMES]) if self.team else []
        found = [
            entry
            for entry in self._joined(theirs, self.recall.naming(names))
            if entry.memory and entry.memory.id not in known
            if any(
                named_files.means(n, p)
                for n in named_files.names(entry.memory, root)
                for p in paths
            )
        ]

        def compose(budget: int) -> Notes:
            kept = entries.within(budget, found)
            if rest := len(found) - len(kept):
                line = f"({counted(rest)} did not fit: search for the file's name.)"
                kept.append(Entry(frame.LEFT_OUT, line))
            return self._framed(kept)

        return _fitted(compose, _PROMPT_TOKENS)

    def _bearing_on(
        self, prompt: str, budget: int, known: Mapping[str, str], standing: Collection[str]
    ) -> list[Entry]:
        ours = self.recall.bearing_on(prompt, budget, known, [*standing, *self._in_its_files])
        theirs = untold(self.team.bearing_on(prompt, budget), known) if self.team else []
        return fitting(prompt, self._joined(theirs, ours))

    def _joined(self, theirs: list[Entry], ours: list[Entry]) -> list[Entry]:
        """The team's entries and ours under common headings. What both have comes once."""
        if not theirs:
            return ours
        shared = [entry.memory for entry in theirs if entry.memory]
        rules = [memory for memory in shared if memory.type == "directive"]
        needless = instructions.known_to(self.client, rules, self.folder) if rules else []
        ids, texts = {m.id for m in shared}, {m.content for m in shared}
        found = [e for e in theirs if not (e.memory and e.memory.id in needless)]
        found += (e for e in ours if not ((m := e.memory) and (m.id in ids or m.content in texts)))
        headings = [entry.heading for entry in found]
        return sorted(found, key=lambda entry: headings.index(entry.heading))

    def _last_session(self, budget: int) -> Iterator[Entry]:
        last = LastSession.of(self.store.project, self.folder)
        if last is None or (last.thread and last.thread == self.thread):
            return
        on = f", on {lines.one_line(last.branch)}" if last.branch else ""
        heading = (
            f"{frame.LAST_SESSION} ({self.recall.day(datetime.fromtimestamp(last.at, UTC))}{on})"
        )
        messages, characters = capture.messages_of(self.store), budget // 5
        said = list(messages.list(thread=last.thread)) if last.thread else []
        said.sort(key=lambda each: each.updated_at)
        asked = [m for m in said if m.author == capture.USER and not small_talk.is_vague(m.content)]
        asked = asked or [each for each in said if each.author == capture.USER][:1]
        answers = [each for each in said if each.author == capture.ASSISTANT][-1:]
        withdrawn = self.recall.withdrawn([*asked[:1], *asked[-1:], *answers])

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

    def _framed(self, found: list[Entry]) -> Notes:
        """Secrets are masked here too: the store may have been filled while it kept them."""
        if not found:
            return Notes()
        labelled = [e.memory for e in found if e.memory and e.line.startswith("- [")]
        own = (each for each in labelled if each.project != PERSONAL)
        changes = self._changes.notes(own) if self._changes else {}
        for at, entry in enumerate(found):
            if memory := entry.memory:
                ticked = ["every step ticked"] if is_ticked(memory) else []
                found[at] = entry.remarking([*ticked, *changes.get(memory.id, ())])
        text = frame.around(secrets.masked(entries.text_of(found)))
        return Notes(text, tuple(entry.memory for entry in found if entry.memory))

    @functools.cached_property
    def _in_its_files(self) -> list[str]:
        return instructions.known_to(self.client, self.store.list(types="directive"), self.folder)

    @functools.cached_property
    def _root(self) -> Path | None:
        return self.folder and repository.root_of(self.folder)

    @functools.cached_property
    def _changes(self) -> named_files.Changes | None:
        return named_files.Changes(self._root) if self._root else None


def _fitted(compose: Callable[[int], Notes], budget: int) -> Notes:
    """Tokens are only estimated, and some scripts take several bytes for a character."""
    notes = compose(budget)
    size = len(json.dumps(notes.text, ensure_ascii=False).encode())
    if size <= _MOST_BYTES or not budget:
        return notes
    return _fitted(compose, int(budget * 0.9 * _MOST_BYTES / size))
