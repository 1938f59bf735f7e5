"""Verbs for a task's checklist. Steps count from 0, as in the library."""

from typing import Any

import click

from memtrove.cli import options, terminal
from memtrove.cli.invocation import Invocation, memtrove
from memtrove.errors import InvalidInput
from memtrove.model.memory import Memory

_indices = click.argument("indices", metavar="STEP...", type=int, nargs=-1, required=True)


@memtrove.group()
def task(_: Invocation) -> None:
    """Show and change a task's steps, which count from 0."""


@task.command()
@click.argument("id")
def steps(cli: Invocation, id: str) -> None:
    """List a task's steps."""
    memory = cli.store.find(id)
    if memory.status is None:
        raise InvalidInput(
            f"Memory {memory.id!r} is a {memory.type}, not a task: "
            f"make it one with: memtrove edit {memory.id} --type task"
        )
    _show(cli, memory)


@task.command()
@click.argument("id")
@click.argument("texts", metavar="TEXT...", type=options.text, nargs=-1, required=True)
@options.if_version
def add(cli: Invocation, id: str, texts: tuple[str, ...], if_version: int | None) -> None:
    """Append steps."""
    _change(cli, id, add_steps=texts, if_version=if_version)


@task.command()
@click.argument("id")
@_indices
@options.if_version
def toggle(cli: Invocation, id: str, indices: tuple[int, ...], if_version: int | None) -> None:
    """Tick steps that are open, and open those that are ticked."""
    _change(cli, id, toggle=indices, if_version=if_version)


@task.command()
@click.argument("id")
@click.argument("index", metavar="STEP", type=int)
@click.argument("text", type=options.text)
@options.if_version
def edit(cli: Invocation, id: str, index: int, text: str, if_version: int | None) -> None:
    """Reword a step."""
    _change(cli, id, edit_step=(index, text), if_version=if_version)


@task.command()
@click.argument("id")
@_indices
@options.if_version
def remove(cli: Invocation, id: str, indices: tuple[int, ...], if_version: int | None) -> None:
    """Remove steps."""
    _change(cli, id, remove_steps=indices, if_version=if_version)


def _change(cli: Invocation, id: str, **changes: Any) -> None:
    _show(cli, cli.store.edit(cli.id(id), **changes).memory)


def _show(cli: Invocation, memory: Memory) -> None:
    if not cli.json:
        terminal.say(f"{terminal.one_line(memory.id)}: {memory.status}, version {memory.version}")
    rows = ((n, "[x]" if step.done else "[ ]", step.text) for n, step in enumerate(memory.steps))
    cli.table(memory, ["Step", "Done", "Text"], rows, empty="No steps.")
