"""Keeping what is derived in step with what is stored: terms, vectors and indexes."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import attrs

from memtrove import waiting
from memtrove.engine import entries, scrubbing
from memtrove.engine.background import Background
from memtrove.engine.embedding import PROBE, Choice
from memtrove.engine.handle import Handle
from memtrove.engine.settings import Settings, StoredSettings, known_language
from memtrove.engine.transaction import Transaction, transact
from memtrove.errors import BackendError, Conflict, InvalidInput
from memtrove.logs import warn
from memtrove.model.filters import Filter
from memtrove.model.records import Record
from memtrove.model.shortcuts import Compacting
from memtrove.model.writes import DropVectors, Expect, PutItem
from memtrove.text import analysis

Progress = Callable[[int, int], object]
"""Told how many memories are done, and of how many."""

_MEMORIES_PER_STEP, _CHARACTERS_PER_STEP = 64, 16_000
"""The most that is embedded before a search, or in one step in the background."""
_STEP_PATIENCE_SECONDS = 2
_OPENING_PATIENCE_SECONDS = 0.5
_EVERYTHING = Filter(spaces=None, hidden=None)
_UNEMBEDDED = Filter(spaces=None, unembedded=True)


def prepare(handle: Handle, choice: Choice | None) -> None:
    """Check a store that is being opened against the caller's options, and finish what was left."""
    language, types = handle.core.options.language, handle.core.options.types

    def agreed(stored: StoredSettings) -> Settings:
        values = stored.values
        if not stored.item.version:
            values = Settings(language=language or values.language, analysis=analysis.VERSION)
        if language not in (None, values.language):
            raise InvalidInput(
                f"language is {language!r}, but the store was indexed in {values.language!r}: "
                f"open it without language, then call store.reindex(language={language!r})."
            )
        if choice and values.model and not choice.fits(values.model):
            raise InvalidInput(
                f"embedder is {choice.embedder.id!r}, but the store's vectors come from "
                f"{values.model.id!r} ({values.model.dimensions} dimensions): open it with "
                "embedder=None, then call store.reindex(embedder=new)."
            )
        return attrs.evolve(values, types={**values.types, **types})

    _change_settings(handle, agreed)
    if handle.core.options.defer_embedding:
        handle.core.embedding.later = Background(lambda: _embed_deferred(handle))
    # Whoever holds a lock for longer may be suspended, and must not keep a reader out.
    with contextlib.suppress(waiting.Busy):
        waiting.at_most(_OPENING_PATIENCE_SECONDS, lambda: _update_terms(handle))
    with contextlib.suppress(BackendError):
        waiting.at_most(_OPENING_PATIENCE_SECONDS, lambda: scrubbing.finish(handle))


def flush(handle: Handle, *, insist: bool = True) -> None:
    """With *insist*, an embedder that is down is an error, raised after the rest is done."""
    _update_terms(handle)
    try:
        _embed_all(handle, None, insist=insist)
    except BackendError:
        _flush_indexes(handle)
        raise
    _flush_indexes(handle)


def flush_and_compact(handle: Handle) -> None:
    """For a flush that was asked for. One that ends a batch may have more batches after it."""
    flush(handle)
    if isinstance(index := handle.core.backend.text_index, Compacting):
        index.compact()


def _flush_indexes(handle: Handle) -> None:
    scrubbing.finish(handle)
    for follower in handle.core.followers:
        follower.flush()


def flush_quietly(handle: Handle) -> None:
    """Flush after writes that are safe already, whose results must not be lost to an error."""
    try:
        if handle.core.embedding.later:
            _flush_indexes(handle)
        else:
            flush(handle, insist=False)
    except BackendError as error:
        warn(f"Everything is stored, but not indexed: {error}")


def embed_some(handle: Handle, settings: StoredSettings) -> None:
    """Give a few memories the vectors they lack, before a search. It never waits for a writer."""
    core, where = handle.core, handle.visible(unembedded=True)
    if not (
        core.embedding.choice(settings.values.model) and (lacking := _next_batch(handle, where))
    ):
        return
    where = attrs.evolve(where, numbers=[record.number for record in lacking])
    versions = frozenset(map(_number_and_version, lacking))
    with contextlib.suppress(BackendError, Conflict):  # a full disk must not stop a search
        if not core.try_commit([Expect(where, versions)]):  # so as not to embed in vain
            return
        transaction = Transaction(handle, settings, handle.now(), None)
        for record in reversed(lacking):
            transaction.stage(record, record, embed=True)
        if not (writes := transaction.writes({})) or core.try_commit(writes):
            _note_refusals(handle, where, lacking)


def _embed_deferred(handle: Handle) -> bool:
    """Embed a few of any project's memories. Says whether to go on."""
    core = handle.core
    if not core.embedding.choice(core.settings().values.model):
        return False
    if not (lacking := _next_batch(handle, _UNEMBEDDED)):
        return False
    where = attrs.evolve(_UNEMBEDDED, numbers=[record.number for record in lacking])
    with contextlib.suppress(waiting.Busy):
        for _ in range(2):  # A text that fails once may only have met a timeout.
            waiting.at_most(_STEP_PATIENCE_SECONDS, lambda: _rewrite(handle, where, None))
            if core.embedding.is_down:
                return False
        _note_refusals(handle, where, lacking)
    return not core.embedding.is_down


def _next_batch(handle: Handle, where: Filter) -> list[Record]:
    """The newest matches that were not refused: so few that a short process can embed them."""
    refused, characters = handle.core.embedding.refused, 0
    few: list[Record] = []
    for record in handle.records(where, limit=_MEMORIES_PER_STEP + len(refused)):
        if _number_and_version(record) not in refused:
            characters += sum(map(len, entries.texts_to_embed(record.memory)))
            if len(few) == _MEMORIES_PER_STEP or (few and characters > _CHARACTERS_PER_STEP):
                break
            few.append(record)
    return few


def _note_refusals(handle: Handle, where: Filter, tried: list[Record]) -> None:
    """Note the texts that a working embedder rejected. Only an edit or a flush retries them."""
    if not (embedding := handle.core.embedding).is_down:
        left = set(map(_number_and_version, handle.records(where)))
        embedding.refused.update(left.intersection(map(_number_and_version, tried)))


def reindex(
    handle: Handle, choice: Choice | None, language: str | None, progress: Progress | None
) -> None:
    core = handle.core
    changes: dict[str, Any] = {}
    if language is not None:  # The terms are now mixed, until this call or an open finishes.
        changes |= {"language": known_language(language), "analysis": 0}
    if choice is not None:
        choice.embed([PROBE], "document")  # It must work before the old vectors are dropped.
        changes["model"] = choice.model
    _change_settings(handle, lambda stored: attrs.evolve(stored.values, **changes))
    if choice is not None:
        core.embedding = attrs.evolve(core.embedding, find=lambda _: choice)
    _derive_all(handle, progress)
    _embed_all(handle, progress, insist=True)
    for follower in core.followers:
        follower.rebuild()


def derive(handle: Handle, where: Filter) -> None:
    """Make the entries of some memories again."""
    _rewrite(handle, where, None)


def _number_and_version(record: Record) -> tuple[int, int]:
    return record.number, record.memory.version


def _change_settings(handle: Handle, change: Callable[[StoredSettings], Settings]) -> None:
    def decide(transaction: Transaction) -> None:
        stored = transaction.settings
        values = change(stored)
        if values != stored.values:
            transaction.write(PutItem(stored.replaced_by(values).item))
        if values.model != stored.values.model:
            transaction.write(DropVectors())

    transact(handle, decide)


def _update_terms(handle: Handle) -> None:
    """Finish a change of language or of the text analysis, if one is under way."""
    if handle.core.settings().values.analysis != analysis.VERSION:
        _derive_all(handle, None)


def _derive_all(handle: Handle, progress: Progress | None) -> None:
    """Make every entry again. If this leaves the terms mixed, the next opening starts over."""
    language = handle.core.settings().values.language
    _rewrite(handle, _EVERYTHING, progress)

    def finished(stored: StoredSettings) -> Settings:
        if stored.values.language != language:  # Another reindex has changed it meanwhile.
            return stored.values
        return attrs.evolve(stored.values, analysis=analysis.VERSION)

    _change_settings(handle, finished)


def _embed_all(handle: Handle, progress: Progress | None, *, insist: bool) -> None:
    core = handle.core
    if core.embedding.choice(core.settings().values.model):
        _rewrite(handle, _UNEMBEDDED, progress, insist=insist)


def _rewrite(
    handle: Handle, where: Filter, progress: Progress | None, *, insist: bool = False
) -> None:
    """Store the matches again as they are, which derives their entries.

    If *where* selects memories without vectors, they get those too.
    """

    def decide(page: Filter, transaction: Transaction) -> None:
        transaction.insists = insist
        for record in reversed(handle.records(page)):
            transaction.stage(record, record, embed=where.unembedded)

    done, total = 0, handle.storage.count(where) if progress else 0
    for records in handle.pages(where):
        page = attrs.evolve(where, numbers=[record.number for record in records])
        transact(handle, functools.partial(decide, page))
        done += len(records)
        if progress:
            progress(done, max(done, total))
