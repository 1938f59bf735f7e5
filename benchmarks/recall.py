"""Recall@10 on a LoCoMo file, through the public API: python -m benchmarks.recall PATH"""

import argparse
import json
import statistics
import sys
import tempfile
import uuid
from collections import defaultdict
from pathlib import Path

import attrs

from benchmarks import locomo
from memtrove import MemoryStore, Weights

_NOTHING = Weights(**dict.fromkeys(attrs.fields_dict(Weights), 0))

# For each row: whether it has the model, its mode and its weights.
ROWS = {
    "Default search": (True, "hybrid", Weights()),
    "Default search, `embedder=None`": (False, "hybrid", Weights()),
    "BM25 only": (False, "keyword", attrs.evolve(_NOTHING, keywords=1)),
    "Vectors only": (True, "semantic", attrs.evolve(_NOTHING, meaning=1)),
}


def measure(track, location, embedder, mode, weights):
    """The recall of each question, in a project of its own that is purged afterwards."""
    project = f"recall-{uuid.uuid4().hex}"
    with MemoryStore.open(location, project=project, embedder=embedder, weights=weights) as store:
        try:
            turns = track.fill(store)
            pages = (store.search(q.text, limit=locomo.HITS, mode=mode) for q in track.questions)
            return [
                locomo.recall(question, [turns[hit.memory.id] for hit in page.hits])
                for question, page in zip(track.questions, pages, strict=True)
            ]
        finally:
            store.purge_project(project)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="a file in the format of locomo10.json")
    parser.add_argument("--store", metavar="LOCATION", help="default: a new folder for each track")
    parser.add_argument("--tracks", nargs="+", choices=locomo.TRACKS, default=locomo.TRACKS[:3])
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    options = parser.parse_args(arguments)
    if not options.path.is_file():
        parser.error(f"{options.path} is not a file")

    conversations, embedder = locomo.read(options.path), locomo.CachingEmbedder()
    recalls = {row: defaultdict(list) for row in ROWS}
    for number, tracks in enumerate(conversations, 1):
        for name in options.tracks:
            print(f"conversation {number} of {len(conversations)}: {name}", file=sys.stderr)
            for row, (has_model, mode, weights) in ROWS.items():
                with tempfile.TemporaryDirectory() as folder:
                    location, model = options.store or folder, embedder if has_model else None
                    recalls[row][name] += measure(tracks[name], location, model, mode, weights)

    figures = {
        row: {name: statistics.fmean(values) for name, values in by_track.items()}
        for row, by_track in recalls.items()
    }
    print(locomo.table("Recall@10", figures))
    if options.json:
        questions = {name: len(values) for name, values in recalls["Default search"].items()}
        options.json.write_text(json.dumps({"recall": figures, "questions": questions}, indent=2))


if __name__ == "__main__":
    main()
