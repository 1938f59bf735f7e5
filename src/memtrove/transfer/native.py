"""Importing our own format: whole records, with their ids and history. Nothing is overwritten.

Text comes back byte for byte, unless the user names a `secrets` policy. A memory whose key is
taken, or whose links would make a cycle, is a problem. A working state is restored unless it has
expired, the project has another, or all of the file's memories of that project have been purged.
"""

import collections
import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence

import attrs

from memtrove.engine import labels
from memtrove.engine.labels import By
from memtrove.engine.transaction import Transaction
from memtrove.errors import InvalidInput
from memtrove.maintenance import tombstones
from memtrove.model.batches import batched
from memtrove.model.checks import shown
from memtrove.model.filters import Filter, Space
from memtrove.model.memory import EventKind, Memory
from memtrove.model.policies import TypePolicy
from memtrove.model.records import Record
from memtrove.model.writes import Log, PutItem
from memtrove.transfer import erasures, project_state
from memtrove.transfer.job import Job
from memtrove.transfer.native_format import FullRecord, Header, Parser
from memtrove.transfer.project_state import ProjectState
from memtrove.transfer.readers import Problem, Records, Source, json_records
from memtrove.transfer.readers.json_records import JsonObject
from memtrove.transfer.repeats import is_same

_BATCH = 200
_LONGEST_LINE = 2**30
"""A line holds every version of its memory, so the limits apply to its parts."""


def read_into(job: Job, source: Source) -> None:
    handle, records = job.handle, job.records(source)
    first, header = _header(records, job.everything)
    remarks = job.commit(handle, lambda transaction: _learn(transaction, header.types))
    project_state.restore_store_timezone(job, header.timezone)
    own = ProjectState(header.working_state, branches=header.branches, profile=header.profile)
    states = {handle.project: own, **header.projects}
    for project, state in states.items():  # first, so that the memories get their language
        remarks += project_state.restore(job, project, state)
    known = {**header.types, **handle.core.settings().policies}
    parser = Parser(handle.limits, known, None if job.everything else handle.project)
    purged_in = functools.cache(functools.partial(tombstones.marks_in, handle))
    origin, done, with_purged, with_others = None, 0, set(), set()

    def parse(entry: JsonObject, _: Records) -> Iterator[tuple[int, FullRecord]]:
        nonlocal origin
        if "memtrove" in entry.members:
            raise InvalidInput("A second header was not read: import each export by itself.")
        full = parser.full_record(entry.members)
        origin = origin or entry.members["project"]
        if parser.project and entry.members["project"] != origin:
            raise InvalidInput(
                f"project is {shown(entry.members['project'])}, and earlier records have "
                f"{shown(origin)}: keep them apart with everything=True (--all)."
            )
        # Every version is screened: a secret that was edited out is still in the history.
        screen = functools.partial(handle.secrets_in_copies.screen_memory, limits=handle.limits)
        yield entry.line, full.with_each_version(screen)

    parsed = json_records.read_each(records, parse, longest=_LONGEST_LINE)
    for batch in batched(itertools.islice(parsed, 1, None), _BATCH):
        job.problems += (each for each in batch if isinstance(each, Problem))
        wanted = []
        for line, full in (each for each in batch if not isinstance(each, Problem)):
            memory = full.record.memory
            purged = purged_in(tombstones.root_of(memory.project))
            if tombstones.mark(memory) in purged and not job.restore_purged:
                job.counts.update(["already_there", "purged"])
                with_purged.add(memory.project)
            else:
                with_others.add(memory.project)
                wanted.append((line, full))
        _load(job, wanted, records)
        done += len(batch)
        job.progress(done, max(done, header.memories))
    for project, state in states.items():
        if project in with_others or project not in with_purged:  # not a purged user
            remarks += project_state.restore_notes(job, project, state)
    for project, erased in header.erased.items():
        erasures.restore(job, project, erased)
    if done < header.memories:
        remarks.append(
            f"The header announces {header.memories:,} memories, and only {done:,} follow: "
            "unless you removed some, the file is cut short."
        )
    job.problems += (records.problem(first, remark) for remark in remarks)
    job.notes += source.notes


def _header(records: Records, everything: bool) -> tuple[int, Header]:
    first = next(json_records.items(records, longest=_LONGEST_LINE), None)
    path = records.source.name
    if not isinstance(first, JsonObject) or "memtrove" not in first.members:
        raise InvalidInput(f"{path} does not start with memtrove's header: export it again.")
    try:
        header = Header.parse(first.members)
    except InvalidInput as error:
        raise InvalidInput(f"{path}, line {first.line}: {error}") from None
    if (header.everything or header.projects or header.erased) and not everything:
        raise InvalidInput(
            f"{path} holds a whole store, whose projects must not be mixed: "
            "import it with everything=True (--all), or export one project."
        )
    return first.line, header


def _learn(transaction: Transaction, types: Mapping[str, TypePolicy]) -> list[str]:
    """Add the types that the store lacks. Returns a remark on each that it has otherwise."""
    stored = transaction.settings
    own = stored.values.types
    if types.keys() - own.keys():
        values = attrs.evolve(stored.values, types={**types, **own})
        transaction.write(PutItem(stored.replaced_by(values).item))
    return [
        f"The store has the type {name!r} with another policy, which was kept."
        for name, policy in types.items()
        if own.get(name, policy) != policy
    ]


def _load(job: Job, batch: Sequence[tuple[int, FullRecord]], records: Records) -> None:
    memories = [full.record.memory for _, full in batch]
    keys = [code for m in memories if m.key for code in labels.group([m.project], By.KEY, m.key)]
    own, attempts = list(set(map(Space.of, memories))), itertools.count()

    def decide(transaction: Transaction) -> list[bool | str]:
        # Only a conflict suggests that an id is taken in another space, and looking is slow.
        spaces = None if next(attempts) else own
        where = Filter(spaces=spaces, ids={memory.id for memory in memories}, hidden=None)
        keyed = transaction.read(Filter(spaces=own, labels=[keys], hidden=None)) if keys else []
        loader = _Loader(
            transaction,
            {(each.memory.project, each.memory.id): each for each in job.handle.records(where)},
            {(Space.of(each.memory), each.memory.key) for each in keyed},
        )
        return [loader.take(full) for _, full in batch]

    results = job.commit(job.handle, decide) if batch else []
    for (line, full), result in zip(batch, results, strict=True):
        if isinstance(result, str):
            job.problems.append(records.problem(line, result))
            continue
        if result:
            job.count("added", records.source.name, line, full.record.memory)
        else:
            job.counts["already_there"] += 1
        job.projects.add(full.record.memory.project)


@attrs.frozen
class _Loader:
    """Knows the ids, keys and links that the records of one commit could run into."""

    transaction: Transaction
    by_id: dict[tuple[str, str], Record]
    keys: set[tuple[Space, str | None]]
    staged_successors: dict[tuple[str, str], list[str]] = attrs.Factory(
        lambda: collections.defaultdict(list)
    )

    def take(self, full: FullRecord) -> bool | str:
        """`True` if it is stored, `False` if it was there already, or else why it is refused."""
        record, memory = full.record, full.record.memory
        if stored := self.by_id.get((memory.project, memory.id)):
            is_later = stored.memory.version > memory.version
            if stored.hidden == EventKind.FORGOTTEN and is_later:  # and so it stays
                return False
            # An export leaves out links to what its handle could not see.
            if (
                is_same(stored.memory, memory)
                and (stored.hidden, stored.uses) == (record.hidden, record.uses)
                and set(stored.used_by) == set(record.used_by)
                and set(stored.supersedes) >= set(record.supersedes)
            ):
                return False
            return (
                f"The id {memory.id!r} belongs to a different memory or version, which was kept: "
                "import into another project, or purge that one and import with "
                "restore_purged=True (--restore-purged)."
            )
        if memory.key and (Space.of(memory), memory.key) in self.keys:
            return (
                f"The key {memory.key!r} belongs to another memory, which was kept: "
                "purge that one first, or change the key."
            )
        if record.supersedes and not self._with_successors(memory).isdisjoint(record.supersedes):
            return (
                "supersedes names this memory or one of its successors, "
                "which would be a cycle: remove that id."
            )
        self.transaction.stage(record, None)
        for event in full.history:
            self.transaction.write(Log(event))
        self.by_id[memory.project, memory.id] = record
        self.keys.add((Space.of(memory), memory.key))
        for older in record.supersedes:
            self.staged_successors[memory.project, older].append(memory.id)
        return True

    def _with_successors(self, memory: Memory) -> set[str]:
        """A link may come before its target, so even a new memory can have successors."""
        reached: set[str] = set()
        fresh = {memory.id}
        while fresh:
            reached |= fresh
            links = [labels.group([memory.project], By.SUPERSEDES, *fresh)]
            where = Filter(spaces=None, project=memory.project, labels=links, hidden=None)
            stored = self.transaction.read(where)
            staged = (id for older in fresh for id in self.staged_successors[memory.project, older])
            fresh = {*staged, *(record.memory.id for record in stored)} - reached
        return reached
