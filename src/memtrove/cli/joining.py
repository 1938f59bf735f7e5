"""The part of `setup` that joins a repository to a team's server, or takes it out again."""

import getpass
import os
import sys
from collections.abc import Callable

import attrs

from memtrove.cli import options
from memtrove.cli.invocation import Invocation
from memtrove.clients import asking, team
from memtrove.clients.setup import Setup
from memtrove.clients.team import Team
from memtrove.errors import InvalidInput
from memtrove.system import repository


@attrs.frozen
class Change:
    """What `setup` says that it will do, and doing it."""

    line: str
    make: Callable[[], None]


def joining(cli: Invocation, job: Setup, url: str | None, *, captures: bool) -> Change | None:
    """Without *url*, a repository stays with the team that it has."""
    old = None if url is not None else Team.of(cli.folder)
    if url is None and old is None and captures:
        raise InvalidInput("--capture-to-server needs a team's server: give --url.")
    if url is None and (old is None or old.captures == captures):
        return None
    address = old.url if old else team.address(url or "")
    if (root := repository.root_of(cli.folder)) is None:
        raise InvalidInput("--url holds for one git repository: run it inside one.")
    if url and "--project-from-repo" not in job.options:
        raise InvalidInput(
            "--url shares the repository's own project, and the token names the team's: "
            "give --project-from-repo, and no other project."
        )

    def make() -> None:
        """A token is kept only if the server takes it. Capture can be stopped while it is away."""
        new = old or Team(url=address, token=_token(), client=None if job.root else job.client.name)
        new = attrs.evolve(new, captures=captures)
        if captures or not old:
            new = attrs.evolve(new, projects=asking.grant_of(new).projects)
        new.save(root, cli.repository_project())

    told = f"Agents in this repository share memories on {address}, which sees your prompts."
    kept = "It also stores what is captured." if captures else "It stores no conversation."
    return Change(f"{told} {kept}", make)


def leaving(cli: Invocation, job: Setup) -> Change | None:
    """This repository's token goes, and any other that came with the set-up that is undone."""
    came_with = () if job.root else team.files_with(job.client.name)
    paths = sorted(filter(None, {team.file_of(cli.folder), *came_with}))

    def make() -> None:
        for path in paths:
            path.unlink(missing_ok=True)

    line = f"The token for a team's server is deleted: {', '.join(map(str, paths))}"
    return Change(line, make) if paths else None


def _token() -> str:
    if token := os.environ.get("MEMTROVE_TOKEN"):
        return token
    if sys.stdin and sys.stdin.isatty():
        return getpass.getpass("The team's token: ")
    return options.standard_input().readline(1000).decode(errors="replace")
