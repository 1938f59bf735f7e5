"""An import with the real model, beside the bare model: `python -m benchmarks.importing FILE`.

FILE has labelled chats (see `tracks.py`). Its first messages are saved as a ChatGPT export, which
`import_memories` reads into a new folder store. That is timed until the store is closed.

The bare model embeds exactly the distinct texts that the store embeds: each message's chunks, and
each sentence of a user's message. It is ONNX Runtime and the tokenizer alone, with the texts
sorted by length, and padded batches spread over a thread for each core. The size of a batch is the
quickest of several on a sample. Its time covers tokenizing, running and pooling; neither time
covers loading the model. It runs before and after the import, and the mean counts. The benchmark
exits with 1 if the target is missed.
"""

import argparse
import collections
import json
import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks import chat_export, tracks
from memtrove import MemoryStore
from memtrove.embedders import loading, model_files
from memtrove.engine import entries
from memtrove.model.batches import batched
from memtrove.transfer import import_memories

MOST_RATIO = 1.3
BATCH_SIZES = (1, 4, 16, 32)
SAMPLE = 400


def write_export(path, source, messages):
    """The first of each two speakers is the user."""
    threads, seen = collections.defaultdict(list), set()
    for number, sample in enumerate(next(iter(tracks.read([source]).values()))):
        for said, _ in sample.memories:
            if len(seen) < messages and said["content"] not in seen:
                seen.add(said["content"])
                threads[number, said.get("thread")].append((said.get("author"), said["content"]))
    chats = [
        [("user" if author == turns[0][0] else "assistant", text) for author, text in turns]
        for turns in threads.values()
    ]
    text = ",".join(chat_export.conversation(*each) for each in enumerate(chats))
    path.write_text(f"[{text}]", encoding="utf-8")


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


def texts_in(export):
    with MemoryStore.open("memory://", embedder=None) as store:
        import_memories(store, export)
        texts = (text for memory in store.list() for text in entries.texts_to_embed(memory))
        return list(dict.fromkeys(texts))


def time_import(export, location):
    """The number of messages, and the seconds until keywords find them and until the end."""
    moments = []
    with MemoryStore.open(location, embedder=model_files.DEFAULT_MODEL) as store:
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
        texts, bare = texts_in(export), BareModel()
        sample = texts[:: max(len(texts) // SAMPLE, 1)]
        bare.seconds(sample, 1)  # which warms it up
        size = min(BATCH_SIZES, key=lambda size: bare.seconds(sample, size))
        before = bare.seconds(texts, size)
        added, keywords, whole = time_import(export, Path(folder, "store"))
        both = [before, bare.seconds(texts, size)]
    return {
        "messages": added,
        "texts": len(texts),
        "cores": bare.cores,
        "bare_batch": size,
        "bare_seconds": both,
        "until_keywords_seconds": keywords,
        "import_seconds": whole,
        "ratio": whole / statistics.mean(both),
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
