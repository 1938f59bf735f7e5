"""Read, decide, commit; and decide again if someone else was quicker."""

import copy
import itertools
import random
import time
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, tzinfo
from typing import Any, TypeVar

import attrs
import numpy as np

from memtrove.engine import entries, languages, statements, timezones
from memtrove.engine.handle import Handle
from memtrove.engine.settings import StoredSettings
from memtrove.errors import Conflict
from memtrove.model import times, zones
from memtrove.model.filters import Filter
from memtrove.model.memory import Event, EventKind, new_id
from memtrove.model.records import Item, Record, Vectors
from memtrove.model.writes import Expect, ExpectItem, Log, Put, PutItem, Write
from memtrove.model.zones import ending_in
from memtrove.vectors.embedding import Model

T = TypeVar("T")

_PATIENCE_SECONDS = 60
_NO_VECTORS: Vectors = np.empty((0, 0), np.float32)
_jitter = random.SystemRandom()  # leaves the caller's seeded generator alone, and survives a fork

Embedded = dict[tuple[Model | None, str], Vectors | None]


def transact(
    handle: Handle,
    decide: Callable[["Transaction"], T],
    *,
    session_id: str | None = None,
    embedded: Embedded | None = None,
    flush_follows: bool = False,
) -> T:
    """Commit what *decide* stages, and return its result. It may run more than once.

    *embedded* holds the vectors of earlier attempts, and gets those that are made.
    If a *flush_follows*, the indexes are left until then: their threads would only slow a writer.
    """
    embedded = {} if embedded is None else embedded
    deadline = time.monotonic() + _PATIENCE_SECONDS
    core = handle.core  # Once it has committed, a call must not fail because the store is closed.
    for attempt in itertools.count(1):
        transaction = Transaction(handle, core.settings(), handle.now(), session_id)
        result = decide(transaction)
        try:
            if writes := transaction.writes(embedded):
                handle.commit(writes)
            break
        except Conflict:
            if time.monotonic() > deadline:
                raise
            time.sleep(_jitter.uniform(0, min(0.001 * attempt, 0.02)))
    if writes and not flush_follows:
        for part in core.backend.parts:
            part.nudge()
    if transaction.wakes_upkeep:
        core.embedding.later.nudge()
    return result


@attrs.define
class Transaction:
    """Collects one commit. No lock is held until then, so a slow embedder stops nobody."""

    handle: Handle
    settings: StoredSettings
    now: datetime
    session_id: str | None
    insists: bool = attrs.field(default=False, init=False)
    """Whether an embedder that is down fails the transaction, in place of leaving vectors out."""
    defers: bool = attrs.field(default=False, init=False)
    """Whether its caller makes the vectors afterwards."""
    wakes_upkeep: bool = attrs.field(default=False, init=False)
    """Whether there are vectors to make afterwards: deferred ones, or those of an outage."""
    _guards: list[Write] = attrs.field(factory=list, init=False)
    _others: list[Write] = attrs.field(factory=list, init=False)
    _zones: dict[str, tzinfo] = attrs.field(factory=dict, init=False)
    _staged: dict[tuple[str, str], "_Staged"] = attrs.field(factory=dict, init=False)

    def on(self, handle: Handle) -> "Transaction":
        """The same commit, as another project's handle sees it."""
        other = copy.copy(self)
        other.handle = handle
        return other

    def read(self, where: Filter) -> list[Record]:
        """Records whose presence or absence the decision rests on."""
        found = self.handle.records(where)
        versions = frozenset((record.number, record.memory.version) for record in found)
        self._guards.append(Expect(where, versions))
        return found

    def latest(self, record: Record) -> Record:
        """*record* with what this transaction has done to it so far."""
        staged = self._staged.get(_address(record))
        return staged.record if staged else record

    def staged(self) -> Iterator[Record]:
        return (staged.record for staged in self._staged.values())

    def stage(self, record: Record, old: Record | None, *, embed: bool | None = None) -> None:
        """Store *record* in place of *old*.

        It is embedded if its passage changed, unless *embed* says otherwise.
        """
        if earlier := self._staged.get(_address(record)):
            old = earlier.old
        if old and old.unknown:
            record = attrs.evolve(record, unknown=old.unknown)
        if times.is_day(record.memory.expires_at):
            zone = self._zone(record.memory.project)
            record = attrs.evolve(record, memory=ending_in(record.memory, zone))
        self._staged[_address(record)] = _Staged(record, old, embed)

    def log(self, record: Record, kind: EventKind, detail: str | None = None) -> Event:
        event = Event(
            id=new_id(),
            kind=kind,
            at=self.now,
            agent=self.handle.agent,
            session_id=self.session_id,
            detail=detail,
            memory=record.memory,
        )
        self.write(Log(event))
        return event

    def save(
        self, record: Record, old: Record | None, kind: EventKind, detail: str | None = None
    ) -> Event:
        """Stage a new version together with its event."""
        self.stage(record, old)
        return self.log(record, kind, detail)

    def put_item(self, item: Item, data: Mapping[str, Any]) -> None:
        """Store *data* in *item*. Its other fields stay, as they may be a newer version's."""
        self.write(PutItem(attrs.evolve(item, data={**item.data, **data})))

    def write(self, write: Write) -> None:
        self._others.append(write)

    def writes(self, embedded: Embedded) -> list[Write]:
        """The commit. *embedded* carries vectors over from earlier attempts."""
        if not self._staged:
            others = statements.revised(self.handle, [], self._others)
            return [*self._guards, *others] if others else []
        # Taken first, since a `reindex` may replace the embedder while it works.
        embedding, model = self.handle.core.embedding, self.settings.values.model
        vectors = self._vectors(embedded)
        # A record that is staged only to be embedded, and was not, needs no write.
        for address, staged in list(self._staged.items()):
            if staged.embed and not len(vectors[address]):
                del self._staged[address]
        if not (self._staged or self._others):
            return []
        projects = {project for project, _ in self._staged}
        language = {name: languages.of(self.handle, name, self.settings) for name in projects}
        guards = [*self._guards, *(ExpectItem(it.item) for it in language.values() if it.item)]
        olds = [staged.old for staged in self._staged.values()]
        has_vectors = any(len(matrix) for matrix in vectors.values())
        reader = statements.reader(embedding, model, embedded) if has_vectors else None
        records = statements.derived(self.handle, list(self.staged()), olds, reader)
        puts = [
            Put(
                record,
                entries.entry(record, language[record.memory.project].analyzer),
                expected=old.memory.version if old else 0,
                vectors=vectors.get(_address(record)),
            )
            for record, old in zip(records, olds, strict=True)
        ]
        others = statements.revised(self.handle, [*records, *filter(None, olds)], self._others)
        return [self._settings_guard(has_vectors), *guards, *puts, *others]

    def _zone(self, project: str) -> tzinfo:
        """The project's time zone, which must still be the same at the commit."""
        if project not in self._zones:
            choice = timezones.choice(self.handle, project, self.settings)
            self._guards += map(ExpectItem, choice.items)
            self._zones[project] = zones.stored(choice.name)
        return self._zones[project]

    def _vectors(self, embedded: Embedded) -> dict[tuple[str, str], Vectors]:
        """New vectors for each staged record whose old ones no longer hold."""
        due = {address: each.record for address, each in self._staged.items() if each.needs_vectors}
        embedding, model = self.handle.core.embedding, self.settings.values.model
        if not due or embedding.choice(model) is None:
            return dict.fromkeys(due, _NO_VECTORS)
        is_upkeep = any(staged.embed for staged in self._staged.values())
        is_deferred = self.handle.core.options.defer_embedding
        if (is_deferred or self.defers) and not is_upkeep:
            self.wakes_upkeep = is_deferred
            return dict.fromkeys(due, _NO_VECTORS)
        texts = {address: entries.texts_to_embed(record.memory) for address, record in due.items()}
        wanted = dict.fromkeys(itertools.chain.from_iterable(texts.values()))
        if missing := [text for text in wanted if (model, text) not in embedded]:
            embed = embedding.insist if self.insists else embedding.attempt
            was_down = embedding.is_down
            vectors = embed(model, missing, "document")
            self.wakes_upkeep = was_down and not embedding.is_down
            embedded.update(zip(((model, text) for text in missing), vectors, strict=True))
        rows = {address: [embedded[model, text] for text in texts[address]] for address in due}
        return {
            address: _NO_VECTORS if any(row is None for row in each) else np.array(each)
            for address, each in rows.items()
        }

    def _settings_guard(self, has_vectors: bool) -> Write:
        """Terms and vectors are only good under the settings that they were made with."""
        values = self.settings.values
        if has_vectors and values.model is None:
            choice = self.handle.core.embedding.choice(None)
            values = attrs.evolve(values, model=choice.model if choice else None)
            return PutItem(self.settings.replaced_by(values).item)
        return ExpectItem(self.settings.item)


@attrs.frozen
class _Staged:
    record: Record
    old: Record | None
    embed: bool | None

    @property
    def needs_vectors(self) -> bool:
        if self.embed is not None:
            return self.embed
        if self.old is None:
            return True
        return entries.passage(self.record.memory) != entries.passage(self.old.memory)


def _address(record: Record) -> tuple[str, str]:
    return record.memory.project, record.memory.id
