"""Whether `context` holds what an assistant needs, weeks after a user said it in passing.

    python -m benchmarks.assistant CASES… --filler FILE [--keep DIR] [--no-model] [--misses]

samples/assistant.json has cases of our own, and shows the format. The filler is a list of other
conversations, each a list of messages. Any file may be gzipped.

A prompt holds what is needed if all of its `need` patterns match the context. A trap is passed if
none of its `stale` patterns does. Questions about time are asked of a store without filler.
"""

import argparse
import collections
import contextlib
import gzip
import json
import random
import re
import tempfile
from datetime import datetime
from pathlib import Path
from statistics import fmean

from benchmarks import tracks
from benchmarks.embeddings import CachingEmbedder
from memtrove import MemoryStore
from memtrove.testing import FakeClock

FILLERS = 60


def read_json(path):
    with (gzip.open if Path(path).suffix == ".gz" else open)(path, "rb") as file:
        return json.load(file)


def conversations(user, filler, seed=0):
    """The time, thread and messages of the user's conversations and some of *filler*, in order."""
    own = [
        (datetime.fromisoformat(each["at"]), each["id"], each["messages"])
        for each in user["conversations"]
    ]
    first, last = own[0][0], own[-1][0]
    chance = random.Random(f"{user['id']} {seed}")
    others = [
        (first + chance.random() * (last - first), f"other-{number}", messages)
        for number, messages in enumerate(chance.sample(filler, min(FILLERS, len(filler))))
    ]
    return sorted(own + others, key=lambda each: each[0])


def matches(patterns, text):
    return [bool(re.search(pattern, text, re.IGNORECASE)) for pattern in patterns]


@contextlib.contextmanager
def filled(user, history, embedder):
    """The user's handle on a new store that holds *history*, and the store's clock."""
    clock = FakeClock(history[0][0])
    with (
        tempfile.TemporaryDirectory() as folder,
        MemoryStore.open(folder, embedder=embedder, clock=clock) as store,
    ):
        handle = store.for_user(user["id"])
        handle.set_timezone(user["tz"])
        for at, thread, messages in history:
            clock.set(at)
            handle.add_messages(messages, thread=thread)
        yield handle, clock


def answers(handle, clock, prompts):
    """Each prompt, whether its context passes, and that context."""
    for prompt in prompts:
        clock.set(datetime.fromisoformat(prompt["at"]))
        context = handle.context(
            [*prompt["history"], {"role": "user", "content": prompt["prompt"]}]
        )
        if prompt["kind"] == "trap":
            yield prompt, not any(matches(prompt["stale"], context.text)), context
        else:
            yield prompt, all(matches(prompt["need"], context.text)), context


def measure(users, filler, embedder, options):
    """The figures for each kind of prompt, and for each file of unrelated ones."""
    rows = collections.defaultdict(lambda: collections.defaultdict(list))
    for user in users:
        timed = [each for each in user["prompts"] if each["kind"] == "time"]
        others = [each for each in user["prompts"] if each["kind"] != "time"]
        with filled(user, conversations(user, []), embedder) as (handle, clock):
            results = list(answers(handle, clock, timed))
        with filled(user, conversations(user, filler, options.seed), embedder) as (handle, clock):
            results += answers(handle, clock, others)
            for path in sorted(tracks.SAMPLES.glob("unrelated*.txt")):
                for line in tracks.own_lines(path.name):
                    if not line.startswith("["):
                        context = handle.context(line, standing=False)
                        rows[path.stem]["silent"].append(not context.memories)
        for prompt, passed, context in results:
            trap = prompt["kind"] == "trap"
            for row in [prompt["kind"]] if trap else [prompt["kind"], "all but traps"]:
                rows[row]["traps passed" if trap else "holds what is needed"].append(passed)
                rows[row]["tokens"].append(context.est_tokens)
            if options.misses and not passed:
                print(f"{user['id']}, {prompt['kind']}: {prompt['prompt']}")
    return {row: {name: fmean(each) for name, each in rows[row].items()} for row in sorted(rows)}


def main():
    from memtrove.embedders.onnx import DEFAULT_MODEL, OnnxEmbedder

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, metavar="CASES", help="labelled users")
    parser.add_argument("--filler", required=True, metavar="FILE", help="other conversations")
    parser.add_argument("--users", nargs="+", metavar="ID", help="default: all in the files")
    parser.add_argument("--seed", type=int, default=0, help="for the choice of filler")
    parser.add_argument("--model", default=DEFAULT_MODEL, help="an OnnxEmbedder's id")
    parser.add_argument("--no-model", action="store_true", help="use keywords alone")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep vectors here")
    parser.add_argument("--misses", action="store_true", help="print the prompts that fail")
    options = parser.parse_args()
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    cache = options.keep and options.keep / "vectors.db"
    embedder = None if options.no_model else CachingEmbedder(OnnxEmbedder(options.model), cache)
    filler = read_json(options.filler)
    for path in options.paths:
        users = read_json(path)["users"]
        chosen = [each for each in users if not options.users or each["id"] in options.users]
        print(tracks.table(path.name, measure(chosen, filler, embedder, options)))


if __name__ == "__main__":
    main()
