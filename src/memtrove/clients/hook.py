"""The hook: what it gives a model at a client's event, and what it captures."""

import time

from memtrove.clients import frame, notes, state
from memtrove.clients.catalogue import Moment
from memtrove.clients.events import Event
from memtrove.clients.notes import Notes
from memtrove.screening import secrets
from memtrove.store import MemoryStore

_SAME_EVENT_SECONDS = 10
_LONGEST_CAPTURE = 20_000
_AUTHORS = {Moment.PROMPT: "user", Moment.ANSWER: "assistant", Moment.SUMMARY: "compaction"}


def context_for(event: Event, store: MemoryStore) -> str:
    """What the model should be given at *event*."""
    if event.moment not in (Moment.START, Moment.PROMPT, Moment.COMPACTING):
        return ""
    with state.given(store.project, event.session) as given:
        if event.moment is Moment.COMPACTING:
            given.briefing_is_due = True
            return ""
        if event.moment is Moment.START:
            found = _at_start(event, store, given)
        else:
            found = _at_prompt(event, store, given)
        given.memories |= {memory.id: state.digest(memory.content) for memory in found.memories}
    return found.text


def capture(event: Event, store: MemoryStore) -> None:
    """Store the event's prompt, answer or summary. Its secrets are masked, whatever the store's."""
    conversations = notes.conversations_of(store)
    text = frame.without_notes(event.text, [store, conversations])
    if not text or event.moment not in _AUTHORS:
        return
    text = secrets.masked(text[: 2 * _LONGEST_CAPTURE])  # A cut could leave half of a secret.
    author = _AUTHORS[event.moment]
    conversations.add(
        text if len(text) <= _LONGEST_CAPTURE else f"{text[:_LONGEST_CAPTURE]}…",
        type="message",
        author=author,
        thread=_thread(event),
        ephemeral=True,
        # By its key, an event that comes twice is stored once.
        key=f"hook:{state.digest(event.session or '', author, text)}",
    )


def _at_start(event: Event, store: MemoryStore, given: state.Given) -> Notes:
    state.drop_old_sessions()
    briefing = notes.briefing(store)
    digest, now = state.digest(briefing.text), time.time()
    is_repeat = given.briefing == digest and abs(now - given.briefed_at) < _SAME_EVENT_SECONDS
    if is_repeat and event.source not in ("resume", "clear", "compact"):
        return Notes()
    if event.source != "resume":
        given.memories.clear()
    given.briefing, given.briefed_at, given.briefing_is_due = digest, now, False
    return briefing


def _at_prompt(event: Event, store: MemoryStore, given: state.Given) -> Notes:
    prompt = frame.without_notes(event.text, [store, notes.conversations_of(store)])
    if given.briefing_is_due:
        given.memories, given.briefing_is_due = {}, False
        return notes.briefing(store, prompt)
    # Imports can give two projects the same id, and then our own memory counts.
    seen = sorted(store.list(ids=given.memories.keys()), key=lambda m: m.project == store.project)
    now = given.memories | {memory.id: state.digest(memory.content) for memory in seen}
    known = {id for id, digest in given.memories.items() if now[id] == digest}
    return notes.relevant(store, prompt, known, _thread(event))


def _thread(event: Event) -> str | None:
    return event.session and f"session:{state.digest(event.session)}"
