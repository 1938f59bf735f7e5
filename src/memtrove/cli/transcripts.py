"""The part of `import` and `setup` that reads coding agents' transcripts."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs

from memtrove.cli import options, terminal, vectors
from memtrove.cli.invocation import Invocation
from memtrove.errors import BackendError, InvalidInput
from memtrove.projects import captured
from memtrove.text.plurals import counted

if TYPE_CHECKING:
    from memtrove.clients.past_sessions import Session
    from memtrove.transfer import ImportReport

FORMAT = "transcript"


def at(path: Path, name: str, given: Mapping[str, Any]) -> "list[Session]":
    """The transcript in a file, or those of a folder that holds no notes beside them."""
    from memtrove.clients.past_sessions import session_in

    format, files = given["format"], {path: name}
    if format not in (None, FORMAT):
        return []
    if os.path.isdir(path):  # noqa: PTH112 (it never raises)
        inside = path.rglob if format else path.glob
        has_notes = not format and any(path.glob("*.md"))
        files = {} if has_notes else {each: str(each) for each in sorted(inside("*.json*"))}
    found = [session_in(file, name, given["encoding"]) for file, name in files.items()]
    if format and not any(found):
        raise InvalidInput(f"{name} holds no transcript of Claude Code, Codex or Gemini CLI.")
    return [each for each in found if each]


def of_repository(cli: Invocation) -> "list[Session]":
    from memtrove.clients import past_sessions

    return past_sessions.of_repository(cli.folder, cli.repository_project())


def for_repository(cli: Invocation) -> Invocation:
    """Unless a project is named, past sessions go to the repository's."""
    own = cli.in_folder(cli.folder)
    if not (cli.project_from_repo or cli.personal or cli.named_project or cli.user):
        own.use_repository()
    return own


def take(cli: Invocation, sessions: "list[Session]", given: Mapping[str, Any]) -> "ImportReport":
    from memtrove.clients.past_sessions import Import
    from memtrove.model import zones

    for name, option in ("everything", "--all"), ("sync", "--sync"), ("replace", "--replace"):
        if given.get(name):
            raise InvalidInput(f"{option} is not for transcripts, which only grow: leave it out.")
    if not sessions:
        terminal.note("Claude Code, Codex and Gemini CLI have no transcript of a session here.")
    job = Import(
        cli.store.view(project=captured.parent_of(cli.project)),
        cli.folder,
        dry_run=bool(given.get("dry_run")),
        restore_purged=bool(given.get("restore_purged")),
        zone=zones.named(given["timezone"]) if given.get("timezone") else None,
    )
    with terminal.progress("Importing sessions") as progress:
        return job.run(sessions, progress)


def offer(cli: Invocation, *, may_ask: bool) -> None:
    """Import the past sessions of this folder, but only if the user says so now."""
    try:
        sessions = of_repository(cli)
    except BackendError:  # The set-up itself has succeeded.
        return
    if not sessions:
        return
    terminal.note(f"Coding agents have had {counted(len(sessions), 'session', 'sessions')} here.")
    if not (may_ask and options.confirmed("Import what was said in them?")):
        terminal.note("To import what was said, run: memtrove import --sessions")
        return
    with contextlib.closing(attrs.evolve(cli, defer_embedding=True, opened=None)) as deferring:
        own = for_repository(deferring)
        report = take(own, sessions, {})
        terminal.note(f"Imported {counted(report.added, 'message', 'messages')}.")
        if report.problems:
            terminal.note(
                "Some records could not be read. To see which: memtrove import --sessions"
            )
        if not cli.defer_embedding:
            vectors.make(own.store, report.projects)
