"""The days that a text tells of."""

from datetime import date

import pytest

from memtrove.text import told

SAID_ON = date(2025, 5, 12)  # a Monday


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("I flew to Oslo last week.", "05-05 05-11"),
        ("Last night the boiler died", "05-11 05-11"),
        ("We moved three weeks ago", "04-18 04-24"),
        ("I saw her on Friday", "05-09 05-09"),
        ("I'll see her on Friday", "05-16 05-16"),
        ("We married in March", "03-01 03-31"),
        ("We're moving in June", "06-01 06-30"),
        ("The exam is in two days", "05-14 05-14"),
        ("I fell yesterday, and the scan is next week", "05-11 05-11 05-19 05-25"),
        ("I hiked over the weekend", "05-10 05-11"),
        ("It was the last week of term", ""),
        ("She was born in March 1980", ""),
        ("It takes three days", ""),
    ],
)
def test_the_days_that_a_text_tells_of(text, days):
    periods = told.periods(told.traits(text), SAID_ON)
    assert " ".join(str(day).removeprefix("2025-") for each in periods for day in each) == days


def test_every_stored_wording_means_some_days():
    assert len(told._WORDINGS) <= told._MASK + 1
    for wording in told._WORDINGS[1:]:
        assert told.periods(told.traits(wording), SAID_ON), wording
