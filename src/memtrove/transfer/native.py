"""Importing our own format."""

import functools
from collections.abc import Iterator

from memtrove.engine import tombstones
from memtrove.errors import InvalidInput
from memtrove.model.batches import batched
from memtrove.model.checks import shown
from memtrove.transfer import loading, native_format, project_state
from memtrove.transfer.job import Job
from memtrove.transfer.project_state import ProjectState
from memtrove.transfer.readers import Problem, Records, Source, json_records
from memtrove.transfer.readers.json_records import JsonObject
from memtrove.transfer.records import FullRecord

_BATCH = 200
_LONGEST_LINE = 2**30
"""A line holds every version of its memory, so the limits apply to its parts."""


def read_into(job: Job, source: Source) -> None:
    handle, tally, done = job.handle, job.tally, 0
    records = job.records(source)
    entries = json_records.entries(records, longest=_LONGEST_LINE)
    first, header = _header(next(entries, None), source.name, job.everything)
    remarks = [
        f"The store has the type {name!r} with another policy, which was kept."
        for name in loading.learn_types(job, header.types)
    ]
    states = {handle.project: ProjectState(header.working_state), **header.projects}
    for project, state in states.items():  # first, so that the memories get their language
        remarks += project_state.restore(job, project, state)
    known = {**header.types, **handle.core.settings().policies}
    parser = native_format.Parser(handle.limits, known, None if job.everything else handle.project)
    purged_in = functools.cache(functools.partial(tombstones.marks_in, handle))
    for batch in batched(_parsed(entries, parser, records), _BATCH):
        tally.problems += (each for each in batch if isinstance(each, Problem))
        wanted = []
        for line, full in (each for each in batch if not isinstance(each, Problem)):
            memory = full.record.memory
            purged = purged_in(tombstones.root_of(memory.project))
            if tombstones.mark(memory) in purged and not job.restore_purged:
                tally.counts.update(["already_there", "purged"])
            else:
                wanted.append((line, full))
        _load(job, wanted, records)
        done += len(batch)
        job.progress(done, max(done, header.memories))
    if done < header.memories:
        remarks.append(
            f"The header announces {header.memories:,} memories, and only {done:,} follow: "
            "unless you removed some, the file is cut short."
        )
    tally.problems += (records.problem(first, remark) for remark in remarks)
    tally.notes += source.notes


def _header(
    first: JsonObject | Problem | None, path: str, everything: bool
) -> tuple[int, native_format.Header]:
    if not isinstance(first, JsonObject) or "memtrove" not in first.members:
        raise InvalidInput(f"{path} does not start with memtrove's header: export it again.")
    try:
        header = native_format.Header.parse(first.members)
    except InvalidInput as error:
        raise InvalidInput(f"{path}, line {first.line}: {error}") from None
    if (header.everything or header.projects) and not everything:
        raise InvalidInput(
            f"{path} holds a whole store, whose projects must not be mixed: "
            "import it with everything=True (--all), or export one project."
        )
    return first.line, header


def _parsed(
    entries: Iterator[JsonObject | Problem], parser: native_format.Parser, records: Records
) -> Iterator[tuple[int, FullRecord] | Problem]:
    origin = None
    for entry in entries:
        if isinstance(entry, Problem):
            yield entry
            continue
        try:
            if "memtrove" in entry.members:
                raise InvalidInput("A second header was not read: import each export by itself.")
            full = parser.full_record(entry.members)
            origin = origin or entry.members["project"]
            if parser.project and entry.members["project"] != origin:
                raise InvalidInput(
                    f"project is {shown(entry.members['project'])}, and earlier records have "
                    f"{shown(origin)}: keep them apart with everything=True (--all)."
                )
            yield entry.line, full
        except InvalidInput as error:
            yield records.problem(entry.line, error)


def _load(job: Job, batch: list[tuple[int, FullRecord]], records: Records) -> None:
    tally, results = job.tally, loading.load(job, [full for _, full in batch])
    for (line, full), result in zip(batch, results, strict=True):
        if isinstance(result, InvalidInput):
            tally.problems.append(records.problem(line, result))
            continue
        if result:
            tally.count("added", records.source.name, line, full.record.memory)
        else:
            tally.counts["already_there"] += 1
        tally.projects.add(full.record.memory.project)
