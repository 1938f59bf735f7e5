import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memtrove.text.analysis import Analyzer
from memtrove.text.snippets import estimate_tokens, snippet

FILLER = "Nothing happens in this sentence. " * 40
analyze = Analyzer().terms


def snip(content, query):
    result = snippet(content, analyze(query), analyze)
    assert len(result) <= 400
    assert result.strip("…") in content
    return result


def test_short_content_is_returned_without_analysis():
    assert snippet("x" * 400, ["x"], analyze=None) == "x" * 400


@pytest.mark.parametrize("query", ["zebra", ""])
def test_without_a_match_it_is_the_start(query):
    result = snip("\n" * 500 + "First words. " + FILLER, query)
    assert result.startswith("First words.")
    assert result.endswith("…")


@pytest.mark.parametrize(
    ("passage", "query"),
    [("Credentials expired", "expire"), ("Café", "cafe"), ("getUserById()", "user")],
)
def test_it_surrounds_the_analysed_match_and_cuts_between_words(passage, query):
    result = snip(f"{FILLER}{passage} {FILLER}", query)
    assert 150 < result.index(passage) < 250
    assert result[0] == result[-1] == "…"
    assert set(result.strip("…").split()) == {*FILLER.split(), *passage.split()}


def test_a_match_at_either_end_fills_the_snippet():
    first, last = snip("zebra " + FILLER, "zebra"), snip(FILLER + "zebra", "zebra")
    assert first.startswith("zebra")
    assert last.endswith("zebra")
    assert min(len(first), len(last)) > 360


def test_more_distinct_terms_beat_repeats_and_rare_terms_beat_common_ones():
    assert "token lifetime" in snip(f"{'token ' * 50}{FILLER}token lifetime", "token lifetime")
    assert "lifetime" in snip(f"{'token ' * 50}{FILLER}lifetime", "token lifetime")


def test_a_match_is_found_in_text_without_spaces():
    assert "東京" in snip("今日は晴れです。" * 300 + "東京" + "今日は晴れです。" * 300, "東京")


def test_a_repeated_word_is_analysed_once():
    seen = []

    def counting(text):
        seen.append(text)
        return text.split()

    assert snippet(FILLER * 145 + "zebra", ["zebra"], counting).endswith("zebra")
    assert sum(map(len, seen)) < 100


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.text("ab \n東", max_size=4), st.integers(1, 300))), st.data())
def test_a_lone_match_is_always_shown(runs, data):
    parts = [unit * times for unit, times in runs]
    parts.insert(data.draw(st.integers(0, len(parts))), " zebra ")
    assert "zebra" in snip("".join(parts), "zebra")


@pytest.mark.parametrize(
    ("text", "tokens"), [("", 0), (" ", 1), ("abcd" * 25, 25), ("東" * 100, 100), ("я" * 80, 50)]
)
def test_token_estimates(text, tokens):
    assert estimate_tokens(text) == tokens


@settings(derandomize=True, database=None)
@given(st.text(), st.text())
def test_the_whole_never_costs_more_than_its_parts(left, right):
    whole = estimate_tokens(left + right)
    assert estimate_tokens(left) <= whole <= estimate_tokens(left) + estimate_tokens(right)
