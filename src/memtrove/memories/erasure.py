"""Purging memories, with the copies that were merged into them and what was made from them."""

from collections.abc import Callable, Iterable, Sequence

import attrs

from memtrove.engine import labels
from memtrove.engine.handle import Handle, Scope
from memtrove.engine.labels import By
from memtrove.engine.transaction import Transaction, transact
from memtrove.maintenance import scrubbing
from memtrove.memories import dismissals, editing, traces
from memtrove.memories.reading import as_first_stored, merged_into
from memtrove.memories.succession import Succession
from memtrove.model import checks
from memtrove.model.filters import Filter, Space
from memtrove.model.memory import EventKind
from memtrove.model.records import Record
from memtrove.model.results import Purged


def purge_found(
    handle: Handle,
    find: Callable[[Transaction], Sequence[Record]],
    erase_copies: Callable[[Transaction, Sequence[Record]], Sequence[Record]] = lambda *_: (),
    dry_run: bool = False,
) -> Purged:
    def decide(transaction: Transaction) -> Purged:
        erased = _with_merged_copies(handle, find(transaction))
        if not erased:
            return Purged((), (), False)
        derived = made_from(transaction, erased)
        erase(transaction, erased, derived)
        own = list(derived.values())
        own += erase_copies(transaction, [*erased.values(), *own])
        own += erase_summaries_elsewhere(transaction, [*erased.values(), *own])
        revived = _revived(transaction, erased | derived)
        return Purged(tuple(erased), listed(handle, own), False, revived)

    if checks.flag(dry_run, "dry_run"):
        return decide(Transaction(handle, handle.core.settings(), handle.now(), None))
    return attrs.evolve(transact(handle, decide), complete=scrubbing.try_to_finish(handle))


def erase_summaries_elsewhere(transaction: Transaction, erased: Sequence[Record]) -> list[Record]:
    """Stage the erasure of what other projects made from *erased* through `also_reads`."""
    handle = transaction.handle
    own = {record.memory.project for record in erased}
    gone = {(record.memory.project, record.memory.id): record for record in erased}
    found: list[Record] = []
    while True:
        ids = {id for _, id in gone}
        where = Filter(spaces=None, labels=[labels.summaries_of(ids)], hidden=None)
        summaries = [
            r
            for r in transaction.read(where)
            if r.memory.project not in own and (r.memory.project, r.memory.id) not in gone
        ]
        cited = ids & {id for r in summaries for id in r.memory.sources}
        # An import can give two projects the same id. A summary of the other one stays.
        holders = handle.records(Filter(spaces=None, ids=cited, hidden=None)) if cited else []
        cited -= {r.memory.id for r in holders if (r.memory.project, r.memory.id) not in gone}
        made = [r for r in summaries if cited.intersection(as_first_stored(handle, r).sources)]
        if not made:
            return found
        project = made[0].memory.project
        there = transaction.on(handle.on(Scope(project, None, ())))
        derived = {r.memory.id: r for r in made if r.memory.project == project}
        derived |= made_from(there, derived)
        erase(there, {}, derived)
        gone |= {(project, id): record for id, record in derived.items()}
        found += derived.values()


def listed(handle: Handle, derived: Iterable[Record]) -> tuple[str, ...]:
    """The ids of *derived*, but for those that are another agent's secret."""
    return tuple(r.memory.id for r in derived if Space.of(r.memory).owner in ("", handle.agent))


def erase(transaction: Transaction, named: dict[str, Record], derived: dict[str, Record]) -> None:
    doomed = named | derived
    _release_copies(transaction, derived, doomed)
    _mend_chains(transaction, doomed)
    traces.leave(transaction, doomed.values())
    traces.mark_sources(transaction, named.values())
    dismissals.erase(transaction, doomed.values())
    scrubbing.erase(transaction, doomed.values())


def _revived(transaction: Transaction, doomed: dict[str, Record]) -> tuple[str, ...]:
    """The ids of the live memories whose every successor is *doomed*."""
    handle, now = transaction.handle, transaction.now
    older: dict[str, Record] = {}
    reached = list(doomed.values())
    while ids := {id for record in reached for id in record.supersedes} - older.keys():
        reached = handle.records(handle.own(ids=ids, hidden=None))
        older |= {record.memory.id: record for record in reached}
    if any(record.memory.type == "directive" for record in doomed.values()):
        skills = handle.records(handle.own(labels=handle.label(By.TYPE, "skill")))
        older |= {record.memory.id: record for record in skills}
    succession, revived = Succession.of(handle, older.values(), now, whole=True), []
    for id, record in older.items():
        if id not in doomed and transaction.latest(record).is_live(now):
            successors = {each.memory.id for each in succession.successors(record.memory)}
            if successors and successors <= doomed.keys():
                revived.append(id)
    return tuple(revived)


def _with_merged_copies(handle: Handle, records: Sequence[Record]) -> dict[str, Record]:
    """*records* by id, and the hidden duplicates merged into them, which hold the text too."""
    doomed: dict[str, Record] = {}
    while records:
        doomed |= {record.memory.id: record for record in records}
        sources = {id for record in records for id in record.memory.sources} - doomed.keys()
        records = [
            source
            for source in handle.records(handle.own(ids=sources, hidden=True))
            if merged_into(handle, source) in doomed
        ]
    return doomed


def made_from(transaction: Transaction, erased: dict[str, Record]) -> dict[str, Record]:
    """What any agent of the project made from *erased*, at any remove.

    One source among several is enough, since the text may quote it. A source that a memory gained
    later, by a match or a merge, had no part in its text.
    """
    derived: dict[str, Record] = {}
    sources = set(erased)
    while sources:
        made = {
            record.memory.id: record
            for record in _linked(transaction, By.SOURCE, sources)
            if sources.intersection(as_first_stored(transaction.handle, record).sources)
        }
        sources = made.keys() - derived.keys() - erased.keys()
        derived |= {id: record for id, record in made.items() if id in sources}
    return derived


def _release_copies(
    transaction: Transaction, derived: dict[str, Record], doomed: dict[str, Record]
) -> None:
    """Bring back what was merged into a derived memory, but has an origin of its own."""
    handle = transaction.handle
    ids = {id for record in derived.values() for id in record.memory.sources} - doomed.keys()
    for copy in handle.records(attrs.evolve(handle.whole_project(), ids=ids)) if ids else ():
        if copy.memory.project == handle.project and merged_into(handle, copy) in derived:
            editing.unhide(transaction, copy)


def _mend_chains(transaction: Transaction, doomed: dict[str, Record]) -> None:
    """Link the successors of an erased memory to what it superseded, which stays outdated."""
    for successor in map(transaction.latest, _linked(transaction, By.SUPERSEDES, doomed)):
        if successor.memory.id not in doomed:
            kept = _survivors(successor.supersedes, doomed)
            mended = attrs.evolve(successor.revised(transaction.now), supersedes=kept)
            transaction.save(mended, successor, EventKind.EDITED)
    for record in doomed.values():
        kept = tuple(id for id in record.supersedes if id not in doomed)
        editing.keep_discarded(transaction, attrs.evolve(record, supersedes=kept))


def _linked(transaction: Transaction, by: By, ids: Iterable[str]) -> list[Record]:
    """The project's memories that have a link to any of *ids*, private ones too."""
    handle = transaction.handle
    where = attrs.evolve(handle.whole_project(), labels=[labels.group([handle.project], by, *ids)])
    return [each for each in transaction.read(where) if each.memory.project == handle.project]


def _survivors(ids: Sequence[str], doomed: dict[str, Record]) -> tuple[str, ...]:
    """*ids*, with what a doomed one supersedes in its place."""
    reached, seen = list(ids), set(ids)
    for id in reached:
        if id in doomed:
            reached += [older for older in doomed[id].supersedes if older not in seen]
            seen.update(doomed[id].supersedes)
    return tuple(id for id in reached if id not in doomed)
