"""Verbs for a store with many users and their conversations."""

from typing import Any

import click

from memtrove.cli import options, terminal
from memtrove.cli.exits import Exit
from memtrove.cli.invocation import Invocation, memtrove
from memtrove.cli.writing import agreed, report_purge, without_asking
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


@memtrove.command("forget-thread")
@click.argument("name")
def forget_thread(cli: Invocation, name: str) -> None:
    """Hide a conversation and what was made from it."""
    ids = cli.store.forget_thread(name)
    cli.report({"forgotten": ids}, f"forgot {counted(len(ids))} in {cli.project}")


@memtrove.command("purge-thread")
@click.argument("name")
@without_asking
def purge_thread(cli: Invocation, name: str, yes: bool) -> Exit:
    """Erase a conversation for good."""
    if not agreed(yes, [f"Thread {name!r} of {cli.project!r}, and all that was made from it."]):
        return Exit.INCOMPLETE
    return report_purge(cli, cli.store.purge_thread(name), cli.project)


@memtrove.command("purge-user")
@click.argument("id")
@without_asking
def purge_user(cli: Invocation, id: str, yes: bool) -> Exit:
    """Erase all of a user's memories for good."""
    cli.refuse_narrowing("ID names the user, and all that is theirs is erased")
    project = cli.store.for_user(id).project
    if not agreed(yes, [f"All of {project!r}, with every agent's private memories."]):
        return Exit.INCOMPLETE
    return report_purge(cli, cli.store.purge_user(id), project, whole=True)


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
