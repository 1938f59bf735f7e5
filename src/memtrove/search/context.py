"""Reads what may go into a prompt, and has it packed."""

import itertools
from collections.abc import Mapping, Sequence

import attrs

from memtrove.engine.handle import Handle
from memtrove.engine.labels import By
from memtrove.filters.selection import Selection
from memtrove.memories.succession import current
from memtrove.model import checks, times
from memtrove.model.memory import Memory
from memtrove.model.results import Context, Hit, Page
from memtrove.profile.lines import Line
from memtrove.search import pipeline, profile_section
from memtrove.search.cautions import Cautions
from memtrove.search.packing import Bullet, pack
from memtrove.search.prompts import Prompt
from memtrove.search.ranking import relevance
from memtrove.search.request import Request
from memtrove.text import small_talk

_MOST_HITS = 24
_SMALLEST_ENTRY = 12
"""Tokens. No more entries are read than could fit at this size."""

_MOST_READ = 500_000
"""Characters at each end of a prompt. What lies between them in a longer one is passed over."""
_MOST_EXCLUDED = 10_000

_STANDING = {
    "Directives": Selection(types=("directive",)),
    "Pinned": Selection(pinned=True),
    "Open tasks": Selection(types=("task",)),
}


def context(
    handle: Handle,
    prompt: Prompt,
    *,
    budget: int,
    min_relevance: float | None = None,
    standing: bool = True,
    profile: Sequence[Line] = (),
    exclude_thread: str | None = None,
    exclude_ids: object = None,
    filters: Mapping[str, object] | None = None,
) -> Context:
    budget = checks.integer(budget, "budget", least=0)
    request = Request.parse(
        handle,
        _readable(prompt.text),
        limit=min(_MOST_HITS, handle.limits.results),
        min_relevance=relevance.FLOOR if min_relevance is None else min_relevance,
        filters=filters or {},
    )
    left_out = _excluded(handle, exclude_thread, exclude_ids)
    request = attrs.evolve(
        request,
        subjects=tuple(handle.secrets.hide(_readable(each)) for each in prompt.subjects),
        excluded=prompt.given | left_out,
    )
    most = budget // _SMALLEST_ENTRY if checks.flag(standing, "standing") else 0
    text = request.text
    is_idle = small_talk.says_nothing(text) if request.min_relevance else not text.strip()
    page = Page([], 0, None) if is_idle else pipeline.search(request)
    cautions = Cautions(request, page.hits)
    sections = _sections(request, page.hits, cautions, most)
    # The given messages stay in the profile, so that it reads the same at every turn.
    profile = [line for line in profile if line.number not in left_out]
    directives = [each.memory for each in sections[0]]
    about = profile_section.Section.of(profile, budget, directives, request, page.hits)
    sections[-1] = [each for each in sections[-1] if not about.holds(each.memory)]
    budget -= about.tokens
    packed = pack(budget, *sections)
    # A history can lengthen a label, and is read only for a memory that fits without it.
    labels = {each.id: cautions.label(each, with_history=True) for each in packed.memories}
    sections = [[each for each in section if each.memory.id in labels] for section in sections]
    if changed := [b for section in sections for b in section if b.label != labels[b.memory.id]]:
        for bullet in changed:
            bullet.label = labels[bullet.memory.id]
        packed = pack(budget, *sections)
    return attrs.evolve(about.before(packed), embedder_failed=page.embedder_failed)


def _readable(prompt: str) -> str:
    """A prompt is whatever a user typed or pasted, so none is refused."""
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


def _sections(
    request: Request, hits: list[Hit], cautions: Cautions, most: int
) -> list[list[Bullet]]:
    """Directives, pinned memories, open tasks and hits. A memory is in the first that has it.

    Each of the first three has those that bear on the prompt, and then its *most* newest.
    """
    handle, now = request.handle, request.now
    shown = [
        hit.memory for hit in hits if not hit.succeeded_by or cautions.overruled.get(hit.memory.id)
    ]

    def newest(selection: Selection) -> list[Memory]:
        where = selection.narrow(handle.visible(live_at=times.micros(now)))
        found = (r.memory for r in current(handle, where, now) if r.number not in request.excluded)
        return list(itertools.islice(found, most))

    standing = {title: newest(selection) for title, selection in _STANDING.items()}
    cautions.read_facts([*shown, *standing["Pinned"]])
    relevant = [each for memory in shown for each in (*cautions.successors(memory), memory)]
    titled = {
        title: [*filter(selection.admits, relevant), *standing[title]]
        for title, selection in _STANDING.items()
    }
    excerpts = {hit.memory.id: hit.snippet for hit in hits}
    sections: list[list[Bullet]] = []
    placed: set[str] = set()
    for title, memories in (titled | {"Relevant memories": relevant}).items():
        fresh = {memory.id: memory for memory in memories if memory.id not in placed}
        placed.update(fresh)
        sections.append([])
        for id, memory in fresh.items():
            # It may have been stored while secrets were kept, and an excerpt may hold half of one.
            content, label = handle.secrets.hide([memory.content, cautions.label(memory)])
            excerpt = excerpts.get(id) if content == memory.content else None
            hidden = attrs.evolve(memory, content=content)
            sections[-1].append(Bullet(hidden, f"\n## {title}\n", label, excerpt))
    return sections
