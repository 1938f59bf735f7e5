"""Verbs for the bearer tokens of `serve --http`."""

from typing import TYPE_CHECKING

import attrs
import click

from memtrove.cli import terminal
from memtrove.cli.invocation import Invocation, allow_project, memtrove

if TYPE_CHECKING:
    from memtrove import Token


@memtrove.group()
def token(_: Invocation) -> None:
    """Create, list and revoke the tokens of `serve --http`."""


@token.command()
@allow_project
@click.option("--read-only", is_flag=True, help="Offer only the tools that change nothing.")
def create(cli: Invocation, read_only: bool) -> None:
    """Make a token, and show it this once.

    It is bound to --agent and --project, and to each --also-read and --allow-project.
    """
    if cli.agent is None:
        raise click.UsageError("A token is bound to an agent: give --agent NAME.")
    if cli.project_from_repo:
        raise click.UsageError(
            "--project-from-repo would open your personal scope to the token: give --project P."
        )
    made, secret = cli.store.tokens.create(allow_projects=cli.allow_projects, read_only=read_only)
    cli.report({"token": secret, **attrs.asdict(made)}, secret)
    terminal.note(f"Token {made.id} lets {made.agent} {_rights(made)}. It is not shown again.")


@token.command("list")
def list_tokens(cli: Invocation) -> None:
    """List the store's tokens, without their secrets."""
    found = cli.store.tokens.list()
    rows = ((each.id, each.agent, each.created_at, _rights(each)) for each in found)
    cli.table(found, ["ID", "Agent", "Created", "May"], rows, empty="No tokens.")


@token.command()
@click.argument("id")
def revoke(cli: Invocation, id: str) -> None:
    """End a token at once. Give its id, or the whole token."""
    revoked = cli.store.tokens.revoke(id)
    cli.report(revoked, f"revoked {revoked.id}")


def _rights(token: "Token") -> str:
    own = (token.project, *token.allow_projects)
    if token.read_only:
        return f"read {', '.join(own + token.also_reads)}"
    others = f", and read {', '.join(token.also_reads)}" if token.also_reads else ""
    return f"read and write {', '.join(own)}{others}"
