"""What search finds and what context keeps, by the public API: python -m benchmarks.recall FILE…"""

import argparse
import statistics
from collections import defaultdict
from pathlib import Path

from benchmarks import fit, stores, tracks
from memtrove.embedders.cross_encoder import OnnxReranker
from memtrove.search.lines import one_line

_FOR_THREADS, _THREADS = 50, 5
_UNRELATED_PER_TRACK = 440


def delivered(question, context, evidence):
    """The share of the evidence in *context*. A passage counts if it has the labelled answer."""
    found = set()
    for memory in context.memories:
        line = context.text.partition(f"[{memory.id}]")[2].partition("\n")[0].lower()
        has_answer = question.answer and question.answer.lower() in line
        if one_line(memory.content) in context.text or has_answer:
            found |= evidence[memory.id]
    return len(question.evidence & found) / len(question.evidence)


def measure(store, filled, unrelated):
    """Pairs of a figure's name and one question's or prompt's part in it."""
    for question in filled.sample.questions:
        limit = _FOR_THREADS if question.threads else tracks.HITS
        hits = [hit.memory for hit in store.search(question.text, limit=limit).hits]
        found = [filled.evidence[memory.id] for memory in hits]
        yield "Recall@10", (recall := question.recall(found))
        yield "Right one first", question.recall(found[:1]) > 0
        if question.threads:
            for name, some in (("", hits), (", among ten hits", hits[: tracks.HITS])):
                first = list(dict.fromkeys(memory.thread for memory in some))[:_THREADS]
                yield f"Every session@5{name}", question.threads <= set(first)
        context = store.context(question.text)
        given = context.memories
        yield "Delivered", delivered(question, context, filled.evidence)
        yield "Tokens in context", context.est_tokens
        yield "Memories in context", len(given)
        if recall:
            yield "Answer kept", any(filled.evidence[m.id] & question.evidence for m in given)
    for prompt in unrelated:
        yield "Silent", not store.context(prompt, standing=False).memories


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    stores.add_options(parser)
    parser.add_argument("--reranker", metavar="MODEL", help="measure with this cross-encoder")
    parser.add_argument(
        "--prompts", default="unrelated-held-out.txt", help="a file in benchmarks/samples"
    )
    parser.add_argument("--only-model", action="store_true", help="skip the run without a model")
    parser.add_argument("--cases", type=Path, metavar="FILE", help=fit.UNSEEN)
    options = parser.parse_args(arguments)
    reranker = options.reranker and OnnxReranker(options.reranker)
    prompts = [line for line in tracks.own_lines(options.prompts) if not line.startswith("[")]

    values = defaultdict(lambda: defaultdict(list))
    for filled in stores.each(options):
        # The prompts are dealt to a track's stores, so that each track gets about as many.
        step = max(filled.of * len(prompts) // _UNRELATED_PER_TRACK, 1)
        weights = fit.unseen(options.cases, filled)
        for model in filled.modes[: 1 if reranker or options.only_model else None]:
            with filled.open(model=model, reranker=reranker, weights=weights) as store:
                for name, value in measure(store, filled, prompts[filled.number % step :: step]):
                    values[name if model else f"{name}, no model"][filled.track].append(value)
    means = {
        name: {track: statistics.fmean(each) for track, each in values[name].items()}
        for name in sorted(values)
    }
    print(tracks.table("", means))


if __name__ == "__main__":
    main()
