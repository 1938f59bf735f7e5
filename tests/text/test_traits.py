import pytest

from memtrove.text.traits import (
    CHANGE,
    FIRST_PERSON,
    NAME,
    NUMBER,
    QUESTION,
    TIME,
    asked_for,
    traits,
)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Sounds good.", 0),
        ("Really? Nice.", QUESTION),
        ("元気？", QUESTION),
        ("It broke last week", TIME),
        ("Born in 1990", TIME | NUMBER),
        ("Three of them", NUMBER),
        ("They moved to Lisbon", NAME | CHANGE),
        ("Hey Ada, thanks Bob", 0),
        ("I'm off to Oslo tomorrow", FIRST_PERSON | NAME | TIME),
    ],
)
def test_traits(content, expected):
    assert traits(content) == expected


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("When did it break?", TIME),
        ("In which year was it built?", TIME),
        ("how many replicas", NUMBER),
        ("Where does she live?", NAME),
        ("what happens when it fails", 0),
    ],
)
def test_asked_for(query, expected):
    assert asked_for(query) == expected
