"""The verb `hook`. It starts at every prompt, so it imports the library only when it needs it."""

import os
import sys
from contextlib import closing

import click

from memtrove.cli import options
from memtrove.cli.invocation import Invocation, memtrove


@memtrove.command()
@click.option("--capture", is_flag=True, help="Also store the prompt, answer or summary.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 3600),
    default=7,
    metavar="SECONDS",
    help="When to give up. Default: 7.",
)
def hook(cli: Invocation, capture: bool, timeout: float) -> None:
    """Answer a coding agent's event, read from standard input.

    It always exits with 0. What goes wrong is left for doctor.
    """
    from memtrove.cli.responding import Surroundings, respond
    from memtrove.clients import events, quiet

    cli.defer_embedding = True  # The next prompt needs the model anyway, and makes the vectors.

    def write(output: bytes) -> None:
        sys.stdout.buffer.write(output)
        sys.stdout.buffer.flush()

    def work() -> None:
        data = options.standard_input().read(events.MOST_BYTES + 1)
        with closing(cli):  # here, since closing may wait for a lock too
            respond(data, Surroundings(cli, os.environ, capture, write))

    quiet.run(work, timeout, cli.log)
