"""Importing our own format."""

from collections.abc import Iterator
from pathlib import Path

import attrs

from memtrove.engine.handle import Handle
from memtrove.engine.upkeep import Progress
from memtrove.errors import InvalidInput
from memtrove.model.batches import batched
from memtrove.model.checks import shown
from memtrove.transfer import loading, native_format
from memtrove.transfer.readers import Problem, json_records
from memtrove.transfer.readers.decoding import open_text
from memtrove.transfer.readers.json_records import Entry
from memtrove.transfer.readers.records import Records
from memtrove.transfer.records import FullRecord
from memtrove.transfer.reports import Tally

_BATCH = 200
_LONGEST_LINE = 2**30
"""A line holds every version of its memory, so the limits apply to its parts."""
_LEVELS_ABOVE_METADATA = 4


def read_into(handle: Handle, path: Path, everything: bool, progress: Progress | None) -> Tally:
    tally, done = Tally(), 0
    roomy = attrs.evolve(
        handle.limits,
        metadata_bytes=_LONGEST_LINE,
        metadata_depth=handle.limits.metadata_depth + _LEVELS_ABOVE_METADATA,
    )
    records = Records(str(path), roomy, ())
    with open_text(path) as file:
        entries = json_records.entries(file, records, lists=())
        first, header = _header(next(entries, None), path, everything)
        for name in loading.learn_types(handle, header.types):
            message = f"The store has the type {name!r} with another policy, which was kept."
            tally.problems.append(records.problem(first, message))
        project = None if everything else handle.project
        parser = native_format.Parser(handle.limits, handle.core.settings().policies, project)
        for batch in batched(_parsed(entries, parser, records), _BATCH):
            _load(handle, batch, records, tally)
            done += len(batch)
            if progress:
                progress(done, max(done, header.memories))
    if done < header.memories:
        message = (
            f"The header announces {header.memories:,} memories, and only {done:,} follow: "
            "unless you removed some, the file is cut short."
        )
        tally.problems.append(records.problem(first, message))
    return tally


def _header(
    first: Entry | Problem | None, path: Path, everything: bool
) -> tuple[int, native_format.Header]:
    if not isinstance(first, Entry) or "memtrove" not in first.members:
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
    entries: Iterator[Entry | Problem], parser: native_format.Parser, records: Records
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


def _load(
    handle: Handle, batch: list[tuple[int, FullRecord] | Problem], records: Records, tally: Tally
) -> None:
    tally.problems += (each for each in batch if isinstance(each, Problem))
    good = [each for each in batch if not isinstance(each, Problem)]
    results = loading.load(handle, [full for _, full in good])
    for (line, full), result in zip(good, results, strict=True):
        if isinstance(result, InvalidInput):
            tally.problems.append(records.problem(line, result))
        else:
            tally.added += result
            tally.already_there += not result
            tally.projects.add(full.record.memory.project)
