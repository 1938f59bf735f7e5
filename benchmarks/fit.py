"""Fit the ranking weights, and judge each signal: python -m benchmarks.fit FILE…

One set of weights serves all tracks, with and without the model, and each track counts alike. For
each piece of evidence the loss is log(1 + r / 10), where r, the sum of exp(rival's score - its
score), is a smooth count of the candidates above it: so the fit cares about reaching the first ten,
not the first place. A ridge pulls the weights towards a prior that trusts what matches the query
more than the habits of a data set. Candidates and signals are the product's own, gathered with the
present defaults.

Every figure but those of the defaults is from questions that the fit has not seen: it leaves out
whole stores, or a whole data set. A signal is judged by what is lost in a fit without it.

The defaults lie near the fitted weights, but keep `window` higher, so that a word of the question
beats a stray name.
"""

import argparse
import collections
import functools
import pickle
from pathlib import Path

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
RIVALS = 60
"""The fit reads this many of a question's best candidates, and its evidence."""
UNSEEN = "rank each store by weights fitted without it, on what benchmarks.fit kept here"
_OWN = {path.stem for path in tracks.SAMPLES.iterdir()}


@attrs.frozen
class Case:
    """A question with its candidates, best first: their signals, and what they stand for."""

    fold: int
    column: str
    question: tracks.Question
    signals: np.ndarray
    turns: list[set[str]]
    target: np.ndarray

    @property
    def data_set(self):
        return self.column.replace(",", " ").split()[0]

    @property
    def is_check(self):
        """Our own samples are never fitted on."""
        return self.data_set in _OWN

    def recall(self, weights):
        best = np.argsort(-self.signals @ weights, kind="stable")[: tracks.HITS]
        return self.question.recall([self.turns[row] for row in best])


def gather(filled, *, model):
    """A case for each question. Whole stores are dealt to the folds."""
    column = filled.track if model else f"{filled.track}, no model"
    with filled.open(model=model) as store:
        handle = handle_of(store)
        by_number = {r.number: filled.evidence[r.memory.id] for r in handle.scan(handle.visible())}
        for question in filled.sample.questions:
            request = Request.parse(handle, question.text, limit=tracks.HITS, filters={})
            query = retrieval.parse(request)[0]
            found, _ = retrieval.retrieve(request, query, pipeline.DEPTH)
            policies, now = request.settings.policies, micros(request.now)
            ranking = rank(query, found, Weights(recency=0), policies, now)
            signals = np.column_stack([ranking.share(name) for name in SIGNALS]) / DEFAULTS
            turns = [by_number[number] for number in ranking.numbers.tolist()]
            fold = filled.number % FOLDS
            yield Case(fold, column, question, signals, turns, _target(question, turns))


def _target(question, turns):
    """Each piece of evidence has an equal share, split among the candidates that stand for it."""
    holds = np.array([[each in cited for cited in turns] for each in question.evidence], float)
    return (holds / np.maximum(holds.sum(axis=1, keepdims=True), 1)).mean(axis=0)


def fit(cases, without=()):
    """The best weights, by Newton's method, *without* some signals."""
    cases = [case for case in cases if case.target.any() and not case.target.all()]
    free = np.array([name not in (*POLICY, *without) for name in SIGNALS])
    weights = np.where(np.isin(SIGNALS, without), 0, DEFAULTS)
    if not cases:
        return weights
    read = [(case.target > 0) | (np.arange(len(case.target)) < RIVALS) for case in cases]
    # A bonus that is large on purpose would bend the other weights to cancel it.
    counted = np.array([name != "exact" for name in SIGNALS])
    signals = np.concatenate([c.signals[r] for c, r in zip(cases, read, strict=True)]) * counted
    target = np.concatenate([c.target[r] for c, r in zip(cases, read, strict=True)])
    sizes = [rows.sum() for rows in read]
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


def recalls(cases, weights_for):
    """Recall@10 by column, with each case ranked by the weights that *weights_for* gives it."""
    found = collections.defaultdict(list)
    for case in cases:
        found[case.column].append(case.recall(weights_for(case)))
    return {column: np.mean(each) for column, each in found.items()}


def left_out(cases, checks, part, without=()):
    """The recalls when each *part*, a fold or a data set, is ranked by a fit on the others."""
    fits = {
        name: fit([case for case in cases if getattr(case, part) != name], without)
        for name in {getattr(case, part) for case in cases + checks}
    }
    return recalls(cases + checks, lambda case: fits[getattr(case, part)])


def unseen(path, filled):
    """Weights that were fitted on the cases in *path*, without *filled*. Or else the defaults."""
    return _without_fold(path, filled.number % FOLDS) if path else Weights()


@functools.cache
def _without_fold(path, fold):
    fitted = fit([case for case in _load(path) if case.fold != fold and not case.is_check])
    return Weights(**dict(zip(SIGNALS, fitted.tolist(), strict=True)))


def _load(path):
    return [Case(*each) for each in pickle.loads(path.read_bytes())]


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    stores.add_options(parser)
    parser.add_argument("--cases", type=Path, metavar="FILE", help="gather once, and keep it here")
    parser.add_argument("--judge", action="store_true", help="fit without each signal too")
    options = parser.parse_args(arguments)
    if options.cases and options.cases.exists():
        gathered = _load(options.cases)
    else:
        gathered = [
            case
            for filled in stores.each(options)
            for model in filled.modes
            for case in gather(filled, model=model)
        ]
        if options.cases:
            plain = [attrs.astuple(case, recurse=False) for case in gathered]
            options.cases.write_bytes(pickle.dumps(plain))
    cases = [case for case in gathered if not case.is_check]
    checks = [case for case in gathered if case.is_check]

    fitted = zip(SIGNALS, fit(cases), DEFAULTS, strict=True)
    print(tracks.table("Weight", {n: {"fitted": new, "default": old} for n, new, old in fitted}))
    parts = {"Stores left out": "fold", "Data set left out": "data_set"}
    whole = {title: left_out(cases, checks, part) for title, part in parts.items()}
    print(tracks.table("Recall@10", {"Defaults": recalls(gathered, lambda _: DEFAULTS)} | whole))
    for title, part in parts.items() if options.judge else ():
        rows = {}
        for name in SIGNALS:
            rest = left_out(cases, checks, part, [name])
            rows[name] = {column: whole[title][column] - rest[column] for column in rest}
        print(tracks.table(f"{title}: what it adds", rows), flush=True)


if __name__ == "__main__":
    main()
