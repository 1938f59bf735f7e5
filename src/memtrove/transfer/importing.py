"""The way in for every format."""

import contextlib
import io
import os
import tempfile
from collections.abc import Iterator
from datetime import tzinfo
from pathlib import Path
from typing import Any

from memtrove.engine.handle import Handle
from memtrove.errors import BackendError, InvalidInput
from memtrove.maintenance import upkeep
from memtrove.maintenance.tombstones import LEDGER
from memtrove.maintenance.upkeep import Progress
from memtrove.model import checks, zones
from memtrove.system.logs import warn
from memtrove.transfer import foreign, native, readers
from memtrove.transfer.job import Job
from memtrove.transfer.readers import Problem, Source
from memtrove.transfer.readers.folder import NOTE
from memtrove.transfer.reports import ImportReport

_ONLY_FOR = {
    "replace": "replace (--replace) is for other tools' files",
    "sync": "sync (--sync) is for other tools' files",
    "everything": "everything (--all) is for memtrove's own exports",
}


def run(
    handle: Handle,
    path: object,
    format: str | None,
    encoding: str | None,
    timezone: str | tzinfo | None,
    progress: Progress | None,
    vector_progress: Progress | None,
    **flags: Any,
) -> ImportReport:
    """See `import_memories`."""
    for name, value in flags.items():
        checks.flag(value, name)
    checks.optional_callable(progress, "progress", "(done, total) -> None")
    checks.optional_callable(vector_progress, "vector_progress", "(done, total) -> None")
    format = None if format is None else checks.identifier(format, "format").lower()
    zone = None if timezone is None else zones.named(timezone)
    with contextlib.ExitStack() as stack:
        whole = stack.enter_context(_source(path, encoding))
        had_notes = flags["sync"] and format in (None, "markdown") and _had_notes(handle, whole)
        opening = readers.opened(whole, "markdown" if had_notes else format, may_be_empty=had_notes)
        files, format = stack.enter_context(opening)
        for name in ("replace", "sync") if format == "memtrove" else ("everything",):
            if flags[name]:
                raise InvalidInput(f"{_ONLY_FOR[name]}: leave it out.")
        if flags["sync"] and whole.origin is None:
            raise InvalidInput(
                f"sync (--sync) knows a file by its path, and {whole.name} has none."
            )
        job = Job(handle, format, zone, progress or (lambda done, total: None), **flags)
        job.problems += (each for each in files if isinstance(each, Problem))
        job.notes += whole.notes if whole.file.is_dir() else ()
        embedding = handle.core.embedding
        if embedding.find and not job.dry_run:
            stack.callback(embedding.later.nudge, leisurely=True)  # for what an error leaves
        if format == "memtrove":
            native.read_into(job, whole)
        else:
            foreign.read_into(job, whole, [f for f in files if isinstance(f, Source)])
        if job.counts["added"] > upkeep.BULK and not job.dry_run:
            upkeep.flush_quietly(handle, vectors=False)
        if not (job.dry_run or handle.core.options.defer_embedding):
            try:
                upkeep.make_vectors(handle, job.projects, vector_progress, insist=False)
            except BackendError as error:
                warn(f"Everything is stored, but some vectors have to follow later: {error}")
    return job.report()


def _had_notes(handle: Handle, whole: Source) -> bool:
    """Whether it is a folder whose notes were imported, even if all have been deleted since."""
    pages = handle.storage.items(handle.project, LEDGER) if os.path.isdir(whole.name) else []  # noqa: PTH112
    paths = (page.data["origin"] for page in pages)
    return any(
        path.startswith(f"{whole.origin}{os.sep}") and NOTE.fullmatch(path) for path in paths
    )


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
