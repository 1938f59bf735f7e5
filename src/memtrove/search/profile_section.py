"""The section of a context that says who the user is. Nothing here has a store or a clock."""

from collections.abc import Sequence
from datetime import tzinfo

import attrs

from memtrove.model.results import Context, Hit
from memtrove.profile import wording
from memtrove.profile.lines import Line, chosen
from memtrove.search import lines
from memtrove.text.snippets import estimate_tokens

HEADING = "## What the user has said about themselves\n"
SHARE = 0.29
"""Of the budget, at most."""


@attrs.frozen
class Section:
    """The lines that got room, in the order in which they were said."""

    lines: Sequence[Line]
    text: str

    @classmethod
    def of(
        cls, profile: Sequence[Line], room: int, prompt: str, hits: Sequence[Hit], zone: tzinfo
    ) -> "Section":
        """All of *profile* if it fits in *room*, so that the text is the same for every prompt."""
        written = {line: _written(line, zone) for line in profile if not line.memory.pinned}
        costs = {line: cost for line, (_, cost) in written.items()}
        room -= estimate_tokens(HEADING) + 1
        taken = list(costs)
        if sum(costs.values()) > room:
            taken = chosen(costs, room, _bearing(taken, prompt, hits))
        return cls(taken, HEADING + "".join(written[line][0] for line in taken) if taken else "")

    @property
    def tokens(self) -> int:
        """With the blank line after it."""
        return estimate_tokens(self.text + "\n") if self.text else 0

    def without_its_own(self, hits: Sequence[Hit]) -> list[Hit]:
        """The hits that say more than the section does."""
        said = {(line.memory.project, line.memory.id, line.shown.text) for line in self.lines}
        return [
            hit
            for hit in hits
            if (hit.memory.project, hit.memory.id, hit.memory.content.strip()) not in said
        ]

    def before(self, rest: Context) -> Context:
        """It stands first, since a provider caches a prompt as far as that stays the same."""
        if not self.lines:
            return rest
        text = f"{self.text}\n{rest.text}".strip()
        memories = [*(line.memory for line in self.lines), *rest.memories]
        once = {(each.project, each.id): each for each in memories}
        return attrs.evolve(
            rest, text=text, memories=list(once.values()), est_tokens=estimate_tokens(text)
        )


def _written(line: Line, zone: tzinfo) -> tuple[str, int]:
    """A line's text and its tokens. What was stored on purpose keeps its id."""
    if zone not in line.written:
        shown, memory = line.shown, line.memory
        day = shown.said_at.astimezone(zone).date()
        if memory.type == "message":
            asked = f' (asked "{shown.question}")' if shown.question else ""
            text = lines.one_line(f"- {day}{asked}: {shown.text}") + "\n"
        else:
            text = lines.line(memory, lines.label(memory, [], []), shown.text)
        line.written[zone] = text, estimate_tokens(text)
    return line.written[zone]


def _bearing(profile: Sequence[Line], prompt: str, hits: Sequence[Hit]) -> dict[Line, float]:
    """How much each line bears on the prompt: by the words they share, or as a part of a hit."""
    asked = wording.stems(prompt[:2_000] + " " + prompt[-2_000:])
    found = {hit.memory.id for hit in hits}
    return {
        line: min(1, 0.6 * len(asked & line.stems) + 0.6 * (line.memory.id in found))
        for line in profile
    }
