"""Which projects the tools may read and write.

Sessions belong to the store's own project, so feedback on another project's memory counts each
time, even with a `session_id`.
"""

import contextlib
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Self

import attrs

from memtrove.errors import InvalidInput, NotFound
from memtrove.model import checks
from memtrove.model.memory import Memory
from memtrove.store import MemoryStore

if TYPE_CHECKING:
    from memtrove.clients.team import Team

_SHORTEST_PREFIX = 4
"""For a change. A model that makes up the id "1" must not hit the one memory that starts so."""


@attrs.frozen
class Projects:
    """The store that was given, and a handle on each project that may be written to."""

    store: MemoryStore
    writable: Mapping[str, MemoryStore]
    team: "Team | None" = None
    """The server that has the store's own project instead. See `forwarding`."""

    @classmethod
    def of(
        cls, store: MemoryStore, allowed: str | Iterable[str], team: "Team | None" = None
    ) -> Self:
        names = checks.projects(allowed, "allow_projects")
        others = {n: store.view(project=n, also_reads=()) for n in names if n != store.project}
        return cls(store, {store.project: store, **others}, team)

    def reading(self, project: str | None) -> MemoryStore:
        """A handle on *project* alone, or else on all that the store reads."""
        if project is None:
            return self.store
        readable = dict.fromkeys([*self.writable, *self.store.also_reads])
        if checks.identifier(project, "project") not in readable:
            raise InvalidInput(
                f"project {project!r} cannot be read from here: use {_either(readable)}, "
                "or have the user add it with --also-read (also_reads in Python)."
            )
        return self.store.view(project=project, also_reads=())

    def writing(self, project: str | None) -> MemoryStore:
        if project is None:
            return self.store
        if checks.identifier(project, "project") not in self.writable:
            raise InvalidInput(
                f"project {project!r} cannot be changed from here, only {_either(self.writable)}: "
                "the user can allow it with --allow-project (allow_projects in Python)."
            )
        return self.writable[project]

    def find(self, given: object, field: str = "memory_id", *, to_change: bool = True) -> Memory:
        """The memory with this id, or the only one whose id starts so. It may be forgotten."""
        id = checks.identifier(given, field)
        with contextlib.suppress(NotFound):
            memory = self.store.view(also_reads=[*self.store.also_reads, *self.writable]).find(id)
            if memory.id == id or len(id) >= _SHORTEST_PREFIX or not to_change:
                return memory
        raise NotFound(f"There is no memory {id!r}: find its whole id with memory_search.")

    def find_all(self, given: object, field: str) -> list[Memory]:
        return [
            self.find(id, field) for id in checks.identifiers(given, field, self.store.limits.batch)
        ]

    def changing(self, memory_id: str) -> tuple[MemoryStore, str]:
        """The handle through which this memory can be changed, and its whole id."""
        memory = self.find(memory_id)
        return self.writing(memory.project), memory.id

    def need_agent(self, what: str) -> None:
        if self.store.agent is None:
            raise InvalidInput(
                f"{what} needs an agent's name, and these tools were started without one: "
                "leave it out, or have the user give one with --agent (agent in Python)."
            )


def _either(names: Iterable[str]) -> str:
    return " or ".join(map(repr, names))
