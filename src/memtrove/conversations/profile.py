"""Reads a project's profile: the statements that still hold, each once."""

import collections
import itertools
import re
import weakref
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

import attrs

from memtrove.conversations import profile_choices
from memtrove.engine import statements
from memtrove.engine.core import Core
from memtrove.engine.handle import Handle
from memtrove.engine.labels import By, group
from memtrove.errors import NotFound
from memtrove.memories import traces
from memtrove.memories.reading import as_first_stored
from memtrove.memories.succession import Succession
from memtrove.model import checks, speakers, times, users
from memtrove.model.filters import Filter
from memtrove.model.memory import EventKind, Memory, happened
from memtrove.model.records import Record
from memtrove.model.statements import ProfileLine, Statement
from memtrove.profile import shelves, voice, wording
from memtrove.profile.lines import Line, linked
from memtrove.projects import captured
from memtrove.search.lines import is_reported_stale
from memtrove.text import roles

_PAGE = 24
_FROM_A_SHELF = {"safety": 120, "instruction": 40, "preference": 40, "change": 16}
_FROM_A_SHELF |= dict.fromkeys(shelves.SUBJECTS, 6)
_FROM_THE_REST = 64
"""For a context, so many memories are read at most, the newest of the best shelves first."""
_RECENT_SPEAKERS = 20
_MOST_KEPT = 128


@attrs.frozen
class _Kept:
    """A profile as it was read. It holds until an item changes, or something in it expires."""

    items: object
    since: datetime
    until: datetime | None
    lines: list[Line]
    repeats: set[int]
    """The numbers of the lines that were also said earlier."""


_kept = weakref.WeakKeyDictionary[Core, dict[object, _Kept]]()


def whole(handle: Handle) -> list[Line]:
    """Every line, the oldest first."""
    return _Reading(handle, handle.now(), profile_choices.of(handle)).lines(bounded=False)


def best(handle: Handle, given: frozenset[int]) -> list[Line]:
    """The lines that may get room in a context, at a cost that does not grow with the project.

    Where one of the *given* messages only says a line again, the earlier saying stands.
    """
    revision, now = handle.item(statements.REVISION), handle.now()
    if not revision.version:
        return []
    choices, kept = profile_choices.of(handle), _kept.get(handle.core, {})
    whose, items = (handle.project, handle.agent, handle.secrets), (revision.data, choices)
    it = kept.get(whose)
    if not (it and it.items == items and it.since <= now and not (it.until and it.until <= now)):
        reading = _Reading(handle, now, choices)
        lines = reading.lines(bounded=True)
        until = min((at for at in reading.expiries if at and at > now), default=None)
        repeats = {line.number for line in lines if reading.sayings[line.shown.id] > 1}
        it = _Kept(items, now, until, lines, repeats)
        others = [each for each in kept.items() if each[0] != whose][-_MOST_KEPT:]
        _kept[handle.core] = dict([*others, (whose, it)])
    if given.isdisjoint(it.repeats):
        return it.lines
    return _Reading(handle, now, choices, seen=set(given)).lines(bounded=True)


def remove(handle: Handle, id: object) -> None:
    id = checks.identifier(id, "id")
    if profile_choices.of(handle).get(id) != profile_choices.REMOVED:
        line = _line(handle, id)
        keys = {id, *wording.keys(line.text)}
        profile_choices.change(handle, dict.fromkeys(keys, profile_choices.REMOVED))


def pin(handle: Handle, id: object, pinned: bool) -> ProfileLine:
    choice = profile_choices.PINNED if checks.flag(pinned, "pinned") else None
    line = _line(handle, checks.identifier(id, "id"))
    profile_choices.change(handle, {line.id: choice})
    return attrs.evolve(line, pinned=pinned)


def _line(handle: Handle, id: str) -> ProfileLine:
    for line in whole(handle):
        if line.shown.id == id:
            return line.shown
    raise NotFound(f"The profile of {handle.project!r} has no line {id!r}: check the id.")


@attrs.define
class _Reading:
    """One reading of a profile."""

    handle: Handle
    now: datetime
    choices: Mapping[str, str]
    expiries: set[datetime | None] = attrs.Factory(set)
    """Of all that the result rests on."""
    sayings: collections.Counter[str] = attrs.Factory(collections.Counter)
    """How often each line was met."""
    _seen: set[int] = attrs.Factory(set)
    _signatures: collections.Counter[str] = attrs.Factory(collections.Counter)

    def lines(self, *, bounded: bool) -> list[Line]:
        if self.handle.project.endswith(captured.project_of("")):
            return []
        pinned = [key for key, choice in self.choices.items() if choice == profile_choices.PINNED]
        found = list(self._labelled(By.STATEMENT, *pinned)) if pinned else []
        rest = _FROM_THE_REST
        for shelf in (*shelves.ALL, *shelves.SUBJECTS):
            most = _FROM_A_SHELF.get(shelf, rest) if bounded else None
            read = list(itertools.islice(self._labelled(By.SHELF, shelf), most))
            rest -= 0 if shelf in _FROM_A_SHELF else len(read)
            found += read
        lines = self._of_the_user([line for each in found for line in each])
        lines.sort(key=lambda line: (line.shown.said_at, line.number))
        return linked(list({line.shown.id: line for line in lines}.values()))

    def _where(self, by: By, *values: str) -> Filter:
        labels = [group([self.handle.project], by, *values)]
        return self.handle.own(labels=labels, live_at=times.micros(self.now))

    def _labelled(self, by: By, *values: str) -> Iterator[list[Line]]:
        """The lines of each memory with one of these labels, newest first, without repeats."""
        handle = self.handle
        numbers = sorted(handle.storage.numbers(self._where(by, *values)), reverse=True)
        unseen = (number for number in numbers if number not in self._seen)
        while page := list(itertools.islice(unseen, _PAGE)):
            records = self._sourced(self._current(handle.records(handle.own(numbers=page))))
            facts = self._facts([record.memory for record in records])
            for record in records:
                self._seen.add(record.number)
                keys = shelves.keys(record)
                self.sayings.update(keys)
                lines = list(self._lines_of(record, keys, facts[record.memory.id]))
                signature = shelves.signature(keys)
                # Another speaker's, or an outdated one, cannot stand for those before it.
                if not (facts[record.memory.id] or speakers.name_of(record.memory)):
                    self._signatures[signature] += 1
                    if self._signatures[signature] == 3:  # it may have been said a thousand times
                        repeats = self._where(By.STATEMENT, signature)
                        self._seen.update(handle.storage.numbers(repeats))
                if lines and self._signatures[signature] < 2:
                    yield lines

    def _current(self, records: Sequence[Record]) -> list[Record]:
        """Those that nothing supersedes, and that nobody has reported stale."""
        succession = Succession.of(self.handle, records, self.now)
        kept = []
        for record in records:
            memory = record.memory
            heir = next(succession.successors(memory), None)
            self.expiries.add((heir or record).memory.expires_at)
            doubted = memory.version > 1 and memory.confidence < 1
            if not (heir or (doubted and is_reported_stale(self.handle.storage.history(record)))):
                kept.append(record)
        return kept

    def _sourced(self, records: list[Record]) -> list[Record]:
        """Without the facts whose messages have all been forgotten."""
        handle, ids = self.handle, {id for each in records for id in each.memory.sources}
        hidden = handle.records(handle.own(ids=ids, hidden=True)) if ids else []
        messages = (each for each in hidden if each.memory.type == "message")
        gone = {each.memory.id for each in messages if each.hidden == EventKind.FORGOTTEN}
        return [
            each
            for each in records
            if not (each.memory.sources and gone.issuperset(each.memory.sources))
            or not as_first_stored(handle, each).sources
        ]

    def _facts(self, messages: Sequence[Memory]) -> dict[str, list[tuple[Memory, bool]]]:
        """By a message's id, the facts drawn from it, each with whether it still holds.

        A message whose facts all hold has none here.
        """
        handle, ids = self.handle, [each.id for each in messages if each.type == "message"]
        where = handle.own(labels=[group([handle.project], By.SOURCE, *ids)], hidden=None)
        drawn = handle.records(where) if ids else []
        drawn = [each for each in drawn if each.hidden in (None, EventKind.FORGOTTEN)]
        holding = {each.number for each in self._current(drawn) if each.is_live(self.now)}
        facts = collections.defaultdict(list)
        for fact in drawn:
            for id in fact.memory.sources:
                facts[id].append((fact.memory, fact.number in holding))
        outdated = {id: each for id, each in facts.items() if not all(holds for _, holds in each)}
        for id in traces.sources_of_purged(handle).intersection(ids):
            outdated[id] = [*facts[id], (attrs.evolve(messages[0], content=""), False)]
        return collections.defaultdict(list, outdated)

    def _lines_of(
        self, record: Record, keys: Sequence[str], facts: Sequence[tuple[Memory, bool]]
    ) -> Iterator[Line]:
        handle, memory = self.handle, record.memory
        masked = attrs.evolve(memory, content=handle.secrets.hide(memory.content))
        for statement, key in zip(record.statements or (), keys, strict=True):
            said = memory.content[statement.start : statement.end]
            text = said if masked.content == memory.content else handle.secrets.hide(said)
            choices = {self.choices.get(k) for k in wording.keys(said)} if self.choices else set()
            question = self._question(record, statement)
            if (
                text in masked.content  # or else it holds a part of a secret
                and profile_choices.REMOVED not in choices
                and question != ""
                and (not facts or _holds(text, facts))
            ):
                shown = ProfileLine(
                    id=key,
                    text=text,
                    kind=statement.kind,
                    said_at=happened(memory),
                    source=memory.id,
                    pinned=self.choices.get(key) == profile_choices.PINNED,
                    question=question,
                )
                yield Line(shown, masked, record.number, statement)

    def _question(self, record: Record, statement: Statement) -> str | None:
        """What a short answer answers. It is read from its own turn, so that it goes with that.

        It is blank if that turn is gone or rewritten, and `None` if no question is needed. The
        turns of a discarded branch may lie between the two.
        """
        if not (statement.answers and record.memory.thread):
            return None
        where = self._where(By.THREAD, record.memory.thread)
        for turn in self.handle.records(where, before=record.number, limit=statements.BACKGROUND):
            if wording.fingerprint(voice.question_in(turn.memory.content)) == statement.answers:
                self.expiries.add(turn.memory.expires_at)
                return voice.question_in(self.handle.secrets.hide(turn.memory.content))
        return ""

    def _of_the_user(self, lines: list[Line]) -> list[Line]:
        """Without what other people said. A name is the user's if it is in their id.

        If their id is no name, as a number is not, then so is the name of the only speaker.
        """
        names = {speakers.name_of(line.memory) for line in lines if line.memory.type == "message"}
        if not any(names):
            return lines
        user = users.user_of(self.handle.project) or ""
        words = set(re.findall(r"\w+", user.partition("@")[0].replace("_", " ").casefold()))
        own = {None, user} | {
            name for name in names if name and name.casefold().replace("_", " ").split()[0] in words
        }
        if len(names) == 1 and not (user.isalpha() and len(user) > 2):
            where = self._where(By.AUTHOR, roles.USER)
            recent = self.handle.records(where, limit=_RECENT_SPEAKERS)
            if names.issuperset(speakers.name_of(each.memory) for each in recent):
                own |= names
        return [line for line in lines if speakers.name_of(line.memory) in own]


def _holds(text: str, facts: Sequence[tuple[Memory, bool]]) -> bool:
    """Whether a sentence is more like a fact of its message that holds than one that does not."""
    stems = wording.stems(text)
    shared = [(len(stems & wording.stems(fact.content)), holds) for fact, holds in facts]
    most = max(count for count, _ in shared)
    return all(holds for count, holds in shared if count == most)
