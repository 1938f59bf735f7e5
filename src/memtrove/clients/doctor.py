"""Checks all that a coding agent's memory depends on, and says how to fix what is wrong."""

import json
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path

import attrs

from memtrove.clients import asking, relay, state, switch
from memtrove.clients.catalogue import CAPTURE_ONLY, CLIENTS, CODEX, TIMEOUT_SECONDS
from memtrove.clients.setup import PROGRAM, Setup, own_hooks, words_of, words_of_server
from memtrove.clients.team import Team
from memtrove.embedders.model_files import offline
from memtrove.errors import MemtroveError, missing_extra
from memtrove.store import MemoryStore
from memtrove.system import repository
from memtrove.text.plurals import counted

_RECENT = timedelta(days=7)
_CAUSES_SHOWN = 3


class Verdict(StrEnum):
    """How a check went. Only `FAILED` means that something does not work now."""

    OK = "ok"
    ABSENT = "absent"
    WARNING = "warning"
    FAILED = "failed"


@attrs.frozen
class Check:
    """One result, with its remedy if it needs one."""

    subject: str
    verdict: Verdict
    message: str


def examine(open_store: Callable[[], MemoryStore], folder: Path, options: list[str]) -> list[Check]:
    """Check the store, and each client for the user and for the repository that holds *folder*.

    The hook is run as each client would run it, or with *options* if none is set up.
    """
    checks = [*_store_and_model(open_store), *_team(folder), *_earlier_failures()]
    if not find_spec("mcp"):
        checks.append(Check("server", Verdict.FAILED, str(missing_extra("mcp", "The MCP server"))))
    commands: dict[str, list[str]] = {}
    for client in CLIENTS.values():
        found = []
        for root in dict.fromkeys([None, repository.root_of(folder)]):
            if check := _client(Setup(client=client, root=root), commands):
                found.append(check)
        absent = f"Not set up. To set it up, run: memtrove setup {client.name}"
        checks += found or [Check(client.name, Verdict.ABSENT, absent)]
    trials = commands or {"": [*PROGRAM, "hook", *options]}
    return checks + [_trial(name, command, folder) for name, command in trials.items()]


def _store_and_model(open_store: Callable[[], MemoryStore]) -> Iterator[Check]:
    with offline():
        try:
            store = open_store()
            store.search("a test", mode="keyword")
            stats = store.stats()
            message = f"Project {store.project} can see {counted(stats.memories)}."
        except MemtroveError as error:
            yield Check("store", Verdict.FAILED, str(error))
            return
        yield Check("store", Verdict.OK, message)
        try:
            name = store.load_model()
        except MemtroveError as error:
            remedy = "Hooks never download. To fetch it, run memtrove setup again when online."
            yield Check("model", Verdict.FAILED, f"{error} {remedy}")
            return
    if name and stats.wants_multilingual:
        message = f"{name} reads only English, and {counted(stats.unreadable)} are not in English."
        remedy = "For their meaning too, run: memtrove reindex --embedder multilingual"
        yield Check("model", Verdict.WARNING, f"{message} {remedy}")
    elif name:
        yield Check("model", Verdict.OK, f"{name} works.")
    else:
        remedy = 'install "memtrove[semantic]", and leave out --embedder none'
        yield Check("model", Verdict.WARNING, f"Only keywords are used. For meaning too, {remedy}.")


def _team(folder: Path) -> Iterator[Check]:
    try:
        if (team := Team.of(folder)) is None:
            return
        grant = asking.grant_of(team)
    except MemtroveError as error:
        yield Check("team", Verdict.FAILED, str(error))
        return
    rights = "read" if grant.read_only else "read and write"
    kept = "goes there too" if team.captures else "stays here"
    message = f"{team.url} lets {grant.agent} {rights} {grant.projects[0]}. Any capture {kept}."
    yield Check("team", Verdict.OK, message)


def _earlier_failures() -> Iterator[Check]:
    latest = {cause: at for at, cause in state.failures() if datetime.now(UTC) - at < _RECENT}
    for cause in sorted(latest, key=latest.__getitem__)[-_CAUSES_SHOWN:]:
        at = latest[cause].astimezone()
        message = f"On {at:%Y-%m-%d %H:%M}: {cause} Once that is fixed, delete"
        yield Check("hook log", Verdict.WARNING, f"{message} {state.log_path()}")


def _client(setup: Setup, commands: dict[str, list[str]]) -> Check | None:
    """`None` if it is not set up there. A hook that is fit to be run is added to *commands*."""
    client, flag = setup.client, " --repo" if setup.root else ""
    name, again = client.name + flag, f"Run: memtrove setup {client.name}{flag}"
    try:
        servers, hooks = setup.read(client.server_file), setup.read(client.hook_file)
    except MemtroveError as error:
        return Check(name, Verdict.FAILED, str(error))
    server = setup.server()
    settings = hooks.settings()
    by_event = {
        event: words_of(each["command"])
        for event in client.events
        for each in own_hooks(settings.get("hooks", {}).get(event, []))
    }
    if not (server or by_event):
        return None
    if "command" not in server:
        return Check(name, Verdict.FAILED, f"{servers.path} has no local server. {again}")
    needed = [event for event, at in client.events.items() if at not in CAPTURE_ONLY]
    if missing := [event for event in needed if event not in by_event]:
        return Check(name, Verdict.FAILED, f"{hooks.path} lacks {', '.join(missing)}. {again}")
    for program in (*words_of_server(server)[:1], *(words[0] for words in by_event.values())):
        if not shutil.which(program):
            return Check(name, Verdict.FAILED, f"It runs {program}, which is gone. {again}")
    if settings.get("disableAllHooks") or settings.get("hooksConfig") == {"enabled": False}:
        return Check(name, Verdict.FAILED, f"{hooks.path} turns all hooks off: turn them on.")
    # A repository's files are someone else's text, so no other program that they name is run.
    command = by_event[needed[0]]
    if Path(command[0]) != Path(PROGRAM[0]):
        message = f"It runs another installation, {command[0]}, which was not tried. {again}"
        return Check(name, Verdict.WARNING, message)
    commands[name] = command
    if client is CODEX and "hooks" not in Setup(client=CODEX).read(CODEX.server_file).settings():
        message = "Codex has no record that you trust the hooks, and skips them: run /hooks in it."
        return Check(name, Verdict.WARNING, message)
    return Check(name, Verdict.OK, f"The server and {len(by_event)} hooks are registered.")


def _trial(name: str, command: list[str], folder: Path) -> Check:
    """Starts a session that has no id, and so leaves no trace."""
    subject, started = f"hook {name}".strip(), datetime.now(UTC)
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(folder.absolute())})
    try:
        done = subprocess.run(
            command, input=event.encode(), capture_output=True, timeout=TIMEOUT_SECONDS, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return Check(subject, Verdict.FAILED, f"{error}. Run memtrove setup again.")
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        message = f"{shlex.join(command)} exits with {done.returncode}: {cause}"
        return Check(subject, Verdict.FAILED, message)
    if causes := [cause for at, cause in state.failures() if at >= started]:
        return Check(subject, Verdict.FAILED, causes[-1])
    if switch.is_off_for_run():
        return Check(subject, Verdict.WARNING, "MEMTROVE_OFF turns it off: unset that variable.")
    if switch.is_off_in(folder):
        return Check(subject, Verdict.WARNING, "It is off here. To turn it on, run: memtrove on")
    said = "gives a briefing" if done.stdout else "has nothing to give here yet"
    is_served = relay.finds_server(command[command.index("hook") :])
    how = "through a running server" if is_served else "by itself, as no server like it is running"
    return Check(subject, Verdict.OK, f"It runs {how}, and {said}.")
