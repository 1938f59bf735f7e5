"""One user's `context` among many users and among few: `python -m benchmarks.users`.

Two stores get the same first users, each with the same conversation, and the larger gets more
users. The users that both have are then asked the same questions, in turns, so that a busy moment
slows both stores alike. Vectors are precomputed. It exits with 1 if a target is missed.
"""

import argparse
import contextlib
import gc
import json
import statistics
import sys
import tempfile
import tracemalloc

from benchmarks import corpus, timing
from memtrove import MemoryStore
from tests import postgres_server

MOST_RATIO = 1.5
MOST_BYTES_PER_VIEW = 8
"""Less than one pointer: whatever kept a trace of each view would exceed it."""
ROUNDS = 5


@contextlib.contextmanager
def locations(backend):
    """Two places for a new store."""
    with contextlib.ExitStack() as stack:
        if backend == "folder":
            yield [stack.enter_context(tempfile.TemporaryDirectory()) for _ in range(2)]
            return
        url = stack.enter_context(postgres_server.available(fsync="off"))
        yield [stack.enter_context(postgres_server.fresh_store(url)) for _ in range(2)]


def load(store, texts, users, each):
    for user in range(users):
        said = texts[user * each : (user + 1) * each]
        messages = [(("user", "assistant")[n % 2], one.text) for n, one in enumerate(said)]
        store.for_user(user).add_messages(messages, thread="earlier")
    store.flush()


def context_times(stores, questions):
    """Each store's milliseconds for each question, and the share of answers that are not empty."""
    times, answered = [[] for _ in stores], []

    def ask(store, user, question):
        answered.append(bool(store.for_user(user).context(question, exclude_thread="now").text))

    for round in range(ROUNDS + 1):
        for taken, store in zip(times, stores, strict=True):
            some = timing.each(lambda each, store=store: ask(store, *each), questions)
            taken += some if round else []  # the first round warms the caches
    return times, statistics.mean(answered)


def bytes_per_view(store, question, views):
    """What stays allocated of views that were each made for a new user, used once and dropped."""

    def use(ids):
        for id in ids:
            store.for_user(f"visitor {id}").context(question)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        before = use(range(-2_000, 0))  # which fills the bounded caches
        return (use(range(views)) - before) / views
    finally:
        tracemalloc.stop()


def measure(backend, few, many, each, views):
    texts = corpus.memories(many * each)
    # A user asks about the subject of one of their own messages, in half of its words.
    asked = [texts[user * each] for user in range(few)]
    asked = [one._replace(text=" ".join(one.text.split()[::2]) + "?") for one in asked]
    embedder = corpus.LookupEmbedder(texts, asked)
    with locations(backend) as places, contextlib.ExitStack() as stack:
        stores = [stack.enter_context(MemoryStore.open(at, embedder=embedder)) for at in places]
        for store, users in zip(stores, (few, many), strict=True):
            load(store, texts, users, each)
        times, answered = context_times(stores, [(n, one.text) for n, one in enumerate(asked)])
        among_few, among_many = map(statistics.median, times)
        return {
            "backend": backend,
            "users": [few, many],
            "messages_per_user": each,
            "context_ms": [among_few, among_many],
            "ratio": among_many / among_few,
            "answered": answered,
            "bytes_per_view": bytes_per_view(stores[1], asked[0].text, views),
            "projects_seconds": timing.seconds(stores[1].projects),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--backend", choices=["folder", "postgres"], default="folder")
    parser.add_argument("--few", type=int, default=100, help="users in the small store")
    parser.add_argument("--many", type=int, default=10_000, help="users in the large store")
    parser.add_argument("--each", type=int, default=10, help="messages of each user")
    parser.add_argument("--views", type=int, default=10_000, help="views for the memory check")
    result = measure(**vars(parser.parse_args()))
    print(json.dumps(result, indent=2))
    return result["ratio"] > MOST_RATIO or result["bytes_per_view"] > MOST_BYTES_PER_VIEW


if __name__ == "__main__":
    sys.exit(main())
