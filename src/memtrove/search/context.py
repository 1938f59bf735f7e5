"""Reads what may go into a prompt, and has it packed.

In the standing sections, memories that bear on the query come first, and then the newest. With
`also_reads`, the project's own hits can have half of the room. A third way of saying one thing gets
room last. A skill that a directive outranks only by its topics is shown when it is a hit.
"""

import itertools
from collections.abc import Mapping, Sequence

import attrs

from memtrove.engine.handle import Handle
from memtrove.engine.labels import By
from memtrove.filters.selection import Selection
from memtrove.memories.succession import current
from memtrove.model import checks, times
from memtrove.model.memory import Memory, happened
from memtrove.model.results import Context
from memtrove.profile.lines import Line
from memtrove.search import lines, profile_section, timeline
from memtrove.search.cautions import Cautions
from memtrove.search.evidence import LEADING, Chosen, Evidence
from memtrove.search.packing import Bullet, pack
from memtrove.search.prompts import Prompt
from memtrove.search.request import Request
from memtrove.text.cues import Need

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
        limit=min(LEADING, handle.limits.results),
        min_relevance=0 if min_relevance is None else min_relevance,
        filters=filters or {},
    )
    current_talk = prompt.given | _excluded(handle, exclude_thread, None)
    request = attrs.evolve(
        request,
        subjects=tuple(handle.secrets.hide(_readable(each)) for each in prompt.subjects),
        excluded=current_talk | _excluded(handle, None, exclude_ids),
    )
    most = budget // _SMALLEST_ENTRY if checks.flag(standing, "standing") else 0
    always = {title: _newest(request, selection, most) for title, selection in _STANDING.items()}
    occasion = timeline.asked(request)
    if timeline.is_all_that_is_asked(request, occasion):
        evidence = Evidence(Need.NOTHING, floor=1, budget=0)
    else:
        evidence = Evidence.find(request, min_relevance, budget)
    # Without the given messages, the profile stays the same while their conversation grows.
    profile = [line for line in profile if line.number not in request.excluded]
    leading = {place.id for place in evidence.leading}
    about = profile_section.Section.of(
        profile, budget, always["Directives"], request, leading, evidence.vector
    )
    chosen = evidence.choose(about)
    if occasion:
        chosen = timeline.added_to(chosen, request, occasion, budget - about.tokens, current_talk)
    cautions = Cautions(request, chosen.hits)
    sections = _sections(request, chosen, cautions, always, about)
    budget -= about.tokens
    packed = pack(budget, *sections)
    # A history can lengthen a label, and is read only for a memory that fits without it.
    labels = {each.id: cautions.label(each, with_history=True) for each in packed.memories}
    sections = [[each for each in section if each.memory.id in labels] for section in sections]
    if changed := [b for section in sections for b in section if b.label != labels[b.memory.id]]:
        for bullet in changed:
            bullet.label = labels[bullet.memory.id]
        packed = pack(budget, *sections)
    return attrs.evolve(about.before(packed), embedder_failed=evidence.embedder_failed)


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


def _newest(request: Request, selection: Selection, most: int) -> list[Memory]:
    handle, now = request.handle, request.now
    where = selection.narrow(handle.visible(live_at=times.micros(now)))
    found = (r.memory for r in current(handle, where, now) if r.number not in request.excluded)
    return list(itertools.islice(found, most))


def _sections(
    request: Request,
    chosen: Chosen,
    cautions: Cautions,
    always: Mapping[str, list[Memory]],
    profile: profile_section.Section,
) -> list[list[Bullet]]:
    """Directives, pinned memories, open tasks and hits. A memory is in the first that has it.

    Each of the first three has those that bear on the prompt, and then what is *always* given.
    """
    shown = [
        hit.memory
        for hit in chosen.hits
        if not hit.succeeded_by or cautions.overruled.get(hit.memory.id)
    ]
    cautions.read_facts([*shown, *always["Pinned"]])
    relevant = [each for memory in shown for each in (*cautions.successors(memory), memory)]
    titled = {
        title: [*filter(selection.admits, relevant), *always[title]]
        for title, selection in _STANDING.items()
    }
    excerpts = {hit.memory.id: hit.snippet for hit in chosen.hits}
    titled["Relevant memories"] = [
        memory
        for memory in relevant
        if not profile.holds(memory.id, excerpts.get(memory.id, memory.content))
    ]
    sections: list[list[Bullet]] = []
    placed: dict[str, Bullet] = {}
    for title, memories in titled.items():
        fresh = {memory.id: memory for memory in memories if memory.id not in placed}
        for id, memory in fresh.items():
            # It may have been stored while secrets were kept, and an excerpt may hold half of one.
            content, label = request.handle.secrets.hide([memory.content, cautions.label(memory)])
            excerpt = excerpts.get(id)
            if excerpt and not all(part.strip() in content for part in excerpt.split("…")):
                excerpt = None
            hidden = attrs.evolve(memory, content=content)
            placed[id] = Bullet(hidden, ((title, f"\n## {title}\n"),), label, excerpt)
        sections.append([placed[id] for id in fresh])
    for bullet in sections[-1]:
        bullet.needs = [placed[id] for id in chosen.newer.get(bullet.memory.id, ()) if id in placed]
    _in_conversations(request, [each for each in sections[-1] if each.memory.type == "message"])
    return sections


def _in_conversations(request: Request, messages: Sequence[Bullet]) -> None:
    """Move *messages* to their own section, with a heading for each day of a conversation."""
    if not messages:
        return
    handle, zone = request.handle, request.zone
    ids = handle.storage.values(handle.visible(ids=[each.memory.id for each in messages]), "id")
    numbers = {id: number for number, id in ids.items()}
    today = lines.day(request.now.astimezone(zone))
    title = f"\n## From earlier conversations\nToday is {today}.\n"
    for bullet in messages:
        memory = bullet.memory
        at = times.local(happened(memory), zone)
        day = (memory.project, memory.thread), f"### {lines.day(at)}\n"
        bullet.headings, bullet.said = ((None, title), day), (at, numbers.get(memory.id, 0))
