"""The verb for a user's profile."""

import click

from memtrove.cli import terminal
from memtrove.cli.invocation import Invocation, memtrove


@memtrove.command()
@click.option("--remove", metavar="ID", help="Take this line out for good.")
@click.option("--pin", metavar="ID", help="Give this line room before all others.")
@click.option("--unpin", metavar="ID", help="Make it an ordinary line again.")
def profile(cli: Invocation, remove: str | None, pin: str | None, unpin: str | None) -> None:
    """Show what the user has said about themselves, or change a line of it."""
    if [remove, pin, unpin].count(None) < 2:
        raise click.UsageError("Give only one of --remove, --pin and --unpin.")
    if remove is not None:
        cli.store.remove_from_profile(remove)
        cli.report({"removed": remove}, f"removed {terminal.one_line(remove, 80)}")
    elif (id := pin if unpin is None else unpin) is not None:
        line = cli.store.pin_in_profile(id, pinned=unpin is None)
        cli.report(line, f"{'pinned' if line.pinned else 'unpinned'} {line.id}")
    else:
        lines = cli.store.profile()
        rows = (
            (
                each.id,
                each.said_at,
                each.kind + ", pinned" * each.pinned,
                f"({each.question}) {each.text}" if each.question else each.text,
            )
            for each in lines
        )
        cli.table(lines, ["ID", "Said", "Kind", "Line"], rows, empty="The profile is empty.")
