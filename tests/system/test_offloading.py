import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from memtrove import AsyncMemoryStore
from memtrove.errors import MemtroveWarning
from memtrove.extraction import PromptExtractor
from memtrove.testing import HashEmbedder


class AsyncEmbedder:
    id, dimensions = "async", HashEmbedder().dimensions

    def __init__(self):
        self.loops, self.called, self.seconds = set(), threading.Event(), 0

    async def embed(self, texts, *, purpose):
        self.loops.add(asyncio.get_running_loop())
        self.called.set()
        await asyncio.sleep(self.seconds)
        # An HTTP client uses the loop's threads too, to look up the host.
        return await asyncio.to_thread(HashEmbedder().embed, texts, purpose=purpose)


@pytest.mark.asyncio
async def test_an_async_embedder_runs_on_the_callers_loop_however_many_wait(location):
    loop, embedder = asyncio.get_running_loop(), AsyncEmbedder()
    loop.set_default_executor(ThreadPoolExecutor(1))
    async with AsyncMemoryStore.open(location, embedder=embedder) as store:
        await asyncio.wait_for(asyncio.gather(*(store.add(f"Tea {n}") for n in range(40))), 60)
        assert (await store.stats()).without_vectors == 0
        await store.reindex(embedder)
        assert (await store.search("Tea 7", mode="semantic")).hits[0].memory.content == "Tea 7"
    assert embedder.loops == {loop}


def test_a_wrapped_store_embeds_on_each_loop_in_turn(open_store):
    store = open_store("memory://", embedder=AsyncEmbedder())
    with pytest.warns(MemtroveWarning, match="AsyncMemoryStore"):
        store.add("Tea")
    for _ in range(2):
        assert asyncio.run(AsyncMemoryStore(store).search("Tea", mode="semantic")).hits


@pytest.mark.filterwarnings("ignore::memtrove.errors.MemtroveWarning")
def test_a_write_outlives_the_loop_that_was_to_embed_it(open_store):
    embedder, stored = AsyncEmbedder(), threading.Event()
    embedder.seconds = 3600
    store = open_store("memory://", embedder=embedder)
    add = store.add
    store.add = lambda content: (add(content), stored.set())

    async def leave_early():
        adding = asyncio.create_task(AsyncMemoryStore(store).add("Tea"))
        await asyncio.to_thread(embedder.called.wait, 30)
        adding.cancel()

    asyncio.run(leave_early())
    assert stored.wait(30)
    assert store.stats().without_vectors == 1


@pytest.mark.asyncio
async def test_an_extractors_model_may_be_async():
    async def complete(prompt):
        return '{"facts": ["Home: Oslo"]}'

    opening = AsyncMemoryStore.open("memory://", embedder=None, extractor=PromptExtractor(complete))
    async with opening as store:
        recorded = await store.add_messages([("user", "I live in Oslo")], thread="t")
    assert [fact.content for fact in recorded.facts] == ["Home: Oslo"]
