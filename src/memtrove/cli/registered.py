"""What `setup` keeps of the server that a client has already: where its memories are."""

import os
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from memtrove.cli.invocation import TAKE_A_VALUE, Invocation
from memtrove.cli.serving import serve
from memtrove.clients.setup import Setup, words_of, words_of_server
from memtrove.errors import InvalidInput
from memtrove.screening import secrets


def carry_over(cli: Invocation, setup: Setup) -> None:
    """Fill in what *cli* was not given."""
    old = _invocation(setup.server())

    def portable(value: str | None, option: str) -> str | None:
        """Hooks start in other folders than the server, and no variable is expanded for them."""
        if value is None:
            return None
        is_path = option == "--store" and "://" not in value
        if is_path and setup.root:
            value = os.path.expanduser(value.replace("${workspaceFolder}", "."))  # noqa: PTH111
            value = value if "$" in value else str(setup.root / value)
        is_relative = is_path and not (value.startswith("~") or Path(value).is_absolute())
        if is_relative or "${" in value or "{env:" in value:
            raise InvalidInput(
                f"The server in {setup.client.server_file.path(setup.root)} has {option} "
                f"{secrets.masked(value)}, which hooks cannot follow: give setup the whole one."
            )
        return value

    cli.location = cli.location or portable(old.location, "--store")
    if not (cli.project_from_repo or cli.personal or cli.named_project or cli.user):
        cli.named_project = portable(old.named_project, "--project")
        cli.personal, cli.user = old.personal, old.user
    cli.agent = cli.agent or portable(old.agent, "--agent")
    cli.also_reads = tuple(dict.fromkeys((*old.also_reads, *cli.also_reads)))
    cli.allowed = cli.allowed or old.allowed
    if old.secrets == "refuse":
        cli.secrets = cli.secrets or old.secrets


def _invocation(entry: Mapping[str, Any]) -> Invocation:
    """The options of a server that may be started through uv, Python or a shell."""
    words = words_of_server(entry)
    if words[1:2] in (["-c"], ["-lc"]):
        words = words_of(words[2] if words[2:] else "")
    ours = (
        index
        for index, word in enumerate(words)
        if PureWindowsPath(word).stem == "memtrove" and ["", *words][index] not in TAKE_A_VALUE
    )
    old = Invocation()
    lenient = {"resilient_parsing": True, "ignore_unknown_options": True}
    serve.make_context("serve", words[next(ours, 0) + 1 :], None, obj=old, **lenient)
    variables = entry.get("env", entry.get("environment"))
    if isinstance(variables, dict):
        old.location = old.location or str(variables.get("MEMTROVE_STORE", "")) or None
        if not old.project_from_repo:
            old.named_project = old.named_project or str(variables.get("MCP_PROJECT", "")) or None
    return old
