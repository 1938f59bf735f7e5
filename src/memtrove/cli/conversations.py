"""Verbs for a store with many users and their conversations."""

from typing import Any

import click

from memtrove.cli import options, terminal
from memtrove.cli.invocation import Invocation, memtrove
from memtrove.text.plurals import counted


@memtrove.command("add-messages")
@click.argument("messages", type=options.json_object)
@click.option("--thread", metavar="NAME", required=True, help="The conversation's id.")
@options.several("--include", metavar="system|tool", help="Keep such messages too.")
@click.option("--append", is_flag=True, help="All are new: compare none with the thread.")
@click.option("--occurred-at", metavar="WHEN", help="When they were sent.")
@options.metadata
def add_messages(cli: Invocation, /, messages: Any, **given: Any) -> None:
    """Store what is new in a conversation, given as a JSON list of messages."""
    recorded = cli.store.add_messages(messages, **options.given(given))
    stored = counted(len(recorded.messages), "new message", "new messages")
    cli.report(recorded, f"stored {stored}")
    for problem in recorded.problems:
        terminal.note(problem)


@memtrove.command()
@click.option("--below", is_flag=True, help="Only this project and those below it.")
def projects(cli: Invocation, below: bool) -> None:
    """List every project of the store."""
    found = cli.store.projects(whole_store=not below)
    rows = ((each.memories, each.last_activity, each.name) for each in found)
    cli.table(found, ["Memories", "Last activity", "Project"], rows, empty="The store is empty.")


@memtrove.command()
def threads(cli: Invocation) -> None:
    """List the project's conversations, the latest first."""
    found = cli.store.threads()
    rows = ((each.memories, each.last_activity, each.name) for each in found)
    cli.table(found, ["Memories", "Last activity", "Thread"], rows, empty="No threads.")


@memtrove.command()
@click.argument("name", required=False)
def language(cli: Invocation, name: str | None) -> None:
    """Show or set the project's language. The name "default" stands for the store's."""
    if name is not None:
        with terminal.progress("Indexing"):
            cli.store.set_language(None if name.lower() == "default" else name)
    name = cli.store.stats().language
    cli.report({"language": name}, name)


@memtrove.command()
@click.argument("name", required=False)
def timezone(cli: Invocation, name: str | None) -> None:
    """Show or set the project's time zone. The name "default" stands for the store's."""
    if name is not None:
        cli.store.set_timezone(None if name.lower() == "default" else name)
    name = str(cli.store.timezone())
    cli.report({"timezone": name}, name)
