"""The way in for every format."""

import contextlib
import io
import os
import re
import tempfile
import zoneinfo
from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import IO, Any

from memtrove.engine import upkeep
from memtrove.engine.upkeep import Progress
from memtrove.errors import InvalidInput
from memtrove.memories import adding
from memtrove.model import checks
from memtrove.store import MemoryStore
from memtrove.transfer import foreign, native, readers
from memtrove.transfer.job import Job
from memtrove.transfer.readers import Source
from memtrove.transfer.reports import ImportReport, Tally


def import_memories(
    store: MemoryStore,
    path: str | os.PathLike[str] | IO[Any],
    *,
    format: str | None = None,
    everything: bool = False,
    replace: bool = False,
    sync: bool = False,
    dry_run: bool = False,
    encoding: str | None = None,
    timezone: str | tzinfo | None = None,
    progress: Progress | None = None,
) -> ImportReport:
    """Read a file or a folder into *store*'s project. Doing so again changes nothing.

    A bad record stops no other, and is named in the report. If the import is cut short, what it
    has stored stays: run it again for the rest.

    Args:
        store: The handle whose project gets the memories.
        path: A file, a folder, the zip file of a chat export, or a file object in binary or text
            mode, which is read to its end and left open.
        format: `"memtrove"`, `"mem0"`, `"mcp"`, `"markdown"`, `"csv"`, `"json"`, `"chatgpt"` or
            `"claude"`. If it is left out, the content shows it.
        everything: Let the memories of our own export keep the projects that it names.
        replace: Let a changed record replace the memory that has its key. With *sync*, also
            replace or retire a memory that has been edited in the store.
        sync: Replace the memories whose records have changed since this path was last imported,
            and retire those whose records are gone. History is kept.
        dry_run: Write nothing, and only report what would be done.
        encoding: The files' encoding, such as `"cp1250"`. If it is left out and they are not in
            UTF-8, the report's notes name the one that was assumed.
        timezone: The zone of times that have none: a name such as `"Europe/Warsaw"`, an offset
            such as `"+02:00"`, or a `tzinfo`. The default is UTC. A bare date is a day in UTC.
        progress: Called with the number of records that are done, and their total.

    Returns:
        The counts, the changes, the problems and the notes.

    Raises:
        InvalidInput: An argument is refused, or the file cannot be read at all.
        BackendError: The store cannot be written.
    """
    flags = {"everything": everything, "replace": replace, "sync": sync, "dry_run": dry_run}
    for name, value in flags.items():
        checks.flag(value, name)
    checks.optional_callable(progress, "progress", "(done, total) -> None")
    format = None if format is None else checks.identifier(format, "format").lower()
    zone = None if timezone is None else _zone(timezone)
    with _source(path, encoding) as whole, readers.opened(whole, format) as (files, format):
        _check_fit(format, whole, flags)
        tally = Tally(dry_run, problems=[f for f in files if isinstance(f, readers.Problem)])
        job = Job(
            store=store,
            format=format,
            everything=everything,
            replace=replace,
            sync=sync,
            zone=zone,
            progress=progress or (lambda done, total: None),
            tally=tally,
        )
        if format == "memtrove":
            native.read_into(job, whole)
        else:
            foreign.read_into(job, whole, [f for f in files if isinstance(f, Source)])
    if tally.counts["added"] > adding.BULK and not dry_run:
        upkeep.flush_quietly(job.handle)
    return tally.report(format)


def _check_fit(format: str, source: Source, flags: dict[str, bool]) -> None:
    if format == "memtrove":
        for name in ("replace", "sync"):
            if flags[name]:
                raise InvalidInput(f"{name} (--{name}) is for other tools' files: leave it out.")
    elif flags["everything"]:
        raise InvalidInput("everything (--all) is for memtrove's own exports: leave it out.")
    elif flags["sync"] and source.origin is None:
        raise InvalidInput(f"sync (--sync) knows a file by its path, and {source.name} has none.")


@contextlib.contextmanager
def _source(given: object, encoding: str | None) -> Iterator[Source]:
    """Readers go through a file more than once, so a file object is saved first."""
    if encoding is not None:
        try:
            io.TextIOWrapper(io.BytesIO(), checks.identifier(encoding, "encoding"))
        except LookupError:
            raise InvalidInput(
                f"encoding {checks.shown(encoding)} is unknown: name one such as 'cp1250'."
            ) from None
    if not hasattr(given, "read"):
        path = checks.path(given, "path", "the path of a file, or a file object")
        yield Source(path, str(path), path.name, os.path.realpath(path), encoding)
        return
    name = getattr(given, "name", None)
    name = name if isinstance(name, str) else "the file object"
    with tempfile.TemporaryDirectory(prefix="memtrove-") as folder:
        source = Source(Path(folder, "memories"), name, encoding=encoding)
        if os.path.isfile(name) and not name.startswith("/dev/"):  # noqa: PTH113 (it never raises)
            source.label, source.origin = Path(name).name, os.path.realpath(name)
        with source.failing_clearly(), Path(folder, "memories").open("wb") as file:
            while piece := given.read(1 << 20):
                if isinstance(piece, str):
                    piece, source.encoding = piece.encode(errors="surrogateescape"), "utf-8"
                file.write(piece)
        yield source


def _zone(given: object) -> tzinfo:
    if isinstance(given, tzinfo):
        return given
    name = checks.identifier(given, "timezone").strip()
    with contextlib.suppress(ValueError, LookupError, OSError):
        if offset := re.fullmatch(r"(?i)(?:utc)?([+-]\d\d:?\d\d|Z)", name):
            return datetime.strptime(offset[1].upper(), "%z").tzinfo or UTC
        names = {each.lower(): each for each in zoneinfo.available_timezones()}
        return zoneinfo.ZoneInfo(names[name.lower()])
    raise InvalidInput(
        f"timezone {checks.shown(name)} is unknown: give a name such as 'Europe/Warsaw', "
        "or an offset such as '+02:00'."
    )
