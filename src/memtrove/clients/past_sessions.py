"""Finding a repository's transcripts, and storing them as if they had been captured."""

import collections
import contextlib
import functools
import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

import attrs

from memtrove.clients import capture, catalogue, echoes, frame, identity
from memtrove.clients.capture import Conversation
from memtrove.clients.switch import Silence, Switch
from memtrove.errors import BackendError, InvalidInput
from memtrove.model.limits import Limits
from memtrove.model.memory import Memory
from memtrove.store import MemoryStore
from memtrove.system import repository
from memtrove.text.plurals import counted
from memtrove.text.repetition import repeats
from memtrove.transfer.readers import Problem, Records, Source, transcripts
from memtrove.transfer.readers.transcripts import Header, Said
from memtrove.transfer.reports import Change, ImportReport

_HOMES = (
    (catalogue.in_claude("projects"), "*/*.jsonl"),
    (catalogue.in_codex(""), "*sessions/**/rollout-*.jsonl"),
    (catalogue.in_gemini(".gemini/tmp"), "*/chats/session-*.json*"),
)
_REMARKS = {
    "off": "Left out: {} said while the hooks were off.",
    "forgotten": "Left out: {} that had been forgotten, or repeat a memory that had.",
    "purged": "Left out: {} that had been purged. See --restore-purged.",
}
_SHOWN = 200

_Turn = list[tuple[Said, datetime | None]]


@attrs.frozen
class Session:
    """A file that is known to be a transcript."""

    source: Source
    header: Header


def session_in(path: Path, name: str | None = None, encoding: str | None = None) -> Session | None:
    source = Source(path, name or str(path), path.name, encoding=encoding)
    header = transcripts.header_of(Records(source, Limits()))
    return Session(source, header) if header else None


def of_repository(folder: Path, project: str) -> list[Session]:
    """The sessions that ran in any folder of *project*, as *folder* is one, the oldest first."""
    root = repository.root_of(folder)
    known = [folder.resolve(), *([root] if root else [])]
    if root:
        listed = repository.git(root, "worktree", "list", "--porcelain").splitlines()
        known += [Path(line.partition(" ")[2]) for line in listed if line.startswith("worktree ")]
    by_hash = {hashlib.sha256(os.fsencode(each)).hexdigest(): str(each) for each in known}

    @functools.cache
    def is_ours(where: str) -> bool:
        path = Path(where)
        while root and root in path.parents and not os.path.isdir(path):  # noqa: PTH112
            path = path.parent
        with contextlib.suppress(BackendError, OSError, ValueError):
            return path.is_absolute() and path.is_dir() and identity.project_of(path) == project
        return False

    found = []
    for home, pattern in _HOMES:
        for path in home().glob(pattern):
            if session := session_in(path):
                where = session.header.folder or by_hash.get(session.header.folder_hash or "")
                with contextlib.suppress(OSError):  # Gemini CLI names the folder beside its chats.
                    where = where or os.fsdecode((path.parents[1] / ".project_root").read_bytes())
                if where and is_ours(where.strip()) and not session.header.is_subagents:
                    found.append((path.stat().st_mtime, str(path), session))
    return [session for *_, session in sorted(found)]


@attrs.define(slots=False)
class Import:
    """Stores what is new in transcripts among the captured messages of *store*'s project.

    Each keeps its own time, and expires as if it had been captured today. A session that once ran
    with `MEMTROVE_OFF` is left out whole, since nothing tells when that run ended.
    """

    store: MemoryStore
    folder: Path
    dry_run: bool = False
    restore_purged: bool = False
    zone: tzinfo | None = None
    _counts: collections.Counter[str] = attrs.field(init=False, factory=collections.Counter)
    _problems: list[Problem] = attrs.field(init=False, factory=list)
    _changes: list[Change] = attrs.field(init=False, factory=list)
    _seen: set[tuple[str, str, datetime]] = attrs.field(init=False, factory=set)

    def run(
        self, sessions: Sequence[Session], progress: Callable[[int, int], None]
    ) -> ImportReport:
        for done, session in enumerate(sessions):
            progress(done, len(sessions))
            try:
                self._take(session)
            except InvalidInput as error:
                self._problems.append(Problem(session.source.name, 1, str(error)))
        remarks = (
            text.format(counted(self._counts[name], "message", "messages"))
            for name, text in _REMARKS.items()
            if self._counts[name]
        )
        return ImportReport(
            format="transcript",
            added=self._counts["added"],
            replaced=0,
            already_there=self._counts["already_there"],
            masked=self._counts["masked"],
            projects=(capture.messages_of(self.store).project,),
            users={},
            problems=tuple(self._problems),
            notes=(*(note for each in sessions for note in each.source.notes), *remarks),
            changes=tuple(self._changes),
            dry_run=self.dry_run,
        )

    def _take(self, session: Session) -> None:
        records = Records(session.source, self.store.limits, zone=self.zone)
        transcript = transcripts.read(records, session.header, frame.MARKER)
        self._problems += transcript.problems
        folders = self.folder, Path(session.header.folder or self.folder)
        present = filter(os.path.isdir, folders)
        projects = {name for each in present for name in identity.possible_projects(each)}
        switches = [Switch.of(each) for each in {self.store.project, *projects}]
        told = [entry for text in transcript.marked for entry in frame.entries_in(text)]
        gone = self._purged(told)
        given = list(self.store.list(ids={id for id, _ in told}))
        private: set[str] = set()
        new: dict[str, tuple[int, dict[str, Any]]] = {}
        for turn in _turns(transcript.said):
            conversation = Conversation(self.store, turn[0][0].session, private)
            kept = [(s._replace(text=conversation.kept(s.author, s.text)), at) for s, at in turn]
            is_off = _was_off(turn, switches)
            for said, at in self._new(
                conversation, [each for each in kept if each[0].text], is_off
            ):
                heard = given if said.author == capture.ASSISTANT else ()
                time = at.timestamp() if at else 0
                if echoes.repeats_any(said.text, self._forgotten, time):
                    self._counts["forgotten"] += 1
                elif any(repeats(said.text, text) for text in gone):
                    self._counts["purged"] += 1
                else:
                    for item in conversation.items(said.author, said.text, heard, at):
                        self._counts["already_there"] += item["key"] in new
                        new.setdefault(item["key"], (said.line, item))
        self._store(session.source, list(new.values()))

    def _new(self, conversation: Conversation, turn: _Turn, is_off: bool) -> _Turn:
        """Capture keeps a turn's last answer, or all as one. That stands for its other answers."""
        answers = [said.text for said, _ in turn if said.author == capture.ASSISTANT]
        wholes = dict.fromkeys([*answers[-1:], *(gap.join(answers) for gap in ("", "\n", "\n\n"))])
        end = turn[-1][1] if turn else None
        fates = (self._fate(conversation, capture.ASSISTANT, text, end) for text in wholes if text)
        answered = next(filter(None, fates), None)
        new = []
        for said, at in turn:
            fate = answered if said.author == capture.ASSISTANT else None
            fate = "off" if is_off else fate or self._fate(conversation, said.author, said.text, at)
            if at:  # A session that was forked starts with a copy of another.
                fate = fate or (
                    "already_there" if (said.author, said.text, at) in self._seen else None
                )
                self._seen.add((said.author, said.text, at))
            if fate:
                self._counts[fate] += 1
            else:
                new.append((said, at))
        return new

    def _fate(
        self, conversation: Conversation, author: str, text: str, at: datetime | None
    ) -> str | None:
        """What has become of a text that was stored before."""
        items = list(conversation.items(author, text))
        if any(item["content"] in self._hidden for item in items):
            return "forgotten"
        if all(item["key"] in self._keys for item in items):
            return "already_there"
        messages, thread = conversation.messages, conversation.thread
        if any(messages.was_purged(i["content"], thread=thread or "none", at=at) for i in items):
            return None if self.restore_purged else "purged"
        return None

    def _store(self, source: Source, new: list[tuple[int, dict[str, Any]]]) -> None:
        items = [item for _, item in new]
        if self.dry_run:
            self._changes += (
                Change(action="added", source=source.name, line=line, text=item["content"][:_SHOWN])
                for line, item in new
            )
        outcomes = [] if self.dry_run else capture.messages_of(self.store).add_many(items)
        failed = [(new[each.index][0], each.error) for each in outcomes if each.error]
        for line, error in failed:
            if isinstance(error, BackendError):
                raise error
            self._problems.append(Problem(source.name, line, str(error)))
        self._counts["added"] += len(new) - len(failed)
        self._counts["masked"] += sum("[masked " in item["content"] for item in items)
        self._keys.update(item["key"] for item in items)

    def _purged(self, told: list[tuple[str, str]]) -> list[str]:
        """The texts of the memories that the hook once gave, and that are no longer stored."""
        ids = set() if self.restore_purged else {id for id, _ in told}
        for store in self.store, capture.messages_of(self.store):
            for forgotten, expired in (False, False), (True, False), (False, True):
                ids -= {m.id for m in store.list(ids=ids, forgotten=forgotten, expired=expired)}
        return [text for id, text in told if id in ids]

    @functools.cached_property
    def _forgotten(self) -> list[Memory]:
        return list(self.store.list(forgotten=True))

    @functools.cached_property
    def _hidden(self) -> set[str]:
        return {each.content for each in capture.messages_of(self.store).list(forgotten=True)}

    @functools.cached_property
    def _keys(self) -> set[str | None]:
        messages = capture.messages_of(self.store)
        return {each.key for expired in (False, True) for each in messages.list(expired=expired)}


def _turns(said: _Turn) -> Iterator[_Turn]:
    """Each prompt with the answers to it."""
    turn: _Turn = []
    for each in said:
        if turn and (each[0].author == capture.USER or each[0].session != turn[0][0].session):
            yield turn
            turn = []
        turn.append(each)
    if turn:
        yield turn


def _was_off(turn: _Turn, switches: list[Switch]) -> bool:
    """A message without a time may have been said at any."""
    silence = Silence.of(turn[0][0].session)
    times = [at.timestamp() for _, at in turn if at] or [0, float("inf")]
    return bool(silence and silence.run) or any(s.was_off(min(times), max(times)) for s in switches)
