"""The verb `hook`. It starts at every prompt, so it imports the library only when it needs it."""

import os
import sys
import time
from contextlib import closing, suppress
from typing import BinaryIO, cast

import click

from memtrove.cli import options
from memtrove.cli.invocation import Invocation, memtrove
from memtrove.clients import relay
from memtrove.errors import InvalidInput

_LATE_SECONDS = 200


@memtrove.command()
@click.option("--capture", is_flag=True, help="Also store the prompt, answer or summary.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 3600),
    default=relay.SECONDS,
    metavar="SECONDS",
    help=f"When to give up. Default: {relay.SECONDS}.",
)
@click.option(relay.LATE, type=float, hidden=True)
def hook(cli: Invocation, capture: bool, timeout: float, late: float | None) -> None:
    """Answer a coding agent's event, read from standard input.

    It always exits with 0. What goes wrong is left for doctor.
    """
    from memtrove.clients import quiet

    cli.defer_embedding = True  # The next prompt needs the model anyway, and makes the vectors.

    def write(output: bytes) -> None:
        sys.stdout.buffer.write(output)
        sys.stdout.buffer.flush()

    attempt, events = cli.attempt, list[bytes]()
    spent = time.monotonic() - attempt.started
    came_at = time.time() - spent

    def work() -> None:
        rest = options.standard_input().read(relay.MOST_BYTES + 1 - len(attempt.data))
        events.append(attempt.data + rest)
        from memtrove.cli.responding import Surroundings, respond

        answered = bool(late) or attempt.answered
        around = Surroundings(cli, os.environ, capture, write, answered=answered, late=late)
        with closing(cli):  # here, since closing may wait for a lock too
            respond(events[0], around)

    def when_late() -> None:
        if capture and events and not late:
            _leave_capture(events[0], cli, came_at)

    quiet.run(work, timeout, cli.log, when_late, spent)


def _leave_capture(data: bytes, cli: Invocation, came_at: float) -> None:
    """Start a process for which the client does not wait, and which ends once it has stored.

    A file of pending events would hold their secrets, and keep their text from a purge.
    """
    import subprocess

    from memtrove.clients.events import Event

    args = *cli.attempt.args, relay.LATE, str(came_at), "--timeout", str(_LATE_SECONDS)
    with suppress(InvalidInput, OSError):
        if Event.parse(data, cli.agent, os.environ).text:
            process = subprocess.Popen(
                [*relay.PROGRAM, *args],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            with cast(BinaryIO, process.stdin) as pipe:
                pipe.write(data)
