"""From a client's event to the hook's output, in whichever process does that work."""

from collections.abc import Callable, Mapping

import attrs

from memtrove.cli.invocation import Invocation
from memtrove.clients import last_session, state, switch
from memtrove.clients.catalogue import Moment
from memtrove.clients.events import Event
from memtrove.text import small_talk


@attrs.frozen
class Surroundings:
    """What an answer depends on, besides the event."""

    cli: Invocation
    """The hook's options, for this event alone. Closing its store is left to the caller."""
    variables: Mapping[str, str]
    """Those in which a client names its folder."""
    captures: bool
    deliver: Callable[[bytes], object]
    """Gets the output as soon as it is known, which is before anything is captured."""
    hold: state.Holding = state.holding
    answered: bool = False
    """Whether the client has had its output, or waits no longer. Only keeping is then left."""
    late: float | None = None
    """When the event came, if its hook has ended since."""


def respond(data: bytes, around: Surroundings) -> None:
    """Do all that the event in *data* calls for."""
    cli = around.cli
    event = Event.parse(data, cli.agent, around.variables)

    def reply(context: str) -> None:
        if not around.answered:
            around.deliver(event.answer(context))

    if event.moment is None or switch.silences(event):
        reply("")
        return
    if event.moment is Moment.PROMPT and not (
        around.answered or small_talk.says_nothing(event.text)
    ):
        cli.expect_search()
    if event.folder and event.folder.is_dir():
        cli.directory = str(event.folder)
    elif cli.follows_repository:
        cli.named_project = "default"
    if event.moment is Moment.EDIT:  # Most edits are to a file that has had one.
        with state.given(cli.project, event.listener, around.hold) as given:
            if set(given.files).issuperset(event.files):
                return
    if around.captures or event.moment is not Moment.ANSWER:
        from memtrove.clients import hook

        answer = None if around.answered else reply
        hook.handle(
            event, cli.store, answer, around.captures, cli.location, around.hold, around.late
        )
    if event.moment is Moment.ANSWER and not event.subagent:
        last_session.note_answer(cli.project, event.folder, event.session, around.hold)
