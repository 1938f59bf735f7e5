import pytest

from memtrove import Step
from memtrove.checklist import operate, steps, summary, unchecked
from memtrove.errors import InvalidInput

TASK = "Ship\n- [ ] a\n- [x] b\n- [ ] c\n"


def texts(content):
    return [step.text for step in steps(content)]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("", []),
        ("- [ ] a\n* [x] b\n+ [X] c\n1. [ ] d\n7) [ ] e", ["a", "b", "c", "d", "e"]),
        ("- [ ] a\n  - [ ] b\n\t- [ ] c\n- plain\n    - [ ] d", ["a", "b", "c", "d"]),
        ("> - [ ] a\n> > 1. [ ] b\n- > - [ ] c", ["a", "b", "c"]),
        ("Title\n2. [ ] a", ["a"]),
        ("- [ ] a\r- [ ] b\r\n- [ ] c", ["a", "b", "c"]),
        ("- [ ]\n-\t[ ]\ta  ", ["", "a"]),
        ("- [ ] a\n  wrapped", ["a"]),
        ("[ ] a\n-[ ] b\n- [] c\n- [x](url)\n- [y] d\n- e [ ] f", []),
        ("```\n- [ ] a\n~~~\n- [ ] b\n```\n- [ ] c", ["c"]),
        ("````\n```\n- [ ] a\n````\n- [ ] b", ["b"]),
        ("```not`a fence\n- [ ] a", ["a"]),
        ("- [ ] a\n  ```\n  - [ ] b\n- [ ] c", ["a", "c"]),
        ("Code:\n\n    - [ ] a\n\n-     [ ] b", []),
        ("- [ ] a\n```\n- [ ] b", ["a"]),
        ("- " * 500 + "[ ] deep\n- [ ] after", ["deep", "after"]),
    ],
)
def test_steps_are_the_checkboxes_outside_code(content, expected):
    assert texts(content) == expected


@pytest.mark.parametrize("separator", "\u2028\u2029\x0b\x0c\x1c\x85")
def test_only_cr_and_lf_end_a_line(separator):
    text = f"a{separator}- [ ] b"
    assert texts(f"- [ ] {text}\n- [ ] c") == [text, "c"]
    assert operate(f"- [ ] {text}\n- [ ] c", toggle=[1]) == f"- [ ] {text}\n- [x] c"


def test_unchecked_clears_steps_and_nothing_else():
    rest = "```\n- [x] code\n```\n[x] prose"
    assert unchecked("- [x] a [x]\r\n1. [X] b\n" + rest) == "- [ ] a [x]\r\n1. [ ] b\n" + rest


def test_indices_are_those_before_the_call():
    result = operate(TASK, remove_steps=[0], toggle=[1, 2], edit_step=(2, "C"), add_steps=["d"])
    assert result == "Ship\n- [ ] b\n- [x] C\n- [ ] d\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("*  [X]  old [1]  \r\n  note", "*  [X]  new  \r\n  note"),
        ("- [ ]\n", "- [ ] new\n"),
        ("- [x] x", "- [x] new"),
    ],
)
def test_editing_changes_the_text_alone(before, after):
    assert operate(before, edit_step=(0, "new")) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Ship", "Ship\n- [ ] n"),
        ("Ship\r\n* [x] a\r\n\r\nNotes", "Ship\r\n* [x] a\r\n* [ ] n\r\n\r\nNotes"),
        ("9. [ ] a\n   - [ ] b\n\n     note\n", "9. [ ] a\n   - [ ] b\n\n     note\n10. [ ] n\n"),
        ("- group\n  - [ ] a\n- other", "- group\n  - [ ] a\n  - [ ] n\n- other"),
        ("> - [ ] a\r", "> - [ ] a\r> - [ ] n\r"),
        ("- [ ] a\nNotes", "- [ ] a\n- [ ] n\nNotes"),
        ("Ship\n\n## Summary\nSo far", "Ship\n- [ ] n\n\n## Summary\nSo far"),
        ("- [ ] a\n```\ncode", "- [ ] a\n- [ ] n\n```\ncode"),
        ("~~~~\ncode", "~~~~\ncode\n~~~~\n- [ ] n"),
        ("  ## Summary\nSo far", "-   [ ] n\n\n  ## Summary\nSo far"),
        ("999999999. [ ] a", "999999999. [ ] a\n- [ ] n"),
    ],
)
def test_added_steps_continue_the_checklist(before, after):
    assert operate(before, add_steps=["n"]) == after


def test_a_bare_string_is_one_step(open_store):
    store = open_store("memory://")
    task = store.edit(store.add("Ship", type="task").memory.id, add_steps="tests")
    assert texts(task.memory.content) == ["tests"]


def test_step_text_is_folded_to_one_line():
    hostile, folded = "[x] a\n- [ ] b\r\n\n```\r## Summary", "[x] a - [ ] b ``` ## Summary"
    result = operate(TASK, edit_step=(0, hostile), add_steps=[hostile])
    assert steps(result) == (Step(folded, False), *steps(TASK)[1:], Step(folded, False))
    assert summary(result) is None


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Ship\n- [ ] p\n  - [x] c\n  note", "Ship\n  - [x] c\n  note"),
        ("Ship\n1. [ ] p\n2. [ ] q", "Ship\n2. [ ] q"),
        ("Ship\n\n- [ ] p\n    - [ ] c\n        - [ ] g", "Ship\n\n  - [ ] c\n      - [ ] g"),
        ("- [ ] p\n\t- [ ] c\n- [ ] q", "  - [ ] c\n- [ ] q"),
        ("## Summary\n- point\n- [ ] p\n  - [ ] c", "## Summary\n- point\n- [ ] c"),
        ("> 10. [ ] p\n>     - [ ] c", "> - [ ] c"),
        ("- [ ] p\n  ```\n- [ ] q", "- <!-- -->\n  ```\n- [ ] q"),
    ],
)
def test_removing_a_step_keeps_all_the_others(before, after):
    assert operate(before, remove_steps=[0]) == after
    assert steps(after) == steps(before)[1:]


def test_new_steps_take_the_place_of_removed_ones():
    result = operate("Ship\n* [ ] a\n\nNotes", remove_steps=[0], add_steps=["b"])
    assert result == "Ship\n* [ ] b\n\nNotes"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Ship", None),
        ("## Summary\n\n", None),
        ("## summary ##\r\n\r\none\r\ntwo\r\n\r\n# Next\r\nmore", "one\ntwo"),
        ("## Summary\none\n### Detail\ntwo\n## Next", "one\n### Detail\ntwo"),
        ("## Summary\none\n### Steps\nDo:\n- [ ] a", "one"),
        ("## Summary\none\n- group\n  - [ ] a", "one"),
        ("```\n## Summary\ncode\n```\n> ## Summary\n> quoted\n\n### Summary\nsmall", None),
    ],
)
def test_reading_the_summary(content, expected):
    assert summary(content) == expected


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Ship", "Ship\n\n## Summary\nnew"),
        ("Ship\r\n", "Ship\r\n\r\n## Summary\r\nnew\r\n"),
        ("## Summary\n\nold\n\nolder\n\n## Next\nx", "## Summary\n\nnew\n\n## Next\nx"),
        ("## Summary\nold\n- [ ] a\nafter", "## Summary\nnew\n- [ ] a\nafter"),
        ("## Summary\n- [ ] a", "## Summary\nnew\n- [ ] a"),
        ("```\ncode", "```\ncode\n```\n\n## Summary\nnew"),
    ],
)
def test_setting_the_summary(before, after):
    assert operate(before, set_summary="new") == after


@pytest.mark.parametrize("content", [TASK, "Ship", "Ship\r\n- [ ] a\r\n", "Ship\n\n- [ ] a"])
def test_clearing_undoes_setting(content):
    assert operate(operate(content, set_summary="new"), set_summary="") == content


def test_clearing_keeps_the_steps_below():
    assert operate("Ship\n\n## Summary\nold\n\n- [ ] a", set_summary="") == "Ship\n\n- [ ] a"


@pytest.mark.parametrize(
    "text",
    [
        "Done:\n- one\n  - two\n\n1. three\n> four",
        "Run:\n```sh\n# comment\n- [ ] code\n```",
        "#42 is fixed, see [x] and \\1",
    ],
)
def test_an_ordinary_summary_comes_back_as_given(text):
    assert summary(operate(TASK, set_summary=text)) == text


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("- plain\n- [x] box\n1. [ ] box", "- plain\n\\- [x] box\n1\\. [ ] box"),
        ("## Summary\n# Top", "\\## Summary\n\\# Top"),
        ("Title\n---", "Title\n\\---"),
        ("```\ncode", "\\```\ncode"),
        ("```\n- [ ] box", "\\```\n\\- [ ] box"),
    ],
)
def test_a_summary_cannot_add_or_hide_steps(text, stored):
    result = operate("## Summary\nold\n\n" + TASK.removeprefix("Ship\n"), set_summary=text)
    assert steps(result) == steps(TASK)
    assert summary(result) == stored


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"toggle": [3]}, "toggle: no step 3 .* 0 to 2"),
        ({"toggle": [-1]}, "toggle: no step -1"),
        ({"toggle": [1, 1]}, "toggle names step 1 twice"),
        ({"toggle": [True]}, "toggle .* not bool"),
        ({"toggle": [1.0]}, "toggle .* not float"),
        ({"toggle": "0"}, "toggle .* not str"),
        ({"toggle": b"\0"}, "toggle must be a list"),
        ({"remove_steps": 0}, "remove_steps must be a list"),
        ({"remove_steps": [0, 0]}, "remove_steps names step 0 twice"),
        ({"remove_steps": [0], "toggle": [0]}, "toggle and remove_steps"),
        ({"remove_steps": [0], "edit_step": (0, "a")}, "edit_step and remove_steps"),
        ({"edit_step": (3, "a")}, "edit_step: no step 3"),
        ({"edit_step": (False, "a")}, "edit_step .* not bool"),
        ({"edit_step": (0, " \n")}, "edit_step.* blank"),
        ({"edit_step": "ab"}, "edit_step must be .index, text"),
        ({"add_steps": ["a", "\u3000"]}, "add_steps.* blank"),
        ({"add_steps": [None]}, "add_steps.* must be text"),
        ({"set_summary": 1}, "set_summary must be text"),
    ],
)
def test_bad_arguments_are_refused_by_name(open_store, arguments, message):
    store = open_store("memory://")
    task = store.add(TASK, type="task").memory
    with pytest.raises(InvalidInput, match=message):
        store.edit(task.id, **arguments)
