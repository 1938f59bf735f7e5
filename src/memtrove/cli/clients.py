"""Verbs for coding agents. Each imports what it needs, so that other verbs start without it."""

import warnings
from importlib.util import find_spec

import attrs
import click

from memtrove.cli import options, terminal, transcripts
from memtrove.cli.exits import Exit
from memtrove.cli.invocation import Invocation, memtrove
from memtrove.clients.catalogue import CLIENTS
from memtrove.errors import InvalidInput, MemtroveError, MemtroveWarning, missing_extra
from memtrove.projects.personal import PERSONAL


@memtrove.command()
@click.argument("client", type=click.Choice(list(CLIENTS)))
@click.option("--repo", is_flag=True, help="For this repository alone, not for all of yours.")
@click.option("--capture", is_flag=True, help="Also store prompts, answers and summaries.")
@click.option("--url", help="Share this repository's memory on a team's server. Asks for a token.")
@click.option("--capture-to-server", is_flag=True, help="With --capture: that server gets a copy.")
@click.option(
    "--tools",
    type=click.Choice(["core", "all"]),
    default="core",
    help="Which tools the server offers. Default: core.",
)
@click.option("--remove", is_flag=True, help="Take the server and the hooks out again.")
@click.option("--dry-run", is_flag=True, help="Only show what would change.")
@click.option("--yes", "-y", is_flag=True, help="Don't ask.")
def setup(
    cli: Invocation,
    client: str,
    repo: bool,
    capture: bool,
    url: str | None,
    capture_to_server: bool,
    tools: str,
    remove: bool,
    dry_run: bool,
    yes: bool,
) -> Exit:
    """Register the MCP server and the hooks with a coding agent.

    The global options that you give are written into their commands.
    """
    from memtrove.cli import joining, registered
    from memtrove.clients.setup import Setup
    from memtrove.system import repository

    if (root := repository.root_of(cli.folder) if repo else None) is None and repo:
        raise InvalidInput("--repo needs a git repository: run it inside one.")
    if capture_to_server and not capture:
        raise click.UsageError("--capture-to-server goes with --capture.")
    job = Setup(client=CLIENTS[client], root=root, capture=capture, tools=tools)
    if not remove:
        registered.carry_over(cli, job)
        job = attrs.evolve(job, options=_shared_options(cli, agent=client), allowed=cli.allowed)
    plan = job.remove if remove else job.install
    files = plan()
    if remove:
        team = joining.leaving(cli, job)
    else:
        team = joining.joining(cli, job, url, captures=capture_to_server)
    show = terminal.note if cli.json else terminal.say
    for line in (line for file in files for line in file.diff().splitlines()):
        show(line)
    if team:
        show(team.line)
    if (files or team) and not (dry_run or yes or options.confirmed("Make these changes?")):
        terminal.note("Nothing was changed. To go ahead without being asked, add --yes.")
        return Exit.INCOMPLETE
    if not dry_run:
        if team:
            team.make()
        for file in (files := plan()):  # again: the client may have written while we waited
            file.save()
    if not (dry_run or remove):
        _prepare(cli)
    differs = bool(files or team)
    done = "removed from" if remove else "set up for"
    text = f"memtrove {'would be' if dry_run and differs else 'is'} {done} {job.client.title}."
    advice = "Nothing needs to change." if not differs else "" if dry_run else job.client.advice
    changes = [{"path": str(file.path), "diff": file.diff()} for file in files]
    result = {"client": client, "changes": changes, "dry_run": dry_run}
    cli.report(result, text if remove and differs else f"{text} {advice}".strip())
    if not (dry_run or remove):
        transcripts.offer(cli, may_ask=not yes)
    return Exit.OK


@memtrove.command()
def doctor(cli: Invocation) -> Exit:
    """Check the store, the model, each coding agent and the hook."""
    from memtrove.clients.doctor import Verdict, examine

    cli.use_repository()
    stored = ["--store", cli.location] if cli.location else []
    checks = examine(lambda: cli.store, cli.folder, ["--project-from-repo", *stored])
    rows = ((check.subject, check.verdict, check.message) for check in checks)
    cli.table(checks, ["Check", "Result", "Detail"], rows)
    return Exit.INCOMPLETE if any(c.verdict == Verdict.FAILED for c in checks) else Exit.OK


def _shared_options(cli: Invocation, agent: str) -> list[str]:
    """The global options for the server and the hooks: those given, and our choice of the rest."""
    from memtrove.clients.setup import store_options
    from memtrove.embedders.onnx import OnnxEmbedder
    from memtrove.embedders.services import PREFIXES

    named = cli.personal or (cli.named_project, cli.user) != (None, None)
    others = [project for project in cli.also_reads if named or project != PERSONAL]
    embedder = cli.embedder
    if embedder != "auto" and embedder.lower() != "none" and not embedder.startswith(PREFIXES):
        embedder = OnnxEmbedder(embedder).id  # A folder's whole path: clients start anywhere.
    return [
        *(["--project", cli.project] if named else ["--project-from-repo"]),
        *(word for project in others for word in ("--also-read", project)),
        *("--agent", cli.agent or agent),
        *("--secrets", cli.secrets or "mask"),
        *(["--embedder", embedder] if embedder != "auto" else []),
        *(["--defer-embedding"] if cli.defer_embedding else []),
        *store_options(cli.location),
    ]


def _prepare(cli: Invocation) -> None:
    """Make the store and fetch its model now: a hook has no time to, and never downloads."""
    try:
        with terminal.progress("Fetching the model"):
            cli.store.load_model()
    except MemtroveError as error:
        message = f"{error} Run setup again later; until then, the hooks have keywords at best."
        warnings.warn(message, MemtroveWarning, stacklevel=2)
    if not find_spec("mcp"):
        warnings.warn(str(missing_extra("mcp", "The MCP server")), MemtroveWarning, stacklevel=2)
