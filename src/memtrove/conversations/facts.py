"""Showing messages to the extractor, and storing what it may make of them."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import attrs

from memtrove.engine import timezones
from memtrove.engine.handle import Handle, Scope
from memtrove.engine.labels import By
from memtrove.engine.transaction import Transaction, transact
from memtrove.errors import BackendError, InvalidInput, MemtroveError
from memtrove.memories import adding, drafts, traces
from memtrove.memories.drafts import NewMemory
from memtrove.memories.entities import without_secrets
from memtrove.memories.succession import Succession, current
from memtrove.model import checks, policies, times
from memtrove.model.batches import batched
from memtrove.model.facts import Fact
from memtrove.model.memory import EventKind, Memory, Visibility
from memtrove.model.records import Record
from memtrove.model.zones import in_zone
from memtrove.search import pipeline
from memtrove.search.request import Request
from memtrove.system.logs import log
from memtrove.system.offloading import awaited
from memtrove.text import entities

MESSAGES_PER_CALL = 20
_EARLIER_MESSAGES = 6
_HITS_PER_MESSAGE = 5
_RELATED = 20
"""Where searches find fewer, the newest memories make up this number: a correction need share no
word with what it corrects."""

_OUT_OF_REACH = ("message", "directive", "skill", "procedure", *policies.TASK_TYPES)
"""Whoever chats has a say in what an extractor writes, so it never touches an agent's orders."""


@attrs.define
class Extraction:
    """The facts that were stored, and what went wrong."""

    facts: list[Memory] = attrs.Factory(list)
    problems: list[str] = attrs.Factory(list)

    @property
    def error(self) -> str | None:
        return " ".join(dict.fromkeys(self.problems)) or None


def extract_again(handle: Handle, ids: Sequence[str]) -> list[Memory]:
    if handle.core.options.extractor is None:
        raise InvalidInput("There is no extractor: open the store with extractor=….")
    records = sorted((handle.find_own(id) for id in dict.fromkeys(ids)), key=lambda r: r.number)
    for memory in (record.memory for record in records):
        if memory.type != "message" or memory.visibility != Visibility.PROJECT:
            raise InvalidInput(f"Memory {memory.id!r} is not a message that the project shares.")
    extraction = extract(handle, [record.memory for record in records])
    if extraction.error:
        raise BackendError(extraction.error)
    return extraction.facts


def extract(handle: Handle, messages: Sequence[Memory]) -> Extraction:
    """No lock is held while the extractor runs. Its first failure ends the work."""
    extraction = Extraction()
    try:
        for batch in batched(messages, MESSAGES_PER_CALL):
            drawn = draw(handle, batch)
            extraction.facts += drawn.facts
            extraction.problems += drawn.problems
    except MemtroveError as error:
        extraction.problems.append(str(error))
    log.debug("Drew %d facts from %d messages.", len(extraction.facts), len(messages))
    return extraction


def draw(
    handle: Handle,
    batch: Sequence[Memory],
    finish: Callable[[Transaction], bool] = lambda _: True,
) -> Extraction:
    """Call the extractor once. *finish* joins the commit of the facts, and can call it off."""
    related = _related(handle, batch)
    shown = {memory.id: memory for memory in (*batch, *related)}
    records, problems = [], []
    for fact in _ask(handle, batch, related):
        try:
            records.append(_draft(handle, fact, batch, shown))
        except InvalidInput as error:
            problems.append(f"A fact was left out: {error}")

    def decide(transaction: Transaction) -> list[Memory]:
        return _stage(transaction, records, shown) if finish(transaction) and records else []

    return Extraction(transact(handle, decide), problems)


def _related(handle: Handle, messages: Sequence[Memory]) -> list[Memory]:
    """Facts are shared, so they are made only from what the project shares."""
    shared, now = (
        handle.on(Scope(handle.project, None, (), handle.given_secrets)),
        handle.now(),
    )
    types = [name for name in handle.core.settings().policies if name not in _OUT_OF_REACH]
    found: dict[str, Memory] = {}
    for message in messages:
        if query := message.content.strip()[: handle.limits.query]:
            limit = min(_HITS_PER_MESSAGE, handle.limits.results)
            page = pipeline.search(
                Request.parse(shared, query, limit=limit, filters={"types": types})
            )
            found |= {hit.memory.id: hit.memory for hit in page.hits if not hit.succeeded_by}
    where = shared.own(labels=shared.label(By.TYPE, *types), live_at=times.micros(now))
    newest = (r.memory for r in current(shared, where, now) if r.memory.id not in found)
    filling = itertools.islice(newest, max(_RELATED - len(found), 0))
    return [*found.values(), *filling, *_before(shared, messages[0])]


def _before(handle: Handle, message: Memory) -> list[Memory]:
    """The messages that led up to this one, without which a "yes" says nothing.

    One that gave a fact which was forgotten or purged is left out, or the fact would return.
    """
    if message.thread is None:
        return []
    where = handle.own(
        labels=handle.label(By.THREAD, message.thread) + handle.label(By.TYPE, "message"),
        live_at=times.micros(handle.now()),
    )
    earlier = handle.records(where, before=handle.find(message.id).number, limit=_EARLIER_MESSAGES)
    succession = Succession.of(handle, earlier, handle.now())
    shown = {r.memory.id: r.memory for r in reversed(earlier) if succession.is_current(r.memory)}
    hidden = handle.own(labels=handle.label(By.SOURCE, *shown), hidden=True)
    forgotten = (r for r in handle.records(hidden) if r.hidden == EventKind.FORGOTTEN)
    spent = {id for record in forgotten for id in record.memory.sources}
    return [
        memory
        for id, memory in shown.items()
        if id not in spent and not traces.is_source_of_purged(handle, id)
    ]


def _ask(handle: Handle, messages: Sequence[Memory], related: Sequence[Memory]) -> list[object]:
    extractor = handle.core.options.extractor
    zone = timezones.of(handle)  # It needs the user's date to tell which day "yesterday" was.
    given = [tuple(in_zone(memory, zone) for memory in each) for each in (messages, related)]
    try:
        answer = awaited(extractor(*given)) if extractor else None
        return list(checks.several(answer, "Its answer", handle.limits.batch))
    except Exception as error:
        raise BackendError(f"The extractor failed ({type(error).__name__}): {error}") from error


def _draft(
    handle: Handle, fact: object, messages: Sequence[Memory], shown: Mapping[str, Memory]
) -> Record:
    if not isinstance(fact, Fact):
        raise InvalidInput(f"it must be a memtrove.extraction.Fact, not {type(fact).__name__}.")
    sources = checks.identifiers(fact.sources, "sources", handle.limits.batch)
    supersedes = checks.identifiers(fact.supersedes, "supersedes", handle.limits.batch)
    if not shown.keys() >= {*sources, *supersedes}:
        raise InvalidInput("it names a memory that the extractor was not shown.")
    if any(shown[id].type == "message" for id in supersedes):
        raise InvalidInput("it supersedes a message, and messages are kept as they are.")
    cited = [shown[id] for id in sources if shown[id].type == "message"] or messages
    occurred_at = max((each.occurred_at for each in cited if each.occurred_at), default=None)
    content = checks.text(fact.content, "content", handle.limits.content)
    names = checks.several(fact.entities, "entities", handle.limits.batch)
    names = tuple(checks.text(name, "entities", entities.LONGEST) for name in names)
    added = without_secrets(names, "\n".join([content, *(each.content for each in cited)]))
    new = NewMemory(
        content,
        type=fact.type,
        occurred_at=occurred_at,
        supersedes=supersedes,
        metadata={entities.KEY: added} if added else None,
    )
    record = adding.draft(handle, new)
    if record.memory.type in _OUT_OF_REACH:
        raise InvalidInput(f"an extractor cannot write the type {record.memory.type!r}.")
    return drafts.made_from(record, dict.fromkeys((*(each.id for each in cited), *sources)))


def _stage(
    transaction: Transaction, records: Sequence[Record], shown: Mapping[str, Memory]
) -> list[Memory]:
    handle = transaction.handle
    stored = transaction.read(handle.own(ids=list(shown)))
    intact = {r.memory.id for r in stored if r.memory.content == shown[r.memory.id].content}
    succession = Succession.of(handle, stored, transaction.now)
    discarded = {r.memory.id for r in stored if not succession.is_current(r.memory)}
    due = (each for each in records if not discarded.issuperset(each.memory.sources))
    return [adding.admit(transaction, each).memory for each in _still_due(due, intact)]


def _still_due(records: Iterable[Record], intact: set[str]) -> Iterator[Record]:
    """While the extractor ran, a memory that it was shown may have been erased or rewritten."""
    seen = set()
    for record in records:
        if intact.issuperset(record.memory.sources) and record.memory.content not in seen:
            seen.add(record.memory.content)
            yield attrs.evolve(
                record, supersedes=tuple(filter(intact.__contains__, record.supersedes))
            )
