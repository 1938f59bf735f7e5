"""How long the review page takes to answer in a small store and in a large one, without a model.

python -m benchmarks.page FOLDER

The stores are built in FOLDER, and are used again if they are there.
"""

import statistics
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

from starlette.testclient import TestClient

from benchmarks import corpus, timing
from memtrove import MemoryStore
from memtrove.web import create_app

SIZES = 1_000, 100_000
_TYPES = "message", "fact", "message", "decision", "message", "memory"
_BATCH = 1_000


def fill(store, size):
    """Half are turns, in threads of 25. One happens every ten minutes from 2024 on."""
    for start in range(store.stats().memories, size, _BATCH):
        store.add_many(
            {
                "content": each.text,
                "type": _TYPES[number % len(_TYPES)],
                "topics": each.tag,
                "author": f"author-{number % 7}",
                "thread": None if number % 2 else f"thread-{number // 50}",
                "occurred_at": datetime(2024, 1, 1, tzinfo=UTC) + timedelta(minutes=10 * number),
            }
            for number, each in enumerate(corpus.memories(_BATCH, start), start)
        )
    store.flush()


def measure(folder, size):
    with MemoryStore.open(folder / str(size), embedder=None) as store:
        fill(store, size)
        oldest, query = next(store.list(order="oldest")), corpus.queries(1)[0].text
        pages = {
            "Newest": "/",
            "Tenth page": "/?offset=450",
            "By type": "/?types=decision",
            "By topic": f"/?topics={oldest.topics[0]}",
            "By author": "/?author=author-3",
            "By an early day": "/?since=2024-01-02&until=2024-01-02",
            "Forgotten": "/?only=forgotten",
            "Search": f"/?query={query}",
            "Prompt": f"/prompt?query={query}",
            "One memory": f"/memory?id={oldest.id}",
            "One thread": "/thread?name=thread-3",
            "Threads": "/threads",
            "Projects": "/projects",
        }
        with TestClient(create_app(store, "token"), base_url="http://127.0.0.1") as client:
            client.base_url = client.get("/?token=token").url

            def get(address):
                client.get(address).raise_for_status()

            return {n: statistics.median(timing.each(get, [page] * 5)) for n, page in pages.items()}


if __name__ == "__main__":
    small, large = (measure(Path(sys.argv[1]), size) for size in SIZES)
    print(f"| Page | {SIZES[0]:,} memories | {SIZES[1]:,} | Ratio |\n|---|---|---|---|")
    for name, took in large.items():
        print(f"| {name} | {small[name]:.0f} ms | {took:.0f} ms | {took / small[name]:.1f} |")
