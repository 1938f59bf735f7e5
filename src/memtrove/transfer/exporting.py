"""Writing our own format.

Only an item that LangGraph deleted is left out. One agent's export has no id or event of another's,
and a whole project's has nothing of the projects below it. Others may write meanwhile.
"""

import collections
import contextlib
import io
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import attrs

from memtrove.agents import working_state
from memtrove.conversations import profile_choices
from memtrove.engine.handle import Handle
from memtrove.errors import BackendError, InvalidInput
from memtrove.maintenance.upkeep import Progress
from memtrove.model import checks
from memtrove.model.batches import batched
from memtrove.model.filters import Filter, Space
from memtrove.model.memory import EventKind, Memory
from memtrove.system import files
from memtrove.transfer import erasures, native_format, project_state
from memtrove.transfer.native_format import FullRecord
from memtrove.transfer.reports import ExportReport

_PAGE = 256
_NAMES_A_MEMORY = (EventKind.SUPERSEDED, EventKind.MERGED)
_ACTIVITY = ("session", "signal:", "working_state", "language", "timezone")


def run(
    handle: Handle, path: object, everything: bool, whole_project: bool, progress: Progress | None
) -> ExportReport:
    """See `export_memories`."""
    checks.optional_callable(progress, "progress", "(done, total) -> None")
    if checks.flag(everything, "everything") & checks.flag(whole_project, "whole_project"):
        raise InvalidInput("everything (--all) and whole_project (--whole-project): choose one.")
    target = None
    if not hasattr(path, "write"):
        target = checks.path(path, "path", "the path of a file, or a file object")
        # By its name: opening and closing a SQLite file would drop this process's locks on it.
        real, folder = target.resolve(), handle.core.backend.folder
        is_inside = folder and real.is_relative_to(folder.resolve())
        if is_inside and real.exists() and real.suffix != ".jsonl":
            raise InvalidInput(f"{target} may be one of the store's own files: give another path.")
    with _replacing(target) if target else _copying(path) as file:
        where = Filter(spaces=None, hidden=None) if everything else handle.own(hidden=None)
        where = handle.whole_project() if whole_project else where
        numbers = _write_order(handle, where)
        items = handle.storage.items(handle.project) if whole_project else []
        project = working_state.on_branch(handle, None)
        header = native_format.Header(
            memories=len(numbers),
            everything=everything,
            types=handle.core.settings().values.types,
            working_state=working_state.look(project) if whole_project else None,
            branches=working_state.of_branches(project) if whole_project else {},
            activity=[
                {"kind": item.kind, "key": item.key, "data": item.data}
                for item in sorted(items, key=lambda item: (item.kind, item.key))
                if item.kind.startswith(_ACTIVITY)
            ],
            projects=project_state.of_all(handle) if everything else {},
            erased=erasures.of_all(handle) if everything else {},
            timezone=handle.core.settings().values.timezone if everything else None,
            profile={} if everything else profile_choices.of(handle),
        )
        width = file.write(f"{header.line()}\n".encode()) - 1
        written, projects = 0, set()
        for full in _read(handle, where, numbers):
            file.write(f"{native_format.line(full)}\n".encode())
            written += 1
            projects.add(full.record.memory.project)
            if progress:
                progress(written, len(numbers))
        file.seek(0)  # some may have been left out, or purged meanwhile
        file.write(attrs.evolve(header, memories=written).line().encode().ljust(width))
    return ExportReport(path=target, memories=written, projects=tuple(sorted(projects)))


def _write_order(handle: Handle, where: Filter) -> list[int]:
    """The numbers of the records to export, oldest first, and each thread in its own order.

    The two differ where a keyed memory was replaced by one that joined a thread.
    """
    numbers: list[int] = []
    threads: dict[int, list[tuple[int, int]]] = collections.defaultdict(list)
    for page in handle.pages(where):
        numbers += (record.number for record in page)
        if members := [record.number for record in page if record.memory.thread]:
            for card in handle.storage.cards(attrs.evolve(where, numbers=members)):
                threads[card.thread or 0].append((card.position or 0, card.number))
    moved = {
        place: number
        for thread in threads.values()
        for place, (_, number) in zip(sorted(n for _, n in thread), sorted(thread), strict=True)
        if place != number
    }
    return [moved.get(number, number) for number in reversed(numbers)]


def _read(handle: Handle, where: Filter, numbers: Sequence[int]) -> Iterator[FullRecord]:
    """Those of *numbers* that are still stored, without the events that were added meanwhile."""
    for wanted in batched(numbers, _PAGE):
        stored = {r.number: r for r in handle.records(attrs.evolve(where, numbers=wanted))}
        page = []
        for record in filter(None, map(stored.get, wanted)):
            latest = record.memory.version
            events = [e for e in handle.storage.history(record) if e.memory.version <= latest]
            deletions = [at for at, event in enumerate(events) if event.kind == EventKind.FORGOTTEN]
            if deletions and _is_item(record.memory):  # it was deleted, and maybe put again
                events = events[deletions[-1] + 1 :]
            if not (record.hidden == EventKind.FORGOTTEN and _is_item(record.memory)):
                page.append(FullRecord(record, tuple(events)))
        secret = _private_to_others(handle, where, page)
        yield from (_without(secret, each) if secret else each for each in page)


def _is_item(memory: Memory) -> bool:
    """Whether LangGraph put it. Its `delete` only forgets, but its users expect more."""
    return "langgraph" in memory.metadata and (memory.key or "").startswith("langgraph:")


def _private_to_others(handle: Handle, where: Filter, page: Sequence[FullRecord]) -> set[str]:
    """The ids of other agents' private memories that *page* mentions, and *where* leaves out."""
    ids: set[str] = set()
    for full in page:
        ids.update(full.record.supersedes, full.record.memory.sources)
        for event in full.history:
            ids.update(event.memory.sources)
            if event.detail and event.kind in _NAMES_A_MEMORY:
                ids.add(event.detail)
    if ids:
        ids -= {record.memory.id for record in handle.records(attrs.evolve(where, ids=ids))}
    others = handle.records(Filter(spaces=None, ids=ids, hidden=None)) if ids else []
    return {r.memory.id for r in others if Space.of(r.memory).owner not in ("", handle.agent)}


def _without(ids: set[str], full: FullRecord) -> FullRecord:
    supersedes = tuple(id for id in full.record.supersedes if id not in ids)
    history = tuple(event for event in full.history if event.detail not in ids)
    return FullRecord(attrs.evolve(full.record, supersedes=supersedes), history).with_each_version(
        lambda each: attrs.evolve(each, sources=tuple(id for id in each.sources if id not in ids))
    )


@contextlib.contextmanager
def _copying(target: Any) -> Iterator[IO[bytes]]:
    """A scratch file, whose header can be corrected. *target* gets it once it is whole."""
    try:
        with tempfile.TemporaryFile() as file:
            yield file
            file.seek(0)
            is_text = isinstance(target, io.TextIOBase) or (
                hasattr(target, "encoding") and "b" not in getattr(target, "mode", "")
            )
            for line in file:
                target.write(line.decode() if is_text else line)
    except BrokenPipeError:  # its reader has left, which a caller may want to pass over
        raise
    except (OSError, UnicodeError) as error:
        raise BackendError(f"Cannot write to the file object: {error}.") from error


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that only its owner can read, and that appears at *path* whole or not at all."""
    try:
        if path.exists() and not path.is_file():
            raise InvalidInput(f"{path} is not a regular file: give the name of a file to write.")
        target = Path(os.path.realpath(path))
        if not target.parent.is_dir():
            raise InvalidInput(f"There is no folder {target.parent}: make it first.")
        with files.drafting(target, prefix=".memtrove-export-") as draft:
            yield draft.file
            draft.put_in_place()
    except OSError as error:
        raise BackendError(f"Cannot write {path}: {error.strerror}.") from error
