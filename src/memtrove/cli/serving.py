"""The verb that runs the MCP server."""

import click

from memtrove.cli.invocation import Invocation, Verb


@click.command(cls=Verb)
@click.option(
    "--allow-project",
    "allow_projects",
    metavar="P",
    multiple=True,
    help="Let tools write to this project too. Repeatable.",
)
@click.pass_obj
def serve(cli: Invocation, allow_projects: tuple[str, ...]) -> None:
    """Run the MCP server on standard input and output."""
    from memtrove.integrations import mcp

    mcp.serve(cli.store, allow_projects=allow_projects)


VERBS = [serve]
