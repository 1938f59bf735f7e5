"""Importing our own format."""

from collections.abc import Iterator
from datetime import timedelta

from memtrove.agents import working_state
from memtrove.agents.working_state import Note, WorkingState
from memtrove.engine.handle import Handle, Scope
from memtrove.engine.screening import Secrets
from memtrove.errors import InvalidInput
from memtrove.model.batches import batched
from memtrove.model.checks import shown
from memtrove.transfer import loading, native_format
from memtrove.transfer.job import Job
from memtrove.transfer.readers import Problem, Records, Source, json_records
from memtrove.transfer.readers.json_records import JsonObject
from memtrove.transfer.records import FullRecord

_BATCH = 200
_LONGEST_LINE = 2**30
"""A line holds every version of its memory, so the limits apply to its parts."""


class _Copying(Handle):
    """Writes a working state as it was exported."""

    @property
    def secrets(self) -> Secrets:
        return self.secrets_in_copies


def read_into(job: Job, source: Source) -> None:
    handle, tally, done = job.handle, job.tally, 0
    records = job.records(source)
    entries = json_records.entries(records, longest=_LONGEST_LINE)
    first, header = _header(next(entries, None), source.name, job.everything)
    for name in loading.learn_types(job, header.types):
        message = f"The store has the type {name!r} with another policy, which was kept."
        tally.problems.append(records.problem(first, message))
    known = {**header.types, **handle.core.settings().policies}
    parser = native_format.Parser(handle.limits, known, None if job.everything else handle.project)
    for batch in batched(_parsed(entries, parser, records), _BATCH):
        _load(job, batch, records)
        done += len(batch)
        job.progress(done, max(done, header.memories))
    if done < header.memories:
        message = (
            f"The header announces {header.memories:,} memories, and only {done:,} follow: "
            "unless you removed some, the file is cut short."
        )
        tally.problems.append(records.problem(first, message))
    try:
        _restore(job, header.working_state)
    except InvalidInput as error:
        tally.problems.append(
            records.problem(first, f"The working state was not imported: {error}")
        )
    tally.notes += source.notes


def _restore(job: Job, note: Note | None) -> None:
    """It lasts as long as it had left. Like a memory, it overwrites nothing."""
    now = job.handle.now()
    if note is None or note.expires_at <= now:
        return
    own = working_state.look(job.handle)
    if own and now < own.expires_at:
        if own.content != note.content:
            raise InvalidInput("the project has another, which was kept. Clear that first.")
    elif not job.tally.dry_run:
        days = (note.expires_at - now) / timedelta(days=1)
        author = _Copying(job.handle.core, Scope(job.handle.project, note.author, ()))
        WorkingState(author).write(note.content, days)


def _header(
    first: JsonObject | Problem | None, path: str, everything: bool
) -> tuple[int, native_format.Header]:
    if not isinstance(first, JsonObject) or "memtrove" not in first.members:
        raise InvalidInput(f"{path} does not start with memtrove's header: export it again.")
    try:
        header = native_format.Header.parse(first.members)
    except InvalidInput as error:
        raise InvalidInput(f"{path}, line {first.line}: {error}") from None
    if header.everything and not everything:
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


def _load(job: Job, batch: list[tuple[int, FullRecord] | Problem], records: Records) -> None:
    tally = job.tally
    tally.problems += (each for each in batch if isinstance(each, Problem))
    good = [each for each in batch if not isinstance(each, Problem)]
    results = loading.load(job, [full for _, full in good])
    for (line, full), result in zip(good, results, strict=True):
        if isinstance(result, InvalidInput):
            tally.problems.append(records.problem(line, result))
            continue
        if result:
            tally.count("added", records.source.name, line, full.record.memory)
        else:
            tally.counts["already_there"] += 1
        tally.projects.add(full.record.memory.project)
