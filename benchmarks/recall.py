"""What search finds and what context keeps, by the public API: python -m benchmarks.recall FILE…"""

import argparse
import statistics
from collections import defaultdict

from benchmarks import stores, tracks
from memtrove.embedders.cross_encoder import OnnxReranker

_FOR_THREADS, _THREADS = 50, 5
_UNRELATED_PER_TRACK = 440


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
        given = store.context(question.text).memories
        yield "Memories in context", len(given)
        if recall:
            yield "Answer kept", any(filled.evidence[m.id] & question.evidence for m in given)
    for prompt in unrelated:
        yield "Silent", not store.context(prompt).memories


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    stores.add_options(parser)
    parser.add_argument("--reranker", metavar="MODEL", help="measure with this cross-encoder")
    parser.add_argument(
        "--prompts", default="unrelated-held-out.txt", help="a file in benchmarks/samples"
    )
    options = parser.parse_args(arguments)
    reranker = options.reranker and OnnxReranker(options.reranker)
    prompts = [line for line in tracks.own_lines(options.prompts) if not line.startswith("[")]

    values = defaultdict(lambda: defaultdict(list))
    for filled in stores.each(options):
        # The prompts are dealt to a track's stores, so that each track gets about as many.
        step = max(filled.of * len(prompts) // _UNRELATED_PER_TRACK, 1)
        for model in (True,) if reranker else (True, False):
            with filled.open(model=model, reranker=reranker) as store:
                for name, value in measure(store, filled, prompts[filled.number % step :: step]):
                    values[name if model else f"{name}, no model"][filled.track].append(value)
    means = {
        name: {track: statistics.fmean(each) for track, each in values[name].items()}
        for name in sorted(values)
    }
    print(tracks.table("", means))


if __name__ == "__main__":
    main()
