"""Verbs that move memories between a store and files."""

import contextlib
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import click

from memtrove.cli import options, terminal
from memtrove.cli.exits import Exit
from memtrove.cli.invocation import Invocation, Verb
from memtrove.errors import InvalidInput

if TYPE_CHECKING:
    from memtrove.transfer import ImportReport


@click.command("import", cls=Verb)
@click.argument("path")
@click.option(
    "--format",
    type=click.Choice(["memtrove", "mem0", "mcp", "markdown", "csv"]),
    help="Default: known by the content.",
)
@click.option("--all", "everything", is_flag=True, help="Keep the projects that an export names.")
@click.option(
    "--replace", is_flag=True, help="Let a changed mem0 or CSV record replace its memory."
)
@click.pass_obj
def import_(cli: Invocation, /, path: str, **given: Any) -> Exit:
    """Read an export, or mem0, MCP, Markdown or CSV files."""
    from memtrove.transfer import import_memories

    name = "standard input" if path == "-" else path
    with _as_file(path) as file, terminal.progress("Importing") as progress:
        try:
            report = import_memories(cli.store, file, progress=progress, **given)
        except InvalidInput as error:
            raise InvalidInput(str(error).replace(file, name)) from None
    if file != path:
        problems = tuple(attrs.evolve(problem, source=name) for problem in report.problems)
        report = attrs.evolve(report, problems=problems)
    for problem in report.problems:
        terminal.note(f"{problem.source}:{problem.line}: {problem.message}")
    if cli.json:
        terminal.document(report)
    else:
        _summarize(report)
    return Exit.OK if report.ok else Exit.INCOMPLETE


@click.command(cls=Verb)
@click.argument("path")
@click.option(
    "--all", "everything", is_flag=True, help="Every project, and every agent's memories."
)
@click.pass_obj
def export(cli: Invocation, path: str, everything: bool) -> None:
    """Write the project's memories and their history as JSON Lines."""
    from memtrove.transfer import export_memories

    if path == "-" and cli.json:
        raise click.UsageError("The export and --json both need standard output: name a file.")
    with _scratch_file() if path == "-" else contextlib.nullcontext(path) as file:
        with terminal.progress("Exporting") as progress:
            report = export_memories(cli.store, file, everything=everything, progress=progress)
        text = f"exported {terminal.counted(report.memories)}"
        if path == "-":
            with report.path.open("rb") as exported:
                shutil.copyfileobj(exported, sys.stdout.buffer)
            sys.stdout.flush()
            terminal.note(text)
        else:
            cli.report(report, f"{text} to {report.path}")


def _summarize(report: "ImportReport") -> None:
    counts = [f"{report.added:,} added", f"{report.already_there:,} already there"]
    counts += [f"{report.replaced:,} replaced"] if report.replaced else []
    counts.append(terminal.counted(len(report.problems), "problem", "problems"))
    terminal.say(f"{report.format}: {', '.join(counts)}")
    if report.users:
        terminal.table(["User", "Project"], report.users.items())
    elif len(report.projects) > 1:
        terminal.table(["Project"], ([project] for project in report.projects))


@contextlib.contextmanager
def _as_file(path: str) -> Iterator[str]:
    """Readers go through a file more than once, so a pipe is saved first."""
    if path != "-" and not _is_pipe(path):
        yield path
        return
    with _scratch_file() as saved, contextlib.ExitStack() as files:
        pipe = (
            options.standard_input() if path == "-" else files.enter_context(Path(path).open("rb"))
        )
        with Path(saved).open("wb") as file:
            shutil.copyfileobj(pipe, file)
        yield saved


def _is_pipe(path: str) -> bool:
    try:
        return Path(path).is_fifo()
    except OSError:  # the import says what is wrong with it
        return False


@contextlib.contextmanager
def _scratch_file() -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="memtrove-") as folder:
        yield str(Path(folder, "memories"))


VERBS = [import_, export]
