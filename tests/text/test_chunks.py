import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memtrove.text.chunks import chunks, sentences

SENTENCE = "The deploy failed on the staging host."
ASIDE = "Her cat is called Miso."


def paragraph(times):
    return " ".join([SENTENCE] * times)


def squeezed(text):
    return "".join(text.split())


@pytest.mark.parametrize("text", ["", " a ", "One.\n\nTwo.\n", paragraph(20)])
def test_short_text_is_one_chunk(text):
    assert chunks(text) == [text]


@pytest.mark.parametrize("gap", ["\n\n", "\r\n\r\n", "\r\r", "\n \t\n\n"])
def test_long_text_breaks_at_paragraphs(gap):
    paragraphs = [paragraph(12), ASIDE, paragraph(12)]
    assert chunks(gap.join(paragraphs)) == paragraphs


def test_one_crlf_is_not_a_paragraph_break():
    text = f"{paragraph(9)}\r\n{paragraph(9)}"
    assert chunks(text) == [text]


def test_a_heading_stays_with_its_paragraph():
    section = f"## Deploys\n\n{paragraph(15)}"
    assert chunks(f"{section}\n\n{section}\n\n{ASIDE}") == [section, section, ASIDE]


@pytest.mark.parametrize(("gap", "times"), [(" ", 15), (" ", 500), ("\n\n", 4000)])
def test_a_short_last_paragraph_stands_alone(gap, times):
    body = gap.join([SENTENCE] * times)
    assert chunks(f"{body}\n\n{ASIDE}\n\n")[-1] == ASIDE


def test_a_long_paragraph_breaks_at_lines_then_sentences_then_words():
    line = paragraph(14)
    assert chunks(f"{line}\n{line}") == [line, line]
    assert all(chunk.endswith("host.") for chunk in chunks(paragraph(100)))
    assert {word for chunk in chunks("staging " * 999) for word in chunk.split()} == {"staging"}


@pytest.mark.parametrize(("unit", "longest"), [("東京", 200), ("한국", 70), ("9f", 200)])
def test_dense_scripts_get_shorter_chunks(unit, longest):
    assert max(map(len, chunks(unit * 2000))) <= longest


@pytest.mark.parametrize(
    ("unit", "most"), [(SENTENCE + " ", 250), ("a\n\n", 400), ("x", 250), ("東", 1100), (" ", 1)]
)
def test_the_count_is_bounded_at_the_size_limit(unit, most):
    text = unit * (200_000 // len(unit))
    result = chunks(text)
    assert len(result) <= most
    assert squeezed("".join(result)) == squeezed(text)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.text("ab. \n\r東한\u2028", max_size=6), st.integers(1, 300))))
def test_nothing_is_dropped_and_no_chunk_is_blank(runs):
    text = "".join(unit * times for unit, times in runs)
    result = chunks(text)
    assert squeezed("".join(result)) == squeezed(text)
    assert result == [text] or all(chunk.strip() for chunk in result)


def test_a_long_text_has_its_sentences_and_a_short_one_none():
    assert sentences(paragraph(3)) == []
    assert sentences(f"{paragraph(12)} {ASIDE}") == [SENTENCE] * 12 + [ASIDE]


@pytest.mark.parametrize("times", [200, 4000])
def test_the_sentences_of_a_huge_text_are_few_and_end_with_its_last(times):
    found = sentences(f"{paragraph(times)} {ASIDE}")
    assert (len(found) < 60, found[-1]) == (True, ASIDE)
