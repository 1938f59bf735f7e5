"""The pack of memories that goes into a prompt."""

import itertools
import re
from collections.abc import Iterator
from datetime import datetime

import attrs

from memtrove.model import checks, times
from memtrove.model.criteria import Criteria, Filters, happened
from memtrove.model.memory import Memory
from memtrove.model.results import Context
from memtrove.retrieval.snippets import estimate_tokens, snippet
from memtrove.services import searching
from memtrove.services.handle import Handle
from memtrove.services.succession import current

_MOST_HITS = 24
_SMALLEST_ENTRY = 12
"""Tokens. No more entries are read than could fit at this size."""

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@attrs.frozen
class _Section:
    heading: str
    memories: list[Memory]
    share: float
    """How much of the budget it may use before later sections have had their turn."""


def context(handle: Handle, query: str, budget: int) -> Context:
    budget = checks.integer(budget, "budget", least=0)
    limit = min(_MOST_HITS, handle.limits.results)
    hits = searching.search(
        handle, query, limit=limit, offset=0, mode="hybrid", filters=Filters()
    ).hits
    snippets = {hit.memory.id: hit.snippet for hit in hits}
    relevant = [hit.memory for hit in hits if not hit.succeeded_by]
    now, most = handle.now(), budget // _SMALLEST_ENTRY

    def standing(criteria: Criteria) -> list[Memory]:
        """Those that bear on the query first, then the newest."""
        newest = itertools.islice(_current(handle, criteria, now), most)
        return [*filter(criteria.admits, relevant), *newest]

    sections = [
        _Section("Directives", standing(Criteria(types=("directive",))), 1),
        _Section("Pinned", standing(Criteria(pinned=True)), 1),
        _Section("Open tasks", standing(Criteria(types=("task",))), 0.35),
        _Section("Relevant memories", relevant, 1),
    ]
    return _pack(_without_repeats(sections), snippets, budget)


def _current(handle: Handle, criteria: Criteria, now: datetime) -> Iterator[Memory]:
    where = criteria.narrow(handle.visible(live_at=times.micros(now)))
    return (record.memory for record in current(handle, where, now))


def _without_repeats(sections: list[_Section]) -> list[_Section]:
    """Each memory in the first section that has it."""
    homes: dict[str, tuple[_Section, Memory]] = {}
    for section in sections:
        for memory in section.memories:
            homes.setdefault(memory.id, (section, memory))
    return [
        attrs.evolve(section, memories=[m for home, m in homes.values() if home is section])
        for section in sections
    ]


def _pack(sections: list[_Section], snippets: dict[str, str], budget: int) -> Context:
    chosen: dict[str, dict[str, tuple[Memory, str]]] = {each.heading: {} for each in sections}
    left = budget
    for last_call in (False, True):
        for section in sections:
            entries = chosen[section.heading]
            room = left if last_call else min(left, int(budget * section.share))
            for memory in (m for m in section.memories if m.id not in entries):
                heading = 0 if entries else estimate_tokens(_heading(section.heading))
                if line := _fitting(memory, snippets.get(memory.id), room - heading):
                    entries[memory.id] = memory, line
                    cost = heading + estimate_tokens(line)
                    room, left = room - cost, left - cost
    text = "".join(
        _heading(heading) + "".join(line for _, line in entries.values())
        for heading, entries in chosen.items()
        if entries
    ).strip()
    memories = [memory for entries in chosen.values() for memory, _ in entries.values()]
    return Context(text, memories, estimate_tokens(text))


def _heading(title: str) -> str:
    return f"\n## {title}\n"


def _fitting(memory: Memory, excerpt: str | None, room: int) -> str | None:
    """The whole entry, or else an excerpt. Half a directive could mean its opposite."""
    if estimate_tokens(whole := _entry(memory, memory.content)) <= room:
        return whole
    if memory.type == "directive":
        return None
    part = _entry(memory, excerpt or snippet(memory.content, (), str.split))
    return part if estimate_tokens(part) <= room else None


def _entry(memory: Memory, text: str) -> str:
    """One line, so that stored text can never start a heading or an entry."""
    kind = f"{memory.type}, {memory.status}" if memory.type == "task" else memory.type
    by = f", by {memory.author}" if memory.author not in (None, memory.agent) else ""
    entry = f"[{memory.id}] ({kind}, {happened(memory).date()}{by}) {text}"
    lines = filter(None, map(str.strip, entry.splitlines()))
    return f"- {_CONTROL.sub('', ' ⏎ '.join(lines))}\n"
