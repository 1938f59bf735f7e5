"""The hook: what it gives a model at a client's event, and what it captures."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from memtrove.clients import capture, last_session, notes, state, switch
from memtrove.clients.asking import Asking
from memtrove.clients.catalogue import Moment
from memtrove.clients.events import Event
from memtrove.clients.notes import Notes
from memtrove.clients.recall import unchanged
from memtrove.model.results import Disposition
from memtrove.store import MemoryStore
from memtrove.system import repository

_SAME_EVENT_SECONDS = 10
_AUTHORS = {
    Moment.PROMPT: capture.USER,
    Moment.ANSWER: capture.ASSISTANT,
    Moment.SUMMARY: capture.COMPACTION,
}


def handle(
    event: Event,
    store: MemoryStore,
    reply: Callable[[str], None] | None,
    captures: bool,
    location: str | None,
    hold: state.Holding,
    late: float | None,
) -> None:
    """Give any *reply* what the model should get at *event*, and then keep what is to be kept.

    *late* is the time of an event whose hook has ended. A purge or `memtrove off` since then wins.
    """
    with state.given(store.project, event.listener, hold) as given:
        conversation = capture.Conversation(store, event.session, set(given.private))
        team = Asking.of(event, store.project, given)
        if reply:
            client = "cursor" if event.from_cursor else store.agent
            writer = notes.Writer(store, event.folder, conversation.thread, client, location, team)
            found = _notes(event, writer, conversation, given)
            given.memories |= found.fingerprints
            if team:
                team.note(found.fingerprints)
            reply(found.text)
        author = _AUTHORS.get(event.moment) if captures and event.moment else None
        said = conversation.kept(author, event.text) if author and not event.subagent else ""
        given.private = sorted(conversation.private)
    if not (author and said):
        return
    heard = [] if author == capture.USER else list(store.list(ids=given.memories.keys()))
    heard += team.heard() if team and author != capture.USER else []
    messages = conversation.messages

    def is_overtaken(text: str) -> bool:
        return late is not None and (
            messages.was_purged(
                text, thread=conversation.thread or "none", at=datetime.fromtimestamp(late, UTC)
            )
            or switch.is_off_in(event.folder)
        )

    for item in conversation.items(author, said, heard):
        if is_overtaken(item["content"]):
            return
        added = messages.add(**item)
        if is_overtaken(item["content"]):  # The lock that it waited for may have been the purge's.
            if added.disposition == Disposition.CREATED:
                messages.purge(added.memory.id)
            return
    if team and team.team.captures and conversation.may_leave(author, said):
        team.keep(author, said)


def preview(store: MemoryStore, folder: Path | None, prompt: str) -> tuple[Notes, Notes, bool]:
    """What a new session in *folder* gets at its start and with *prompt*. Nothing is written.

    The third value says whether the embedder failed.
    """
    store = store.view(branch=repository.branch_of(folder)) if folder else store
    writer = notes.Writer(store, folder, None, store.agent, None, syncs=False)
    briefing, words = writer.briefing(), capture.Conversation(store, None, set()).own_words(prompt)
    return (
        briefing,
        writer.relevant(words, briefing.fingerprints, briefing.standing),
        writer.recall.embedder_failed,
    )


def _notes(
    event: Event, writer: notes.Writer, conversation: capture.Conversation, given: state.Given
) -> Notes:
    if event.moment in (Moment.START, Moment.PROMPT):
        last_session.begin(given, event.folder)
    if event.moment is Moment.COMPACTING or event.drops_context:
        given.briefing_is_due = True
    elif event.moment is Moment.START:
        return _at_start(event, writer, given)
    elif event.moment is Moment.PROMPT:
        prompt = conversation.own_words(event.text)
        if given.briefing_is_due and event.session:
            given.start_afresh()
            return _briefed(writer.briefing(prompt), given)
        return writer.relevant(prompt, unchanged(writer.store, given.memories), given.briefed)
    elif event.moment is Moment.EDIT:
        new = [path for path in event.files if path not in given.files]
        paths = writer.inside(new)
        given.files += new
        given.edited = sorted({*given.edited, *paths})
        return writer.about_files(paths, unchanged(writer.store, given.memories))
    return Notes()


def _at_start(event: Event, writer: notes.Writer, given: state.Given) -> Notes:
    state.drop_old_sessions()
    briefing = writer.briefing()
    mark, now = state.fingerprint(briefing.text), time.time()
    is_repeat = given.briefing == mark and abs(now - given.briefed_at) < _SAME_EVENT_SECONDS
    if is_repeat and event.source not in ("resume", "clear", "compact"):
        return Notes()
    if event.source != "resume":
        given.start_afresh()
    given.briefing, given.briefed_at = mark, now
    return _briefed(briefing, given)


def _briefed(briefing: Notes, given: state.Given) -> Notes:
    given.briefed, given.briefing_is_due = list(briefing.standing), False
    return briefing
