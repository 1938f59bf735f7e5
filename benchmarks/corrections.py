"""How often `similar` names what a write corrects: python -m benchmarks.corrections [FILE]

The claims are our own. With a FILE of labelled notes, its first store's memories surround them, and
are also written one by one, as the notes of one project that correct nothing.
"""

import argparse
import statistics

from benchmarks import tracks
from memtrove import MemoryStore

_SHOWN = 3
"""As in the write tool."""


def named_by(store, text):
    """The texts that `similar` names for a new memory."""
    id = store.add(text, type="fact").memory.id
    return id, [hit.memory.content for hit in store.similar(id, limit=_SHOWN)]


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", metavar="FILE")
    parser.add_argument("--claims", default="corrections.txt", help="a file in benchmarks/samples")
    options = parser.parse_args(arguments)
    lines = tracks.own_lines(options.claims)
    pairs = [line.split(" => ") for line in lines if " => " in line]
    writes = {"Our other notes": [line for line in lines if " => " not in line]}
    for name, samples in tracks.read(options.paths).items():
        writes[name] = [memory["content"] for memory, _ in samples[0].memories]

    rows = {}
    with MemoryStore.open("memory://") as store:
        store.add_many({"content": old, "type": "fact"} for old, _ in pairs)
        for name, texts in writes.items():
            lists = [named_by(store, text)[1] for text in texts]
            rows[name] = {"Empty": statistics.fmean(not each for each in lists)}
        named, lengths = [], []
        for old, new in pairs:
            id, texts = named_by(store, new)
            store.forget(id)
            named.append(old in texts)
            lengths.append(len(texts))
    rows["Corrections"] = {"Named": statistics.fmean(named), "Length": statistics.fmean(lengths)}
    print(tracks.table("Writes", rows))


if __name__ == "__main__":
    main()
