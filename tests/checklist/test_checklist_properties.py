"""Random Markdown: against a model that built it, against a real parser, and as plain noise."""

import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from memtrove import Step
from memtrove.checklist import operate, steps, summary, unchecked
from memtrove.checklist.outline import outline, split_lines

FILLERS = [
    ["Prose with [x] and\u2028- [ ] a separator"],
    ["## Notes"],
    ["```md", "- [ ] fenced", "## Summary", "```"],
    ["~~~", "```", "1. [x] fenced", "~~~"],
    ["Code:", "", "    - [ ] indented"],
    ["- plain", "- bullets"],
]
HOSTILE = ["word", "\n", "\r\n", "\r", "- [ ] x", "1. [x] y", "## Summary", "```", "---", "> ", " "]
hostile_text = st.lists(st.sampled_from(HOSTILE), min_size=1).map("".join).filter(str.strip)


@st.composite
def documents(draw):
    """Lines, each with the step that it was written to be, if any."""
    lines = [("Title", None)]
    for _ in range(draw(st.integers(1, 5))):
        lines += [("", None), *((text, None) for text in draw(st.sampled_from(FILLERS)))]
        lines.append(("", None))
        quote, indents = draw(st.sampled_from(["", "", "> "])), [0]
        for _ in range(draw(st.integers(0, 5))):
            del indents[draw(st.integers(1, len(indents))) :]
            marker = draw(st.sampled_from(["- ", "* ", "+   ", "1. ", "12) "]))
            mark, text = draw(st.sampled_from(" xX")), f"step {len(lines)}"
            line = f"{quote}{' ' * indents[-1]}{marker}[{mark}] {text}"
            lines.append((line, Step(text, mark != " ")))
            indents.append(indents[-1] + len(marker))
    if draw(st.booleans()):
        lines += [("```", None), ("- [ ] never closed", None)]
    eol = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    lines = [(text + eol, step) for text, step in lines]
    if draw(st.booleans()):
        lines[-1] = (lines[-1][0].removesuffix(eol), lines[-1][1])
    return lines, eol


def folded(text):
    return " ".join(part.strip() for part in re.split("[\r\n]", text) if part.strip())


def is_subsequence(few, many):
    rest = iter(many)
    return all(item in rest for item in few)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(documents(), st.data())
def test_operations_agree_with_a_model_and_leave_other_bytes_alone(document, data):
    lines, eol = document
    content = "".join(text for text, _ in lines)
    model = [step for _, step in lines if step]
    assert list(steps(content)) == model

    fates = [data.draw(st.sampled_from(["keep", "toggle", "remove"])) for _ in model]
    kept = [index for index, fate in enumerate(fates) if fate != "remove"]
    edit = data.draw(st.none() | st.tuples(st.sampled_from(kept), hostile_text)) if kept else None
    added = data.draw(st.lists(hostile_text, max_size=2))
    new_summary = data.draw(st.none() | hostile_text)
    result = operate(
        content,
        toggle=[index for index, fate in enumerate(fates) if fate == "toggle"],
        remove_steps=[index for index, fate in enumerate(fates) if fate == "remove"],
        edit_step=edit,
        add_steps=added,
        set_summary=new_summary,
    )

    expected, expected_lines = [], []
    for line, step in lines:
        if step:
            index = model.index(step)
            if fates[index] == "remove":
                continue
            done = step.done != (fates[index] == "toggle")
            text = folded(edit[1]) if edit and edit[0] == index else step.text
            if done != step.done:
                line = re.sub(r"\[.\]", "[x]" if done else "[ ]", line)
            line = line.replace(step.text, text)
            expected.append(Step(text, done))
        expected_lines.append((line, step))
    assert list(steps(result)) == expected + [Step(folded(text), False) for text in added]
    if new_summary is None:
        assert summary(result) is None
    else:
        assert summary(result).replace("\\", "").split() == new_summary.split()

    if len(kept) == len(model) and not added and new_summary is None:
        assert result == "".join(line for line, _ in expected_lines)

    # Only a removal may touch another line, and then only a step's indentation.
    def shape(line):
        outdentable = len(kept) < len(model) and not line.endswith("indented" + eol)
        return (re.sub("^(>?) +", r"\1", line) if outdentable else line).removesuffix(eol)

    wanted = [shape(line) for line, _ in expected_lines if line.strip()]
    assert is_subsequence(wanted, map(shape, split_lines(result)))
    assert set(re.findall(r"\r\n?|\n", result)) == {eol}


MARGINS = ["", "", "", " ", "  ", "   ", "    ", "\t", "> ", ">", "- ", "* ", "1. ", "-   "]
BODIES = ["- [ ] a", "- [x] b", "1. [X] c", "[ ] d", "text", "", "", "-", "```", "~~~", "````"]
BODIES += ["## Summary", "### Sub", "# Top", "---", "===", "* * *", "2. plain"]


def noise(rng, eols=("\n",)):
    return "".join(
        "".join(rng.choices(MARGINS, k=rng.randint(0, 2))) + rng.choice(BODIES) + rng.choice(eols)
        for _ in range(rng.randint(1, 9))
    )


def parsed_lines(parser, content):
    """The lines of boxes and of top-level headings, according to markdown-it."""
    tokens = parser.parse(content)
    boxes = [
        item.map[0]
        for item, text in zip(tokens, tokens[2:], strict=False)
        if item.type == "list_item_open"
        and text.type == "inline"
        and text.map[0] == item.map[0]
        and re.match(r"\[[ xX]\] ", text.content)
    ]
    return boxes, [t.map[0] for t in tokens if t.type == "heading_open" and t.level == 0]


def check_against_parser(seed, rounds):
    rng, parser = random.Random(seed), MarkdownIt("commonmark", {"maxNesting": 100})
    for _ in range(rounds):
        content = noise(rng)
        if re.search(r"    >", content.expandtabs(4)):
            continue  # Unlike CommonMark, markdown-it lets a quote go on at any indentation.
        page = outline(content)
        found = [box.line for box in page.boxes], [heading.line for heading in page.headings]
        assert found == parsed_lines(parser, content), content


def test_the_scanner_agrees_with_a_commonmark_parser():
    check_against_parser(seed=1, rounds=3000)


def check_noise(seed, rounds):
    rng = random.Random(seed)
    for _ in range(rounds):
        content = noise(rng, ["\n", "\n", "\r\n", "\r"])[: rng.choice([None, -1])]
        before = steps(content)
        chosen = rng.sample(range(len(before)), rng.randint(0, len(before)))
        text = noise(rng) + "end"
        assert operate(content) == content

        toggled = operate(content, toggle=chosen)
        assert unchecked(toggled) == unchecked(content)
        assert [s.done != (n in chosen) for n, s in enumerate(steps(toggled))] == [
            step.done for step in before
        ]

        removed = operate(content, remove_steps=chosen)
        assert list(steps(removed)) == [s for n, s in enumerate(before) if n not in chosen], content

        added = operate(content, add_steps=[text])
        assert steps(added) == (*before, Step(folded(text), False)), content
        assert summary(added) == summary(content), content

        summed = operate(content, set_summary=text)
        assert steps(summed) == before, (content, text)
        assert summary(summed).replace("\\", "").split() == text.split(), (content, text)

        cleared = operate(content, set_summary="")
        assert (steps(cleared), summary(cleared)) == (before, None), content


def test_surgery_holds_on_noise():
    check_noise(seed=2, rounds=1000)


@pytest.mark.parametrize(
    "unit", ["- ", "> ", "- [ ] a\n", "> # h\nx\n", "## Summary\n", "\n", "`x", " ", "1"]
)
def test_content_at_the_size_limit_is_read_to_the_end(unit):
    content = unit * (200_000 // len(unit)) + "x\n\n- [ ] last"
    assert steps(operate(content, add_steps=["new"]))[-2:] == (
        Step("last", False),
        Step("new", False),
    )
