from datetime import UTC, date, datetime

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from memtrove.model.arrays import Cards, Chunks
from memtrove.model.records import Card
from memtrove.model.times import micros
from memtrove.search import retrieval
from memtrove.search.ranking import signals, threads
from memtrove.search.ranking.columns import Columns, Meanings
from memtrove.search.ranking.query import Query
from memtrove.text import bm25, traits
from memtrove.text.analysis import Analyzer
from memtrove.text.dates import Period


def card(text="x", thread=None, position=None, author=None, number=1):
    terms = Analyzer().terms(text)
    fields = (author, 0, bm25.join(terms), len(terms), traits.traits(text), None, "fact", 1, 0, 0)
    return Card(number, thread, position, *fields)


def columns_of(cards):
    return Columns.of(Cards.of(cards))


def query(text):
    return Query.of(text, Analyzer(), date(2025, 1, 1))


def test_counts_are_of_whole_terms():
    columns = columns_of([card("cat cat catalog"), card("", number=2), card("dog", number=3)])
    assert columns.counts(["cat", "dog"]).tolist() == [[2, 0], [0, 0], [0, 1]]


def test_a_pair_of_terms_does_not_span_two_cards():
    columns = columns_of([card("big red"), card("cat red cat", number=2)])
    pairs = [("red", "cat"), ("big", "red"), ("red", "big")]
    assert columns.holds(pairs).tolist() == [[False, True, False], [True, False, False]]


def test_keywords_is_the_indexes_bm25():
    values = signals.keywords(np.array([[2, 1], [1, 0]]), np.array([1, 3]), np.array([2, 0.5]))
    best = bm25.saturation(2, 20, 10) + 3 * bm25.saturation(1, 20, 10)
    assert values == approx([1, bm25.saturation(1, 5, 10) / best])


def test_exact_is_shared_by_those_that_earn_it():
    counts = np.array([[1, 1], [2, 1], [0, 1], [1, 0]])
    assert signals.exact(counts, [False, False], 2) == approx([1 / 2, 1 / 2, 0, 0])
    assert signals.exact(counts, [False, False], 4.8) == approx([1 / 16, 1 / 16, 0, 0])
    assert signals.exact(counts, [0, 1], 2) == approx([1 / 2, 1 / 2, 1 / 3, 0])


def test_identifiers_are_taken_whole_and_a_product_name_is_none():
    found = query("Does Ada's ERR_X come from a/b.go, getId or C++ on the 8th?").identifiers
    assert found == {"err_x", "a/b.go", "getid"}


def test_meaning_is_the_best_chunks_and_is_guessed_without_vectors():
    vectors = {1: np.array([[0, 1], [0.8, 0.6]]), 3: np.array([[-1, 0]])}
    meaning = signals.meaning(Meanings.of(Chunks.of([1, 2, 3], vectors, 2), 3), np.array([1, 0]))
    assert signals.with_guesses(meaning, np.array([0, 0.5, 1])) == approx([0.8, 0.4, 0])


def test_what_all_candidates_share_counts_less():
    only_shared, telling = np.array([1, 0, 0]), np.array([0.6, 0.5, 0.62])
    asked = np.array([0.9, 0.44, 0])
    vector = signals.distinctive(asked, np.array([only_shared] * 50))
    assert asked @ only_shared > asked @ telling
    assert vector @ only_shared < vector @ telling


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("what did ada say", [1, 0, 0, 0, 1]),
        ("Did Lovelace thank Will?", [1, 0.6, 0, 0, 1]),
        ("what will agent-2 do", [0, 0, 0, 1, 0]),
    ],
)
def test_author(text, expected):
    names = ["Ada Lovelace", "Will", "agent-1", "agent-2"]
    cards = [*(card("Ada", 1, author=name) for name in names), card(author="Ada Lovelace")]
    cards = [each._replace(number=number) for number, each in enumerate(cards)]
    asked, columns = query(text), columns_of(cards)
    values = signals.author(columns, signals.named_authors(columns, asked), asked.names)
    assert values == approx([expected[number] for number in columns.numbers])


def test_the_subject_of_a_fact_counts_as_its_author():
    cards = columns_of([card("Ada likes tea"), card("Bob likes Ada")])
    assert signals.author(cards, {}, query("What does Ada like?").names).tolist() == [1, 0]


def test_closeness_fades_more_slowly_afterwards():
    moments = [micros(datetime(2024, 5, day, 23, 59, tzinfo=UTC)) for day in (7, 10, 13)]
    day = date(2024, 5, 10)
    before, on, after = signals.closeness(np.array(moments), [Period(day, day)])
    assert 0 < before < after < on == 1


def test_length_and_substance_are_bounded_and_leave_facts_alone():
    threaded = np.array([True, True, False, False])
    lengths = signals.length(np.array([0, 99, 0, 99]), threaded)
    bits = np.array([traits.traits(text) for text in ("Oh?", "I saw Oslo today") * 2])
    assert lengths == approx([0, 1, 0.7, 0.7])
    assert signals.substance(bits, threaded) == approx([0, 1, 0.7, 0.7])


def test_form_has_its_full_weight_only_for_a_match_in_a_crowd():
    own = signals.own_match(np.array([1, 0, 0]), np.array([0, 0.3, 0]))
    assert signals.weight_of_form(own).max() < 0.1
    crowded = signals.weight_of_form(np.tile(own, 20))
    assert crowded[:3] == approx([1, 1, 0.5])


def test_columns_are_in_reading_order():
    cards = [card("x", 7, 1, number=1), card(number=3), card("x", 7, 0, number=2), card(number=4)]
    assert columns_of(cards).numbers.tolist() == [3, 4, 2, 1]
    assert not columns_of([])


def test_context_stays_in_its_thread():
    cards = [card(), card(), *(card("x", 7, n) for n in range(4)), card("x", 8, 4)]
    columns, counts, idf = columns_of(cards), np.eye(7)[:, [3]], np.ones(1)
    assert columns.groups.tolist() == [0, 1, 2, 2, 2, 2, 3]
    assert threads.best(columns, counts[:, 0]).tolist() == [0, 0, 1, 1, 1, 1, 0]
    assert threads.coverage(columns, counts, idf).tolist() == [0, 0, 1, 1, 1, 1, 0]
    _, outside, before, itself, after, later, other = threads.window(columns, counts, idf, 1)
    assert itself > after > before > outside == other == 0
    assert after > later > 0


def test_unseen_turns_count_as_distance():
    cards = [card("x", 7, 0), card("x", 7, 500)]
    values = threads.window(columns_of(cards), np.array([[1], [0]]), np.ones(1), 20)
    assert values == approx([1, 0])


def test_a_reply_is_the_next_authors_run_of_turns():
    said = [("a", "Why?"), ("b", "Well"), ("b", "Because"), ("a", "Oh"), ("b", "Yes")]
    cards = [card(text, 1, n, author) for n, (author, text) in enumerate(said)]
    assert threads.reply(columns_of(cards), np.ones(5)).tolist() == [0, 1, 1, 0, 0]
    assert threads.reply(columns_of([cards[0], cards[2]]), np.ones(2)).tolist() == [0, 0]


def test_surroundings_that_touch_are_joined():
    places = [(1, 12), (2, 10), (1, 10), (1, 50)]
    assert retrieval.surroundings(places) == [(1, 7, 18), (1, 47, 56), (2, 7, 16)]
