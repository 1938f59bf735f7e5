from datetime import UTC, date, datetime

import pytest

from memtrove import TypePolicy
from memtrove.errors import InvalidInput, NotFound
from tests.looking import everything, ids, kinds, texts

HALF_LIVES = {
    45: "memory message skill instruction task_done",
    180: "fact decision lesson warning open_question path result artifact summary",
    None: "note preference constraint doc directive task",
}


@pytest.mark.parametrize(("days", "types"), HALF_LIVES.items())
def test_each_type_fades_by_its_half_life(store, add, clock, days, types):
    memories = [add(f"a {type}", type=type) for type in types.split()]
    clock.advance(days=days or 3650)
    assert {round(store.strength(m.id), 9) for m in memories} == {0.5 if days else 1}


def test_strength_is_confidence_times_a_decay_that_has_a_floor(store, add, clock):
    memory = add("x", confidence=0.8)
    clock.advance(days=90)
    assert store.strength(memory.id) == pytest.approx(0.2)
    clock.advance(days=9000)
    assert store.strength(memory.id) == pytest.approx(0.04)
    assert ids(store.list()) == [memory.id]


def test_a_year_on_directives_preferences_and_pins_are_at_full_strength(store, add, clock):
    lasting = [add("a", type="directive"), add("b", type="preference"), add("c", pinned=True)]
    clock.advance(days=365)
    assert [store.strength(memory.id) for memory in lasting] == [1, 1, 1]


@pytest.mark.parametrize("mode", ["hybrid", "keyword", "semantic"])
@pytest.mark.parametrize("fresh", [0, 1])
def test_a_faded_memory_ranks_below_an_equally_relevant_fresh_one(store, add, clock, mode, fresh):
    pair = [add("deploy alpha then bravo"), add("deploy bravo then alpha")]
    clock.advance(days=365)
    store.feedback(pair[fresh].id, "used")
    assert ids(store.search("deploy", mode=mode)) == [pair[fresh].id, pair[1 - fresh].id]


def test_a_faded_memory_is_still_first_when_it_is_the_only_answer(store, add, clock):
    answer = add("The wifi password is hunter2", confidence=0.3)
    clock.advance(days=365)
    for text in ("The wifi is slow", "Lunch is at noon", "The build is green"):
        add(text)
    assert ids(store.search("wifi password"))[0] == answer.id


def test_writing_correcting_and_use_confirm_but_being_returned_does_not(store, add, clock):
    matched, corrected, used, returned, patched = (add(f"text {n}") for n in range(5))
    clock.advance(days=45)
    add("text 0")
    store.edit(corrected.id, content="corrected")
    store.feedback(used.id, "used")
    store.context("text 3")
    store.feedback(returned.id, "irrelevant")
    store.edit(patched.id, add_topics="a")
    memories = matched, corrected, used, returned, patched
    assert [store.strength(memory.id) for memory in memories] == [1, 1, 1, 0.5, 0.5]


def test_a_task_starts_to_fade_when_it_is_done(store, task, clock):
    clock.advance(days=400)
    store.edit(task.id, set_status="done")
    clock.advance(days=45)
    assert store.strength(task.id) == 0.5


def test_a_directives_confidence_is_always_one(store, add):
    directive = add("Never push to main", type="directive", confidence=0.2)
    assert directive.confidence == 1
    assert store.edit(directive.id, confidence=0.1).memory.confidence == 1
    assert store.feedback(directive.id, "stale").confidence == 1
    assert store.edit(add("x", confidence=0.2).id, type="directive").memory.confidence == 1


def test_instruction_is_another_spelling_of_skill(store, add):
    assert add("x", type="instruction").type == "skill"
    assert texts(store.list(types="instruction")) == ["x"]


@pytest.mark.parametrize(("type", "remedy"), [("procedure", "skill"), ("recipe", "types=")])
def test_add_refuses_procedures_and_unknown_types(store, type, remedy):
    with pytest.raises(InvalidInput, match=remedy):
        store.add("x", type=type)


def test_added_types_are_known_to_a_handle_that_was_opened_before(
    shared_location, open_store, clock
):
    earlier = open_store(shared_location)
    open_store(shared_location, types={"Recipe": 10, "law": TypePolicy(merges=False)})
    recipe = earlier.add("x", type="recipe").memory
    clock.advance(days=10)
    assert earlier.strength(recipe.id) == 0.5
    assert open_store(shared_location).types["law"] == TypePolicy(None, merges=False)


def test_a_built_in_type_cannot_be_redefined(location, open_store):
    with pytest.raises(InvalidInput, match="built in"):
        open_store(location, types={"fact": 1})


@pytest.mark.parametrize(
    ("given", "end"),
    [
        ({"expires_at": "2025-02-01"}, datetime(2025, 2, 2, tzinfo=UTC)),
        ({"expires_at": date(2025, 2, 1)}, datetime(2025, 2, 2, tzinfo=UTC)),
        ({"expires_at": "2025-02-01T12:00:00+01:00"}, datetime(2025, 2, 1, 11, tzinfo=UTC)),
        ({"ephemeral": True}, datetime(2025, 4, 1, tzinfo=UTC)),
        ({"ephemeral": True, "expires_at": "2026-01-01"}, datetime(2026, 1, 2, tzinfo=UTC)),
    ],
)
def test_an_expired_memory_leaves_search_list_and_context_at_once(store, add, clock, given, end):
    memory = add("code freeze", pinned=True, **given)

    def places():
        searches = [store.search("freeze", mode=mode) for mode in ("keyword", "semantic")]
        return [ids(each) for each in (*searches, store.list(), store.context("freeze").memories)]

    clock.set(end)
    assert places() == 4 * [[]]
    assert store.get(memory.id) == memory
    clock.advance(microseconds=-1)
    assert places() == 4 * [[memory.id]]


def test_never_overrides_ephemeral(add):
    assert add("x", ephemeral=True, expires_at="never").expires_at is None


def test_forget_hides_and_restore_brings_back(store, add):
    memory = add("the plan")
    store.forget(memory.id)
    assert ids(store.list()) == ids(store.search("plan")) == []
    assert ids(store.list(forgotten=True)) == [memory.id]
    for verb in (store.get, store.edit, store.similar, store.strength):
        with pytest.raises(NotFound, match=r"forgotten.*restore"):
            verb(memory.id)
    store.restore(memory.id)
    assert ids(store.search("plan", mode="semantic")) == [memory.id]
    assert kinds(store, memory.id) == ["created", "forgotten", "restored"]


@pytest.mark.parametrize("verb", ["forget", "restore"])
def test_forgetting_or_restoring_again_changes_nothing(store, add, verb):
    memory = getattr(store, verb)(add("x").id)
    before = everything(store)
    assert getattr(store, verb)(memory.id) == memory
    assert everything(store) == before


def test_restore_lifts_an_expiry_that_has_passed(store, add, clock):
    memory = add("x", ephemeral=True)
    clock.advance(days=91)
    assert store.restore(memory.id).expires_at is None
    assert ids(store.list()) == [memory.id]


def test_history_has_every_version_with_its_time_and_agent(store, other, add, clock):
    memory = add("one")
    clock.advance(hours=1)
    other.edit(memory.id, content="two")
    assert [(e.kind, e.at, e.agent, e.memory.content) for e in store.history(memory.id)] == [
        ("created", memory.created_at, "planner", "one"),
        ("edited", clock(), "coder", "two"),
    ]
    assert store.get(memory.id).agent == "planner"


def test_stats_count_what_is_live_expired_and_forgotten(store, add, clock):
    add("a", type="fact")
    add("b", ephemeral=True)
    store.forget(add("c").id)
    clock.advance(days=91)
    stats = store.stats()
    assert (stats.memories, stats.by_type, stats.expired, stats.forgotten) == (1, {"fact": 1}, 1, 1)
