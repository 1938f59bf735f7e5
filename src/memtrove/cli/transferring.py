"""Verbs that move memories between a store and files."""

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import click

from memtrove.cli import options, terminal, transcripts, vectors
from memtrove.cli.exits import Exit
from memtrove.cli.invocation import Invocation, memtrove
from memtrove.model import checks
from memtrove.text.plurals import counted

if TYPE_CHECKING:
    from memtrove.transfer import ImportReport

_FORMATS = ["memtrove", "mem0", "mcp", "beads", "markdown", "csv", "json", "chatgpt", "claude"]
_FORMATS += [transcripts.FORMAT]
_SHOWN = 100


@memtrove.command("import")
@click.argument("path", required=False)
@click.option("--sessions", is_flag=True, help="Read this repository's coding agents' transcripts.")
@click.option("--format", type=click.Choice(_FORMATS), help="Default: known by the content.")
@click.option("--all", "everything", is_flag=True, help="Keep the projects that an export names.")
@click.option("--sync", is_flag=True, help="Replace what has changed, and retire what is gone.")
@click.option("--dry-run", is_flag=True, help="Only show what would be added, changed and retired.")
@click.option(
    "--replace", is_flag=True, help="Let a changed record replace a keyed or an edited memory."
)
@click.option("--restore-purged", is_flag=True, help="Import again what has been purged.")
@click.option("--encoding", metavar="NAME", help="Such as cp1250. Default: known by the content.")
@click.option("--timezone", metavar="ZONE", help="Of times without one. Default: the project's.")
def import_(cli: Invocation, /, path: str | None, sessions: bool, **given: Any) -> Exit:
    """Read an export, notes, a table, a coding agent's transcript, or another tool's file.

    Keywords find it once the counts are shown. Its vectors follow, unless --defer-embedding
    leaves them for later.
    """
    if sessions == (path is not None):
        raise click.UsageError("Give either a PATH or --sessions.")
    if given["everything"]:
        cli.refuse_narrowing("--all imports into every project that the file names")
    waits, cli.defer_embedding = not cli.defer_embedding, True
    if path is None:
        found = transcripts.of_repository(cli)
        report = transcripts.take(transcripts.for_repository(cli), found, given)
    else:
        report = _take(cli, path, given)
    _show(cli, report)
    if waits and not report.dry_run:
        vectors.make(cli.store, report.projects)
    return Exit.OK if report.ok else Exit.INCOMPLETE


def _take(cli: Invocation, path: str, given: dict[str, Any]) -> "ImportReport":
    from memtrove.transfer import import_memories

    with _source(path) as (source, file):
        if found := transcripts.at(file, getattr(source, "name", path), given):
            report = transcripts.take(cli, found, given)
        else:
            with terminal.progress("Importing") as progress:
                report = import_memories(cli.store, source, progress=progress, **given)
    if not given["everything"]:
        cli.point_to_repository(wrote=True)
    return report


def _show(cli: Invocation, report: "ImportReport") -> None:
    for problem in report.problems:
        terminal.note(f"{problem.source}:{problem.line}: {problem.message}")
    for note in report.notes:
        terminal.note(f"Note: {note}")
    if cli.json:
        terminal.document(report)
    else:
        _summarize(report)


@memtrove.command()
@click.argument("path")
@click.option(
    "--all", "everything", is_flag=True, help="Every project, and every agent's memories."
)
@click.option(
    "--whole-project", is_flag=True, help="Every agent's memories, and the working state."
)
def export(cli: Invocation, /, path: str, **given: Any) -> None:
    """Write the project's memories and their history as JSON Lines."""
    from memtrove.transfer import export_memories

    if path == "-" and cli.json:
        raise click.UsageError("The export and --json both need standard output: name a file.")
    if given["everything"]:
        cli.refuse_narrowing("--all exports every project and user, --whole-project all of one")
    with terminal.progress("Exporting") as progress:
        target = sys.stdout.buffer if path == "-" else path
        report = export_memories(cli.store, target, progress=progress, **given)
    text = f"exported {counted(report.memories)}"
    if path == "-":
        sys.stdout.flush()
        terminal.note(text)
    else:
        cli.report(report, f"{text} to {report.path}")


def _summarize(report: "ImportReport") -> None:
    for change in report.changes:
        texts = (terminal.one_line(text, _SHOWN) for text in (change.previous, change.text) if text)
        place = change.source if change.line is None else f"{change.source}:{change.line}"
        terminal.say(f"{change.action:8}  {terminal.one_line(place)}  {'  ->  '.join(texts)}")
    counts = [f"{report.added:,} added", f"{report.already_there:,} already there"]
    counts += [f"{report.replaced:,} replaced"] if report.replaced else []
    counts += [f"{report.retired:,} retired"] if report.retired else []
    counts.append(counted(len(report.problems), "problem", "problems"))
    remark = " (a dry run: nothing was written)" if report.dry_run else ""
    terminal.say(f"{report.format}: {', '.join(counts)}{remark}")
    if report.users:
        terminal.table(["User", "Project"], report.users.items())
    elif len(report.projects) > 1 or report.format in ("chatgpt", "claude", transcripts.FORMAT):
        terminal.table(["Project"], ([project] for project in report.projects))


@contextlib.contextmanager
def _source(path: str) -> Iterator[tuple[Any, Path]]:
    """What to import, and where it can be looked at first: a pipe can be read only once."""
    if path != "-" and not (os.path.exists(path) and Path(path).is_fifo()):  # noqa: PTH110
        yield path, checks.path(path, "path", "the path of a file")
        return
    with contextlib.ExitStack() as stack:
        is_named = path != "-"
        pipe = stack.enter_context(Path(path).open("rb")) if is_named else options.standard_input()
        copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="memtrove-")), "copy")
        file = stack.enter_context(copy.open("w+b"))
        shutil.copyfileobj(pipe, file)
        file.seek(0)
        yield SimpleNamespace(name=path if is_named else "standard input", read=file.read), copy
