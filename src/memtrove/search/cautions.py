"""Reads why a memory in a context may no longer hold, from its history and from other memories."""

import collections
from collections.abc import Iterable, Iterator

from memtrove.engine.labels import By
from memtrove.memories.succession import Succession
from memtrove.model.memory import Event, Memory, happened
from memtrove.model.records import Record
from memtrove.model.results import Hit
from memtrove.model.zones import in_zone
from memtrove.search import lines
from memtrove.search.request import Request


class Cautions:
    """What the labels of one context need to know."""

    def __init__(self, request: Request, hits: list[Hit]) -> None:
        self._request = request
        skills = [hit.memory for hit in hits if hit.succeeded_by and hit.memory.type == "skill"]
        succession = Succession.of(request.handle, map(Record, skills), request.now)
        self.overruled = {skill.id: succession.overruling(skill) for skill in skills}
        self._facts: dict[str, list[tuple[Record, list[Record]]]] = collections.defaultdict(list)
        """By a message's id, the facts that were drawn from it, each with what now replaces it."""

    def read_facts(self, memories: Iterable[Memory]) -> None:
        """Find out what became of the facts of the messages among *memories*."""
        handle, now = self._request.handle, self._request.now
        messages = {(each.project, each.id) for each in memories if each.type == "message"}
        if not messages:
            return
        labels = handle.label(By.SOURCE, *(id for _, id in messages))
        facts = handle.records(handle.visible(labels=labels, hidden=None))
        succession = Succession.of(handle, facts, now, whole=True)
        for record in facts:
            fact = record.memory
            heirs = [r for r in succession.successors(fact) if succession.is_current(r.memory)]
            # A fact that has come back, or was drawn again from the same messages, still holds.
            heirs = [
                heir
                for heir in heirs
                if heir.memory.content != fact.content
                and not (heir.memory.sources and set(heir.memory.sources) <= set(fact.sources))
            ]
            for id in fact.sources if heirs or record.is_live(now) else ():
                if (fact.project, id) in messages:
                    self._facts[id].append((record, heirs))

    def successors(self, message: Memory) -> Iterator[Memory]:
        """What replaces the facts of *message*, as far as the request lets it in."""
        request = self._request
        for _, heirs in self._facts.get(message.id, ()):
            for heir in heirs:
                if heir.number not in request.excluded and request.selection.admits(heir.memory):
                    yield heir.memory

    def label(self, memory: Memory, *, with_history: bool = False) -> str:
        """What stands before its text. Only *with_history* is anything read."""
        notes = []
        if directive := self.overruled.get(memory.id):
            notes.append(f"subordinate to directive {directive.memory.id}")
        facts = self._facts.get(memory.id, ())
        outdated = [
            bool(heirs) or (with_history and lines.is_reported_stale(self._history(fact.memory)))
            for fact, heirs in facts
        ]
        if any(outdated):
            notes.append("outdated" if all(outdated) else "partly outdated")
        later = dict.fromkeys(heir.memory.id for _, heirs in facts for heir in heirs)
        notes += (f"see {id}" for id in later)
        events = self._history(memory) if with_history else []
        return lines.label(memory, events, notes, self._request.zone)

    def _history(self, memory: Memory) -> list[Event]:
        """Its events, if they could change a label. New text confirms, and `stale` costs trust."""
        if memory.version == 1:
            return []
        handle = self._request.handle
        local = in_zone(memory, self._request.zone)
        confirmed_later = local.confirmed_at.date() != happened(local).date()
        doubted = memory.confidence < 1 or memory.type == "directive"
        if not (confirmed_later or doubted):
            return []
        stored = handle.records(handle.visible(ids=[memory.id], hidden=None))
        own = [record for record in stored if record.memory.project == memory.project]
        events = handle.storage.history(own[0]) if own else []
        return [event for event in events if event.memory.version <= memory.version]
