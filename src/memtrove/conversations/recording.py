"""Storing the messages of a conversation, each one once."""

from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import Any

import attrs

from memtrove.conversations import alignment, branches, facts, slots
from memtrove.conversations import messages as reader
from memtrove.conversations.alignment import Pairs
from memtrove.conversations.messages import Message
from memtrove.conversations.slots import Sent, Slot
from memtrove.engine.handle import Handle
from memtrove.engine.transaction import Transaction, transact
from memtrove.memories import adding
from memtrove.memories.drafts import NewMemory
from memtrove.model import checks, speakers
from memtrove.model.filters import Filter
from memtrove.model.memory import EventKind, Memory, new_id
from memtrove.model.records import Record
from memtrove.model.values import Value
from memtrove.system.logs import warn

_LOOK_BACK = 100
"""A thread is first read as far back as twice the messages sent and this many."""


class Extra(StrEnum):
    """The authors whose messages are left out unless the caller includes them."""

    SYSTEM = "system"
    TOOL = "tool"


@attrs.frozen
class Recorded(Value):
    """The result of `add_messages`."""

    messages: list[Memory]
    """The messages that were new, in order."""
    facts: list[Memory] = attrs.Factory(list)
    """What the extractor drew from them."""
    extractor_error: str | None = None
    """What went wrong, if the extractor failed or some of its facts were refused."""
    problems: tuple[str, ...] = ()
    """A sentence for each new message that could not be stored as it was sent."""
    discarded: tuple[str, ...] = ()
    """The ids of the messages that are no longer current, as the conversation went another way."""
    masked: tuple[str, ...] = ()
    """The kinds of secret that were masked in the messages sent, new or not."""


def add_messages(
    handle: Handle,
    messages: object,
    *,
    thread: str,
    include: object = (),
    append: bool = False,
    fields: Mapping[str, Any] | None = None,
    turn_from: int | None = None,
) -> Recorded:
    """Store the messages that are new.

    *fields* are further arguments of `add`, for each message. *turn_from* is the index at which a
    turn starts that has just taken place. The messages before it only show where it belongs.
    """
    thread = checks.text(thread, "thread", handle.limits.name_length)
    checks.flag(append, "append")
    if turn_from is not None:
        checks.integer(turn_from, "turn_from", least=0)
    blank = adding.draft(handle, NewMemory("?", type="message", thread=thread, **fields or {}))
    day = blank.memory.occurred_at.toordinal() if blank.memory.occurred_at else None
    sent = list(storable(handle, reader.read(messages), include, turn_from or 0))
    masked = {*handle.secrets.masks(fields)}.union(*(each.secret_kinds for each in sent))

    def decide(transaction: Transaction) -> Recorded:
        stored, pairs = ([], {}) if append or not sent else _compare(transaction, thread, sent, day)
        last = len(sent) - 1
        if turn_from is not None and last in pairs:
            slot = stored[pairs[last]]
            if not (slot.has_id_of(sent[last]) or slot.discarded):  # it only looks like a retry
                pairs = {at: slot for at, slot in pairs.items() if sent[at].message.at < turn_from}
        new = {
            at: _draft(blank, each.message)
            for at, each in enumerate(sent)
            if at not in pairs and each.message.at >= (turn_from or 0)
        }
        for record in new.values():
            transaction.save(record, None, EventKind.CREATED)
        if handle.core.options.defer_extraction:
            from memtrove.conversations import deferring

            deferring.stage(transaction, [record.memory for record in new.values()])
        return Recorded(
            [record.memory for record in new.values()],
            problems=tuple(filter(None, (sent[at].problem for at in new))),
            discarded=tuple(branches.follow(transaction, sent, stored, pairs, new)),
            masked=tuple(sorted(masked)),
        )

    recorded = transact(handle, decide)
    if not recorded.messages or handle.core.options.extractor is None:
        return recorded
    if handle.core.options.defer_extraction:
        handle.core.extracting.nudge()
        return recorded
    extraction = facts.extract(handle, recorded.messages)
    if extraction.error:
        warn(f"The messages are stored, but facts may be missing. {extraction.error}")
    return attrs.evolve(recorded, facts=extraction.facts, extractor_error=extraction.error)


def storable(
    handle: Handle, messages: Sequence[Message], include: object, first: int
) -> Iterator[Sent]:
    """The wanted messages as they would be stored, so that a masked or cut one is known again.

    Those before *first* will not be stored, so a secret in them is no reason to refuse the rest.
    """
    wanted = checks.several(include, "include", handle.limits.batch)
    unwanted = set(Extra) - {checks.choice(name, "include", Extra) for name in wanted}
    for index, message in enumerate(messages):
        if message.author in unwanted:
            continue
        where, problems = f"messages[{message.at}]", []
        changes: dict[str, Any] = {}
        for field in ("author", "content", "name", "id"):
            if (text := getattr(message, field)) is None:
                continue
            limit = handle.limits.content if field == "content" else handle.limits.name_length
            text, replaced = checks.UNSTORABLE.subn("\N{REPLACEMENT CHARACTER}", text)
            if message.at < first:
                text = handle.secrets.hide(text)
            text = handle.secrets.screen(text, where)  # before a cut could halve a secret
            if replaced:
                problems.append(f"NULs or lone surrogates in its {field} were replaced")
            if len(text) > limit:
                problems.append(f"its {field} was cut from {len(text):,} characters to {limit:,}")
                text = _cut(handle, text, limit)
            changes[field] = text
        stored = message._replace(**changes)
        yield Sent(
            stored,
            secret_kinds=handle.secrets.masks(message) if stored != message else (),
            problem=f"{where} is stored, but {' and '.join(problems)}." if problems else None,
            after_system=index > 0 and messages[index - 1].author == Extra.SYSTEM,
        )


def _cut(handle: Handle, text: str, limit: int) -> str:
    """The start of *text*, without an end that would look like a secret because it was cut."""
    text = text[:limit] if text[:limit].strip() else text.lstrip()[:limit]
    while handle.secrets.hide(text) != text and len(text) > 1:
        text = text[: -1 - len(text) // 1000]
    return text


def _draft(blank: Record, message: Message) -> Record:
    given = {field: value for field in ("name", "id") if (value := getattr(message, field))}
    metadata = blank.memory.metadata | ({speakers.KEY: given} if given else {})
    memory = attrs.evolve(
        blank.memory, id=new_id(), content=message.content, author=message.author, metadata=metadata
    )
    return Record(memory)


def _compare(
    transaction: Transaction, thread: str, sent: Sequence[Sent], day: int | None
) -> tuple[list[Slot], Pairs]:
    """The thread's end is enough for one turn, or for a window that leads up to it."""
    handle = transaction.handle
    _guard_the_end(transaction, slots.members(handle, thread))
    stored, whole = slots.read(handle, thread, 2 * len(sent) + _LOOK_BACK)
    pairs = alignment.align(sent, stored, whole=whole, day=day)
    is_window = 0 in pairs and alignment.tip_of(stored) in pairs.values()
    if not (whole or is_window) and alignment.has_several_turns(sent):
        stored, whole = slots.read(handle, thread, None)
        pairs = alignment.align(sent, stored, whole=whole, day=day)
    return stored, pairs


def _guard_the_end(transaction: Transaction, thread: Filter) -> None:
    """Make the commit conflict if someone else adds to the thread from now on."""
    handle, unlabelled = transaction.handle, attrs.evolve(thread, labels=())
    last = handle.records(thread, limit=1) or transaction.read(thread)
    while last:  # until the stretch after the last known member is empty
        cards = handle.storage.cards(attrs.evolve(unlabelled, numbers=[r.number for r in last]))
        end = max((card.position or 0 for card in cards), default=0)
        after = [(card.thread or 0, end + 1, end + _LOOK_BACK) for card in cards[:1]]
        last = transaction.read(attrs.evolve(unlabelled, spans=after) if cards else thread)
