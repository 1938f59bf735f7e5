"""Summaries: which memories belong in one, who writes it, and who may read it.

The synthesizer gets the directives of every project that the handle reads, and private ones only
for a private summary. A dry run does not ask it. If it fails on a group, a run warns and goes on.
"""

import collections
from collections.abc import Iterable, Iterator, Sequence

from memtrove.engine.handle import Handle
from memtrove.engine.labels import By
from memtrove.engine.transaction import Transaction, transact
from memtrove.errors import BackendError, InvalidInput, NotFound
from memtrove.memories import adding, drafts
from memtrove.memories.drafts import NewMemory
from memtrove.memories.succession import current
from memtrove.model import times
from memtrove.model.filters import Filter, Space
from memtrove.model.memory import Memory, Visibility
from memtrove.model.records import Record
from memtrove.search import similar

_LARGEST_GROUP = 8
_LOOK_ALIKES_READ = 32
"""More than a group holds, as some are summed up already or about to be merged."""


def related(handle: Handle, records: Iterable[Record]) -> Iterator[list[Record]]:
    """Groups of look-alikes among *records*, each from one space, that no summary covers yet."""
    policies = handle.core.settings().policies
    summaries = handle.scan(handle.own(labels=handle.label(By.TYPE, "summary"), hidden=None))
    covered = {id for summary in summaries for id in summary.memory.sources}
    free = {
        record.memory.id: record
        for record in records
        if policies[record.memory.type].merges
        and record.memory.type != "summary"
        and record.memory.id not in covered
    }
    for id, record in list(free.items()):
        if id in free:
            among = Filter(spaces=[Space.of(record.memory)])
            hits = similar.look_alikes(handle, record, among, _LOOK_ALIKES_READ)
            if others := [hit.memory.id for hit in hits if hit.memory.id in free]:
                yield [free.pop(each) for each in [id, *others][:_LARGEST_GROUP]]


def sum_up(handle: Handle, sources: Sequence[Record], content: str | None = None) -> Memory | None:
    """Store *content*, or else what the synthesizer writes. `None` if that declines."""
    memories = [record.memory for record in sources]
    private = any(memory.visibility == Visibility.AGENT for memory in memories)
    if content is None and (content := _synthesized(handle, memories, private=private)) is None:
        return None
    topics = collections.Counter(topic for memory in memories for topic in memory.topics)
    domains = {memory.domain for memory in memories}
    new = NewMemory(
        content,
        type="summary",
        topics=[topic for topic, _ in topics.most_common(handle.limits.topics)],
        domain=domains.pop() if len(domains) == 1 else None,
        visibility=Visibility.AGENT if private else Visibility.PROJECT,
    )
    ids = [memory.id for memory in memories]
    summary = drafts.made_from(adding.draft(handle, new), ids)

    def decide(transaction: Transaction) -> Memory:
        there = {record.memory.id for record in transaction.read(handle.visible(ids=ids))}
        if gone := set(ids) - there:
            raise NotFound(f"Memory {min(gone)!r} was removed while it was summed up: try again.")
        return adding.admit(transaction, summary).memory

    return transact(handle, decide)


def _synthesized(handle: Handle, memories: list[Memory], *, private: bool) -> str | None:
    if (synthesizer := handle.core.options.synthesizer) is None:
        raise InvalidInput(
            "content is missing and there is no synthesizer: "
            "give content, or open the store with synthesizer=…."
        )
    now = handle.now()
    where = handle.visible(labels=handle.label(By.TYPE, "directive"), live_at=times.micros(now))
    directives = [
        record.memory
        for record in current(handle, where, now)
        if private or record.memory.visibility == Visibility.PROJECT
    ]
    try:
        text = synthesizer(directives, memories)
    except Exception as error:
        raise BackendError(f"The synthesizer failed: {error!r}.") from error
    if not isinstance(text, str | None):
        raise BackendError(
            f"The synthesizer returned {type(text).__name__}: have it return text, or None."
        )
    return text if text and not text.isspace() else None
