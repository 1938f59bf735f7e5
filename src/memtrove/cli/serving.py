"""The verbs that run a server: MCP for agents, and the review page for people."""

import contextlib
import secrets
import threading
from pathlib import Path

import click

from memtrove.cli import terminal
from memtrove.cli.invocation import Invocation, allow_project, memtrove

_PORTS = click.IntRange(0, 65535)
_MCP_PORT = 8765


@memtrove.command()
@allow_project
@click.option("--http", is_flag=True, help="Speak streamable HTTP, to clients that have a token.")
@click.option("--host", metavar="ADDRESS", help="Where --http listens. Default: 127.0.0.1.")
@click.option("--port", type=_PORTS, metavar="N", help=f"Its port. Default: {_MCP_PORT}.")
@click.option(
    "--tools",
    type=click.Choice(["core", "all"]),
    default="all",
    help="core: only those that a coding agent with hooks needs. Default: all.",
)
@click.option("--roots", is_flag=True, help="Ask the client which folder it has open.")
def serve(
    cli: Invocation, http: bool, host: str | None, port: int | None, tools: str, roots: bool
) -> None:
    """Run the MCP server, on standard input and output or over HTTP."""
    if not http:
        if host is not None or port is not None:
            raise click.UsageError("--host and --port go with --http.")
        from memtrove.cli.relaying import answering_hooks
        from memtrove.clients.team import Team
        from memtrove.integrations import mcp
        from memtrove.integrations.tools.projects import Projects

        latest = Projects.of(cli.store, cli.allow_projects)

        def projects_in(root: Path | None) -> Projects:
            """Each call looks again: there may be a repository by now, or another branch."""
            nonlocal latest
            with contextlib.suppress(FileNotFoundError):  # A deleted worktree keeps its project.
                now = cli.in_folder((root or cli.folder).resolve(strict=True))
                team = Team.of(now.folder, now.project)
                latest = Projects.of(now.store, now.allow_projects, team)
            return latest

        with answering_hooks(cli):
            mcp.run(mcp.for_folders(projects_in, core=tools == "core", roots=roots))
        return
    if roots or tools != "all":
        raise click.UsageError("--tools and --roots do not go with --http.")
    from memtrove.integrations import mcp_http
    from memtrove.integrations.listening import LOOPBACK, Listener

    cli.expect_search()  # The first hook to ask has no time to wait for the model.
    app = mcp_http.create_app(cli.store)
    listener = Listener.open(host or LOOPBACK, _MCP_PORT if port is None else port)
    terminal.say(listener.url + mcp_http.PATH)
    terminal.note("Each token decides its own agent and projects. Ctrl-C stops the server.")
    if not listener.is_local:
        terminal.note("Warning: tokens and memories travel unencrypted: put TLS in front of this.")
    listener.serve(app)


@memtrove.command()
@click.option("--port", type=_PORTS, metavar="N", default=0, help="Default: any free port.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def ui(cli: Invocation, port: int, no_browser: bool) -> None:
    """Review and correct memories in your browser."""
    import webbrowser

    from memtrove import web
    from memtrove.integrations.listening import LOOPBACK, Listener

    secret, once = secrets.token_urlsafe(), secrets.token_urlsafe()
    folder = cli.folder.resolve() if cli.follows_repository else None
    app = web.create_app(cli.store, secret, once=once, folder=folder)
    listener = Listener.open(LOOPBACK, port)
    terminal.say(f"{listener.url}/?token={secret}")
    terminal.note("Whoever has this address can change the whole store. Ctrl-C stops the page.")
    if not no_browser:  # some browsers do not return until they are closed
        url = f"{listener.url}/?token={once}"  # other users can read its command line
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    listener.serve(app)
