"""What every verb shares: the global options, the store that they name, and ids."""

import contextlib
import itertools
import os
from typing import Any

import attrs
import click

from memtrove.cli import terminal
from memtrove.errors import InvalidInput, NotFound
from memtrove.model.memory import Memory
from memtrove.store import MemoryStore

_CANDIDATES_SHOWN = 5


@attrs.define
class Invocation:
    """One run of the command. The store is opened when a verb first asks for it."""

    location: str | None = None
    project: str = attrs.Factory(lambda: os.environ.get("MCP_PROJECT") or "default")
    agent: str | None = None
    also_reads: tuple[str, ...] = ()
    allow_projects: tuple[str, ...] = ()
    embedder: str = "auto"
    json: bool = False
    _store: MemoryStore | None = None

    @property
    def store(self) -> MemoryStore:
        if self._store is None:
            self._store = MemoryStore.open(
                self.location,
                project=self.project,
                agent=self.agent,
                also_reads=self.also_reads,
                embedder=None if self.embedder.lower() == "none" else self.embedder,
            )
        return self._store

    def close(self) -> None:
        if self._store is not None:
            self._store.close()

    def report(self, result: object, text: str) -> None:
        """Write *result* for a program, or *text* for a person."""
        if self.json:
            terminal.document(result)
        else:
            terminal.say(text)

    def memory(self, id: str) -> Memory:
        """The memory with this id, even if it is hidden, or the only one whose id starts so."""
        store = self.store
        with contextlib.suppress(NotFound):
            return store.get(id)
        with contextlib.suppress(NotFound):
            return store.history(id)[-1].memory
        starting = itertools.chain(
            store.list(id_prefix=id), store.list(id_prefix=id, forgotten=True)
        )
        ids = sorted({memory.id for memory in itertools.islice(starting, _CANDIDATES_SHOWN)})
        if not ids:
            raise NotFound(f"There is no memory {id!r} in project {store.project!r}: check the id.")
        if len(ids) > 1:
            raise InvalidInput(
                f"Several ids start with {id!r}, among them {', '.join(ids)}: give more of it."
            )
        return self.memory(ids[0])

    def id(self, given: str) -> str:
        return self.memory(given).id


def _keep(context: click.Context, option: click.Parameter, value: Any) -> None:
    """Each level of a command takes the global options, and the last that is given wins."""
    if isinstance(value, tuple):
        value = getattr(context.obj, str(option.name)) + value
    if value is not None and value is not False:
        setattr(context.obj, str(option.name), value)


allow_project = click.option(
    "--allow-project",
    "allow_projects",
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
    ("--project",): {"metavar": "P", "help": 'Default: $MCP_PROJECT, or "default".'},
    ("--agent",): {"metavar": "A", "help": "Act as this agent, and see its private memories."},
    ("--also-read", "also_reads"): {
        "metavar": "P",
        "multiple": True,
        "help": "Read this project too. Repeatable.",
    },
    ("--embedder",): {
        "metavar": "auto|none|NAME",
        "help": "The store's own model (the default), keywords only, or a model's name or folder.",
    },
    ("--json",): {"is_flag": True, "help": "Write one JSON document."},
}


class Verb(click.Command):
    """A command that takes the global options too."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params += [
            click.Option(names, expose_value=False, callback=_keep, **settings)
            for names, settings in _GLOBAL_OPTIONS.items()
        ]


class Group(Verb, click.Group):
    """Verbs under one name."""

    command_class = Verb
