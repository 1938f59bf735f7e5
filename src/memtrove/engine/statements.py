"""Derives what a record gives its project's profile.

A record's statements are stored with it and labelled in its entry. So they are made by every
write, made again by upkeep, hidden and expired with their source, and erased with it.
"""

import collections
from collections.abc import Sequence

import attrs

from memtrove.engine import labels
from memtrove.engine.handle import Handle
from memtrove.model.filters import Filter, Space
from memtrove.model.memory import EventKind, Memory, new_id
from memtrove.model.records import Item, Record, Vectors
from memtrove.model.statements import Statement
from memtrove.model.writes import Erase, EraseItem, PutItem, Write
from memtrove.profile import judging, voice
from memtrove.profile.weighing import HEADS, Reader
from memtrove.text import roles
from memtrove.vectors.embedding import Embedding, Model

REVISION = "profile revision"
"""An item that changes whenever a project's profile may have, so that readers can keep theirs."""

BACKGROUND = 2 * voice.PRETENCE_LASTS + 2
"""How many earlier turns bear on what a message says."""


def derived(
    handle: Handle,
    records: Sequence[Record],
    olds: Sequence[Record | None],
    reader: Reader | None = None,
) -> list[Record]:
    """*records* with their statements. Each has the version that it replaces in *olds*.

    A message is judged when its text is new, and again when it is embedded later with a *reader*.
    """
    found: dict[int, Sequence[Statement]] = {}
    threads: dict[tuple[Space, str | int], dict[int, Record]] = collections.defaultdict(dict)
    for at, (record, old) in enumerate(zip(records, olds, strict=True)):
        memory = record.memory
        is_same = old and _said(old.memory) == _said(memory) and not (reader and record == old)
        if memory.type == "preference":
            found[at] = [Statement(0, len(memory.content), "preference", 1.0)]
        elif memory.type == "constraint" and memory.sources:
            found[at] = [Statement(0, len(memory.content), "safety", 1.0)]
        elif memory.type == "message" and old and is_same and old.statements is not None:
            found[at] = old.statements
        elif memory.type == "message":
            threads[Space.of(memory), memory.thread or at][at] = record
    for turns in threads.values():
        own = {at for at, it in turns.items() if roles.role_of(it.memory.author) == roles.USER}
        judged = _judged(handle, list(turns.values()), reader) if own else ()
        found |= {at: each for at, each in zip(turns, judged, strict=False) if at in own}
    return [
        attrs.evolve(record, statements=tuple(found[at]) if at in found else None)
        if at in found or record.statements is not None
        else record
        for at, record in enumerate(records)
    ]


def reader(
    embedding: Embedding,
    model: Model | None,
    embedded: dict[tuple[Model | None, str], Vectors | None],
) -> Reader | None:
    """The second opinion of the store's embedder, if there are weights for it.

    *embedded* has the vectors that were made for this commit, and gets those of single sentences.
    """
    choice = embedding.choice(model)
    id = str(choice.embedder.id).partition("?max_tokens=")[0] if choice else ""
    if id not in HEADS:
        return None

    def embed(text: str) -> Vectors | None:
        if (model, text) not in embedded:
            (embedded[model, text],) = embedding.attempt(model, [text], "document")
        return embedded[model, text]

    return Reader(id, embed)


def revised(handle: Handle, records: Sequence[Record], writes: Sequence[Write]) -> list[Write]:
    """*writes*, and a new revision of each profile that they or the changed *records* bear on."""
    erased = [write.record for write in writes if isinstance(write, Erase)]
    gone = [write.item for write in writes if isinstance(write, EraseItem)]
    stating = {record.memory.project for record in records if record.statements}
    linked = [record for record in records if record.supersedes or record.memory.sources]
    # A line may quote a stored question, or be a fact that goes with its message.
    messages = (each for each in records if each.number and each.memory.type == "message")
    linked += [each for each in messages if each.hidden or voice.question_in(each.memory.content)]
    revisions: list[Write] = []
    for project in sorted(stating.union(record.memory.project for record in (*linked, *erased))):
        stored = handle.storage.items(project, REVISION, "")
        item = stored[0] if stored else Item(project, REVISION, "", {})
        if (stored or project in stating) and item not in gone:
            revisions.append(PutItem(attrs.evolve(item, data={"token": new_id()})))
    return [*writes, *revisions]


def _said(memory: Memory) -> tuple[str | None, ...]:
    return memory.type, memory.author, memory.thread, memory.content


def _judged(
    handle: Handle, turns: Sequence[Record], reader: Reader | None
) -> list[list[Statement]]:
    """The statements of some messages of one thread, in the light of those before them.

    Most messages have none, so the thread is read further back only for those that seem to.
    """
    first, numbers = turns[0].memory, [each.number for each in turns]
    thread = Filter(
        spaces=list({Space(first.project), Space.of(first)}),
        labels=[labels.group([first.project], labels.By.THREAD, first.thread or "")],
        hidden=None,
    )
    before = max(numbers) if all(numbers) else None
    for depth in (1, BACKGROUND):
        limit = depth + sum(map(bool, numbers))
        stored = handle.records(thread, before=before, limit=limit) if first.thread else []
        discarded = {id for each in (*stored, *turns) for id in each.supersedes}
        known = {
            each.memory.id: each
            for each in stored
            if each.memory.id not in discarded and each.hidden != EventKind.RETIRED
        } | {each.memory.id: each for each in turns}
        ordered = sorted(known.values(), key=lambda each: (not each.number, each.number))
        places = {each.memory.id: at for at, each in enumerate(ordered)}
        start = min(places[each.memory.id] for each in turns)
        said = [(each.memory.author, each.memory.content) for each in ordered]
        judged = judging.statements(said, start=start, reader=reader)
        found = [judged[places[each.memory.id] - start] for each in turns]
        if len(stored) < limit or not (discarded or any(found)):
            break
    return found
