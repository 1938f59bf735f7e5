"""An import with the real model, beside the bare model: `python -m benchmarks.importing FILE`.

FILE has labelled chats (see `tracks.py`). Its first messages are saved as a ChatGPT export, which
`import_memories` reads into a new folder store. That is timed until the store is closed.

The bare model then embeds each distinct text that the import gave to its model, once: a message's
chunks and a long user message's sentences, each after the chat's title, and the single sentences
that the profile asks about. It is ONNX Runtime and the tokenizer alone, with the texts sorted by
length, and padded batches spread over a thread for each core. The size of a batch is the quickest
of several on a sample. Neither time covers loading the model.

The store runs each text alone, since in a batch a quantised model's vector depends on the other
texts. So the bare model is timed that way too. The benchmark exits with 1 if the ratio to the
quickest batches misses the target.
"""

import argparse
import collections
import json
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks import chat_export, tracks
from memtrove import MemoryStore
from memtrove.embedders import loading, model_files
from memtrove.embedders.onnx import OnnxEmbedder
from memtrove.model.batches import batched
from memtrove.transfer import import_memories

MOST_RATIO = 1.3
BATCH_SIZES = (1, 4, 8, 16)
SAMPLE = 400


def write_export(path, source, messages):
    """Whoever speaks first in a chat is the user, and the first words are its title."""
    threads, seen = collections.defaultdict(list), set()
    for number, sample in enumerate(next(iter(tracks.read([source]).values()))):
        for said, _ in sample.memories:
            if len(seen) < messages and said["content"] not in seen:
                seen.add(said["content"])
                threads[number, said.get("thread")].append((said.get("author"), said["content"]))
    chats = []
    for number, turns in enumerate(threads.values()):
        user, opening = turns[0]
        turns = [("user" if author == user else "assistant", text) for author, text in turns]
        chat = json.loads(chat_export.conversation(number, turns))
        chats.append({"title": " ".join(opening.split()[:4])[:40], **chat})
    path.write_text(json.dumps(chats))


class NotingModel(OnnxEmbedder):
    """The default model, with a list of the texts that it was given."""

    def __init__(self):
        super().__init__()
        self.texts = []

    def embed(self, texts, *, purpose):
        self.texts += texts
        return super().embed(texts, purpose=purpose)


class BareModel:
    """The default model, with nothing around it."""

    def __init__(self):
        folder = model_files.hub_folder(model_files.DEFAULT_MODEL)
        self.tokenizer, self.session = loading.load(folder, model_files.DEFAULT_TOKENS)
        affinity = getattr(os, "sched_getaffinity", None)
        self.cores = len(affinity(0)) if affinity else os.cpu_count()

    def seconds(self, texts, size):
        started = time.perf_counter()
        tokens = [each.ids for each in self.tokenizer.encode_batch(texts)]
        with ThreadPoolExecutor(self.cores) as pool:
            list(pool.map(self.vectors, batched(sorted(tokens, key=len, reverse=True), size)))
        return time.perf_counter() - started

    def vectors(self, batch):
        ids, mask, types = np.zeros((3, len(batch), len(batch[0])), np.int64)
        for row, tokens in enumerate(batch):
            ids[row, : len(tokens)], mask[row, : len(tokens)] = tokens, 1
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
        sums = (mask[:, None].astype(np.float32) @ self.session.run(None, feed)[0])[:, 0]
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def time_import(export, location, model):
    """The number of messages, and the seconds until keywords find them and until the end."""
    moments = []
    with MemoryStore.open(location, embedder=model) as store:
        store.load_model()
        started = time.perf_counter()
        report = import_memories(
            store, export, vector_progress=lambda *_: moments.append(time.perf_counter())
        )
        assert not store.stats().without_vectors
    return report.added, moments[0] - started, time.perf_counter() - started


def measure(file, messages):
    with tempfile.TemporaryDirectory() as folder:
        write_export(export := Path(folder, "conversations.json"), file, messages)
        model = NotingModel()
        added, keywords, whole = time_import(export, Path(folder, "store"), model)
    texts, bare = list(dict.fromkeys(model.texts)), BareModel()
    sample = texts[:: max(len(texts) // SAMPLE, 1)]
    bare.seconds(sample, 1)  # which warms it up
    size = min(BATCH_SIZES, key=lambda size: bare.seconds(sample, size))
    seconds = {each: bare.seconds(texts, each) for each in {size, 1}}
    return {
        "messages": added,
        "texts": len(texts),
        "cores": bare.cores,
        "bare_batch": size,
        "bare_seconds": seconds[size],
        "bare_seconds_unbatched": seconds[1],
        "until_keywords_seconds": keywords,
        "import_seconds": whole,
        "ratio": whole / seconds[size],
        "ratio_to_unbatched": whole / seconds[1],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("file", type=Path, help="LongMemEval's or LoCoMo's chats")
    parser.add_argument("--messages", type=int, default=3_000)
    result = measure(**vars(parser.parse_args()))
    print(json.dumps(result, indent=2))
    return result["ratio"] > MOST_RATIO


if __name__ == "__main__":
    sys.exit(main())
