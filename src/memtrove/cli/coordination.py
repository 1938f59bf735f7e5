"""Verbs for what agents leave for each other: the working state and signals."""

import click

from memtrove.cli import options, terminal
from memtrove.cli.invocation import Invocation, memtrove
from memtrove.cli.reading import excerpt
from memtrove.text.plurals import counted


@memtrove.group()
def state(_: Invocation) -> None:
    """The project's working state: one note on where work stands."""


@state.command()
def read(cli: Invocation) -> None:
    """Show the note, unless it has expired."""
    note = cli.store.working_state.read()
    if note or cli.json:
        cli.report(note, note.content if note else "")
        if note and note.author and not cli.json:
            terminal.note(f"Written by {note.author} on {cli.day(note.updated_at)}.")
    else:
        terminal.note("No working state.")


@state.command()
@click.argument("text", type=options.text)
@click.option("--ttl-days", type=float, default=7, help="How long it holds. Default: 7.")
def write(cli: Invocation, text: str, ttl_days: float) -> None:
    """Replace the note."""
    note = cli.store.working_state.write(text, ttl_days)
    cli.report(note, f"written, good until {cli.day(note.expires_at)}")


@state.command()
def undo(cli: Invocation) -> None:
    """Bring back the note that was written before this one."""
    note = cli.store.working_state.undo()
    cli.report(note, note.content)


@state.command()
def clear(cli: Invocation) -> None:
    """Remove the note, and those that it replaced."""
    cli.store.working_state.clear()
    cli.report({"cleared": True}, "cleared")


@state.command()
def path(cli: Invocation) -> None:
    """Show where the note is kept as a file that you can edit."""
    file = cli.store.working_state.path
    if file or cli.json:
        cli.report({"path": file and str(file)}, str(file))
    else:
        terminal.note("This store keeps no files: use state read and state write.")


@memtrove.group()
def inbox(_: Invocation) -> None:
    """Memories that others want --agent to look at."""


@inbox.command("list")
def list_(cli: Invocation) -> None:
    """List the unread signals, oldest first."""
    _require_agent(cli)
    signals = cli.store.inbox.list()
    rows = (
        (s.memory_id, s.sender, s.sent_at, excerpt(cli.store.find(s.memory_id))) for s in signals
    )
    cli.table(signals, ["ID", "From", "When", "Content"], rows, empty="No unread signals.")


@inbox.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
def ack(cli: Invocation, ids: tuple[str, ...]) -> None:
    """Mark signals as read, by their own or their memories' ids."""
    _require_agent(cli)
    signals = {signal.id for signal in cli.store.inbox.list()}
    count = cli.store.inbox.ack(*(id if id in signals else cli.id(id) for id in ids))
    text = f"acknowledged {counted(count, 'signal', 'signals')}"
    cli.report({"acknowledged": count}, text)


def _require_agent(cli: Invocation) -> None:
    if cli.agent is None:
        raise click.UsageError("An inbox belongs to an agent: name it with --agent.")
