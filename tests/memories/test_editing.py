import subprocess
import sys
from datetime import timedelta

import attrs
import pytest

from memtrove.errors import Conflict, InvalidInput
from tests.looking import everything, ids, texts


def boxes(memory):
    return [(step.text, step.done) for step in memory.steps]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"content": "new"}, {"content": "new"}),
        ({"type": "decision"}, {"type": "decision"}),
        ({"topics": ["C"]}, {"topics": ("c",)}),
        ({"add_topics": ["c", "a"], "remove_topics": "B"}, {"topics": ("a", "c")}),
        ({"macro_topics": "z"}, {"macro_topics": ("z",)}),
        ({"add_macro_topics": "n", "remove_macro_topics": "m"}, {"macro_topics": ("n",)}),
        ({"ref": "A1B2", "artifact": "x.py"}, {"topics": ("a", "b", "a1b2", "x.py")}),
        ({"confidence": 0}, {"confidence": 0}),
        ({"domain": "x/y"}, {"domain": "x/y"}),
        ({"domain": ""}, {"domain": None}),
        ({"pinned": True}, {"pinned": True}),
        ({"metadata": {"other": 2}}, {"metadata": {"other": 2}}),
        ({"metadata": {"n": True}}, {"metadata": {"n": True}}),
        ({"expires_at": "never", "ephemeral": True}, {"expires_at": None}),
        ({"ephemeral": False}, {"expires_at": None}),
    ],
)
def test_an_edit_changes_what_it_names_and_nothing_else(store, add, change, expected):
    old = add(
        "old", topics=["a", "b"], macro_topics="m", domain="d", metadata={"n": 1}, ephemeral=True
    )
    edited = store.edit(old.id, **change)
    assert edited.memory == store.get(old.id) == attrs.evolve(old, version=2, **expected)
    assert edited.output is None


def test_ephemeral_counts_ninety_days_from_the_edit(store, task, clock):
    clock.advance(days=5)
    assert store.edit(task.id, ephemeral=True).memory.expires_at == clock() + timedelta(days=90)


def test_search_follows_an_edit(store, add):
    memory = add("apples", topics="red")
    store.edit(memory.id, content="pears", topics="green")
    assert ids(store.search("apples red", mode="keyword")) == ids(store.list(topics="red")) == []
    assert ids(store.search("pears", mode="keyword", topics="green")) == [memory.id]


def test_an_edit_of_nothing_or_of_order_alone_makes_no_version(store, add, clock):
    memory = add("x\n- [ ] a", type="task", topics=["a", "b"], metadata={"p": 1, "q": 2})
    clock.advance(days=1)
    before = everything(store)
    for change in (
        {},
        {"content": None, "toggle": []},
        {"content": memory.content},
        {"topics": ["B", "a"], "metadata": {"q": 2, "p": 1}},
        {"add_topics": "a", "remove_topics": "absent"},
        {"set_status": "pending", "set_summary": "", "edit_step": (0, "a")},
    ):
        assert store.edit(memory.id, **change).memory == memory
    assert everything(store) == before


def test_exactly_the_edits_that_change_the_passage_embed_again(store, task, embedder):
    def embeds(change):
        embedder.calls.clear()
        store.edit(task.id, **change)
        return bool(embedder.calls)

    same_passage = [
        *({"toggle": [0, 2]}, {"set_status": "done"}, {"type": "task"}, {"ephemeral": True}),
        *({"expires_at": "2030-01-01"}, {"confidence": 0.5}, {"domain": "d"}, {"pinned": True}),
        *({"metadata": {"a": 1}}, {"signal": "coder"}, {"add_topics": "auth"}),
    ]
    new_passage = [
        *({"topics": "a"}, {"add_topics": "b"}, {"remove_topics": "a"}, {"ref": "r"}),
        *({"artifact": "f"}, {"macro_topics": "m"}, {"add_macro_topics": "n"}),
        *({"remove_macro_topics": "m"}, {"set_summary": "s"}, {"set_summary": ""}),
        *({"add_steps": "d"}, {"edit_step": (0, "e")}, {"remove_steps": [0]}, {"content": "c"}),
    ]
    assert list(filter(embeds, same_passage + new_passage)) == new_passage
    assert store.stats().without_vectors == 0


def test_a_new_task_is_pending_and_its_checkboxes_are_its_steps(task):
    assert (task.status, task.summary) == ("pending", None)
    assert boxes(task) == [("callback", False), ("tests", False), ("design", True)]


def test_step_operations_combine_and_use_the_indices_before_the_call(store, task):
    memory = store.edit(
        task.id,
        remove_steps=[0],
        toggle=[1],
        edit_step=(2, "mock-ups"),
        add_steps=["release"],
        set_summary="Nearly there",
        set_status="review",
    ).memory
    assert memory.content == (
        "Ship login\n- [x] tests\n- [x] mock-ups\n- [ ] release\n\n## Summary\nNearly there\n"
    )
    assert (memory.status, memory.summary, memory.version) == ("review", "Nearly there", 2)
    assert store.edit(task.id, set_summary="").memory.summary is None


def test_step_or_summary_text_cannot_add_steps_or_shift_indices(store, task):
    text = "one\n- [ ] two\n## Summary\n```"
    change = {"edit_step": {"index": 0, "text": text}, "add_steps": text, "set_summary": text}
    memory = store.edit(task.id, **change).memory
    assert len(memory.steps) == 4
    assert boxes(memory)[1:3] == boxes(task)[1:]


def test_content_combines_with_a_status_and_topics(store, task):
    memory = store.edit(task.id, content="New\n* [X] a", set_status="blocked", topics="b").memory
    assert (boxes(memory), memory.status, memory.topics) == ([("a", True)], "blocked", ("b",))


def test_the_type_follows_the_status_and_the_status_the_type(store, task):
    for change, expected in (
        ({"set_status": "done"}, ("task_done", "done")),
        ({"set_status": "active"}, ("task", "active")),
        ({"type": "task"}, ("task", "active")),
        ({"type": "task_done"}, ("task_done", "done")),
        ({"type": "task"}, ("task", "pending")),
        ({"type": "result"}, ("result", None)),
        ({"type": "task", "set_status": "review"}, ("task", "review")),
    ):
        memory = store.edit(task.id, **change).memory
        assert (memory.type, memory.status) == expected
        assert len(memory.steps) == (3 if memory.status else 0)


def test_output_makes_a_linked_fact_with_the_tasks_topics(store, task):
    edited = store.edit(task.id, toggle=[0], ref="t-1", output="é" * 1000)
    fact = store.get(edited.output.id)
    assert (fact.type, fact.topics, fact.sources) == ("fact", ("auth", "t-1"), (task.id,))
    assert (fact, fact.content) == (edited.output, "é" * 1000)


def test_the_same_output_again_is_one_fact_linked_to_each_task(store, add, task):
    second = add("Audit", type="task")
    for id in (task.id, task.id, second.id):
        store.edit(id, output="The callback uses PKCE")
    assert [fact.sources for fact in store.list(types="fact")] == [(task.id, second.id)]


def test_an_output_is_not_matched_to_the_text_that_its_edit_replaces(store, add):
    store.edit(add("old", type="fact").id, content="new", output="old")
    assert texts(store.list()) == ["old", "new"]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"toggle": [3]}, "toggle"),
        ({"toggle": [-1]}, "toggle"),
        ({"toggle": [0, 0]}, "twice"),
        ({"remove_steps": [3]}, "remove_steps"),
        ({"edit_step": (3, "x")}, "edit_step"),
        ({"toggle": [1], "remove_steps": [1]}, "both"),
        ({"edit_step": (1, "x"), "remove_steps": [1]}, "both"),
        ({"content": "x", "toggle": [0]}, "combined"),
        ({"content": "x", "set_summary": ""}, "combined"),
        ({"content": "x", "add_steps": ["a"]}, "combined"),
        ({"content": "x", "remove_steps": [0]}, "combined"),
        ({"content": "x", "edit_step": (0, "a")}, "combined"),
        ({"toggle": [0], "output": "x" * 1001}, "output"),
        ({"type": "task", "set_status": "done"}, "contradicts"),
        ({"type": "task_done", "set_status": "active"}, "contradicts"),
        ({"type": "fact", "toggle": [0]}, "works on tasks"),
        ({"type": "procedure"}, "procedure"),
        ({"set_status": "finished"}, "set_status"),
        ({"topics": []}, "empty"),
        ({"remove_topics": "auth"}, "empty"),
        ({"macro_topics": []}, "empty"),
        ({"remove_macro_topics": "m"}, "empty"),
        ({"add_macro_topics": ["n", "o", "p"]}, "macro_topics"),
        ({"add_topics": "a", "remove_topics": "a"}, "both"),
        ({"signal": "coder", "collection": "me"}, "collection"),
        ({"signal": "coder", "collection": "elsewhere"}, "collection"),
        ({"collection": "atlas"}, "signal"),
        ({"togle": [0]}, "did you mean 'toggle'"),
    ],
)
def test_a_refused_edit_leaves_memory_version_and_history(store, other, task, change, named):
    store.edit(task.id, macro_topics="m")
    before = everything(store)
    with pytest.raises(InvalidInput, match=named):
        store.edit(task.id, **{"pinned": True, "output": "A finding"} | change)
    assert everything(store) == before
    assert other.inbox.list() == []


def test_a_stale_if_version_makes_a_retried_toggle_safe(store, task):
    store.edit(task.id, toggle=[0], if_version=1)
    with pytest.raises(Conflict, match="version 2"):
        store.edit(task.id, toggle=[0], if_version=1)
    assert store.get(task.id).steps[0].done


@pytest.mark.parametrize("guard", [{}, {"if_version": 1}])
def test_a_lost_race_is_retried_unless_if_version_was_given(store, other, task, embedder, guard):
    embed = embedder.embed

    def overtaken(texts, *, purpose):
        embedder.embed = embed
        other.edit(task.id, toggle=[0])
        return embed(texts, purpose=purpose)

    embedder.embed = overtaken
    if guard:
        with pytest.raises(Conflict):
            store.edit(task.id, add_steps="more", **guard)
    else:
        store.edit(task.id, add_steps="more")
    steps = store.get(task.id).steps
    assert (steps[0].done, len(steps)) == (True, 3 if guard else 4)


TOGGLER = """
import sys
from memtrove import MemoryStore

location, id, first = sys.argv[1:]
with MemoryStore.open(location, project="atlas", embedder=None) as store:
    print("ready", flush=True)
    sys.stdin.read()
    for index in range(int(first), 40, 2):
        store.edit(id, toggle=[index])
"""


def test_two_processes_toggling_different_steps_both_take_effect(shared_location, open_store):
    store = open_store(shared_location)
    task = store.add("".join(f"- [ ] step {n}\n" for n in range(40)), type="task").memory
    command = [sys.executable, "-c", TOGGLER, shared_location, task.id]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([*command, "0"], **pipes) as even,
        subprocess.Popen([*command, "1"], **pipes) as odd,
    ):
        assert even.stdout.readline().strip() == odd.stdout.readline().strip() == b"ready"
        even.stdin.close()
        odd.stdin.close()
        assert even.wait() == odd.wait() == 0
    memory = store.get(task.id)
    assert ([step.done for step in memory.steps], memory.version) == (40 * [True], 41)


def test_add_steps_is_bounded_by_the_batch_limit(store, task):
    steps = [f"step {n}" for n in range(store.limits.batch + 1)]
    with pytest.raises(InvalidInput, match="add_steps has more than 200"):
        store.edit(task.id, add_steps=steps)
    assert len(store.edit(task.id, add_steps=steps[1:]).memory.steps) == 203
