"""Registers the MCP server and the hooks with a client, and takes them out again.

Comments and layout stay, and a second run changes nothing. If a file cannot be parsed, none is
written. Commands name this installation's Python by its whole path, as a client has its own PATH.
"""

import os
import shlex
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import attrs

from memtrove.clients.catalogue import CAPTURE_ONLY, Client, File
from memtrove.clients.config_files import ConfigFile, Settings
from memtrove.clients.relay import PROGRAM as PROGRAM
from memtrove.errors import InvalidInput
from memtrove.screening import secrets
from memtrove.store import default_location

SERVER = "memtrove"


@attrs.frozen(kw_only=True)
class Setup:
    """What to register with a client."""

    client: Client
    root: Path | None = None
    """The repository, or `None` for the user."""
    options: Sequence[str] = ()
    """The global options, which the server and the hooks share."""
    capture: bool = False
    tools: str = "core"
    allowed: Sequence[str] = ()
    """Other projects that the server's tools may write to."""

    def server(self) -> dict[str, Any]:
        """The entry that the client has for us now, or an empty one."""
        servers = self.read(self.client.server_file).settings().get(self.client.servers_key, {})
        return dict(servers.get(SERVER, {}))

    def install(self) -> list[ConfigFile]:
        """The files that would change, none of them saved yet."""
        return self._plan(self._add_server, self._add_hooks)

    def remove(self) -> list[ConfigFile]:
        """As `install`, for taking out what any earlier set-up has put in."""
        return self._plan(self._remove_server, self._remove_hooks)

    def read(self, file: File) -> ConfigFile:
        """One of the client's files, refused if it has a shape that the client would not take."""
        found = ConfigFile.read(file.path(self.root), file.syntax)
        settings, key = found.settings(), self.client.servers_key
        if file is self.client.server_file and not (
            isinstance(servers := settings.get(key, {}), dict)
            and isinstance(servers.get(SERVER, {}), dict)
        ):
            raise found.refusal(f'has a "{key}" that does not map names to servers')
        if file is self.client.hook_file and not (
            isinstance(hooks := settings.get("hooks", {}), dict)
            and all(isinstance(hooks.get(event, []), list) for event in self.client.events)
        ):
            raise found.refusal('has a "hooks" that does not map events to lists')
        return found

    def _plan(self, *changes: Callable[[Settings], None]) -> list[ConfigFile]:
        planned: dict[File, ConfigFile] = {}  # A client may keep both in one file.
        files = self.client.server_file, self.client.hook_file
        for file, change in zip(files, changes, strict=True):
            planned[file] = (planned.get(file) or self.read(file)).edited(change)
        return [each for each in planned.values() if each.new != each.old]

    def _add_server(self, settings: Settings) -> None:
        """What the user has added to the entry, such as variables or a timeout, stays."""
        client = self.client
        words = [*PROGRAM, "serve", "--tools", self.tools, *self.options, *client.server_options]
        words += (word for project in self.allowed for word in ("--allow-project", project))
        command = {"command": words[0], "args": words[1:]}
        entry = {
            **client.server_fields,
            **({"command": words} if client.lists_command else command),
        }
        if client.servers_key not in settings:
            settings[client.servers_key] = {SERVER: entry}
        elif SERVER not in (servers := settings[client.servers_key]):
            servers[SERVER] = entry
        elif "command" in servers[SERVER]:
            servers[SERVER].update(entry)
            if "--roots" in words and servers[SERVER].get("cwd") == "${workspaceFolder}":
                del servers[SERVER]["cwd"]
        else:
            raise InvalidInput(
                f"{client.server_file.path(self.root)} has a remote server called {SERVER!r}, "
                "whose memories the hooks could not read: rename or remove it first."
            )

    def _remove_server(self, settings: Settings) -> None:
        servers = settings.get(self.client.servers_key, {})
        if "command" in servers.get(SERVER, {}):
            del servers[SERVER]
            if not servers:
                del settings[self.client.servers_key]

    def _add_hooks(self, settings: Settings) -> None:
        """A hook that is there is changed in its place, since Codex trusts hooks by position."""
        client = self.client
        words = [*PROGRAM, "hook", *self.options, *["--capture"] * self.capture]
        command = windows_line(words, client) if os.name == "nt" else shlex.join(words)
        wanted = [e for e, at in client.events.items() if self.capture or at not in CAPTURE_ONLY]
        for name, value in client.hook_file_fields.items():
            settings.setdefault(name, value)
        for event in wanted:
            entries = settings.setdefault("hooks", {}).setdefault(event, [])
            new = {"command": command, **client.hook_fields}
            if ours := list(own_hooks(entries)):
                for hook in ours:
                    hook["command"] = command
            elif client.groups_hooks:
                matcher = {"matcher": client.matchers[event]} if event in client.matchers else {}
                entries.append({**matcher, "hooks": [new]})
            else:
                entries.append(new)
        _drop_hooks(settings, [event for event in client.events if event not in wanted])

    def _remove_hooks(self, settings: Settings) -> None:
        had_hooks = "hooks" in settings
        _drop_hooks(settings, list(self.client.events))
        if had_hooks and settings == self.client.hook_file_fields:
            settings.clear()


def own_hooks(entries: Sequence[Any]) -> Iterator[dict[str, Any]]:
    """The hooks among an event's *entries* that run `memtrove hook`, from any installation."""
    for entry in entries:
        if isinstance(entry, dict) and isinstance(entry.get("hooks"), list):
            yield from own_hooks(entry["hooks"])
        elif isinstance(entry, dict) and _runs_hook(words_of(entry.get("command"))):
            yield entry


def words_of(command: object) -> list[str]:
    try:
        words = shlex.split(command, posix=os.name != "nt") if isinstance(command, str) else []
    except ValueError:
        return []
    return [word.strip("\"'") for word in words]


def words_of_server(entry: Mapping[str, Any]) -> list[str]:
    """A server's program and arguments."""
    parts = entry.get("command", []), entry.get("args", [])
    return [str(word) for part in parts for word in (part if isinstance(part, list) else [part])]


def windows_line(words: Sequence[str], client: Client) -> str:
    """Paths get forward slashes, which every shell of Windows takes. Git Bash drops the others."""
    words = [w.replace("\\", "/") if PureWindowsPath(w).is_absolute() else w for w in words]
    return shlex.join(words) if client.uses_git_bash else subprocess.list2cmdline(words)


def store_options(location: str | None) -> list[str]:
    """Names the store wherever the environment chose it: clients hide theirs from servers."""
    if location is None and not (os.environ.keys() & {"MEMTROVE_STORE", "XDG_DATA_HOME"}):
        return []
    location = location or default_location()
    if any(secrets.find(location)) or "password=" in location.lower():
        raise InvalidInput(
            "The store's URL holds a password, which would be written into the client's files: "
            "keep it in ~/.pgpass, and leave it out of the URL."
        )
    if "://" not in location:
        location = str(Path(location).expanduser().absolute())
    return ["--store", location]


def _runs_hook(words: list[str]) -> bool:
    by_module = words[1:5] == [*PROGRAM[1:], "hook"]
    return by_module or (words[1:2] == ["hook"] and Path(words[0]).stem == "memtrove")


def _drop_hooks(settings: Settings, events: list[str]) -> None:
    """Take ours out of *events*, and with them each group, event or table that held no others."""
    hooks = settings.get("hooks", {})
    for event in events:
        if any(own_hooks(hooks.get(event, []))):
            hooks[event] = _without_ours(hooks[event])
            if not hooks[event]:
                del hooks[event]
            if not hooks:
                del settings["hooks"]


def _without_ours(entries: list[Any]) -> list[Any]:
    kept = []
    for entry in entries:
        if not any(own_hooks([entry])):
            kept.append(entry)
        elif others := _without_ours(entry.get("hooks", [])):
            kept.append({**entry, "hooks": others})
    return kept
