"""The filters of `search` and `list`: as labels for a backend, and as an exact test."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import UTC, datetime, tzinfo
from typing import Any, Self, TypedDict

import attrs

from memtrove.engine import labels, timezones
from memtrove.engine.handle import Handle
from memtrove.engine.labels import By
from memtrove.errors import InvalidInput
from memtrove.filters import conditions
from memtrove.filters.conditions import Condition
from memtrove.model import checks, policies, times
from memtrove.model.filters import Filter
from memtrove.model.memory import Memory, happened
from memtrove.text import entities


class Filters(TypedDict, total=False):
    """The keyword arguments that `list`, `search` and `context` share. `None` keeps all."""

    types: str | Iterable[str] | None
    """Keep memories of any of these types."""
    topics: str | Iterable[str] | None
    """Keep those that have all of these topics."""
    domain: str | None
    """Keep those at or below this path."""
    entity: str | None
    """Keep those that name this person, place, product, file or identifier."""
    author: str | None
    thread: str | None
    since: times.When | None
    """Keep those that happened at this time or later."""
    until: times.When | None
    """Keep those that happened at this time or earlier."""
    metadata: Mapping[str, Any] | None
    """Keep those whose metadata holds these values."""
    where: Mapping[str, Any] | None
    """Keep those whose metadata passes comparisons, as in `{"price": {"$gte": 5}}`."""
    pinned: bool | None
    """Keep only those that are pinned, or only those that are not."""
    as_of: times.When | None
    """Read the store as it was at this time, or at the end of this day."""


@attrs.frozen(kw_only=True)
class Selection:
    """What a caller asks of the memories to be returned."""

    types: tuple[str, ...] = ()
    topics: tuple[str, ...] = ()
    domain: str | None = None
    anchored: bool = True
    """Whether a memory's domain must start with `domain`, or may hold it anywhere."""
    entity: entities.Key | None = None
    author: str | None = None
    thread: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    zone: tzinfo = UTC
    """A memory of a calendar day happened when that day began here."""
    metadata: Mapping[str, Any] = attrs.Factory(dict)
    conditions: tuple[Condition, ...] = ()
    pinned: bool | None = None

    @classmethod
    def parse(cls, handle: Handle, given: Mapping[str, object], among: Filter) -> Self:
        """Check the filters that a caller has *given*, by name.

        A domain that starts no path *among* the memories may stand anywhere in one.
        """
        checks.arguments(given, "This call", known=Filters.__annotations__)
        limits = handle.limits
        types = checks.several(given.get("types"), "types", limits.batch)
        known = handle.core.settings().policies if types else {}
        since, until, pinned = map(given.get, ("since", "until", "pinned"))
        zone = UTC if since is None and until is None else timezones.of(handle)
        selection = cls(
            types=tuple(policies.known_type(name, known, "types") for name in types),
            topics=checks.topics(given.get("topics"), "topics", limits),
            domain=checks.domain(given.get("domain"), limits),
            entity=_entity(given.get("entity")),
            author=checks.optional_name(given.get("author"), "author", limits),
            thread=checks.optional_name(given.get("thread"), "thread", limits),
            since=None if since is None else times.first_moment(since, "since", zone),
            until=None if until is None else times.last_moment(until, "until", zone),
            zone=zone,
            metadata=checks.metadata(given.get("metadata"), limits),
            conditions=conditions.parse(given.get("where"), limits),
            pinned=None if pinned is None else checks.flag(pinned, "pinned"),
        )
        if selection.domain is None:
            return selection
        starts = handle.records(cls(domain=selection.domain).narrow(among), limit=1)
        return attrs.evolve(selection, anchored=bool(starts))

    def narrow(self, where: Filter) -> Filter:
        """*where* with these conditions added. It may let through some that `admits` refuses."""
        projects = {space.project for space in where.spaces or ()}
        since, until = times.bounds(self.since, self.until, self.zone)
        return attrs.evolve(
            where,
            labels=[set(labels.group(projects, by, *values)) for by, values in self._groups()],
            since=since,
            until=until,
        )

    def admits(self, memory: Memory) -> bool:
        return (
            (not self.types or memory.type in self.types)
            and all(topic in memory.topics + memory.macro_topics for topic in self.topics)
            and self.author in (None, memory.author)
            and self.thread in (None, memory.thread)
            and self.pinned in (None, memory.pinned)
            and (self.since is None or times.local(happened(memory), self.zone) >= self.since)
            and (self.until is None or times.local(happened(memory), self.zone) <= self.until)
            and self._covers(memory.domain)
            and _holds(memory.metadata, self.metadata)
            and all(each.holds(memory.metadata) for each in self.conditions)
            and (self.entity is None or entities.is_named(self.entity, memory))
        )

    def _covers(self, domain: str | None) -> bool:
        if self.domain is None:
            return True
        at = f"/{domain or ''}/".casefold().find(f"/{self.domain}/".casefold())
        return at == 0 if self.anchored else at >= 0

    def _groups(self) -> Iterator[tuple[By, Collection[str]]]:
        """The conditions, with those that tend to be rare first."""
        if self.pinned:
            yield By.PINNED, [""]
        if self.thread is not None:
            yield By.THREAD, [self.thread]
        for word in (self.entity or ())[:_MOST_GROUPS]:
            yield By.ENTITY, [word, labels.MANY_ENTITIES]
        if self.domain is not None and self.anchored:
            yield By.DOMAIN, [self.domain.casefold()]
        elif self.domain is not None:
            rarest = labels.segments(self.domain)[::-1][:_MOST_GROUPS]
            yield from ((By.SEGMENT, [segment]) for segment in rarest)
        for leaf in itertools.islice(labels.leaves(self.metadata), _MOST_GROUPS):
            yield By.METADATA, [leaf, labels.MUCH_METADATA]
        for condition in self.conditions[:_MOST_GROUPS]:
            if (leaves := condition.leaves()) is not None:
                yield By.METADATA, [*leaves, labels.MUCH_METADATA]
        yield from ((By.TOPIC, [topic]) for topic in self.topics[:_MOST_GROUPS])
        if self.author is not None:
            yield By.AUTHOR, [self.author]
        if self.types:
            yield By.TYPE, self.types


_MOST_GROUPS = 16


def _entity(name: object) -> entities.Key | None:
    if name is None:
        return None
    key = entities.key(checks.text(name, "entity", entities.LONGEST))
    if not key:
        raise InvalidInput("entity has no word in it: give a name, as entities() lists them.")
    return key


def _holds(actual: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    """Whether *actual* has all of *wanted*. Objects match in part, other values whole."""
    for key, value in wanted.items():
        if key not in actual:
            return False
        if isinstance(value, dict):
            if not (isinstance(actual[key], dict) and _holds(actual[key], value)):
                return False
        elif list(labels.leaves({key: value})) != list(labels.leaves({key: actual[key]})):
            return False
    return True
