"""Which projects the tools may read and write."""

import contextlib
from collections.abc import Iterable, Mapping
from typing import Self

import attrs

from memtrove.errors import InvalidInput, NotFound
from memtrove.model import checks
from memtrove.store import MemoryStore

_MOST_PROJECTS = 64


@attrs.frozen
class Projects:
    """The store that was given, and a handle on each project that may be written to."""

    store: MemoryStore
    writable: Mapping[str, MemoryStore]

    @classmethod
    def of(cls, store: MemoryStore, allowed: str | Iterable[str]) -> Self:
        names = checks.identifiers(allowed, "allow_projects", _MOST_PROJECTS)
        others = {n: store.view(project=n, also_reads=()) for n in names if n != store.project}
        return cls(store, {store.project: store, **others})

    def reading(self, project: str | None) -> MemoryStore:
        """A handle on *project* alone, or else on all that the store reads."""
        if project is None or project == "":
            return self.store
        readable = dict.fromkeys([*self.writable, *self.store.also_reads])
        if checks.identifier(project, "project") not in readable:
            raise InvalidInput(
                f"project {project!r} cannot be read from here: use {_either(readable)}, "
                "or have the user add it with --also-read (also_reads in Python)."
            )
        return self.store.view(project=project, also_reads=())

    def writing(self, project: str | None) -> MemoryStore:
        if project is None or project == "":
            return self.store
        if checks.identifier(project, "project") not in self.writable:
            raise InvalidInput(
                f"project {project!r} cannot be changed from here, only {_either(self.writable)}: "
                "the user can allow it with --allow-project (allow_projects in Python)."
            )
        return self.writable[project]

    def home(self, memory_id: str) -> str:
        """The project that holds this memory, even a forgotten one."""
        memory_id = checks.identifier(memory_id, "memory_id")
        for store in self.writable.values():
            with contextlib.suppress(NotFound):
                return store.get(memory_id).project
            for memory in store.list(id_prefix=memory_id, forgotten=True):
                if memory.id == memory_id:
                    return memory.project
        raise NotFound(f"There is no memory {memory_id!r}: find its id with memory_search.")

    def changing(self, memory_id: str) -> MemoryStore:
        """The handle through which this memory can be changed."""
        return self.writing(self.home(memory_id))

    def need_agent(self, what: str) -> None:
        if self.store.agent is None:
            raise InvalidInput(
                f"{what} needs an agent's name, and these tools were started without one: "
                "leave it out, or have the user give one with --agent (agent in Python)."
            )


def _either(names: Iterable[str]) -> str:
    return " or ".join(map(repr, names))
