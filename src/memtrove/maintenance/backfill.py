"""Making the vectors that stored memories lack: in the background, or while a caller waits.

Both list the memories once and then work through the list, so a backlog takes linear time. The
background starts at the newest and a caller at the oldest, so two processes share the work.
"""

import bisect
import contextvars
import functools
from collections.abc import Callable, Collection, Iterator

import attrs

from memtrove.engine import entries
from memtrove.engine.handle import Handle, Scope
from memtrove.engine.transaction import Embedded, Transaction, transact
from memtrove.model.batches import batched, by_weight
from memtrove.model.filters import Filter
from memtrove.model.records import Record
from memtrove.system import waiting
from memtrove.system.background import Background

Progress = Callable[[int, int], object]
"""Told how many memories are done, and of how many."""

_MEMORIES_PER_STEP, _CHARACTERS_PER_STEP = 64, 16_000
"""The most that is embedded in one step of the background."""
_MEMORIES_PER_COMMIT, _CHARACTERS_PER_COMMIT = 256, 50_000
"""The same while a caller waits. It is a second or two of a local model's work."""
_STEP_PATIENCE_SECONDS = 0.05
"""A step waits no longer for the write lock, since a search may be waiting for the step."""
_SEARCH_PATIENCE_SECONDS = 1
_FEW_PROJECTS = 100
"""Listing one project's backlog may read the whole store's, so more are not told apart."""
_UNEMBEDDED = Filter(spaces=None, unembedded=True)


def prepare(handle: Handle) -> None:
    """Give a store that is being opened its background work, and go on with what was left."""
    embedding = handle.core.embedding
    own = Handle(handle.core, Scope(handle.project, None, ()))  # *handle* is closed too early.
    embedding.later = Background(functools.partial(_step, own, [], {}))
    if embedding.find and handle.records(_UNEMBEDDED, limit=1):
        embedding.later.nudge(leisurely=True)  # A short process should not load the model for it.


def expect_vectors(handle: Handle) -> None:
    """Before a search by meaning: have upkeep turn to what *handle* sees without vectors.

    If one step can make them all, as for what was just added, it is given a moment to do so.
    Otherwise `close` waits for that step, so that short processes work a backlog off too.
    """
    embedding = handle.core.embedding
    batch, is_all = _next_batch(handle, handle.visible(unembedded=True))
    if batch:
        embedding.wanted.update(record.number for record in batch)
        embedding.later.promise(_SEARCH_PATIENCE_SECONDS if is_all else 0)


def run(
    handle: Handle, projects: Collection[str] | None, progress: Progress | None, *, insist: bool
) -> int:
    """Embed what *projects* or the whole store lack, and say how many memories that were.

    With *insist*, an embedder that is down is an error.
    """
    core, numbers = handle.core, list[int]()
    is_few = projects is not None and len(projects) <= _FEW_PROJECTS

    def work() -> None:
        for project in set(projects or ()) if is_few else [None]:
            numbers.extend(handle.storage.numbers(attrs.evolve(_UNEMBEDDED, project=project)))
        if numbers:
            _embed(handle, sorted(numbers), progress or (lambda done, total: None), insist)

    if core.embedding.choice(core.settings().values.model):
        core.embedding.later.hold(work)
    return len(numbers)


def _embed(handle: Handle, numbers: list[int], progress: Progress, insist: bool) -> None:
    """Another thread commits each batch while the model works on the next.

    The model and *progress* are called on this one, where an interrupt can stop them.
    """
    from concurrent.futures import Future, ThreadPoolExecutor

    commits: list[Future[None]] = []
    done = 0
    progress(done, len(numbers))
    with ThreadPoolExecutor(1, thread_name_prefix="memtrove-backfill") as writer:
        for batch, reached in _batches(handle, numbers):
            embedding, model = handle.core.embedding, handle.core.settings().values.model
            texts = [text for record in batch for text in entries.texts_to_embed(record.memory)]
            texts = list(dict.fromkeys(texts))
            vectors = (embedding.insist if insist else embedding.attempt)(model, texts, "document")
            embedded = {(model, text): row for text, row in zip(texts, vectors, strict=True)}
            if commits:
                commits.pop().result()
            if done:
                progress(done, len(numbers))
            store = functools.partial(_store, handle, batch, embedded, insist=insist)
            if model is None or reached == len(numbers):  # The first vectors record the model.
                store()
            else:
                commits.append(writer.submit(contextvars.copy_context().run, store))
            done = reached
            if embedding.is_down:
                break
        else:
            done = len(numbers)
        for commit in commits:
            commit.result()
    progress(done, len(numbers))


def _batches(handle: Handle, numbers: list[int]) -> Iterator[tuple[list[Record], int]]:
    """Those that still lack vectors, oldest first, and how far into *numbers* each batch goes."""
    for page in batched(numbers, _MEMORIES_PER_COMMIT):
        records = reversed(handle.records(attrs.evolve(_UNEMBEDDED, numbers=page)))
        for batch in by_weight(records, lambda r: len(r.memory.content), _CHARACTERS_PER_COMMIT):
            yield batch, bisect.bisect(numbers, batch[-1].number)


def _step(handle: Handle, backlog: list[int], embedded: Embedded) -> bool:
    """Embed a few of any project's memories, first those that searches missed.

    Says whether to go on. *embedded* keeps the vectors for as long as a writer is in the way.
    """
    core, embedding = handle.core, handle.core.embedding
    if not embedding.choice(core.settings().values.model):
        return False
    if wanted := embedding.wanted.copy():
        batch, _ = _next_batch(handle, attrs.evolve(_UNEMBEDDED, numbers=wanted))
        embedding.wanted.difference_update([record.number for record in batch] or wanted)
    elif not (batch := _newest_of(handle, backlog)):
        backlog += sorted(handle.storage.numbers(_UNEMBEDDED))
        batch = _newest_of(handle, backlog)
    if not batch:
        return bool(wanted)
    for _ in range(2):  # A text that fails once may only have met a timeout.
        try:
            waiting.at_most(_STEP_PATIENCE_SECONDS, lambda: _store(handle, batch, embedded))
        except waiting.Busy:
            return True
        embedded.clear()
        if embedding.is_down:
            return False
    left = set(map(_number_and_version, handle.records(_unembedded_of(batch))))
    embedding.refused.update(left.intersection(map(_number_and_version, batch)))
    return True


def _newest_of(handle: Handle, backlog: list[int]) -> list[Record]:
    """A step's worth from the end of *backlog*, from which it drops what needs no more work."""
    while newest := backlog[-_MEMORIES_PER_STEP:]:
        batch, _ = _next_batch(handle, attrs.evolve(_UNEMBEDDED, numbers=newest))
        if batch:
            return batch
        del backlog[-_MEMORIES_PER_STEP:]
    return []


def _next_batch(handle: Handle, where: Filter) -> tuple[list[Record], bool]:
    """The newest matches that were not refused, as many as fit a step, and whether that is all."""
    refused = handle.core.embedding.refused
    found = handle.records(where, limit=_MEMORIES_PER_STEP + len(refused) + 1)
    found = [record for record in found if _number_and_version(record) not in refused]
    batch = next(by_weight(found[:_MEMORIES_PER_STEP], _characters, _CHARACTERS_PER_STEP), [])
    return batch, len(batch) == len(found)


def _store(
    handle: Handle, batch: list[Record], embedded: Embedded, *, insist: bool = False
) -> None:
    """Give the memories their vectors. They are read again, as they may have changed."""

    def decide(transaction: Transaction) -> None:
        transaction.insists = insist
        for record in reversed(handle.records(_unembedded_of(batch))):
            transaction.stage(record, record, embed=True)

    transact(handle, decide, embedded=embedded)


def _unembedded_of(batch: list[Record]) -> Filter:
    return attrs.evolve(_UNEMBEDDED, numbers=[record.number for record in batch])


def _characters(record: Record) -> int:
    return sum(map(len, entries.texts_to_embed(record.memory)))


def _number_and_version(record: Record) -> tuple[int, int]:
    return record.number, record.memory.version
