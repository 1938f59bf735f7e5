from datetime import timedelta

import pytest

from memtrove.errors import InvalidInput, NotFound
from tests.looking import everything, ids, kinds, texts


@pytest.fixture
def chain(add):
    first = add("We host on Heroku", type="decision", topics="hosting")
    second = add("Moved to Fly", type="decision", topics="hosting", supersedes=first.id)
    return first.id, second.id, add("Now it is Hetzner", type="fact", supersedes=[second.id]).id


def test_a_memory_names_its_nearest_successor(store, chain):
    assert [store.get(id).superseded_by for id in chain] == [*chain[1:], None]
    assert [memory.superseded_by for memory in store.list()] == [None, chain[2], chain[1]]
    assert kinds(store, chain[0]) == ["created", "superseded"]


def test_the_latest_successor_ranks_above_without_matching_the_query(store, chain):
    page = store.search("heroku", mode="keyword")
    assert ids(page) == [chain[2], chain[0]]
    assert [hit.succeeded_by for hit in page.hits] == [(), chain[1:]]
    assert page.hits[0].score >= page.hits[1].score


def test_a_successor_counts_toward_the_limit(store, chain):
    page = store.search("heroku", mode="keyword", limit=1)
    assert (ids(page), page.next_offset) == ([chain[2]], 1)


def test_a_successor_obeys_the_filters(store, chain):
    assert ids(store.search("heroku", mode="keyword", types="decision")) == [chain[1], chain[0]]


def test_a_chain_leads_on_through_a_forgotten_link(store, chain):
    store.forget(chain[1])
    assert store.get(chain[0]).superseded_by == chain[2]
    store.forget(chain[2])
    assert store.get(chain[0]).superseded_by is None


def test_an_expired_successor_supersedes_nothing(store, add, clock):
    usual = add("Deploy daily")
    add("Freeze", supersedes=usual.id, ephemeral=True)
    clock.advance(days=91)
    assert store.get(usual.id).superseded_by is None


@pytest.mark.parametrize("link", [0, 1, 2])
def test_a_cycle_is_refused(store, chain, link):
    before = everything(store)
    with pytest.raises(InvalidInput, match="cycle"):
        store.edit(chain[0], supersedes=chain[link])
    with pytest.raises(InvalidInput, match="cycle"):
        store.feedback(chain[link], "stale", replacement=chain[0])
    assert everything(store) == before


def test_superseding_an_unknown_memory_stores_nothing(store, add):
    known = add("known")
    before = everything(store)
    with pytest.raises(NotFound):
        store.add("x", supersedes=[known.id, "unknown"])
    assert everything(store) == before


@pytest.mark.parametrize(
    ("topics", "overruled"),
    [(["git"], True), (["git", "ci"], True), (["git", "docs"], False), ([], False)],
)
def test_a_directive_supersedes_a_skill_whose_topics_it_all_has(store, add, topics, overruled):
    skill = add("Squash before merging", type="skill", topics=topics)
    directive = add("Keep every commit", type="directive", topics=["git", "ci"])
    page = store.search("squash", mode="keyword")
    assert ids(page) == overruled * [directive.id] + [skill.id]
    assert page.hits[-1].succeeded_by == overruled * (directive.id,)
    store.forget(directive.id)
    assert store.get(skill.id).superseded_by is None


def test_a_directive_over_a_skills_successor_ranks_above_both(store, add):
    old = add("Squash by hand")
    new = add("Rebase", type="skill", topics="git", supersedes=old.id)
    directive = add("Keep every commit", type="directive", topics="git")
    page = store.search("squash", mode="keyword")
    assert ids(page) == [directive.id, new.id, old.id]
    assert page.hits[1].succeeded_by == (directive.id,)


@pytest.mark.parametrize("limit", [1, 10])
def test_a_current_memory_never_folds_into_a_superseded_one(store, add, limit):
    old = add("Use tabs")
    add("Spaces from now on", supersedes=old.id)
    again = add("Use tabs", confidence=0.1)
    assert again.id in ids(store.context("tabs").memories)
    hits = [
        hit
        for offset in range(0, 3, limit)
        for hit in store.search("tabs", mode="keyword", limit=limit, offset=offset).hits
    ]
    assert again.id in ids(hits)
    assert all(again.id not in hit.collapsed for hit in hits)


def test_new_text_under_a_key_is_current_whatever_superseded_the_old(store, add):
    keyed = add("Uses vim", key="editor")
    add("Uses emacs", supersedes=keyed.id)
    assert add("Uses vim", key="editor").superseded_by is not None
    current = add("Uses helix", key="editor")
    assert (current.superseded_by, store.get(key="editor")) == (None, current)
    assert store.context("helix").memories[0] == current


def test_stale_feedback_halves_the_confidence(store, add):
    assert store.feedback(add("x").id, "stale").confidence == 0.5


def test_a_replacement_may_be_the_id_of_a_stored_memory(store, add):
    old, new = add("old"), add("new")
    assert store.feedback(old.id, "stale", replacement=new.id).superseded_by == new.id


def test_a_replacement_text_is_filed_where_the_stale_memory_was_and_only_once(store, add):
    filing = {"type": "fact", "topics": ("db",), "domain": "a/b", "metadata": {"user": 7}}
    old = add("The port is 5433", **filing)
    for _ in range(2):
        new = store.get(store.feedback(old.id, "stale", replacement="It is 5434").superseded_by)
    assert {name: getattr(new, name) for name in filing} == filing
    assert ids(store.list()) == [new.id, old.id]


def test_a_replacement_text_takes_over_the_key_and_the_expiry(store, add, clock):
    old = add("The door code is 1234", key="door", expires_at=clock() + timedelta(days=3))
    for _ in range(2):
        stale = store.feedback(old.id, "stale", replacement="The door code is 5678")
    new = store.get(key="door")
    assert (new.id, new.content) == (stale.superseded_by, "The door code is 5678")
    assert (new.expires_at, stale.content) == (old.expires_at, old.content)
    assert add("The door code is 9012", key="door").id == new.id


def test_the_replacement_of_an_expired_memory_is_live(store, add, clock):
    old = add("The door code is 1234", expires_at=clock() + timedelta(days=3))
    clock.advance(days=4)
    store.feedback(old.id, "stale", replacement="The door code is 5678")
    assert [memory.content for memory in store.list()] == ["The door code is 5678"]


def test_a_replacement_goes_only_with_stale(store, add):
    with pytest.raises(InvalidInput, match="replacement"):
        store.feedback(add("x").id, "used", replacement="new text")


def test_a_second_replacement_also_replaces_the_first(store, add):
    old = add("Deploys are on Thursdays", key="deploys")
    for day in ("Tuesdays", "Fridays", "Tuesdays", "Tuesdays"):
        store.feedback(old.id, "stale", replacement=f"Deploys are on {day}")
        assert texts(store.context("deploys").memories) == [f"Deploys are on {day}"]
        assert store.get(key="deploys").content == f"Deploys are on {day}"
    assert store.stats().memories == 4

    latest = add("Deploys are on Mondays", supersedes=old.id)
    assert store.context("deploys").memories == [latest]


def test_a_memory_may_be_split_in_one_call(store, add):
    old = add("Ada has a cat and a dog")
    parts = ["Ada has a cat", "Ada has a dog"]
    store.add_many({"content": part, "supersedes": old.id} for part in parts)
    assert sorted(texts(store.context("Ada").memories)) == parts


def test_replacing_one_part_leaves_what_replaced_several(store, add):
    cat, dog = add("Ada has a cat"), add("Ada has a dog")
    both = add("Ada has a cat and a dog", supersedes=[cat.id, dog.id])
    add("Ada has two cats", supersedes=cat.id)
    assert store.get(both.id).superseded_by is None


def test_replace_takes_any_text_as_text_and_keeps_the_status(store, add, task):
    store.edit(task.id, set_status="blocked")
    for text in ("Postgres", "https://example.com/a", add("Another").id):
        new = store.replace(task.id, text)
        assert (store.get(new.id).content, new.status, new.topics) == (text, "blocked", ("auth",))
    stale = store.feedback(new.id, "stale", replacement="https://example.com/b")
    assert store.get(stale.superseded_by).status == "blocked"


def test_reinstating_frees_only_that_memory(store, add):
    one, other = add("Port 5433"), add("Port 5434")
    new = add("Port 6000", supersedes=[one.id, other.id])
    assert store.edit(one.id, reinstate=True).memory.superseded_by is None
    assert store.get(other.id).superseded_by == new.id


def test_a_purge_names_what_becomes_current_again(store, add):
    first = add("Port 1")
    second = add("Port 2", supersedes=first.id)
    third = add("Port 3", supersedes=second.id)
    assert store.purge(second.id, dry_run=True).revived == ()
    assert store.purge(third.id, dry_run=True).revived == (second.id,)
    store.forget(second.id)
    assert store.purge(third.id).revived == (first.id,)
    skill, rule = (
        add("Use rsync", type="skill", topics="ops"),
        add("No", type="directive", topics="ops"),
    )
    assert store.purge(rule.id).revived == (skill.id,)
