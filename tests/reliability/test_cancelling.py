"""A write that has begun happens, even if its caller stops waiting and closes the store."""

import asyncio
import threading

import pytest

from memtrove import AsyncMemoryStore
from memtrove.errors import MemtroveWarning
from memtrove.testing import HashEmbedder
from tests.reliability.helpers import contents


class Slow(HashEmbedder):
    """Takes long enough for a `close` that doesn't wait to come first."""

    def __init__(self):
        super().__init__()
        self.entered = threading.Event()

    def embed(self, texts, *, purpose):
        self.entered.set()
        threading.Event().wait(0.2)
        return super().embed(texts, purpose=purpose)


@pytest.fixture
def embedder():
    return Slow()


async def begun(call, embedder):
    task = asyncio.create_task(call)
    assert await asyncio.to_thread(embedder.entered.wait, 60)
    return task


@pytest.mark.parametrize("closed", ["store", "view", "store, not awaited"])
def test_cancel_and_close(folder, open_store, embedder, closed):
    async def main():
        store = AsyncMemoryStore(open_store(folder))
        view = store.view()
        (await begun(view.add("Begun"), embedder)).cancel()
        if closed == "store, not awaited":
            store.sync.close()
        else:
            await (store if closed == "store" else view).close()
        assert contents(open_store(folder)) == ["Begun"]

    asyncio.run(main())


def test_close_lets_a_running_call_return(folder, open_store, embedder):
    async def main():
        store = AsyncMemoryStore(open_store(folder))
        adding = await begun(store.add("Begun"), embedder)
        await asyncio.gather(store.close(), store.close())
        assert (await adding).disposition == "created"

    asyncio.run(main())


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
def test_a_close_that_blocks_the_loop_does_not_wait_for_an_asynchronous_embedder(
    folder, open_store
):
    class Silent(Slow):
        async def embed(self, texts, *, purpose):
            self.entered.set()
            await asyncio.Event().wait()

    async def main():
        store = AsyncMemoryStore(open_store(folder, embedder=(silent := Silent())))
        (await begun(store.add("Begun"), silent)).cancel()
        store.sync.close()

    with pytest.warns(MemtroveWarning):
        asyncio.run(main())
    assert contents(open_store(folder)) == ["Begun"]
