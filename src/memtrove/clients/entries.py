"""The lines of the hook's notes, which can be dropped or marked before they are framed."""

import itertools
from collections.abc import Iterable, Iterator
from datetime import tzinfo
from typing import Self

import attrs

from memtrove.model.memory import Memory
from memtrove.model.results import Context
from memtrove.screening import secrets
from memtrove.search import lines
from memtrove.text.snippets import estimate_tokens


@attrs.frozen
class Entry:
    """A line under a heading, and the memory that it gives, if any."""

    heading: str
    line: str
    memory: Memory | None = None

    @classmethod
    def of(cls, heading: str, memory: Memory, zone: tzinfo, text: str | None = None) -> Self:
        """*text* is a part of the content that has been masked. By default, all of it is given."""
        label, text = lines.label(memory, [], [], zone), text or secrets.masked(memory.content)
        return cls(heading, lines.line(memory, label, text).rstrip(), memory)

    def remarking(self, remarks: list[str]) -> Self:
        """With *remarks* at the end of its label."""
        added = lines.one_line("".join(f", {each}" for each in remarks))
        return attrs.evolve(self, line=self.line.replace(") ", f"{added}) ", 1))


def of_context(context: Context) -> Iterator[Entry]:
    heading, memories = "", {f"- [{each.id}": each for each in reversed(context.memories)}
    for line in filter(None, context.text.split("\n")):
        if line.startswith("## "):
            heading = line.removeprefix("## ")
        elif line.startswith("- "):  # Entries may be dropped, so they go without subheadings.
            yield Entry(heading, line, memories.get(line.partition("] (")[0]))


def within(budget: int, entries: Iterable[Entry]) -> list[Entry]:
    """Those of *entries* that fit into *budget* tokens."""
    kept = []
    for entry in entries:
        if (cost := estimate_tokens(entry.line)) <= budget:
            kept.append(entry)
            budget -= cost
    return kept


def text_of(entries: Iterable[Entry]) -> str:
    return "\n\n".join(
        "\n".join([f"## {heading}", *(entry.line for entry in section)])
        for heading, section in itertools.groupby(entries, lambda entry: entry.heading)
    )
