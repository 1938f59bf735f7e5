"""The pack of memories that goes into a prompt."""

import itertools
import math
from collections.abc import Iterator, Mapping

import attrs

from memtrove.engine.handle import Handle
from memtrove.engine.labels import By
from memtrove.engine.selection import Selection
from memtrove.engine.succession import Succession, current
from memtrove.errors import InvalidInput
from memtrove.model import checks, times
from memtrove.model.memory import Memory
from memtrove.model.records import Record
from memtrove.model.results import Context, Hit, Page
from memtrove.search import lines, pipeline
from memtrove.search.ranking import relevance
from memtrove.search.request import Request
from memtrove.text import small_talk
from memtrove.text.snippets import estimate_tokens, snippet

_MOST_HITS = 24
_BEST_HITS = 3
_SMALLEST_ENTRY = 12
"""Tokens. No more entries are read than could fit at this size."""
_LONG_ENTRY = 0.2
"""Of the budget. A longer entry stays an excerpt until the others have had their turn."""

_MOST_READ = 500_000
"""Characters at each end of a prompt. What lies between them in a longer one is passed over."""
_MOST_EXCLUDED = 10_000


@attrs.define
class _Entry:
    """A memory that may go into the pack, and its line once it has one."""

    memory: Memory
    heading: str
    excerpt: str | None
    label: str
    line: str = ""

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


def context(
    handle: Handle,
    prompt: str,
    *,
    budget: int,
    min_relevance: float | None = None,
    standing: bool = True,
    exclude_thread: str | None = None,
    exclude_ids: object = None,
    filters: Mapping[str, object] | None = None,
) -> Context:
    budget = checks.integer(budget, "budget", least=0)
    request = Request.parse(
        handle,
        _readable(prompt),
        limit=min(_MOST_HITS, handle.limits.results),
        min_relevance=relevance.FLOOR if min_relevance is None else min_relevance,
        filters=filters or {},
    )
    request = attrs.evolve(request, excluded=_excluded(handle, exclude_thread, exclude_ids))
    most = budget // _SMALLEST_ENTRY if checks.flag(standing, "standing") else 0
    text = request.text
    is_idle = small_talk.says_nothing(text) if request.min_relevance else not text.strip()
    page = Page([], 0, None) if is_idle else pipeline.search(request)
    packed = _packed(budget, *_sections(request, page.hits, most))
    return attrs.evolve(packed, embedder_failed=page.embedder_failed)


def _readable(prompt: object) -> str:
    """A prompt is whatever a user typed or pasted, so only a value that is no text is refused."""
    if not isinstance(prompt, str):
        raise InvalidInput(f"query must be text, not {type(prompt).__name__}.")
    if len(prompt) > 2 * _MOST_READ:
        prompt = f"{prompt[:_MOST_READ]}\n{prompt[-_MOST_READ:]}"
    return checks.UNSTORABLE.sub(" ", prompt)


def _excluded(handle: Handle, thread: object, ids: object) -> frozenset[int]:
    """The numbers of the memories that the model has already."""
    wheres = []
    if thread := checks.optional_name(thread, "exclude_thread", handle.limits):
        wheres.append(handle.visible(labels=handle.label(By.THREAD, thread)))
    if ids := checks.identifiers(ids, "exclude_ids", _MOST_EXCLUDED):
        wheres.append(handle.visible(ids=ids))
    return frozenset(card.number for where in wheres for card in handle.storage.cards(where))


def _packed(
    budget: int,
    directives: list[_Entry],
    pinned: list[_Entry],
    tasks: list[_Entry],
    hits: list[_Entry],
) -> Context:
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


def _sections(request: Request, hits: list[Hit], most: int) -> Iterator[list[_Entry]]:
    """Directives, pinned memories, open tasks and hits. A memory is in the first that has it.

    Each of the first three has those that bear on the prompt, and then its *most* newest.
    """
    handle, now = request.handle, request.now
    excerpts = {hit.memory.id: hit.snippet for hit in hits}
    skills = [hit.memory for hit in hits if hit.succeeded_by and hit.memory.type == "skill"]
    succession = Succession.of(handle, map(Record, skills), now)
    overruled = {skill.id: succession.overruling(skill) for skill in skills}
    relevant = [hit.memory for hit in hits if not hit.succeeded_by or overruled.get(hit.memory.id)]

    def standing(selection: Selection) -> list[Memory]:
        where = selection.narrow(handle.visible(live_at=times.micros(now)))
        newest = (r.memory for r in current(handle, where, now) if r.number not in request.excluded)
        return [*filter(selection.admits, relevant), *itertools.islice(newest, most)]

    placed: set[str] = set()
    for title, memories in (
        ("Directives", standing(Selection(types=("directive",)))),
        ("Pinned", standing(Selection(pinned=True))),
        ("Open tasks", standing(Selection(types=("task",)))),
        ("Relevant memories", relevant),
    ):
        fresh = {memory.id: memory for memory in memories if memory.id not in placed}
        placed.update(fresh)
        yield [
            _Entry(
                memory,
                f"\n## {title}\n",
                excerpts.get(id),
                lines.label(handle, memory, overruled.get(id)),
            )
            for id, memory in fresh.items()
        ]
