"""The pack of memories that goes into a prompt."""

import itertools
import math
import re
from collections.abc import Iterator

import attrs

from memtrove.engine.handle import Handle
from memtrove.engine.selection import Selection
from memtrove.engine.succession import current
from memtrove.model import checks, times
from memtrove.model.memory import Memory, happened
from memtrove.model.results import Context
from memtrove.search import pipeline
from memtrove.search.request import Request
from memtrove.text.snippets import estimate_tokens, snippet

_MOST_HITS = 24
_BEST_HITS = 3
_SMALLEST_ENTRY = 12
"""Tokens. No more entries are read than could fit at this size."""
_LONG_ENTRY = 0.2
"""Of the budget. A longer entry stays an excerpt until the others have had their turn."""

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@attrs.define
class _Entry:
    """A memory that may go into the pack, and its line once it has one."""

    memory: Memory
    heading: str
    excerpt: str | None
    line: str = ""

    def wordings(self, longest: float) -> Iterator[str]:
        """The lines that it could have, the fullest first."""
        whole = _line(self.memory, self.memory.content)
        if self.memory.type == "directive":  # half of one could mean its opposite
            yield whole
            return
        if estimate_tokens(whole) <= longest:
            yield whole
        yield _line(self.memory, self.excerpt or snippet(self.memory.content, (), str.split))


@attrs.define
class _Budget:
    """What is left of the budget."""

    left: int
    _headings: set[str] = attrs.field(factory=set, init=False)

    def admit(self, entries: list[_Entry], *, share: float = 1, longest: float = math.inf) -> None:
        """Give *entries* a line, or a fuller one, as far as *share* of what is left allows."""
        keep = self.left - int(self.left * share)
        for entry in entries:
            heading = 0 if entry.heading in self._headings else estimate_tokens(entry.heading)
            for line in entry.wordings(longest):
                cost = heading + estimate_tokens(line) - estimate_tokens(entry.line)
                if len(line) > len(entry.line) and self.left - cost >= keep:
                    entry.line, self.left = line, self.left - cost
                    self._headings.add(entry.heading)
                    break


def context(handle: Handle, query: str, budget: int) -> Context:
    budget = checks.integer(budget, "budget", least=0)
    directives, pinned, tasks, hits = _sections(handle, query, budget // _SMALLEST_ENTRY)
    room, brief = _Budget(budget), budget * _LONG_ENTRY
    # Who gets room, in order. Only directives can crowd out the best hits.
    room.admit(directives)
    room.admit(hits[:_BEST_HITS], share=0.3, longest=brief)
    room.admit(pinned, longest=brief)
    room.admit(pinned)
    room.admit(tasks, share=0.4, longest=brief)
    room.admit(hits[:_BEST_HITS], share=0.5)
    room.admit(hits, longest=brief)
    room.admit(tasks, longest=brief)
    room.admit(hits + tasks)
    chosen = [entry for entry in directives + pinned + tasks + hits if entry.line]
    text = "".join(
        heading + "".join(entry.line for entry in entries)
        for heading, entries in itertools.groupby(chosen, lambda entry: entry.heading)
    ).strip()
    return Context(text, [entry.memory for entry in chosen], estimate_tokens(text))


def _sections(handle: Handle, query: str, most: int) -> Iterator[list[_Entry]]:
    """Directives, pinned memories, open tasks and hits. A memory is in the first that has it."""
    limit, now = min(_MOST_HITS, handle.limits.results), handle.now()
    page = pipeline.search(Request.parse(handle, query, limit=limit, filters={}))
    excerpts = {hit.memory.id: hit.snippet for hit in page.hits}
    relevant = [hit.memory for hit in page.hits if not hit.succeeded_by]

    def standing(selection: Selection) -> list[Memory]:
        """Those that bear on the query first, then the newest."""
        where = selection.narrow(handle.visible(live_at=times.micros(now)))
        newest = itertools.islice(current(handle, where, now), most)
        return [*filter(selection.admits, relevant), *(record.memory for record in newest)]

    placed: set[str] = set()
    for title, memories in (
        ("Directives", standing(Selection(types=("directive",)))),
        ("Pinned", standing(Selection(pinned=True))),
        ("Open tasks", standing(Selection(types=("task",)))),
        ("Relevant memories", relevant),
    ):
        fresh = {memory.id: memory for memory in memories if memory.id not in placed}
        placed.update(fresh)
        yield [_Entry(memory, f"\n## {title}\n", excerpts.get(id)) for id, memory in fresh.items()]


def _line(memory: Memory, text: str) -> str:
    """One line, so that stored text can never start a heading or an entry."""
    kind = f"{memory.type}, {memory.status}" if memory.type == "task" else memory.type
    by = f", by {memory.author}" if memory.author not in (None, memory.agent) else ""
    entry = f"[{memory.id}] ({kind}, {happened(memory).date()}{by}) {text}"
    lines = filter(None, map(str.strip, entry.splitlines()))
    return f"- {_CONTROL.sub('', ' ⏎ '.join(lines))}\n"
