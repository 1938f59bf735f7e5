"""Verbs that add, change and remove memories."""

from typing import Any

import click

from memtrove.cli import options, terminal
from memtrove.cli.exits import Exit
from memtrove.cli.invocation import Invocation, memtrove
from memtrove.cli.reading import excerpt
from memtrove.model.memory import Status, Visibility
from memtrove.model.results import Purged
from memtrove.projects import captured
from memtrove.text.plurals import counted

without_asking = click.option("--yes", "-y", is_flag=True, help="Don't ask.")


@memtrove.command()
@click.argument("text", type=options.text)
@options.attributes
@click.option("--key", metavar="NAME", help="Your name for it. The same key again replaces it.")
@click.option("--author", metavar="NAME", help="Who said it. Default: the agent.")
@click.option("--thread", metavar="NAME", help="The conversation that it belongs to.")
@click.option("--occurred-at", metavar="WHEN", help="A date or a time.")
@click.option(
    "--visibility",
    type=click.Choice([each.value for each in Visibility]),
    help="Who sees it: the project (the default), or only --agent.",
)
def add(cli: Invocation, /, text: str, **given: Any) -> None:
    """Store a memory."""
    added = cli.store.add(text, **_arguments(cli, given))
    cli.report(added, f"{added.disposition} {added.memory.id}")
    cli.point_to_repository(wrote=True)


@memtrove.command()
@click.argument("id")
@click.option("--content", type=options.text, metavar="TEXT", help="The new text.")
@options.attributes
@options.several("--add-topic", "add_topics", metavar="TOPIC", help="A topic to add.")
@options.several("--remove-topic", "remove_topics", metavar="TOPIC", help="A topic to drop.")
@click.option(
    "--status", "set_status", type=click.Choice([each.value for each in Status]), help="Of a task."
)
@click.option(
    "--summary", "set_summary", type=options.text, metavar="TEXT", help="A task's summary."
)
@click.option("--output", metavar="TEXT", help="A finding, to be stored as a linked fact.")
@click.option("--signal", metavar="AGENT", help="Put the memory in this agent's inbox.")
@options.if_version
def edit(cli: Invocation, /, id: str, **given: Any) -> None:
    """Change a memory.

    What is not named stays as it is. --topic replaces all topics; --add-topic keeps the others.
    """
    if options.given(given).keys() <= {"if_version"}:
        raise click.UsageError("Name a change, such as --content TEXT or --add-topic TOPIC.")
    edited = cli.store.edit(cli.id(id), **_arguments(cli, given))
    text = f"edited {edited.memory.id} (version {edited.memory.version})"
    cli.report(edited, f"{text}\ncreated {edited.output.id}" if edited.output else text)


@memtrove.command()
@click.argument("id")
def forget(cli: Invocation, id: str) -> None:
    """Hide a memory. It can be restored."""
    memory = cli.store.forget(cli.id(id))
    cli.report(memory, f"forgot {memory.id}")


@memtrove.command()
@click.argument("id")
def restore(cli: Invocation, id: str) -> None:
    """Bring back a memory that is forgotten or has expired."""
    memory = cli.store.restore(cli.id(id))
    cli.report(memory, f"restored {memory.id}")


@memtrove.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option(
    "--whole-project", metavar="P", help="Erase this project, with every agent's private memories."
)
@click.option("--users", is_flag=True, help="With --whole-project: erase its users too.")
@without_asking
def purge(
    cli: Invocation, ids: tuple[str, ...], whole_project: str | None, users: bool, yes: bool
) -> Exit:
    """Erase memories and their history for good."""
    if bool(ids) == (whole_project is not None):
        raise click.UsageError("Give either ids or --whole-project P.")
    if whole_project is None:
        memories = {memory.id: memory for memory in map(cli.store.find, ids)}
        doomed = [f"{id} {excerpt(memory)}" for id, memory in memories.items()]
    else:
        cli.refuse_narrowing("--whole-project erases all of P. `memtrove projects` names its parts")
        project = cli.store.view(project=whole_project, agent=None)
        doomed = [f"All of project {whole_project!r}, with every agent's private memories."]
        doomed += ["The memories of every one of its users."] if users else []
    if not agreed(yes, doomed):
        return Exit.INCOMPLETE
    if whole_project is None:
        purged = cli.store.purge(*memories)
    else:
        from memtrove.clients import last_session

        purged = project.purge_project(whole_project, users=users)
        last_session.erase(captured.parent_of(whole_project))
    return report_purge(cli, purged, whole_project or cli.project, whole=whole_project is not None)


def agreed(yes: bool, doomed: list[str]) -> bool:
    if yes or options.confirmed("Erase for good?", doomed):
        return True
    terminal.note("Nothing was erased. To erase without being asked, add --yes.")
    return False


def report_purge(cli: Invocation, purged: Purged, project: str, *, whole: bool = False) -> Exit:
    """Tell what was erased, and delete the files in which it was shared."""
    from memtrove.clients.sharing.purging import after_purge

    cli.report(purged, f"erased {counted(len(purged.erased))} in {project}")
    if purged.derived:
        terminal.note(f"Made from them, and erased too: {', '.join(purged.derived)}")
    if purged.revived:
        terminal.note(f"No longer replaced, and so back in prompts: {', '.join(purged.revived)}")
    if warning := after_purge(project, {*purged.erased, *purged.derived}, whole=whole):
        terminal.note(warning)
    return Exit.OK if purged.complete else Exit.INCOMPLETE


def _arguments(cli: Invocation, given: dict[str, Any]) -> dict[str, Any]:
    older = given["supersedes"] and [cli.id(id) for id in given["supersedes"]]
    return options.given({**given, "supersedes": older})
