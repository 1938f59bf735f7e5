"""Ranking on arrays alone: no store is opened here."""

import collections
from datetime import date

import numpy as np
import pytest

from memtrove import TypePolicy, Weights
from memtrove.model.arrays import Chunks
from memtrove.model.records import Statistics
from memtrove.search.ranking import rank
from memtrove.search.ranking.columns import Candidates, Meanings
from memtrove.search.ranking.query import Mode, Query
from memtrove.search.ranking.relevance import FLOOR
from memtrove.search.ranking.signals import DAY
from memtrove.text.analysis import Analyzer
from tests.search.test_signals import card, columns_of

WEIGHTS = Weights()


def candidates(*texts, vectors=None):
    """Numbered from 1, and each confirmed a day after the one before."""
    cards = [card(text, number=n)._replace(confirmed=n * DAY) for n, text in enumerate(texts, 1)]
    held = collections.Counter(term for each in cards for term in set(each.terms.split()))
    columns = columns_of(cards)
    chunks = Chunks.of(columns.numbers.tolist(), vectors or {}, 2)
    return Candidates(
        columns=columns,
        meanings=Meanings.of(chunks, len(cards)),
        proposed=np.ones(len(cards), bool),
        statistics=Statistics(len(cards), sum(each.length for each in cards), held),
    )


def query(text, **options):
    return Query.of(text, Analyzer(), date(2025, 1, 1), **options)


def test_the_match_leads_and_its_shares_add_up():
    found = candidates("The kiln is fired on Fridays", "Clay comes by van", "Glaze is blue")
    ranking = rank(query("kiln fired"), found, WEIGHTS, {}, 0)
    assert ranking.numbers[0] == 1
    assert ranking.relevance[0] > FLOOR > ranking.relevance[1]
    assert sum(ranking.explain(0).values()) == pytest.approx(ranking.scores[0])


def test_keyword_mode_keeps_only_what_holds_a_term():
    asked = query("kiln", mode=Mode.KEYWORD)
    assert rank(asked, candidates("clay", "kiln"), WEIGHTS, {}, 0).numbers.tolist() == [2]
    assert not rank(asked, candidates("clay"), WEIGHTS, {}, 0)
    assert not rank(asked, candidates(), WEIGHTS, {}, 0)


def test_meaning_alone_can_win():
    found = candidates("oven", "van", vectors={1: np.array([[1.0, 0]]), 2: np.array([[0, 1.0]])})
    ranking = rank(query("kiln", vector=np.array([1.0, 0])), found, WEIGHTS, {}, 0)
    assert ranking.numbers.tolist() == [1, 2]


def test_decay_goes_by_the_time_that_is_given():
    found, policies = candidates("kiln"), {"fact": TypePolicy(half_life_days=10)}
    fresh, old = (rank(query("kiln"), found, WEIGHTS, policies, days * DAY) for days in (1, 11))
    assert old.share("strength") == pytest.approx(fresh.share("strength") / 2)


def test_opinions_on_any_scale_are_one_more_signal():
    found = candidates("kiln one", "kiln two", "kiln three")
    ranking = rank(query("kiln"), found, Weights(recency=0), {}, 0, {1: -3.0, 2: -40.0})
    assert ranking.numbers[0] == 1
    assert ranking.share("reranker").tolist() == [WEIGHTS.reranker, 0, 0]
