"""Fits memories into a budget of tokens. Nothing here has a store, a clock or any I/O."""

import itertools
import math
from collections.abc import Iterator, Sequence

import attrs

from memtrove.model.memory import Memory
from memtrove.model.results import Context
from memtrove.search import lines
from memtrove.text.snippets import estimate_tokens, snippet

_BEST_HITS = 3
_LONG_ENTRY = 0.2
"""Of the budget. A longer entry stays an excerpt until the others have had their turn."""


@attrs.define(eq=False)
class Bullet:
    """A memory that may go into a context, under a heading."""

    memory: Memory
    heading: str
    label: str
    excerpt: str | None = None

    def wordings(self, longest: float) -> Iterator[str]:
        """The lines that it could have, the fullest first."""
        memory = self.memory
        whole = lines.line(memory, self.label, memory.content)
        if memory.type == "directive":  # half of one could mean its opposite
            yield whole
            return
        if estimate_tokens(whole) <= longest:
            yield whole
        yield lines.line(memory, self.label, self.excerpt or snippet(memory.content, (), str.split))


def pack(
    budget: int,
    directives: Sequence[Bullet],
    pinned: Sequence[Bullet],
    tasks: Sequence[Bullet],
    hits: Sequence[Bullet],
) -> Context:
    """The sections in this order, with as much of each as fits."""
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
    room.admit([*hits, *tasks])
    chosen = [bullet for bullet in (*directives, *pinned, *tasks, *hits) if bullet in room.lines]
    text = "".join(
        heading + "".join(room.lines[bullet] for bullet in bullets)
        for heading, bullets in itertools.groupby(chosen, lambda bullet: bullet.heading)
    ).strip()
    return Context(text, [bullet.memory for bullet in chosen], estimate_tokens(text))


@attrs.define
class _Budget:
    """What is left of the budget, and the lines that have the rest."""

    left: int
    lines: dict[Bullet, str] = attrs.field(factory=dict, init=False)
    _headings: set[str] = attrs.field(factory=set, init=False)

    def admit(
        self, bullets: Sequence[Bullet], *, share: float = 1, longest: float = math.inf
    ) -> None:
        """Give *bullets* a line, or a fuller one, as far as *share* of what is left allows."""
        keep = self.left - int(self.left * share)
        for bullet in bullets:
            heading = 0 if bullet.heading in self._headings else estimate_tokens(bullet.heading)
            had = self.lines.get(bullet, "")
            for line in bullet.wordings(longest):
                cost = heading + estimate_tokens(line) - estimate_tokens(had)
                if len(line) > len(had) and self.left - cost >= keep:
                    self.lines[bullet], self.left = line, self.left - cost
                    self._headings.add(bullet.heading)
                    break
