"""Which words of a text a query matches."""

import pytest


@pytest.mark.parametrize(
    ("query", "text", "words"),
    [
        ("the backup", "The (Backups), as ever", ["Backups"]),
        ("東京", "明日は東京へ行きます", ["東京"]),
        ("tea", "A team", []),
        ("tea", "", []),
    ],
)
def test_matched_words(open_store, query, text, words):
    (spans,) = open_store("memory://").matches(query, [text])
    assert [text[start:end] for start, end in spans] == words
