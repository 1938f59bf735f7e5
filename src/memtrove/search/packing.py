"""Fits memories into a budget of tokens. Nothing here has a store, a clock or any I/O."""

import collections
import math
from collections.abc import Iterator, Sequence
from datetime import datetime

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
    """A memory that may go into a context, under its headings."""

    memory: Memory
    headings: tuple[tuple[object, str], ...]
    """The outermost first, each after what tells it from others with the same text."""
    label: str
    excerpt: str | None = None
    said: tuple[datetime, int] | None = None
    """The time and the number of a message that is given in its conversation."""
    needs: Sequence["Bullet"] = ()
    """The later statements without which it is not given."""

    def wordings(self, longest: float) -> Iterator[str]:
        """The lines that it could have, the fullest first."""
        memory = self.memory
        if self.said:
            yield lines.turn(
                memory, self.label, self.excerpt or snippet(memory.content, (), str.split)
            )
            return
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
    chosen = [bullet for bullet in chosen if not bullet.said] + _by_conversation(chosen)
    written: list[str] = []
    headed: set[tuple[object, str]] = set()
    for bullet in chosen:
        written += [heading[1] for heading in bullet.headings if heading not in headed]
        written.append(room.lines[bullet])
        headed.update(bullet.headings)
    text = "".join(written).strip()
    return Context(text, [bullet.memory for bullet in chosen], estimate_tokens(text))


def _by_conversation(bullets: Sequence[Bullet]) -> list[Bullet]:
    """The messages: conversation after conversation, each in the order in which it was said."""
    conversations = collections.defaultdict(list)
    for _, bullet in sorted(((b.said, b) for b in bullets if b.said), key=lambda pair: pair[0]):
        conversations[bullet.memory.project, bullet.memory.thread].append(bullet)
    return [bullet for turns in conversations.values() for bullet in turns]


@attrs.define
class _Budget:
    """What is left of the budget, and the lines that have the rest."""

    left: int
    lines: dict[Bullet, str] = attrs.field(factory=dict, init=False)
    _headings: set[tuple[object, str]] = attrs.field(factory=set, init=False)

    def admit(
        self, bullets: Sequence[Bullet], *, share: float = 1, longest: float = math.inf
    ) -> None:
        """Give *bullets* a line, or a fuller one, as far as *share* of what is left allows."""
        keep = self.left - int(self.left * share)
        for bullet in bullets:
            if not all(newer in self.lines for newer in bullet.needs):
                continue
            heading = sum(estimate_tokens(text) for _, text in {*bullet.headings} - self._headings)
            had = self.lines.get(bullet, "")
            for line in bullet.wordings(longest):
                cost = heading + estimate_tokens(line) - estimate_tokens(had)
                if len(line) > len(had) and self.left - cost >= keep:
                    self.lines[bullet], self.left = line, self.left - cost
                    self._headings.update(bullet.headings)
                    break
