"""The conversation that `context` is given: what it asks, and which of its messages are stored."""

import heapq
from collections.abc import Sequence

import attrs

from memtrove.conversations import alignment, recording, slots
from memtrove.conversations import messages as reader
from memtrove.conversations.messages import Message
from memtrove.conversations.recording import Extra
from memtrove.conversations.slots import Sent
from memtrove.engine.handle import Handle, Scope
from memtrove.engine.labels import By
from memtrove.model import checks
from memtrove.screening.policy import Secrets
from memtrove.search.prompts import Prompt
from memtrove.text import roles

_TELLING = 8
"""The thread is looked up by this many of the longest messages."""
_MOST_MATCHES, _MOST_THREADS = 24, 3
_LOOK_BACK = 20
"""A thread is read as far back as twice the messages given and this many."""


def read(handle: Handle, query: object) -> Prompt:
    """*query* is the content list of one message, or messages."""
    if isinstance(query, list) and not any(map(reader.is_message, query)):
        return Prompt(reader.text_of(query, "query"))
    messages = reader.read(query, "query")
    spoken = [(each.author, each.content) for each in messages if each.author not in tuple(Extra)]
    if not any(author == roles.USER for author, _ in spoken):  # people under their own names
        spoken = [(roles.role_of(author) or roles.USER, text) for author, text in spoken[-1:]]
    return attrs.evolve(Prompt.of(spoken), given=_stored(handle, messages))


def _stored(handle: Handle, messages: Sequence[Message]) -> frozenset[int]:
    """The numbers of *messages*, in the one thread that they most look like the end of."""
    # Both sides are compared with their secrets masked, however they were stored.
    handle = handle.on(Scope(handle.project, handle.agent, (), Secrets.MASK))
    sent = list(recording.storable(handle, messages, tuple(Extra), first=0))
    forms = (*messages, *(each.message for each in sent))
    texts = (each.content for each in forms if each.author not in tuple(Extra))
    storable = dict.fromkeys(text for text in texts if not checks.UNSTORABLE.search(text))
    telling = heapq.nlargest(_TELLING, storable, key=len)
    if not telling:
        return frozenset()
    where = handle.own(labels=handle.label(By.SAID, *telling), hidden=None)
    threads = dict.fromkeys(r.memory.thread for r in handle.records(where, limit=_MOST_MATCHES))
    matches = [_match(handle, thread, sent) for thread in list(threads)[:_MOST_THREADS] if thread]
    return max(matches, key=lambda each: (each[0], len(each[1])), default=(False, frozenset()))[1]


def _match(handle: Handle, thread: str, sent: Sequence[Sent]) -> tuple[bool, frozenset[int]]:
    """Whether *sent* reaches the end of *thread*, and the numbers of what the two share."""
    stored, whole = slots.read(handle, thread, 2 * len(sent) + _LOOK_BACK)
    left_out = set(Extra) - {slot.said.author for slot in stored if slot.said}
    sent = [each for each in sent if each.message.author not in left_out]
    places = alignment.align(sent, stored, whole=whole, day=None).values()
    records = (stored[place].record for place in places if not stored[place].withdrawn)
    return alignment.tip_of(stored) in places, frozenset(each.number for each in records if each)
