"""Keeping what is derived in step with what is stored: terms, vectors and indexes."""

import contextlib
import functools
import math
import time
from collections.abc import Callable, Collection

import attrs

from memtrove.engine import labels, timezones
from memtrove.engine.handle import Handle
from memtrove.engine.settings import Settings, StoredSettings, known_language
from memtrove.engine.transaction import Transaction, transact
from memtrove.errors import BackendError, InvalidInput
from memtrove.maintenance import backfill, scrubbing
from memtrove.maintenance.backfill import Progress as Progress
from memtrove.model import zones
from memtrove.model.batches import batched, by_weight
from memtrove.model.filters import Filter
from memtrove.model.writes import DropVectors, PutItem
from memtrove.system import waiting
from memtrove.system.logs import warn
from memtrove.text import analysis
from memtrove.vectors.embedding import PROBE, Choice

BULK = 1_000
"""A load of more memories than this ends with a flush."""

_OPENING_PATIENCE_SECONDS = 0.5
_PER_NOTE, _CHARACTERS_PER_NOTE = 500, 250_000
"""The most work between two notes of progress. Even a hook has time for it, before it is killed."""
_EVERYTHING = Filter(spaces=None, hidden=None)


def prepare(handle: Handle, choice: Choice | None) -> None:
    """Check a store that is being opened against the caller's options, and finish what was left."""
    language, types = handle.core.options.language, handle.core.options.types
    timezone = handle.core.options.timezone

    def agreed(stored: StoredSettings) -> Settings:
        values = stored.values
        if not stored.item.version:
            values = values.with_language(language or analysis.AUTO)
            values = attrs.evolve(values, analysis=analysis.VERSION)
            if timezone or handle.core.backend.folder:
                values = attrs.evolve(values, timezone=timezone or zones.of_machine())
        if {values.chosen_language, language} == {"english", analysis.AUTO}:
            values = values.with_language(str(language))  # Their plain terms are the same.
        if language not in (None, values.chosen_language):
            raise InvalidInput(
                f"language is {language!r}, but the store was indexed in {values.language!r}: "
                f"open it without language, then call store.reindex(language={language!r})."
            )
        if choice and values.model and not choice.fitting(values.model):
            raise InvalidInput(
                f"embedder is {choice.embedder.id!r}, but the store's vectors come from "
                f"{values.model.id!r} ({values.model.dimensions} dimensions): open it with "
                "embedder=None, then call store.reindex(embedder=new)."
            )
        return _with_timezone(attrs.evolve(values, types={**values.types, **types}), timezone)

    _change_settings(handle, agreed)
    patience = waiting.limited(math.inf)  # A hook's is a few seconds.
    # Whoever holds a lock for longer may be suspended, and must not keep a reader out.
    with contextlib.suppress(waiting.Busy):
        waiting.at_most(_OPENING_PATIENCE_SECONDS, lambda: _update_terms(handle, patience))
    with contextlib.suppress(BackendError):
        waiting.at_most(_OPENING_PATIENCE_SECONDS, lambda: scrubbing.finish(handle))
    backfill.prepare(handle)


def flush(handle: Handle, *, insist: bool = True) -> None:
    """With *insist*, an embedder that is down is an error, raised after the rest is done."""
    _update_terms(handle)
    try:
        backfill.run(handle, None, None, insist=insist)
    except BackendError:
        _flush_indexes(handle)
        raise
    _flush_indexes(handle)


def flush_and_compact(handle: Handle) -> None:
    """For a flush that was asked for. One that ends a batch may have more batches after it."""
    flush(handle)
    for part in handle.core.backend.parts:
        part.compact()


def _flush_indexes(handle: Handle) -> None:
    scrubbing.finish(handle)
    for part in handle.core.backend.parts:
        part.flush()


def flush_quietly(handle: Handle, *, vectors: bool = True) -> None:
    """Flush after writes that are safe already, whose results must not be lost to an error."""
    try:
        if vectors and not handle.core.options.defer_embedding:
            flush(handle, insist=False)
        else:
            _flush_indexes(handle)
    except BackendError as error:
        warn(f"Everything is stored, but not indexed: {error}")


def make_vectors(
    handle: Handle, projects: Collection[str] | None, progress: Progress | None, *, insist: bool
) -> None:
    if backfill.run(handle, projects, progress, insist=insist) > BULK:
        flush_quietly(handle, vectors=False)


def reindex(
    handle: Handle,
    choice: Choice | None,
    language: str | None,
    progress: Progress | None,
    vector_progress: Progress | None,
) -> None:
    core = handle.core
    language = None if language is None else known_language(language)
    if choice is not None:
        choice.embed([PROBE], "document")  # It must work before the old vectors are dropped.

    def changed(stored: StoredSettings) -> Settings:
        values = stored.values.with_language(language) if language else stored.values
        return attrs.evolve(values, model=choice.model) if choice else values

    _change_settings(handle, changed)
    if choice is not None:
        core.embedding = attrs.evolve(core.embedding, find=lambda _: choice)
    begun = core.settings().values
    _rewrite(handle, _EVERYTHING, progress)
    _note_progress(handle, begun, None)
    backfill.run(handle, None, vector_progress or progress, insist=True)
    for part in core.backend.parts:
        part.rebuild()


def derive(handle: Handle, where: Filter) -> None:
    """Make the entries of some memories again."""
    _rewrite(handle, where, None)


def set_store_timezone(handle: Handle, name: str) -> None:
    _change_settings(handle, lambda stored: _with_timezone(stored.values, name))
    _update_terms(handle)


def move_last_days(handle: Handle, prefix: str) -> None:
    """In the projects whose names start so, let each last day end by the project's zone."""
    for project in _projects(handle, prefix):
        _move_last_days_of(handle, project)


def _projects(handle: Handle, prefix: str) -> list[str]:
    return sorted({total.space.project for total in handle.storage.space_totals(prefix, 0)})


def _move_last_days_of(handle: Handle, project: str) -> None:
    """Those that an earlier attempt has moved are not written again."""
    having_one = [labels.group([project], labels.By.LAST_DAY, "")]
    for page in handle.pages(attrs.evolve(_EVERYTHING, project=project, labels=having_one)):
        zone = zones.stored(timezones.choice(handle, project).name)
        numbers = [r.number for r in page if zones.ending_in(r.memory, zone) != r.memory]
        if numbers:
            _rewrite(handle, attrs.evolve(_EVERYTHING, numbers=numbers), None)


def _with_timezone(values: Settings, name: str | None) -> Settings:
    if name is None or name == values.timezone:
        return values
    earlier = tuple(dict.fromkeys((*values.earlier_timezones, values.timezone)))
    values = attrs.evolve(values, timezone=name, earlier_timezones=earlier)
    return attrs.evolve(values, timezone_changing=True, timezone_reached="")


def _change_settings(handle: Handle, change: Callable[[StoredSettings], Settings]) -> None:
    def decide(transaction: Transaction) -> None:
        stored = transaction.settings
        values = change(stored)
        if values != stored.values:
            transaction.write(PutItem(stored.replaced_by(values).item))
        if values.model != stored.values.model:
            transaction.write(DropVectors())

    transact(handle, decide)


def _update_terms(handle: Handle, seconds: float = math.inf) -> None:
    """Go on with a change of language, time zone or text analysis, if one is under way.

    It notes how far it has come, so any process takes up what another has left. After *seconds*
    it leaves an upgrade, since an older analysis still finds what it found.
    """
    deadline, most = time.monotonic() + seconds, _PER_NOTE
    while (values := handle.core.settings().values).analysis != analysis.VERSION:
        if values.analysis and time.monotonic() > deadline:
            return
        version, before = values.derived or (0, None)
        before = before if version == analysis.VERSION else None
        page = handle.records(_EVERYTHING, before=before, limit=most)
        batch = next(by_weight(page, lambda r: len(r.memory.content), _CHARACTERS_PER_NOTE), [])
        if batch:
            _rewrite(handle, attrs.evolve(_EVERYTHING, numbers=[r.number for r in batch]), None)
        is_last = len(batch) == len(page) < most
        _note_progress(handle, values, None if is_last else batch[-1].number)
        most = min(2 * len(batch), _PER_NOTE) or _PER_NOTE
    if values.timezone_changing:
        _finish_timezone(handle, values)


def _finish_timezone(handle: Handle, begun: Settings) -> None:
    def noted(reached: str, stored: StoredSettings) -> Settings:
        values = stored.values
        if values.timezone != begun.timezone or not values.timezone_changing:
            return values  # It has changed again meanwhile, or another process has finished.
        return attrs.evolve(values, timezone_changing=bool(reached), timezone_reached=reached)

    left = (name for name in _projects(handle, "") if name > begun.timezone_reached)
    for projects in batched(left, _PER_NOTE):
        for project in projects:
            _move_last_days_of(handle, project)
        if len(projects) == _PER_NOTE:
            _change_settings(handle, functools.partial(noted, projects[-1]))
    _change_settings(handle, functools.partial(noted, ""))


def _note_progress(handle: Handle, begun: Settings, down_to: int | None) -> None:
    """*down_to* is the last number that was derived under *begun*, or `None` once all are."""

    def noted(stored: StoredSettings) -> Settings:
        values = stored.values
        if (values.chosen_language, values.derived) != (begun.chosen_language, begun.derived):
            return values  # Another process is further, or has changed the language again.
        if down_to is None:
            return attrs.evolve(values, analysis=analysis.VERSION, derived=None)
        return attrs.evolve(values, derived=(analysis.VERSION, down_to))

    _change_settings(handle, noted)


def _rewrite(handle: Handle, where: Filter, progress: Progress | None) -> None:
    """Store the matches again as they are, which derives their entries."""

    def decide(page: Filter, transaction: Transaction) -> None:
        for record in reversed(handle.records(page)):
            transaction.stage(record, record, embed=False)

    done, total = 0, handle.storage.count(where) if progress else 0
    for records in handle.pages(where):
        page = attrs.evolve(where, numbers=[record.number for record in records])
        transact(handle, functools.partial(decide, page))
        done += len(records)
        if progress:
            progress(done, max(done, total))
