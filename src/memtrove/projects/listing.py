"""Which projects a store holds."""

import collections
from collections.abc import Sequence
from datetime import datetime

import attrs

from memtrove.engine.handle import Handle
from memtrove.model import checks, times, users
from memtrove.model.records import SpaceTotal
from memtrove.model.values import Value


@attrs.frozen(kw_only=True)
class Project(Value):
    """One entry of `projects`."""

    name: str
    """In full, as `view` takes it."""
    memories: int
    """How many are live."""
    last_activity: datetime | None
    """When a live memory was last added or confirmed."""
    user: str | None = None
    """The id, if it is a user's project and its name was not shortened."""
    agents: tuple[str, ...] = ()
    """The agents that keep private memories in it, among those that were counted."""
    private: int = 0
    """How many of `memories` are theirs."""


def projects(handle: Handle, whole_store: bool) -> list[Project]:
    checks.flag(whole_store, "whole_store")
    prefix = "" if whole_store else handle.project
    counted: dict[str, list[SpaceTotal]] = collections.defaultdict(list)
    if not whole_store:
        counted[prefix] = []
    for total in handle.storage.space_totals(prefix, times.micros(handle.now())):
        name, owner = total.space.project, total.space.owner
        if whole_store or name == prefix or name.startswith(f"{prefix}/"):
            counted[name] += [total] if whole_store or owner in ("", handle.agent) else []
    return [_project(name, counted[name]) for name in sorted(counted)]


def _project(name: str, totals: Sequence[SpaceTotal]) -> Project:
    last = max((each.confirmed for each in totals if each.confirmed is not None), default=None)
    return Project(
        name=name,
        memories=sum(each.live for each in totals),
        last_activity=None if last is None else times.from_micros(last),
        private=sum(each.live for each in totals if each.space.owner),
        user=users.user_of(name),
        agents=tuple(sorted(each.space.owner for each in totals if each.space.owner)),
    )
