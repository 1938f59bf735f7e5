"""What every verb shares: the global options, the store that they name, and ids."""

import contextlib
import functools
import os
import warnings
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import attrs
import click

from memtrove.cli import terminal
from memtrove.cli.passwords import without_passwords
from memtrove.clients.relay import Attempt
from memtrove.embedders import loading
from memtrove.embedders.model_files import DEFAULT_MODEL
from memtrove.errors import BackendError, MemtroveWarning
from memtrove.model.limits import Limits
from memtrove.projects import captured
from memtrove.projects.personal import PERSONAL

if TYPE_CHECKING:
    from memtrove.store import MemoryStore


@attrs.define
class Invocation:
    """One run of the command. The library is imported when a verb first asks for the store."""

    location: str | None = None
    named_project: str | None = None
    project_from_repo: bool = False
    personal: bool = False
    captured: bool = False
    directory: str = os.curdir
    user: str | None = None
    agent: str | None = None
    also_reads: tuple[str, ...] = ()
    allowed: tuple[str, ...] = ()
    embedder: str = "auto"
    secrets: str | None = None
    defer_embedding: bool = False
    json: bool = False
    owns_process: bool = False
    attempt: Attempt = attrs.Factory(Attempt)
    locations: Sequence[str] = ()
    """Every text that may name a store, and so hold a password."""
    _opened: "MemoryStore | None" = None

    @property
    def follows_repository(self) -> bool:
        return self.project_from_repo and not self.personal and self.named_project is None

    @functools.cached_property
    def project(self) -> str:
        project = self._parent_project()
        if self.user is not None:
            from memtrove.model import users

            project = users.project_of(users.user_name(self.user, Limits()), project)
        return captured.project_of(project) if self.captured else project

    @property
    def allow_projects(self) -> tuple[str, ...]:
        """What the tools may write to as well, and may search by name."""
        if not self.project_from_repo:
            return self.allowed
        return (*self.allowed, PERSONAL, captured.project_of(self.project))

    def _parent_project(self) -> str:
        if self.personal:
            return PERSONAL
        if self.named_project is not None:
            return self.named_project
        if self.project_from_repo:
            return self.repository_project()
        return os.environ.get("MCP_PROJECT") or "default"

    def repository_project(self) -> str:
        """The project of `folder`, whatever the options name."""
        from memtrove.clients import identity

        return identity.project_of(
            self.folder, lambda: [each.name for each in self._open().projects(whole_store=True)]
        )

    @property
    def folder(self) -> Path:
        """Where to look for a repository. A client with no folder open names one that isn't."""
        folder = Path(os.path.expanduser(self.directory))  # noqa: PTH111 (that one can raise)
        if not folder.is_dir():
            message = f"--directory {folder} is not a folder, and so in no repository."
            warnings.warn(message, MemtroveWarning, stacklevel=2)
        return folder

    @functools.cached_property
    def store(self) -> "MemoryStore":
        if not self.follows_repository:
            return self._open()
        from memtrove.system import repository

        project, branch = self.project, repository.branch_of(self.folder)
        return self._open().view(project=project, branch=branch)

    def _open(self) -> "MemoryStore":
        """A repository's project may depend on what the store holds, and so comes later."""
        if self._opened is None:
            from memtrove.store import MemoryStore

            self._opened = MemoryStore.open(
                self.location,
                project="default" if self.follows_repository else self.project,
                agent=self.agent,
                also_reads=self.also_reads,
                embedder=None if self.embedder.lower() == "none" else self.embedder,
                secrets=self.secrets,
                defer_embedding=self.defer_embedding,
            )
        return self._opened

    def in_folder(self, folder: Path) -> Self:
        """The same options and open store, for *folder* as it is now."""
        return attrs.evolve(self, directory=str(folder), opened=self._open())

    def point_to_repository(self, *, wrote: bool = False) -> None:
        """Say so if no project was chosen, and coding agents use another one in this folder."""
        chosen = self.named_project, self.user, os.environ.get("MCP_PROJECT")
        if self.json or self.project_from_repo or self.personal or any(chosen):
            return
        from memtrove.clients import identity

        with contextlib.suppress(BackendError):  # The verb itself has no need of git.
            if wrote and not identity.is_recorded(self.folder):
                return
            own = self.store.view(project=identity.project_of(self.folder), also_reads=())
            if own.project != self.project and (wrote or any(p.memories for p in own.projects())):
                terminal.note(
                    f"That was the project {self.project}. For the memories of this folder "
                    f"({own.project}), add --project-from-repo."
                )

    def refuse_narrowing(self, reach: str) -> None:
        """Stop a verb that would go beyond the part of a project that the options choose."""
        for option, given in ("--user", self.user is not None), ("--captured", self.captured):
            if given:
                raise click.UsageError(f"{option} does not apply here: {reach}.")

    def expect_search(self) -> None:
        """Load the model on another core, while the library is imported and the store opened.

        Which model `auto` means is known only then, and nearly always it is the default one.
        """
        if self.owns_process and self.embedder.lower() != "none":
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Idle, they spin on that core.
            loading.begin(DEFAULT_MODEL if self.embedder == "auto" else self.embedder)

    def use_repository(self) -> None:
        """Take the project from the repository. The personal scope comes with it."""
        self.project_from_repo = True
        self.also_reads += (PERSONAL,)

    def close(self) -> None:
        if self._opened is not None:
            self._opened.close()

    def report(self, result: object, text: str) -> None:
        """Write *result* for a program, or *text* for a person."""
        if self.json:
            terminal.document(result)
        else:
            terminal.say(text)
            if masked := getattr(result, "masked", ()):
                terminal.note(f"Masked: {', '.join(masked)}. To store it, add --secrets keep.")

    def table(
        self, result: object, headers: list[str], rows: Iterable[Sequence[object]], empty: str = ""
    ) -> None:
        """Write *result* for a program, or for a person *rows*, or else the note *empty*."""
        if self.json:
            terminal.document(result)
        else:
            terminal.table(headers, (list(map(self.local, row)) for row in rows), empty=empty)

    def local(self, value: object) -> object:
        """A time in the project's zone, and a calendar day as a date. All else stays as it is."""
        from memtrove.model import times

        if not isinstance(value, datetime):
            return value
        return value.date() if times.is_day(value) else times.local(value, self.store.timezone())

    def day(self, moment: datetime) -> date:
        """The day on which *moment* falls in the project's zone."""
        from memtrove.model import times

        return times.local(moment, self.store.timezone()).date()

    def log(self, message: object) -> None:
        """Leave a failure of the hook for `doctor`."""
        from memtrove.clients import state

        state.log_failure(without_passwords(str(message), self.locations))

    def id(self, given: str) -> str:
        """The whole id that *given* is the start of."""
        return self.store.find(given).id


def _keep(context: click.Context, option: click.Parameter, value: Any) -> None:
    """Each level of a command takes the global options, and the last that is given wins."""
    if isinstance(value, tuple):
        value = getattr(context.obj, str(option.name)) + value
    if value is not None and value is not False:
        setattr(context.obj, str(option.name), value)
    if option.name == "project_from_repo" and value:
        context.obj.use_repository()


allow_project = click.option(
    "--allow-project",
    "allowed",
    metavar="P",
    multiple=True,
    expose_value=False,
    callback=_keep,
    help="Let the tools of `serve` write to this project too. Repeatable.",
)

_GLOBAL_OPTIONS: dict[tuple[str, ...], dict[str, Any]] = {
    ("--store", "location"): {
        "metavar": "LOCATION",
        "help": "A folder or a database URL. Default: $MEMTROVE_STORE, or your data folder.",
    },
    ("--project", "named_project"): {
        "metavar": "P",
        "help": 'Default: $MCP_PROJECT, or "default".',
    },
    ("--project-from-repo",): {
        "is_flag": True,
        "help": "Take the project from the git repository, and read the personal scope too.",
    },
    ("--directory",): {"metavar": "FOLDER", "help": "Look for the repository here."},
    ("--personal",): {
        "is_flag": True,
        "help": "Work on the personal scope, which every repository reads.",
    },
    ("--user",): {"metavar": "ID", "help": "Work on this user's project, PROJECT/users/ID."},
    ("--captured",): {
        "is_flag": True,
        "help": "Work on the conversations that hooks captured for the project.",
    },
    ("--agent",): {"metavar": "A", "help": "Act as this agent, and see its private memories."},
    ("--also-read", "also_reads"): {
        "metavar": "P",
        "multiple": True,
        "help": "Read this project too. Repeatable.",
    },
    ("--embedder",): {
        "metavar": "auto|none|multilingual|NAME",
        "help": "The store's own model (the default), keywords only, or a model's name or folder.",
    },
    ("--defer-embedding",): {
        "is_flag": True,
        "help": "Write without waiting for the model. The vectors are made later.",
    },
    ("--secrets",): {
        "type": click.Choice(["keep", "mask", "refuse"]),
        "help": "What to do with tokens, keys and passwords in what is stored. Default: mask.",
    },
    ("--json",): {"is_flag": True, "help": "Write one JSON document."},
}


_SHARED = [
    click.Option(names, expose_value=False, callback=_keep, **settings)
    for names, settings in _GLOBAL_OPTIONS.items()
]
TAKE_A_VALUE = {names[0] for names, each in _GLOBAL_OPTIONS.items() if not each.get("is_flag")}


def free_words(args: Sequence[str]) -> list[str]:
    """The words that are neither a global option with a value, nor that value."""
    pairs = zip(["", *args], args, strict=False)
    return [word for last, word in pairs if TAKE_A_VALUE.isdisjoint((last, word))]


class Verb(click.Command):
    """A command that takes the global options too. Its function gets the `Invocation` first."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs["callback"] = click.pass_obj(kwargs["callback"])
        super().__init__(*args, **kwargs)
        self.params += _SHARED


class Group(Verb, click.Group):
    """Verbs under one name."""

    command_class = Verb
    group_class = type


@click.group(cls=Group, context_settings={"help_option_names": ["-h", "--help"]})
@allow_project
@click.version_option(package_name="memtrove", message="%(package)s %(version)s")
def memtrove(_: Invocation) -> None:
    """Long-term memory for AI agents.

    These options go before or after the verb. An ID may be cut to any unique start, and - in
    place of a text reads standard input.
    """
