"""Fit the ranking weights on labelled data: python -m benchmarks.fit FILE…

One set of weights serves all tracks, with and without the model, and each track counts alike. For
each piece of evidence the loss is log(1 + r / 10), where r, the sum of exp(rival's score - its
score), is a smooth count of the candidates above it: so the fit cares about reaching the first ten,
not the first place. A ridge pulls the weights towards a prior that trusts what matches the query
more than the habits of a data set. Candidates and signals are the product's own, gathered with the
present defaults.
"""

import argparse
import collections

import attrs
import numpy as np

from benchmarks import stores, tracks
from memtrove import Weights
from memtrove.model.times import micros
from memtrove.search import pipeline, retrieval
from memtrove.search.ranking import rank
from memtrove.search.request import Request
from memtrove.store import handle_of

SIGNALS = [name for name in attrs.fields_dict(Weights) if name not in ("recency", "reranker")]
DEFAULTS = np.array([getattr(Weights(), name) for name in SIGNALS])
POLICY = ("keywords", "thread_keywords", "exact", "phrase", "strength")
"""These keep promises that recall doesn't measure, and are not fitted."""
RIDGE = 0.005
PRIOR = np.where(np.isin(SIGNALS, ["meaning", "thread_meaning", "date", "role"]), 3.5, 1.0)
FOLDS = 5


@attrs.frozen
class Case:
    """A question with its candidates: their signals, and the evidence that they stand for."""

    fold: int
    column: str
    question: tracks.Question
    signals: np.ndarray
    turns: list[set[str]]
    target: np.ndarray

    def recall(self, weights):
        best = np.argsort(-self.signals @ weights, kind="stable")[: tracks.HITS]
        return self.question.recall([self.turns[row] for row in best])


def gather(filled, *, model):
    """A case for each question. Stores are dealt to the folds; a lone store's questions are."""
    column = filled.track if model else f"{filled.track}, no model"
    with filled.open(model=model) as store:
        handle = handle_of(store)
        by_number = {r.number: filled.evidence[r.memory.id] for r in handle.scan(handle.visible())}
        for place, question in enumerate(filled.sample.questions):
            request = Request.parse(handle, question.text, limit=tracks.HITS, filters={})
            query = retrieval.parse(request)[0]
            found, _ = retrieval.retrieve(request, query, pipeline.DEPTH)
            policies, now = request.settings.policies, micros(request.now)
            ranking = rank(query, found, Weights(recency=0), policies, now)
            shares = np.column_stack([ranking.share(name) for name in SIGNALS])
            turns = [by_number[number] for number in ranking.numbers.tolist()]
            fold = (filled.number if filled.of > 1 else place) % FOLDS
            yield Case(fold, column, question, shares / DEFAULTS, turns, _target(question, turns))


def _target(question, turns):
    """Each piece of evidence has an equal share, split among the candidates that stand for it."""
    holds = np.array([[each in cited for cited in turns] for each in question.evidence], float)
    return (holds / np.maximum(holds.sum(axis=1, keepdims=True), 1)).mean(axis=0)


def fit(cases):
    """The best weights, by Newton's method."""
    cases = [case for case in cases if case.target.any() and not case.target.all()]
    free = np.array([name not in POLICY for name in SIGNALS])
    weights = DEFAULTS.copy()
    # A bonus that is large on purpose would bend the other weights to cancel it.
    counted = np.array([name != "exact" for name in SIGNALS])
    signals = np.concatenate([case.signals for case in cases]) * counted
    target = np.concatenate([case.target for case in cases])
    sizes = [len(case.target) for case in cases]
    starts, case_of = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(cases)), sizes)
    wanted = np.flatnonzero(target)
    asked, varied = case_of[wanted], signals[:, free]
    in_column = collections.Counter(case.column for case in cases)
    part = np.array([1 / in_column[case.column] / len(in_column) for case in cases])
    share = target[wanted] * part[asked]
    for _ in range(40):
        odds = np.exp(signals @ weights)
        rivals = np.where(target, 0, odds)
        total = np.add.reduceat(rivals, starts)
        chance = rivals / total[case_of]
        means = np.add.reduceat(varied * chance[:, None], starts)
        missed = total[asked] / (total[asked] + tracks.HITS * odds[wanted])
        gaps = means[asked] - varied[wanted]
        pull = np.bincount(asked, share * missed, len(cases))
        slope = (share * missed) @ gaps + RIDGE * (weights[free] - PRIOR[free])
        curve = (varied.T * (chance * pull[case_of])) @ varied - (means.T * pull) @ means
        curve += (gaps.T * (share * missed * (1 - missed))) @ gaps
        step = np.linalg.solve(curve + RIDGE * np.eye(len(slope)), slope)
        weights[free] -= step / max(np.abs(step).max(), 1)
        if np.abs(step).max() < 0.02:
            break
    return weights.clip(0)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    stores.add_options(parser)
    cases = [
        case
        for filled in stores.each(parser.parse_args(arguments))
        for model in (True, False)
        for case in gather(filled, model=model)
    ]
    fitted = zip(SIGNALS, fit(cases), DEFAULTS, strict=True)
    print(tracks.table("Weight", {n: {"fitted": new, "default": old} for n, new, old in fitted}))
    without = [fit([case for case in cases if case.fold != fold]) for fold in range(FOLDS)]
    recalls = collections.defaultdict(list)
    for case in cases:
        recalls[case.column].append((case.recall(DEFAULTS), case.recall(without[case.fold])))
    names = "Default weights", "Left out of the fit"
    rows = {c: dict(zip(names, np.mean(each, axis=0), strict=True)) for c, each in recalls.items()}
    print(tracks.table("Recall@10", rows))


if __name__ == "__main__":
    main()
