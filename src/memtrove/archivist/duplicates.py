"""What the archivist merges and promotes. It is decided before anything is written."""

import collections
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime

import attrs

from memtrove.memories import drafts
from memtrove.model.limits import Limits
from memtrove.model.memory import Memory
from memtrove.model.policies import TypePolicy
from memtrove.model.records import Record
from memtrove.text import sameness

PROMOTED_TYPE = "doc"

_PROMOTION_CONFIDENCE = 0.6
_PROMOTION_USES = 3
_PROMOTION_AGENTS = 2


@attrs.frozen
class Duplicates:
    """A group of memories that say the same, oldest first. Most groups have one member."""

    records: tuple[Record, ...]

    @property
    def kept(self) -> Record:
        return self.records[0]

    @property
    def copies(self) -> tuple[Record, ...]:
        return self.records[1:]

    @property
    def deserves_promotion(self) -> bool:
        return (
            self.kept.memory.type == "memory"
            and max(record.memory.confidence for record in self.records) >= _PROMOTION_CONFIDENCE
            and (self._uses >= _PROMOTION_USES or len(self._used_by) >= _PROMOTION_AGENTS)
        )

    def merged(self, now: datetime, limits: Limits) -> Record:
        """The next version of the one that is kept, with all that the copies add to it."""
        record = self.kept
        for copy in self.copies:
            linked = attrs.evolve(copy.memory, sources=(*copy.memory.sources, copy.memory.id))
            record = drafts.merged_with(record, linked, now, limits)
        return attrs.evolve(
            record,
            memory=attrs.evolve(record.memory, version=self.kept.memory.version + 1),
            supersedes=tuple(dict.fromkeys(id for r in self.records for id in r.supersedes)),
            used_by=self._used_by,
            uses=self._uses,
        )

    @property
    def _uses(self) -> int:
        return sum(record.uses for record in self.records)

    @property
    def _used_by(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(agent for record in self.records for agent in record.used_by))


def find_duplicates(
    records: Iterable[Record], policies: Mapping[str, TypePolicy], limits: Limits
) -> list[Duplicates]:
    """Each of *records*, together with those that it is to be merged with. Oldest first."""

    def likeness(memory: Memory) -> object:
        if memory.key or memory.pinned or memory.thread or not policies[memory.type].merges:
            return memory.id
        form = sameness.collapsing_form(memory.content)
        return form, sameness.circumstances(memory), memory.expires_at

    def once_promoted(group: Duplicates) -> object:
        memory = group.kept.memory
        return likeness(
            attrs.evolve(memory, type=PROMOTED_TYPE) if group.deserves_promotion else memory
        )

    alone = (Duplicates((record,)) for record in records)
    groups = _joined(alone, lambda group: likeness(group.kept.memory), limits)
    # Promotion can make a memory the duplicate of a doc, which must not be left for a second run.
    return sorted(_joined(groups, once_promoted, limits), key=lambda group: group.kept.number)


def _joined(
    groups: Iterable[Duplicates], key: Callable[[Duplicates], object], limits: Limits
) -> list[Duplicates]:
    """Groups with one *key* made one, if they are copies and a memory can hold their topics."""
    alike = collections.defaultdict(list)
    for group in groups:
        alike[key(group)].append(group)
    joined = []
    for parts in alike.values():
        records = sorted((r for part in parts for r in part.records), key=lambda r: r.number)
        topics = {
            t for record in records for t in record.memory.topics + record.memory.macro_topics
        }
        texts = (record.memory.content for record in records)
        fit = len(parts) > 1 and len(topics) <= limits.topics and sameness.are_copies(*texts)
        joined += [Duplicates(tuple(records))] if fit else parts
    return joined
