"""Evidence delivered against tokens, beside rivals: python -m benchmarks.budgets FILE… --plot PNG

A rival's hits fill each budget in their order, each as a line with its date and its whole text.
This needs matplotlib, and the mem0 of speed/peers.txt.
"""

import argparse
import collections
import os
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import stores, tracks
from benchmarks.embeddings import CachingEmbedder
from benchmarks.recall import delivered
from memtrove.embedders.onnx import OnnxEmbedder
from memtrove.text import bm25
from memtrove.text.analysis import Analyzer
from memtrove.text.snippets import estimate_tokens

BUDGETS = 250, 500, 1_000, 2_000, 4_000
_MOST_HITS = 150


def by_words(texts, questions, embedder):
    """For each question, the indexes of *texts*, best first."""
    analyzer = Analyzer()
    counts = [collections.Counter(analyzer.terms(text)) for text in texts]
    lengths = np.array([each.total() for each in counts])
    for question in questions:
        scores = np.zeros(len(texts))
        for term in analyzer.query_terms(question):
            held = np.array([each[term] for each in counts])
            rarity = bm25.idf(np.count_nonzero(held), len(texts))
            scores += rarity * bm25.saturation(held, lengths, lengths.mean())
        yield np.argsort(-scores, kind="stable")


def by_vectors(texts, questions, embedder):
    cosines = (
        embedder.embed(questions, purpose="query") @ embedder.embed(texts, purpose="document").T
    )
    return np.argsort(-cosines, kind="stable")


def by_mem0(texts, questions, embedder):
    """With our embedder, and `infer=False` so that its LLM is never called."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=folder)
        from mem0 import Memory

        class Lookup:
            def embed(self, text, memory_action=None):
                purpose = "query" if memory_action == "search" else "document"
                return embedder.embed([text], purpose=purpose)[0].tolist()

        unused = {"provider": "openai", "config": {"api_key": "unused"}}
        vectors = {"path": folder, "embedding_model_dims": embedder.dimensions}
        memory = Memory.from_config(
            {
                "vector_store": {"provider": "qdrant", "config": vectors},
                "llm": unused,
                "embedder": unused,
                "history_db_path": f"{folder}/history.db",
            }
        )
        memory.embedding_model = Lookup()
        for index, text in enumerate(texts):
            memory.add(text, user_id="u", metadata={"index": index}, infer=False)
        for question in questions:
            found = memory.search(question, top_k=_MOST_HITS, filters={"user_id": "u"})
            yield [hit["metadata"]["index"] for hit in found["results"]]
        memory.vector_store.client.close()


RIVALS = {"BM25": by_words, "Vectors": by_vectors, "mem0, no LLM": by_mem0}


def measure(filled, embedder):
    """For each question, system and budget, the share delivered and the tokens that it took."""
    memories, questions = filled.sample.memories, filled.sample.questions
    with filled.open() as store:
        for question in questions:
            for budget in BUDGETS:
                context = store.context(question.text, budget=budget)
                share = delivered(question, context, filled.evidence)
                yield "memtrove", budget, share, context.est_tokens
    texts = [fields["content"] for fields, _ in memories]
    costs = [estimate_tokens(f"- (2000-01-01) {text}\n") for text in texts]
    for name, rival in RIVALS.items():
        orders = rival(texts, [question.text for question in questions], embedder)
        for question, order in zip(questions, orders, strict=True):
            for budget in BUDGETS:
                spent, found = 0, set()
                for index in order[:_MOST_HITS]:
                    if spent + costs[index] <= budget:
                        spent, found = spent + costs[index], found | memories[index][1]
                yield name, budget, len(found & question.evidence) / len(question.evidence), spent


def main(arguments=None):
    from matplotlib.figure import Figure

    parser = argparse.ArgumentParser(description=__doc__)
    stores.add_options(parser)
    parser.add_argument("--plot", type=Path, required=True, metavar="PNG")
    options = parser.parse_args(arguments)
    values = collections.defaultdict(lambda: collections.defaultdict(list))
    for filled in stores.each(options):
        cache = options.keep and options.keep / "vectors.db"
        embedder = CachingEmbedder(OnnxEmbedder(options.model), cache)
        for name, budget, *figures in measure(filled, embedder):
            values[name][budget].append(figures)
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel="Mean tokens", ylabel="Evidence delivered")
    rows = {}
    for name, by_budget in values.items():
        shares, tokens = np.array([np.mean(each, axis=0) for each in by_budget.values()]).T
        axes.plot(tokens, shares, "o--" if name in RIVALS else "o-", label=name)
        rows[name] = dict(zip(map(str, BUDGETS), shares, strict=True))
        rows[f"{name}, tokens"] = dict(zip(map(str, BUDGETS), tokens, strict=True))
    axes.legend()
    axes.grid(alpha=0.3)
    figure.savefig(options.plot, dpi=110)
    print(tracks.table("Budget", rows))


if __name__ == "__main__":
    main()
