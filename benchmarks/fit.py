"""Fit the ranking weights on a LoCoMo file: python -m benchmarks.fit PATH

One set of weights serves all tracks. For each piece of evidence the loss is log(1 + r / 10), where
r, the sum of exp(rival's score - its score), is a smooth count of the candidates above it: so the
fit cares about reaching the first ten, not the first place. A ridge pulls the
weights towards a prior that trusts what matches the query more than habits of one data set.
Candidates and signals are the product's own, gathered with the present defaults.
"""

import argparse
import sys
from pathlib import Path

import attrs
import numpy as np

from benchmarks import locomo
from memtrove import MemoryStore, Weights
from memtrove.opening import open_backend
from memtrove.protocols import Filter, Space
from memtrove.search import ranking
from memtrove.search.query import Query
from memtrove.text.analysis import Analyzer

SIGNALS = list(attrs.fields_dict(Weights))
DEFAULTS = np.array(attrs.astuple(Weights()))
POLICY = ("keywords", "thread_keywords", "exact", "strength")
"""These keep promises that recall doesn't measure, and are not fitted."""
RIDGE = 0.02
PRIOR = np.where(np.isin(SIGNALS, ["meaning", "window", "thread_meaning", "date"]), 4.5, 1.5)
ABLATIONS = [
    ("window",),
    ("reply",),
    ("thread_keywords", "thread_meaning"),
    ("window", "reply", "thread_keywords", "thread_meaning"),
    ("author",),
    ("date",),
    ("answer",),
    ("length", "substance"),
    ("exact",),
]


@attrs.frozen
class Case:
    """A question with its candidates: their signals, and the turns that they stand for."""

    conversation: int
    column: str
    question: locomo.Question
    signals: np.ndarray
    turns: list[set[str]]
    target: np.ndarray

    def recall(self, weights):
        best = np.argsort(-self.signals @ weights, kind="stable")[: locomo.HITS]
        return locomo.recall(self.question, [self.turns[row] for row in best])


def gather(conversation, column, track, embedder):
    """A case for each question of *track*."""
    backend = open_backend("memory://")
    parts = {name: getattr(backend, name) for name in ("storage", "text_index", "vector_index")}
    with MemoryStore(**parts, embedder=embedder) as store:
        by_id, where = track.fill(store), Filter(spaces=[Space(store.project)])
        by_number = {each.number: by_id[each.memory.id] for each in backend.storage.records(where)}
        for question in track.questions:
            query = Query.parse(
                question.text,
                analyzer=Analyzer(),
                now=store.now(),
                mode="hybrid",
                embed=lambda text: embedder and embedder.embed([text], purpose="query")[0],
            )
            found = ranking.rank(
                query,
                **parts,
                where=where,
                depth=ranking.DEPTH,
                weights=Weights(),
                strength=lambda card: 1.0,
            )
            shares = np.column_stack([found.shares.get(name, []) for name in SIGNALS])
            turns = [by_number[card.number] for card in found.cards]
            target = _target(question, turns)
            yield Case(conversation, column, question, shares / DEFAULTS, turns, target)


def _target(question, turns):
    """Each piece of evidence has an equal share, split among the candidates that stand for it."""
    holds = np.array([[each in cited for cited in turns] for each in question.evidence], float)
    return (holds / np.maximum(holds.sum(axis=1, keepdims=True), 1)).mean(axis=0)


def fit(cases, without=()):
    """The best weights, by Newton's method, with the signals in *without* held at zero."""
    cases = [case for case in cases if case.target.any() and not case.target.all()]
    free = np.array([name not in (*POLICY, *without) for name in SIGNALS])
    weights = np.where([name in without for name in SIGNALS], 0, DEFAULTS)
    # A bonus that is large on purpose would bend the other weights to cancel it.
    counted = np.array([name != "exact" for name in SIGNALS])
    signals = np.concatenate([case.signals for case in cases]) * counted
    target = np.concatenate([case.target for case in cases])
    sizes = [len(case.target) for case in cases]
    starts, case_of = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(cases)), sizes)
    wanted = np.flatnonzero(target)
    share, asked, varied = target[wanted] / len(cases), case_of[wanted], signals[:, free]
    for _ in range(40):
        odds = np.exp(signals @ weights)
        rivals = np.where(target, 0, odds)
        total = np.add.reduceat(rivals, starts)
        chance = rivals / total[case_of]
        means = np.add.reduceat(varied * chance[:, None], starts)
        missed = total[asked] / (total[asked] + locomo.HITS * odds[wanted])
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


def figures(cases, weights_for):
    """Mean recall by column, with each conversation ranked by its own weights."""
    columns = {}
    for case in cases:
        columns.setdefault(case.column, []).append(case.recall(weights_for[case.conversation]))
    return {column: np.mean(recalls) for column, recalls in columns.items()}


def held_out(cases, without=()):
    """The figures when each conversation is ranked by weights fitted on the others."""
    conversations = {case.conversation for case in cases}
    others = {one: [case for case in cases if case.conversation != one] for one in conversations}
    return figures(cases, {one: fit(rest, without) for one, rest in others.items()})


def gather_all(conversations, embedder):
    columns = {name: (name, embedder) for name in locomo.TRACKS}
    columns["turns, no model"] = ("turns", None)
    cases = []
    for number, tracks in enumerate(conversations, 1):
        for column, (name, model) in columns.items():
            print(f"conversation {number} of {len(conversations)}: {column}", file=sys.stderr)
            cases += gather(number, column, tracks[name], model)
    return cases


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="a file in the format of locomo10.json")
    path = parser.parse_args(arguments).path
    if not path.is_file() or len(conversations := locomo.read(path)) < 2:
        parser.error(f"{path} must be a file of two conversations or more")

    cases = gather_all(conversations, locomo.CachingEmbedder())
    fitted = zip(SIGNALS, fit(cases), DEFAULTS, strict=True)
    print(locomo.table("Weight", {n: {"fitted": new, "default": old} for n, new, old in fitted}))
    rows = {
        "Default weights": figures(cases, {case.conversation: DEFAULTS for case in cases}),
        "Leave one conversation out": held_out(cases),
    }
    for without in ABLATIONS:
        print(f"without {', '.join(without)}", file=sys.stderr)
        rows[f"… without {', '.join(without)}"] = held_out(cases, without)
    print(locomo.table("Recall@10", rows))


if __name__ == "__main__":
    main()
