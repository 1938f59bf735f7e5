"""The verb that shares memories through a repository."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import attrs
import click

from memtrove.cli import options, terminal
from memtrove.cli.exits import Exit
from memtrove.cli.invocation import Invocation, memtrove
from memtrove.errors import BackendError, InvalidInput, NotFound
from memtrove.text.plurals import counted

if TYPE_CHECKING:
    from memtrove.clients.sharing.mirror import Mirror, Report, Waiting
    from memtrove.model.memory import Memory

_MOST_LISTED = 10
_DONE = {"taken": "took in", "retired": "retired", "written": "wrote", "removed": "removed"}


@memtrove.command()
@click.argument("names", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Share all that the project has now.")
@click.option("--remove", is_flag=True, help="Delete these memories' files, and keep the memories.")
@click.option("--accept", is_flag=True, help="Review the files that wait, or those that you name.")
@click.option("--yes", "-y", is_flag=True, help="With --accept: don't ask.")
@click.option("--off", is_flag=True, help="Stop sharing in this clone. Files and memories stay.")
def share(
    cli: Invocation,
    *,
    names: tuple[str, ...],
    everything: bool,
    remove: bool,
    accept: bool,
    yes: bool,
    off: bool,
) -> Exit:
    """Share memories with the team, as Markdown in the repository's .memtrove/ folder.

    Turns sharing on for this clone, and brings the folder and the store in step. Only the
    memories that you name are written. Personal, private and captured ones never are.
    """
    from memtrove.clients.sharing import ledger, paths
    from memtrove.clients.sharing.mirror import Mirror, why_not_shared
    from memtrove.system import repository

    if everything + remove + accept + off > 1 or (names and (everything or off)):
        raise click.UsageError("Give only one of ids, --all, --remove ID, --accept and --off.")
    if remove and not names:
        raise click.UsageError("--remove needs the ids of the memories.")
    if cli.named_project is None:
        cli.use_repository()
    if (root := repository.root_of(cli.folder)) is None:
        raise InvalidInput("Memories are shared through a git repository: run this inside one.")
    if cli.user is not None or any(part.startswith("@") for part in cli.project.split("/")):
        raise InvalidInput("Personal and captured memories, and those of users, are never shared.")
    memories = [] if accept else [cli.store.find(name) for name in names]
    if reason := next(filter(None, (why_not_shared(m, cli.project) for m in memories)), None):
        raise InvalidInput(reason)

    path = paths.ledger_of(cli.project, cli.location)
    with ledger.opened(path) as record:
        clone = ledger.clone_id(root, create=not off)
        record.clones = [each for each in record.clones if each != clone]
        if off or clone is None:
            text = "Sharing is off in this clone. The files and the memories stay as they are."
            cli.report({"on": False}, text)
            return Exit.OK
        record.clones.append(clone)
        mirror = Mirror(cli.store, root, record)
        report = mirror.sync()
        refused = _change(mirror, mirror.unshared() if everything else memories, remove=remove)
        if everything or memories:
            mirror.sync()
        unshared = mirror.unshared()
    accepted = _review(report.waiting, names, yes=yes) if accept else []
    if accepted:
        with ledger.opened(path) as record:  # It was not held while the user was reading.
            Mirror(cli.store, root, record, report).sync(accepted)
    result = {"on": True, **attrs.asdict(report), "unshared": [each.id for each in unshared]}
    cli.report(result, "\n".join(_lines(report, unshared, root)))
    declined = accept and report.waiting and not accepted
    return Exit.INCOMPLETE if refused or declined or report.problems else Exit.OK


def _change(mirror: "Mirror", memories: Sequence["Memory"], *, remove: bool) -> bool:
    """Share *memories*, or stop to. Returns whether any was refused, which stops no other."""
    refused = False
    for memory in memories:
        try:
            (mirror.remove if remove else mirror.choose)(memory)
        except (InvalidInput, NotFound) as error:
            terminal.note(f"Left out {memory.id}: {error}")
            refused = True
    return refused


def _review(waiting: Sequence["Waiting"], names: Sequence[str], *, yes: bool) -> list["Waiting"]:
    """Show each file in full, with what is invisible spelled out. Returns the accepted ones."""
    wanted = {Path(name).name for name in names}
    if unknown := wanted - {each.file for each in waiting}:
        raise NotFound(f"{min(unknown)} is not a file that waits: `memtrove share` lists those.")
    accepted = []
    for each in (w for w in waiting if w.file in wanted or not (wanted or w.is_withdrawn)):
        shown = "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in each.text)
        terminal.note(f"{each.file}: {each.message}")
        for line in shown.splitlines():
            terminal.note(f"| {line}")
        if yes or options.confirmed("Accept it?"):
            accepted.append(each)
    return accepted


def _lines(report: "Report", unshared: Sequence["Memory"], root: Path) -> list[str]:
    from memtrove.cli.reading import excerpt
    from memtrove.system import repository

    lines = [f"{verb} {name}" for field, verb in _DONE.items() for name in getattr(report, field)]
    lines += (f"problem: {each.file}: {each.message}" for each in report.problems)
    lines += (f"waiting: {each.file}: {each.message}" for each in report.waiting)
    lines.append(f"Sharing is on: .memtrove/ has {counted(len(report.shared))}.")
    if report.written or report.removed:
        lines.append("Commit the folder to pass the changes on.")
    with contextlib.suppress(BackendError):  # git fails unless it is ignored
        repository.git(root, "check-ignore", "--quiet", ".memtrove/any.md")
        lines.append("git ignores .memtrove/, so nothing reaches the team: change .gitignore.")
    if report.waiting:
        lines.append("What is waiting has no effect until you run: memtrove share --accept")
    if unshared:
        lines.append(
            f"Not shared: {counted(len(unshared))}. Choose with: memtrove share ID... or --all"
        )
        lines += (f"{m.id} ({m.type}) {excerpt(m)}" for m in unshared[::-1][:_MOST_LISTED])
    return [terminal.one_line(line) for line in lines]
