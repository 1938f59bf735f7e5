"""Housekeeping over the memories that a handle may change."""

import collections
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime

import attrs

from memtrove.errors import BackendError, InvalidInput
from memtrove.model import checks, drafts, sameness, times
from memtrove.model.drafts import NewMemory
from memtrove.model.filters import Filter, Space
from memtrove.model.labels import By
from memtrove.model.memory import EventKind, Memory, Visibility, has_expired
from memtrove.model.records import Record
from memtrove.services import adding, audit, editing, likeness
from memtrove.services.handle import Handle
from memtrove.services.succession import current
from memtrove.services.transaction import Transaction, transact

_PROMOTION_CONFIDENCE = 0.6
_PROMOTION_USES = 3
_PROMOTION_AGENTS = 2
_LARGEST_GROUP = 8
_BATCH = 200


@attrs.frozen(kw_only=True)
class Report:
    """What a run did, or on a dry run would do."""

    dry_run: bool
    retired: tuple[str, ...]
    merged: tuple[tuple[str, ...], ...]
    """Groups of ids. The first of each is kept, and lists the others as its sources."""
    promoted: tuple[str, ...]
    proposed: tuple[tuple[str, ...], ...]
    """Groups of related memories, for the synthesizer."""
    summaries: tuple[str, ...]
    """The ids of the summaries that it wrote."""


@attrs.frozen
class Archivist:
    """Retires, merges, promotes and sums up. Whatever it hides, `restore` brings back."""

    _handle: Handle

    def run(self, dry_run: bool = False) -> Report:
        """Tidy up. A second run changes nothing more."""
        handle, now = self._handle, self._handle.now()
        checks.flag(dry_run, "dry_run")
        expired = [[r] for r in handle.scan(handle.own()) if has_expired(r.memory, now)]
        groups = _twins(handle, now)
        # A promoted memory can be the twin of a doc, so the last step looks for twins again.
        steps = (expired, _retire), ([g for g in groups if len(g) > 1], _merge)
        retired, merged = (self._apply(found, act, dry_run) for found, act in steps)
        worthy = [_combined(handle, group, now) for group in groups]
        worthy = [record for record in worthy if _deserves_promotion(record)]
        if not dry_run:
            worthy = handle.records(handle.own(numbers=[record.number for record in worthy]))
        promoted = self._apply([[record] for record in worthy], _promote, dry_run)
        if promoted and not dry_run:
            merged += self._apply([g for g in _twins(handle, now) if len(g) > 1], _merge, False)
        proposed = list(_related(handle, now)) if handle.core.synthesizer else []
        summaries = [] if dry_run else [self._sum_up(group, None) for group in proposed]
        return Report(
            dry_run=dry_run,
            retired=tuple(id for (id,) in retired),
            merged=merged,
            promoted=tuple(id for (id,) in promoted),
            proposed=tuple(map(_ids, proposed)),
            summaries=tuple(summary.id for summary in summaries if summary),
        )

    def consolidate(self, ids: str | Iterable[str], content: str | None = None) -> Memory:
        """Store a `summary` of the given memories: *content*, or what the synthesizer writes.

        The sources stay as they are. If any of them is private, so is the summary.
        """
        handle = self._handle
        sources = [handle.find(id) for id in checks.identifiers(ids, "ids", handle.limits.results)]
        if not sources:
            raise InvalidInput("ids is empty: name the memories to sum up.")
        if (summary := self._sum_up(sources, content)) is None:
            raise InvalidInput("The synthesizer declined to sum these up: give content yourself.")
        return summary

    def audit(self) -> list[audit.Finding]:
        """What deserves a look. Changes nothing."""
        return audit.findings(self._handle)

    def _apply(
        self,
        groups: Sequence[Sequence[Record]],
        act: Callable[[Transaction, Sequence[Record]], object],
        dry_run: bool,
    ) -> tuple[tuple[str, ...], ...]:
        """Act on each group that nobody has changed since it was read. Returns their ids."""
        if dry_run:
            return tuple(map(_ids, groups))

        def decide(
            batch: Sequence[Sequence[Record]], transaction: Transaction
        ) -> list[tuple[str, ...]]:
            numbers = [record.number for group in batch for record in group]
            stored = {r.number: r for r in transaction.read(self._handle.own(numbers=numbers))}
            intact = [group for group in batch if all(stored.get(r.number) == r for r in group)]
            for group in intact:
                act(transaction, group)
            return [_ids(group) for group in intact]

        batches = (groups[start : start + _BATCH] for start in range(0, len(groups), _BATCH))
        done = (transact(self._handle, functools.partial(decide, batch)) for batch in batches)
        return tuple(itertools.chain.from_iterable(done))

    def _sum_up(self, sources: Sequence[Record], content: str | None) -> Memory | None:
        handle = self._handle
        memories = [record.memory for record in sources]
        private = any(memory.visibility == Visibility.AGENT for memory in memories)
        if content is None and (content := self._synthesize(memories, private)) is None:
            return None
        topics = collections.Counter(topic for memory in memories for topic in memory.topics)
        domains = {memory.domain for memory in memories}
        new = NewMemory(
            content,
            type="summary",
            topics=[topic for topic, _ in topics.most_common(handle.limits.topics)],
            domain=domains.pop() if len(domains) == 1 else None,
            visibility=Visibility.AGENT if private else Visibility.PROJECT,
        )
        record = adding.draft(handle, new)
        record = attrs.evolve(record, memory=attrs.evolve(record.memory, sources=_ids(sources)))

        def decide(transaction: Transaction) -> Memory:
            for source in sources:  # one may have been purged while the synthesizer wrote
                handle.find(source.memory.id)
            transaction.read(handle.visible(ids=record.memory.sources))
            return transaction.save(record, None, EventKind.CREATED).memory

        return transact(handle, decide)

    def _synthesize(self, memories: list[Memory], private: bool) -> str | None:
        handle, now = self._handle, self._handle.now()
        if (synthesizer := handle.core.synthesizer) is None:
            raise InvalidInput(
                "content is missing and there is no synthesizer: "
                "give content, or open the store with synthesizer=…."
            )
        where = handle.visible(labels=handle.label(By.TYPE, "directive"), live_at=times.micros(now))
        directives = [
            record.memory
            for record in current(handle, where, now)
            if private or record.memory.visibility == Visibility.PROJECT
        ]
        try:
            return synthesizer(directives, memories) or None
        except Exception as error:
            raise BackendError(f"The synthesizer failed: {error!r}") from error


def _ids(records: Sequence[Record]) -> tuple[str, ...]:
    return tuple(record.memory.id for record in records)


def _twins(handle: Handle, now: datetime) -> list[list[Record]]:
    """Every live, current memory, in a group with those that it would be merged with."""
    policies = handle.core.settings().policies
    groups: dict[object, list[Record]] = collections.defaultdict(list)
    for record in current(handle, handle.own(live_at=times.micros(now)), now):
        memory = record.memory
        if policies[memory.type].merges and not (memory.key or memory.pinned or memory.thread):
            form = sameness.collapsing_form(memory.content)
            groups[form, sameness.circumstances(memory), memory.expires_at].append(record)
        else:
            groups[memory.id].append(record)
    return [part for group in groups.values() for part in _fitting(handle, group[::-1])]


def _fitting(handle: Handle, group: list[Record]) -> list[list[Record]]:
    """*group*, or its members alone if one memory could not hold all their topics."""
    topics = {t for record in group for t in record.memory.topics + record.memory.macro_topics}
    return [group] if len(topics) <= handle.limits.topics else [[record] for record in group]


def _combined(handle: Handle, group: Sequence[Record], now: datetime) -> Record:
    """The oldest of *group*, with all that the others add to it."""
    kept, *others = group
    record = kept
    for twin in others:
        record = drafts.absorbing(record, twin.memory, now, handle.limits)
    supersedes = dict.fromkeys(id for each in group for id in each.supersedes)
    return Record(
        attrs.evolve(
            record.memory,
            version=kept.memory.version + 1,
            sources=tuple(dict.fromkeys(kept.memory.sources + _ids(others))),
        ),
        supersedes=tuple(supersedes),
        used_by=tuple(dict.fromkeys(agent for each in group for agent in each.used_by)),
        uses=sum(each.uses for each in group),
        number=kept.number,
    )


def _deserves_promotion(record: Record) -> bool:
    return (
        record.memory.type == "memory"
        and record.memory.confidence >= _PROMOTION_CONFIDENCE
        and (record.uses >= _PROMOTION_USES or len(record.used_by) >= _PROMOTION_AGENTS)
    )


def _retire(transaction: Transaction, group: Sequence[Record]) -> None:
    editing.hide(transaction, group[0], EventKind.RETIRED)


def _merge(transaction: Transaction, group: Sequence[Record]) -> None:
    kept, *others = group
    transaction.save(_combined(transaction.handle, group, transaction.now), kept, EventKind.MERGED)
    for twin in others:
        editing.hide(transaction, twin, EventKind.MERGED, kept.memory.id)


def _promote(transaction: Transaction, group: Sequence[Record]) -> None:
    transaction.save(group[0].revised(transaction.now, type="doc"), group[0], EventKind.PROMOTED)


def _related(handle: Handle, now: datetime) -> Iterator[list[Record]]:
    """Groups of look-alikes from one space, of which no summary has been made yet."""
    policies = handle.core.settings().policies
    summaries = handle.scan(handle.own(labels=handle.label(By.TYPE, "summary"), hidden=None))
    covered = {id for summary in summaries for id in summary.memory.sources}
    free = {
        record.memory.id: record
        for record in current(handle, handle.own(live_at=times.micros(now)), now)
        if policies[record.memory.type].merges
        and record.memory.type != "summary"
        and record.memory.id not in covered
    }
    for id, record in reversed(list(free.items())):
        if id in free:
            among = Filter(spaces=[Space.of(record.memory)])
            hits = likeness.look_alikes(handle, record, among, _LARGEST_GROUP - 1)
            if others := [free.pop(hit.memory.id) for hit in hits if hit.memory.id in free]:
                yield [free.pop(id), *others]
