"""Evidence delivered against tokens: python -m benchmarks.budgets FILE… --plot FILE.png

memtrove's `context` stands beside three rankings whose hits are packed into the same budgets, best
first, each as a line with its date. All vectors are the same model's.
"""

import argparse
import collections
import json
import subprocess
from pathlib import Path

import numpy as np

from benchmarks import fit, recall, stores, tracks
from memtrove.text import bm25
from memtrove.text.analysis import Analyzer
from memtrove.text.snippets import estimate_tokens

BUDGETS = (250, 500, 1_000, 2_000, 4_000)
_HITS = 150
"""More than the largest budget holds."""


def by_keywords(texts, questions):
    """BM25 over stems, without the questions' stop words."""
    analyzer = Analyzer()
    counts = [collections.Counter(analyzer.terms(text)) for text in texts]
    lengths = np.array([each.total() for each in counts])
    for question in questions:
        scores = np.zeros(len(texts))
        for term in analyzer.content_terms(question):
            held = np.array([each[term] for each in counts])
            rarity = bm25.idf(np.count_nonzero(held), len(texts))
            scores += rarity * bm25.saturation(held, lengths, lengths.mean())
        yield np.argsort(-scores, kind="stable")[: min(_HITS, np.count_nonzero(scores))]


def rankings(filled, peers):
    """By each rival's name, the indexes of its hits for each question."""
    texts = [arguments["content"] for arguments, _ in filled.sample.memories]
    questions = [question.text for question in filled.sample.questions]
    stored = filled.embedder.embed(texts, purpose="document")
    asked = filled.embedder.embed(questions, purpose="query")
    found = {
        "Plain BM25": list(by_keywords(texts, questions)),
        "Plain vectors": np.argsort(-asked @ stored.T)[:, :_HITS],
    }
    if peers:
        vectors = dict(zip(texts + questions, stored.tolist() + asked.tolist(), strict=True))
        given = {"texts": texts, "questions": questions, "vectors": vectors, "limit": _HITS}
        command = [peers, "-I", Path(__file__).with_name("mem0_ranking.py")]
        answer = subprocess.check_output(command, input=json.dumps(given), text=True)
        found["mem0, no LLM"] = json.loads(answer)
    return found


def measure(filled, weights, peers):
    """A system's name and a budget, with the share of a question's evidence and the tokens."""
    memories, questions = filled.sample.memories, filled.sample.questions
    with filled.open(weights=weights) as store:
        for question in questions:
            for budget in BUDGETS:
                context = store.context(question.text, budget=budget)
                share = recall.delivered(question, context, filled.evidence)
                yield "memtrove", budget, share, context.est_tokens
    costs = [
        estimate_tokens(f"- {str(each.get('occurred_at') or '')[:10]} {each['content']}\n")
        for each, _ in memories
    ]
    for name, found in rankings(filled, peers).items():
        for question, hits in zip(questions, found, strict=True):
            for budget in BUDGETS:
                given, tokens = set(), 0
                for hit in hits:
                    if tokens + costs[hit] <= budget:
                        given, tokens = given | memories[hit][1], tokens + costs[hit]
                yield name, budget, question.recall([given]), tokens


def plot(means, path):
    import matplotlib

    matplotlib.use("agg")
    from matplotlib import pyplot

    _, axis = pyplot.subplots(figsize=(7.5, 4.2), layout="constrained")
    for (name, points), marker in zip(means.items(), "o^sx", strict=False):
        shares, tokens = zip(*points.values(), strict=True)
        line = "-" if name == "memtrove" else "--"
        axis.plot(tokens, shares, marker + line, label=name, fillstyle="none", markersize=7)
    axis.set(xscale="log", xlabel="Mean tokens in the context", ylabel="Evidence delivered")
    axis.set_xticks(BUDGETS, [f"{budget:,}" for budget in BUDGETS])
    axis.set_ylim(top=1)
    axis.minorticks_off()
    axis.grid(alpha=0.25)
    axis.spines[["top", "right"]].set_visible(False)
    axis.legend(loc="lower right", frameon=False)
    pyplot.savefig(path, dpi=110)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    stores.add_options(parser)
    parser.add_argument("--cases", type=Path, metavar="FILE", help=fit.UNSEEN)
    parser.add_argument("--peers", metavar="PYTHON", help="one with the mem0 of speed/peers.txt")
    parser.add_argument("--plot", type=Path, metavar="FILE")
    options = parser.parse_args(arguments)
    values = collections.defaultdict(lambda: collections.defaultdict(list))
    for filled in stores.each(options):
        weights = fit.unseen(options.cases, filled)
        for name, budget, *figures in measure(filled, weights, options.peers):
            values[name][budget].append(figures)
    means = {
        name: {budget: np.mean(each, axis=0) for budget, each in by_budget.items()}
        for name, by_budget in values.items()
    }
    for at, title in enumerate(("Delivered", "Tokens")):
        rows = {name: {str(b): both[at] for b, both in means[name].items()} for name in means}
        print(tracks.table(title, rows))
    if options.plot:
        plot(means, options.plot)


if __name__ == "__main__":
    main()
