"""Fit the ranking weights on a LoCoMo file: python -m benchmarks.fit PATH

One set of weights serves all tracks. It minimises the cross-entropy between the evidence and a
softmax over the candidates' scores, with a ridge penalty. Candidates and signals are the
product's own, gathered with the present defaults.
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
from memtrove.retrieval import ranking
from memtrove.retrieval.analysis import Analyzer
from memtrove.retrieval.query import Query

SIGNALS = list(attrs.fields_dict(Weights))
DEFAULTS = np.array(attrs.astuple(Weights()))
POLICY = ("keywords", "exact", "strength")
"""These keep promises that recall doesn't measure, and are not fitted."""
RIDGE = 1e-3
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
    cases = [case for case in cases if case.target.any()]
    free = np.array([name not in (*POLICY, *without) for name in SIGNALS])
    weights = np.where([name in without for name in SIGNALS], 0, DEFAULTS)
    signals = np.concatenate([case.signals for case in cases])
    target = np.concatenate([case.target for case in cases])
    sizes = [len(case.target) for case in cases]
    starts = np.cumsum([0, *sizes[:-1]])
    mass, varied = np.add.reduceat(target, starts), signals[:, free]
    for _ in range(30):
        odds = np.exp(signals @ weights)
        chance = odds / np.repeat(np.add.reduceat(odds, starts), sizes)
        expected = chance * np.repeat(mass, sizes)
        means = np.add.reduceat(varied * chance[:, None], starts)
        slope = (expected - target) @ varied / len(cases) + RIDGE * weights[free]
        curve = ((varied.T * expected) @ varied - (means.T * mass) @ means) / len(cases)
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
