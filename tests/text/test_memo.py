from memtrove.text import memo


def counted():
    asked = []
    return asked, memo.by_word(lambda word: asked.append(word) or word.upper())


def test_a_word_is_worked_on_once():
    asked, upper = counted()
    assert list(map(upper, ["tea", "jam", "tea"])) == ["TEA", "JAM", "TEA"]
    assert asked == ["tea", "jam"]


def test_nothing_longer_than_a_word_is_kept():
    asked, upper = counted()
    text = "x" * (memo.LONGEST_WORD + 1)
    assert upper(text) == upper(text) == text.upper()
    assert asked == [text, text]


def test_the_number_of_words_has_a_bound(monkeypatch):
    monkeypatch.setattr(memo, "MOST_WORDS", 2)
    asked, upper = counted()
    assert list(map(upper, "abca")) == list("ABCA")
    assert asked == list("abca")
