"""One project's and one agent's window on a store. Isolation is decided here."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any, Self

import attrs

from memtrove.engine import labels
from memtrove.engine.core import Core
from memtrove.errors import InvalidInput, NotFound, closed_error
from memtrove.model import checks
from memtrove.model.filters import Filter, Space
from memtrove.model.limits import Limits
from memtrove.model.records import Item, Record
from memtrove.model.writes import Write
from memtrove.protocols import Storage
from memtrove.screening.policy import Secrets

_PAGE = 256


@attrs.frozen
class Scope:
    """Whose memories a handle reads and writes."""

    project: str
    agent: str | None
    also_reads: tuple[str, ...]
    secrets: Secrets | None = None
    """What it does with secrets, in place of what the store was opened with."""
    branch: str | None = None
    """Whose working state it uses."""

    @classmethod
    def parse(
        cls,
        project: object,
        agent: object,
        also_reads: object,
        secrets: object = None,
        branch: object = None,
    ) -> Self:
        return cls(
            checks.identifier(project, "project"),
            None if agent is None else checks.identifier(agent, "agent"),
            checks.projects(also_reads, "also_reads"),
            None if secrets is None else checks.choice(secrets, "secrets", Secrets),
            None if branch is None else checks.identifier(branch, "branch"),
        )


class Handle:
    """Reads that cannot reach what the project and agent may not see."""

    def __init__(self, core: Core, scope: Scope) -> None:
        self._core = core
        self.project, self.agent, self.also_reads = scope.project, scope.agent, scope.also_reads
        owners = ("", self.agent) if self.agent else ("",)
        self.projects = tuple(dict.fromkeys((self.project, *self.also_reads)))
        self.spaces = tuple(Space(name, owner) for name in self.projects for owner in owners)
        self.given_secrets = scope.secrets or core.options.secrets
        self.branch = scope.branch
        self.closed = False
        self._checks: list[Callable[[], object]] = []

    def on(self, scope: Scope, check: Callable[[], object] | None = None) -> "Handle":
        """A handle on *scope*, whose first commit rests on our checks and on *check*."""
        other = Handle(self.core, scope)
        other._checks = self._checks if check is None else [*self._checks, check]
        return other

    def commit(self, writes: Sequence[Write]) -> None:
        """A commit fails if what it read has changed, so a check sees the versions it changes."""
        for check in self._checks:
            check()
        self.core.commit(writes)
        self._checks.clear()

    def require_open(self) -> None:
        if self.closed or self._core.closed:
            raise closed_error()

    @property
    def core(self) -> Core:
        self.require_open()
        return self._core

    @property
    def storage(self) -> Storage:
        return self.core.backend.storage

    @property
    def limits(self) -> Limits:
        return self.core.options.limits

    @property
    def secrets(self) -> Secrets:
        return self.given_secrets or Secrets.MASK

    @property
    def secrets_in_copies(self) -> Secrets:
        """For what must come back byte for byte, such as an export: only a given policy holds."""
        return self.given_secrets or Secrets.KEEP

    def now(self) -> datetime:
        return self.core.options.now()

    def visible(self, **conditions: Any) -> Filter:
        """A filter over all that this handle reads."""
        return Filter(spaces=self.spaces, **conditions)

    def own(self, **conditions: Any) -> Filter:
        """A filter over what this handle may change."""
        spaces = [space for space in self.spaces if space.project == self.project]
        return Filter(spaces=spaces, **conditions)

    def whole_project(self) -> Filter:
        """A filter over all that the project holds, hidden or private to any agent."""
        types = labels.group([self.project], labels.By.TYPE, *self.core.settings().policies)
        return Filter(spaces=None, project=self.project, labels=[types], hidden=None)

    def label(self, by: labels.By, *values: str) -> list[list[int]]:
        """The `labels` of a filter for any of *values*."""
        return [labels.group(self.projects, by, *values)]

    def records(
        self, where: Filter, *, before: int | None = None, limit: int | None = None
    ) -> list[Record]:
        """As `Storage.records`. Backends may tell spaces by a hash; this compares the names."""
        found = self.storage.records(where, before=before, limit=limit)
        if where.spaces is None:
            return found
        return [record for record in found if Space.of(record.memory) in where.spaces]

    def pages(self, where: Filter, size: int = _PAGE) -> Iterator[list[Record]]:
        """All matches, newest first, without holding anything open between pages."""
        before = None
        while page := self.records(where, before=before, limit=size):
            yield page
            if len(page) < size:
                return
            before = page[-1].number

    def scan(self, where: Filter) -> Iterator[Record]:
        for page in self.pages(where):
            yield from page

    def find(self, id: object, *, hidden: bool | None = False) -> Record:
        """The record with this id. Imports can give two projects the same one: ours wins."""
        id = checks.identifier(id, "id")
        found = self.nearest_first(self.records(self.visible(ids=[id], hidden=None)))
        for record in found:
            if hidden in (None, record.hidden is not None):
                return record
        if found and (why := found[0].hidden):
            raise NotFound(f"Memory {id!r} was {why}: see its history, or restore it.")
        raise NotFound(f"There is no memory {id!r} in project {self.project!r}: check the id.")

    def find_own(self, id: object, *, hidden: bool | None = False) -> Record:
        """As `find`, for a record that is about to be changed."""
        record = self.find(id, hidden=hidden)
        if (project := record.memory.project) != self.project:
            raise InvalidInput(
                f"Memory {id!r} belongs to project {project!r}, which this handle only reads: "
                f"change it through view(project={project!r})."
            )
        return record

    def nearest_first(self, records: Sequence[Record]) -> list[Record]:
        """Our project before those that we also read, and private before shared."""

        def distance(record: Record) -> tuple[int, bool]:
            space = Space.of(record.memory)
            return self.projects.index(space.project), not space.owner

        return sorted(records, key=distance)

    def item(self, kind: str, key: str = "") -> Item:
        """One of the project's items. If it isn't stored, it has no data and version zero."""
        found = self.storage.items(self.project, kind, key)
        return found[0] if found else Item(self.project, kind, key, {})
