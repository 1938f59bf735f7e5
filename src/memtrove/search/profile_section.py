"""The section of a context that says who the user is."""

from collections.abc import Collection, Sequence
from datetime import tzinfo

import attrs
import numpy as np

from memtrove.model import times
from memtrove.model.memory import Memory
from memtrove.model.records import Vectors
from memtrove.model.results import Context
from memtrove.profile import wording
from memtrove.profile.lines import Line, chosen
from memtrove.search import lines
from memtrove.search.request import Request
from memtrove.text.snippets import estimate_tokens

HEADING = "## What the user has said about themselves\n"
_SHARE = 0.29
"""Of the budget, at most."""
_LABEL = 24
"""The tokens that may stand before a memory's text."""


@attrs.frozen
class Section:
    """The lines that got room, in the order in which they were said."""

    lines: Sequence[Line]
    text: str
    rest: Sequence[Line] = ()
    """Those that got none."""

    @classmethod
    def of(
        cls,
        profile: Sequence[Line],
        budget: int,
        directives: Sequence[Memory],
        request: Request,
        found: Collection[str],
        vector: Vectors | None,
    ) -> "Section":
        """All of *profile* if it fits, so that the text is the same for every prompt.

        It takes a share of *budget*, but none of what the *directives* need. *found* are the ids
        of the best hits, and *vector* is the prompt's.
        """
        if not profile:
            return cls([], "")
        zone = request.zone
        needed = sum(estimate_tokens(each.content) + _LABEL for each in directives)
        room = min(int(budget * _SHARE), budget - needed) - estimate_tokens(HEADING) - 1
        written = {line: _written(line, zone) for line in profile if not line.memory.pinned}
        costs = {line: cost for line, (_, cost) in written.items()}
        taken = list(costs)
        if sum(costs.values()) > room:
            taken = chosen(costs, room, _bearing(taken, request, found, vector))
        text = HEADING + "".join(written[line][0] for line in taken) if taken else ""
        return cls(taken, text, [line for line in costs if line not in taken])

    @property
    def tokens(self) -> int:
        """With the blank line after it."""
        return estimate_tokens(self.text + "\n") if self.text else 0

    def said_in(self, id: str) -> list[str]:
        """What it has of the memory with this id."""
        return [line.shown.text for line in self.lines if line.memory.id == id]

    def holds(self, id: str, passage: str) -> bool:
        """Whether it has all of this passage of a memory already."""
        for text in self.said_in(id):
            passage = passage.replace(text, "")
        return bool(self.said_in(id)) and not any(map(str.isalnum, passage))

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
        day = times.local(shown.said_at, zone).date()
        if memory.type == "message":
            asked = f' (asked "{shown.question}")' if shown.question else ""
            text = lines.one_line(f"- {day}{asked}: {shown.text}") + "\n"
        else:
            text = lines.line(memory, lines.label(memory, [], [], zone), shown.text)
        line.written[zone] = text, estimate_tokens(text)
    return line.written[zone]


def _bearing(
    profile: Sequence[Line], request: Request, found: Collection[str], vector: Vectors | None
) -> dict[Line, float]:
    """How much each line bears on the prompt: by words, as a part of a hit, or by meaning."""
    asked = wording.stems(request.text[:2_000] + " " + request.text[-2_000:])
    nearness = np.zeros(len(profile))
    if vector is not None:
        handle, numbers = request.handle, np.array([line.number for line in profile], np.int64)
        numbers, places = np.unique(numbers, return_inverse=True)
        chunks = handle.core.backend.vector_index.chunks(handle.spaces, numbers, len(vector))
        cosines = np.zeros(len(numbers))
        np.maximum.at(cosines, chunks.owners, chunks.matrix @ vector)
        # Models differ in their cosines, so each line is compared with the others.
        nearness = ((cosines - cosines.mean()) / (3 * cosines.std() + 1e-6)).clip(0)[places]
    return {
        line: min(1, 0.6 * len(asked & line.stems) + 0.3 * (line.memory.id in found) + near)
        for line, near in zip(profile, nearness.tolist(), strict=True)
    }
