import pytest

from memtrove.text import entities
from memtrove.text.entities import Certainty


def named(text):
    return [name.text for name in entities.find(text) if name.certainty > Certainty.DOUBTFUL]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("We met Ann Lee and Bo in New York.", ["Ann Lee", "Bo", "New York"]),
        ("Ann and Bo like plums. Sally's van broke.", ["Ann", "Bo", "Sally"]),
        ("Will lives in Ghent. Will you come?", ["Will", "Ghent"]),
        ("Yesterday Ann called. Visited Cape Town!", ["Ann", "Cape Town"]),
        ("Hey Mel, ask Dr. Vogel about Ann’s Volvo", ["Mel", "Vogel", "Ann", "Volvo"]),
        ("I read Lord of the Rings with Vincent van Dam", ["Lord of the Rings", "Vincent van Dam"]),
        ("She has an iPhone, writes C++ and uses S3.", ["iPhone", "C++", "S3"]),
        ("See src/app/auth.py, .env and README.md.", ["src/app/auth.py", ".env", "README.md"]),
        ("get_user() fails with ERR_RESET in OPS-12", ["get_user", "ERR_RESET", "OPS-12"]),
        ("Run `pytest` before #412 lands", ["pytest", "#412"]),
        ("It is at https://docs.example.org/a?key=b now", ["docs.example.org"]),
        ("我用PyTorch写代码", ["PyTorch"]),
        ("Вчера мы были в Москве", ["Москве"]),
    ],
)
def test_names_are_known_by_how_they_are_written(text, names):
    assert named(text) == names


@pytest.mark.parametrize(
    "text",
    [
        "Planted two trees. Running is fun. Thanks! I'm glad, and I'll go.",
        "See you on Friday or in March, e.g. at 3pm and/or on the 5th.",
        "DO NOT PUSH ANY CHANGES HERE",
        "the key is [masked GitHub token]",
        "it has the sum 9f86d081884c7d659a2feaa0c55ad015",
        "Seven Big Bright Shiny New Capital Words",
    ],
)
def test_other_words_are_no_names(text):
    assert named(text) == []


def test_a_key_ignores_case_accents_and_the_kind_of_slash():
    assert entities.key(" ZÜRICH  Nord") == entities.key("zurich-nord")
    assert entities.key("src\\app.py") == entities.key("src/app.py")
