"""What a memory has replaced."""

import pytest

from memtrove.errors import NotFound


def test_they_are_the_direct_ones_that_can_be_read(store, add):
    first, second, gone = add("On Heroku"), add("On Render"), add("On a laptop")
    new = add("On Fly", supersedes=[first.id, second.id, gone.id])
    newest = add("On our own rack", supersedes=new.id)
    store.forget(gone.id)
    assert store.predecessors(new.id) == [store.get(second.id), store.get(first.id)]
    assert store.predecessors(newest.id) == [store.get(new.id)]
    assert store.predecessors(first.id) == []


def test_another_agents_private_one_is_left_out(store, other, add):
    hunch = add("Perhaps the cache", visibility="agent")
    fact = add("It was the clock", supersedes=hunch.id)
    assert [each.id for each in store.predecessors(fact.id)] == [hunch.id]
    assert other.predecessors(fact.id) == []
    with pytest.raises(NotFound):
        other.predecessors(hunch.id)


def test_a_directive_has_the_skills_that_it_covers(store, add):
    skill = add("Push straight to main", type="skill", topics="git")
    add("Run the linter first", type="skill", topics="lint")
    directive = add("Always open a pull request", type="directive", topics="git")
    assert [each.id for each in store.predecessors(directive.id)] == [skill.id]
