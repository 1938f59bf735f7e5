from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memtrove.text.dates import find

WEDNESDAY = date(2025, 3, 12)


def read(text):
    return [[f"{first} {last}" for first, last in each] for each in find(text, WEDNESDAY)]


@pytest.mark.parametrize(
    "text",
    [
        "2023-05-28",
        "at 2023-05-28T10:30:00Z?",
        "2023/5/28",
        "on 28.05.2023.",
        "5/28/2023",
        "28/5/23",
        "28 May, 2023",
        "the 28th of May 2023",
        "28-May-2023",
        "May 28th, 2023",
        "MAY 28,2023",
    ],
)
def test_forms_of_a_day(text):
    assert read(text) == [["2023-05-28 2023-05-28"]]


@pytest.mark.parametrize(
    ("text", "likeliest"),
    [
        ("Feb 2024", "2024-02-01 2024-02-29"),
        ("2024-12", "2024-12-01 2024-12-31"),
        ("in June", "2024-06-01 2024-06-30"),
        ("on March 3", "2025-03-03 2025-03-03"),
        ("29 February", "2024-02-29 2024-02-29"),
        ("in 2021", "2021-01-01 2021-12-31"),
        ("winter 2023", "2023-12-01 2024-02-29"),
        ("during the summer", "2024-06-01 2024-08-31"),
        ("mid-August 2023", "2023-08-08 2023-08-23"),
        ("the last week of May 2023", "2023-05-16 2023-05-31"),
        ("two weeks before 15 May 2023", "2023-05-01 2023-05-15"),
        ("the day after 2023-05-15", "2023-05-15 2023-05-16"),
        ("between May 3 and May 9, 2023", "2023-05-03 2023-05-09"),
        ("today", "2025-03-12 2025-03-12"),
        ("Yesterday's deploy", "2025-03-11 2025-03-11"),
        ("the day before yesterday", "2025-03-10 2025-03-10"),
        ("3 days ago", "2025-03-09 2025-03-09"),
        ("two weeks ago", "2025-02-23 2025-03-01"),
        ("last week", "2025-03-03 2025-03-09"),
        ("last weekend", "2025-03-08 2025-03-09"),
        ("last month", "2025-02-01 2025-02-28"),
        ("this year", "2025-01-01 2025-12-31"),
        ("in the last 5 days", "2025-03-07 2025-03-12"),
        ("the past week", "2025-03-05 2025-03-12"),
        ("on Monday", "2025-03-10 2025-03-10"),
        ("last Wednesday", "2025-03-05 2025-03-05"),
    ],
)
def test_periods(text, likeliest):
    assert [readings[0] for readings in read(text)] == [likeliest]


def test_an_ambiguous_date_has_both_readings():
    assert read("03/04/2024") == [["2024-03-04 2024-03-04", "2024-04-03 2024-04-03"]]


def test_a_month_without_a_year_is_that_of_any_recent_year():
    assert "2021-06-01 2021-06-30" in read("in June")[0]


@pytest.mark.parametrize(
    "text", ["may I march", "Spring Boot", "port 5433", "v1.2.2020", "CVE-2021-44228", "2023-13-45"]
)
def test_what_is_no_date(text):
    assert read(text) == []


PIECES = "0 31 999 2024 9999 - / . may feb last week years ago before between and in mid ſ ٣"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*PIECES.split(), *" " * 9])).map("".join), st.dates())
def test_any_text_on_any_day_gives_proper_periods(text, today):
    assert all(first <= last for readings in find(text, today) for first, last in readings)
