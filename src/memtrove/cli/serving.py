"""The verb that runs the MCP server."""

import click

from memtrove.cli.invocation import Invocation, Verb, allow_project


@click.command(cls=Verb)
@allow_project
@click.pass_obj
def serve(cli: Invocation) -> None:
    """Run the MCP server on standard input and output."""
    from memtrove.integrations import mcp

    mcp.serve(cli.store, allow_projects=cli.allow_projects)


VERBS = [serve]
