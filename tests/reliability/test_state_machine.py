"""Every verb, by several projects and agents, against a plain model of who may see what."""

import itertools
from datetime import datetime, timedelta

import attrs
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from memtrove.errors import InvalidInput, NotFound

WORDS = ("amber", "birch", "cedar", "delta")


@attrs.frozen
class Who:
    project: str
    agent: str | None
    also_reads: tuple[str, ...] = ()

    def sees(self, plain):
        readable = plain.project in (self.project, *self.also_reads)
        return readable and plain.owner in (None, self.agent)

    def owns(self, plain):
        return self.sees(plain) and plain.project == self.project


EVERYONE = (
    Who("north", "ann"),
    Who("north", "bob"),
    Who("north", None),
    Who("south", "ann"),
    Who("south", "bob", also_reads=("north",)),
)


@attrs.define
class Plain:
    """A memory as the model knows it."""

    id: str
    project: str
    owner: str | None
    content: str
    topics: set[str] = attrs.Factory(set)
    key: str | None = None
    expires_at: datetime | None = None
    source: str | None = None
    hidden: bool = False
    purged: bool = False


callers = st.sampled_from(EVERYONE)
picks = st.integers(0, 999)
words = st.sampled_from(WORDS)


class Machine(RuleBasedStateMachine):
    """Each run has projects of its own in one store, so earlier runs are further tenants."""

    def __init__(self, store, clock, run):
        super().__init__()
        self.clock, self.prefix, self.serial = clock, f"{run} ", itertools.count()
        self.views = {
            who: store.view(
                project=self.prefix + who.project,
                agent=who.agent,
                also_reads=[self.prefix + name for name in who.also_reads],
            )
            for who in EVERYONE
        }
        self.memories, self.notes, self.signals, self.sessions = [], {}, [], []

    def text(self, word):
        """Never the same twice, so that only `repeat` is matched and nothing is merged."""
        return f"{word} number {next(self.serial)}"

    def note(self, who, memory, content, owner=None, **fields):
        self.memories.append(Plain(memory.id, who.project, owner, content, **fields))

    def stored(self):
        return [plain for plain in self.memories if not plain.purged]

    def is_live(self, plain):
        expired = plain.expires_at and plain.expires_at <= self.clock()
        return not (plain.hidden or plain.purged or expired)

    def live(self, who):
        return {p.id: p for p in self.memories if who.sees(p) and self.is_live(p)}

    def attempt(self, who, pick, call, *, changes=True, hidden=False):
        """Call with any id there ever was. Returns the memory and the result, if that may work."""
        plain, view = self.memories[pick % len(self.memories)], self.views[who]
        if plain.purged or not who.sees(plain) or (plain.hidden and not hidden):
            refusal = NotFound
        elif changes and not who.owns(plain):
            refusal = InvalidInput
        else:
            return plain, call(view, plain.id)
        with pytest.raises(refusal):
            call(view, plain.id)
        return None, None

    @initialize()
    def start(self):
        for who in EVERYONE:
            self.add(who, WORDS[0], private=who.agent == "ann", key=None, days=None)
        self.flush()

    @rule(
        who=callers,
        word=words,
        private=st.booleans(),
        key=st.sampled_from([None, "one", "two"]),
        days=st.sampled_from([None, 1, 3]),
    )
    def add(self, who, word, private, key, days):
        owner, content = who.agent if private else None, self.text(word)
        fields = {"key": key, "expires_at": days and self.clock() + timedelta(days)}
        visibility = "agent" if owner else "project"
        added = self.views[who].add(content, topics=word, visibility=visibility, **fields)
        address = who.project, owner, key
        known = [p for p in self.stored() if key and (p.project, p.owner, p.key) == address]
        assert added.disposition == ("updated" if known else "created")
        for plain in known:
            assert plain.id == added.memory.id
            self.memories.remove(plain)
        self.note(who, added.memory, content, owner, topics={word}, **fields)

    @rule(who=callers, word=words)
    def add_many(self, who, word):
        items = [{"content": self.text(word), "thread": "talk"}, {"content": " "}]
        good, bad = self.views[who].add_many(items)
        assert not bad.ok
        self.note(who, good.data.memory, items[0]["content"])

    @rule(who=callers, word=words, private=st.booleans())
    def repeat(self, who, word, private):
        """The same text is matched within one space, and never across two."""
        owner, content = who.agent if private else None, f"{word} again"
        added = self.views[who].add(content, visibility="agent" if owner else "project")
        twins = [
            plain.id
            for plain in self.live(who).values()
            if (plain.project, plain.owner, plain.content) == (who.project, owner, content)
        ]
        if added.disposition == "matched":
            assert added.memory.id in twins
        else:
            assert all(self.views[who].get(id).superseded_by for id in twins)
            self.note(who, added.memory, content, owner)

    @rule(who=callers, pick=picks, word=words)
    def edit(self, who, pick, word):
        content = self.text(word)
        plain, _ = self.attempt(who, pick, lambda v, id: v.edit(id, content=content, topics=word))
        if plain:
            plain.content, plain.topics = content, {word}

    @rule(who=callers, pick=picks, word=words)
    def report(self, who, pick, word):
        output = self.text(word)
        plain, edited = self.attempt(who, pick, lambda view, id: view.edit(id, output=output))
        if plain:
            self.note(
                who, edited.output, output, plain.owner, topics={*plain.topics}, source=plain.id
            )

    @rule(who=callers, pick=picks, word=words, private=st.booleans())
    def supersede(self, who, pick, word, private):
        owner, content = who.agent if private else None, self.text(word)
        fields = {"content": content, "visibility": "agent" if owner else "project"}
        plain, added = self.attempt(who, pick, lambda view, id: view.add(supersedes=id, **fields))
        if plain:
            self.note(who, added.memory, content, owner)

    @rule(who=callers, pick=picks, verdict=st.sampled_from(["used", "irrelevant", "stale"]))
    def feedback(self, who, pick, verdict):
        self.attempt(who, pick, lambda view, id: view.feedback(id, verdict))

    @rule(who=callers, pick=picks)
    def forget(self, who, pick):
        if plain := self.attempt(who, pick, lambda view, id: view.forget(id), hidden=True)[0]:
            plain.hidden = True

    @rule(who=callers, pick=picks)
    def restore(self, who, pick):
        if plain := self.attempt(who, pick, lambda view, id: view.restore(id), hidden=True)[0]:
            plain.hidden = False
            plain.expires_at = plain.expires_at if self.is_live(plain) else None

    @rule(who=callers, pick=picks)
    def purge(self, who, pick):
        plain, purged = self.attempt(who, pick, lambda view, id: view.purge(id), hidden=True)
        if plain:
            assert purged.complete
            derived = {}
            for each in self.stored():  # in the order made
                if each.project == who.project and each.source in (*purged.erased, *derived):
                    derived[each.id], each.purged = each, True
            assert set(purged.derived) == {id for id, each in derived.items() if who.sees(each)}
            for each in self.memories:
                if each.id in purged.erased:
                    assert each is plain or (who.owns(each) and each.hidden)  # a merged copy
                    each.purged = True

    @rule(who=callers)
    def purge_project(self, who):
        view = self.views[who]
        if who.agent:
            with pytest.raises(InvalidInput):
                view.purge_project(view.project)
            return
        view.purge_project(view.project)
        self.notes.pop(who.project, None)
        self.sessions = [each for each in self.sessions if each[0].project != who.project]
        for plain in self.memories:
            plain.purged |= plain.project == who.project

    @rule(who=callers, pick=picks)
    def look(self, who, pick):
        plain, memory = self.attempt(who, pick, lambda view, id: view.get(id), changes=False)
        assert plain is None or memory.content == plain.content
        self.attempt(who, pick, lambda view, id: view.strength(id), changes=False)
        _, hits = self.attempt(who, pick, lambda view, id: view.similar(id), changes=False)
        assert {hit.memory.id for hit in hits or ()} <= self.live(who).keys()
        _, events = self.attempt(who, pick, lambda v, id: v.history(id), changes=False, hidden=True)
        unseen = {plain.id for plain in self.memories if not who.sees(plain)}
        assert not unseen & {event.detail for event in events or ()}

    @rule(who=callers, pick=picks, word=words)
    def consolidate(self, who, pick, word):
        content = self.text(word)
        plain, summary = self.attempt(
            who, pick, lambda view, id: view.archivist.consolidate(id, content), changes=False
        )
        if plain:
            self.note(who, summary, content, plain.owner, topics={*plain.topics}, source=plain.id)

    @rule(who=callers)
    def tidy(self, who):
        own = {plain.id: plain for plain in self.stored() if who.owns(plain)}
        findings = self.views[who].archivist.audit()
        assert {id for finding in findings for id in finding.memory_ids} <= own.keys()
        assert not {finding.kind for finding in findings} & {"index_drift", "missing_vector"}
        report = self.views[who].archivist.run()
        assert set(report.retired) == {
            id for id, plain in own.items() if not (plain.hidden or self.is_live(plain))
        }
        for kept, *twins in report.merged:  # one was restored after its text was added again
            assert {(own[id].owner, own[id].content) for id in twins} == {
                (own[kept].owner, own[kept].content)
            }
        for id in itertools.chain(report.retired, *(group[1:] for group in report.merged)):
            own[id].hidden = True

    @rule(who=callers, word=words, to=st.sampled_from(["ann", "bob"]))
    def signal(self, who, word, to):
        view, content = self.views[who], f"{self.text(word)}\n- [ ] step"
        task = view.edit(view.add(content, type="task").memory.id, toggle=[0], signal=to).memory
        self.note(who, task, content.replace("[ ]", "[x]"))
        self.signals.append((who.project, to, self.memories[-1]))

    @rule(who=callers, word=words)
    def use_a_session(self, who, word):
        view, content = self.views[who], self.text(word)
        for owner, id in self.sessions:
            if (owner.project, owner.agent) != (who.project, who.agent):
                with pytest.raises(NotFound):
                    view.sessions.get(id)
        session = view.sessions.activate(word)
        assert {memory.id for memory in session.context.memories} <= self.live(who).keys()
        claim = {"session_id": session.id, "scope": session.scope, "type": "fact"}
        self.note(who, view.sessions.remember(content=content, **claim).memory, content)
        session.commit("success")
        self.sessions.append((who, session.id))

    @rule(who=callers, word=words)
    def write_the_working_state(self, who, word):
        self.views[who].working_state.write(word, ttl_days=999)
        self.notes[who.project] = word

    @rule()
    def wait(self):
        self.clock.advance(days=2)

    @rule()
    def flush(self):
        self.views[EVERYONE[0]].flush()

    @rule(who=callers)
    def reindex(self, who):
        if who.agent is None:  # seldom, as it is slow
            self.views[who].reindex()

    @invariant()
    def each_lists_exactly_what_it_may_see(self):
        for who, view in self.views.items():
            live, listed = self.live(who), list(view.list())
            assert {m.id: (m.content, set(m.topics)) for m in listed} == {
                id: (plain.content, plain.topics) for id, plain in live.items()
            }
            assert {memory.superseded_by for memory in listed} <= {None, *live}
            assert {memory.id for memory in view.list(forgotten=True)} == {
                plain.id for plain in self.stored() if who.sees(plain) and plain.hidden
            }
            note = view.working_state.read()
            assert (note and note.content) == self.notes.get(who.project)
            assert [signal.memory_id for signal in view.inbox.list()] == [
                plain.id
                for project, to, plain in self.signals
                if (project, to) == (who.project, who.agent) and self.is_live(plain)
            ]

    @invariant()
    def searches_agree_with_the_model(self):
        word = WORDS[next(self.serial) % len(WORDS)]
        for who, view in self.views.items():
            live = self.live(who)
            by_word = {id for id, plain in live.items() if word in plain.content}
            assert by_word <= reached(view.search(word, mode="keyword", limit=99)) <= live.keys()
            by_topic = {id for id, plain in live.items() if word in plain.topics}
            page = view.search(word, mode="semantic", topics=word, limit=99)
            assert {id for hit in page.hits for id in (hit.memory.id, *hit.collapsed)} == by_topic


def reached(page):
    return {id for hit in page.hits for id in (hit.memory.id, *hit.collapsed, *hit.succeeded_by)}


def test_every_verb_keeps_tenants_apart(store, clock):
    runs = itertools.count()
    briefly = settings(
        max_examples=4,
        stateful_step_count=30,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Machine(store, clock, next(runs)), settings=briefly)
