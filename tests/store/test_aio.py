import asyncio
import importlib.metadata
import inspect
import subprocess
import sys
import threading

import attrs
import pytest

import memtrove
from memtrove import AsyncMemoryStore, MemoryStore, Session, aio
from memtrove.agents.inbox import Inbox
from memtrove.agents.sessions import Sessions
from memtrove.agents.working_state import WorkingState
from memtrove.archivist.run import Archivist
from memtrove.errors import BackendError, InvalidInput, NotFound
from memtrove.testing import HashEmbedder

TWINS = {
    MemoryStore: AsyncMemoryStore,
    Sessions: aio.AsyncSessions,
    Session: aio.AsyncSession,
    Inbox: aio.AsyncInbox,
    WorkingState: aio.AsyncWorkingState,
    Archivist: aio.AsyncArchivist,
}
NOT_COROUTINES = {"open", "view", "for_user", "list", "now", "to_dict"}


def public(cls):
    return {name for name in dir(cls) if not name.startswith("_")}


@pytest.fixture
def astore(store):
    return AsyncMemoryStore(store)


@pytest.mark.parametrize(("sync", "twin"), TWINS.items())
def test_the_surface_is_the_same(sync, twin):
    assert public(twin) - {"sync"} == public(sync)
    for name in public(sync):
        theirs, ours = getattr(sync, name), getattr(twin, name)
        assert callable(ours) == callable(theirs), name
        if callable(theirs):
            assert inspect.signature(ours).parameters == inspect.signature(theirs).parameters, name
            assert (ours.__name__, ours.__doc__) == (name, theirs.__doc__)
            if name not in NOT_COROUTINES or sync is Inbox:
                assert inspect.iscoroutinefunction(ours), name


def test_importing_memtrove_loads_neither_asyncio_nor_a_framework():
    code = "import sys; from memtrove import MemoryStore; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "memtrove.store" in loaded.split()
    assert not {"asyncio", "memtrove.aio", "langchain_core", "langgraph"} & set(loaded.split())


def test_lazy_names():
    assert memtrove.__version__ == importlib.metadata.version("memtrove")
    assert {"AsyncMemoryStore", "__version__"} <= set(dir(memtrove))
    assert not hasattr(memtrove, "AsyncStore")


@pytest.mark.asyncio
async def test_async_with_opens_and_closes(location):
    async with AsyncMemoryStore.open(location, project="p", agent="a", embedder=None) as store:
        assert (store.project, store.agent, store.also_reads) == ("p", "a", ())
        assert (await store.add("Tea at four")).disposition == "created"
    with pytest.raises(BackendError, match="closed"):
        await store.stats()


@pytest.mark.asyncio
@pytest.mark.parametrize("wrap", [lambda opening: opening, asyncio.create_task])
async def test_open_can_be_awaited(location, wrap):
    store = await wrap(AsyncMemoryStore.open(location, embedder=None))
    async with store as entered:
        assert entered is store
        assert (await store.stats()).memories == 0
    with pytest.raises(BackendError, match="closed"):
        store.sync.stats()


def test_a_store_outlives_its_event_loop(location):
    store = asyncio.run(AsyncMemoryStore.open(location, embedder=None))
    asyncio.run(store.add("Tea at four"))
    assert asyncio.run(store.stats()).memories == 1
    asyncio.run(store.close())


def test_a_cancelled_open_closes_what_it_opened(monkeypatch):
    entered, go_on, closed = threading.Event(), threading.Event(), []
    real_open, real_close = MemoryStore.open, MemoryStore.close

    def slow_open(*args, **kwargs):
        entered.set()
        go_on.wait(30)
        return real_open(*args, **kwargs)

    monkeypatch.setattr(MemoryStore, "open", slow_open)
    monkeypatch.setattr(MemoryStore, "close", lambda store: closed.append(real_close(store)))

    async def main():
        task = asyncio.create_task(AsyncMemoryStore.open("memory://", embedder=None))
        await asyncio.to_thread(entered.wait, 30)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        go_on.set()

    asyncio.run(main())
    assert len(closed) == 1


@pytest.mark.asyncio
async def test_errors_come_through(astore):
    with pytest.raises(InvalidInput, match="scheme"):
        await AsyncMemoryStore.open("nonesuch://")
    with pytest.raises(InvalidInput, match=r"AsyncMemoryStore\.open"):
        AsyncMemoryStore("./memory")
    with pytest.raises(NotFound):
        await astore.get("nothing")
    with pytest.raises(InvalidInput, match="types"):
        await anext(astore.list(types="nonesuch"))
    with pytest.raises(AttributeError, match="read-only"):
        astore.project = "other"


@pytest.mark.asyncio
async def test_the_verbs_act_on_the_wrapped_store(astore, store):
    task = (await astore.add("Ship login\n- [ ] callback", type="task")).memory
    edited = await astore.edit(task.id, toggle=[0])
    assert edited.memory.steps[0].done
    assert await astore.get(task.id) == store.get(task.id) == edited.memory
    assert await astore.search("login") == store.search("login")
    assert (await astore.view(project="other").stats()).memories == 0
    assert (astore.types, astore.limits, astore.now()) == (store.types, store.limits, store.now())
    await astore.forget(task.id)
    assert [memory.id async for memory in astore.list(forgotten=True)] == [task.id]


@pytest.mark.asyncio
async def test_sessions_inbox_working_state_and_archivist(astore, store):
    note = await astore.working_state.write("Halfway through the login")
    assert await astore.working_state.read() == note
    assert astore.working_state.path == store.working_state.path

    session = await astore.sessions.activate("Fix the login")
    fact = await astore.sessions.remember(
        session_id=session.id, scope=session.scope, content="Logins last an hour", type="fact"
    )
    procedure = await session.commit("success", verified=True, steps=["Raise the timeout"])
    assert procedure.type == "procedure"
    again, expected = await astore.sessions.get(session.id), store.sessions.get(session.id)
    assert again.closed
    for name in public(Session) & attrs.fields_dict(Session).keys():
        assert getattr(again, name) == getattr(expected, name)

    await astore.edit(fact.memory.id, signal="reviewer")
    inbox = astore.view(agent="reviewer").inbox
    assert await inbox.ack(*await inbox.list()) == 1

    summary = await astore.archivist.consolidate([fact.memory.id], "Logins are short")
    assert summary.sources == (fact.memory.id,)
    assert await astore.archivist.run(dry_run=True) == store.archivist.run(dry_run=True)


@pytest.mark.asyncio
async def test_list_reads_as_it_goes(astore, store):
    store.add_many({"content": f"Entry {n}"} for n in range(600))
    *expected, oldest = store.list()
    memories = astore.list()
    first = await anext(memories)
    store.forget(oldest.id)
    assert [first, *[memory async for memory in memories]] == expected


@pytest.mark.asyncio
async def test_calls_run_side_by_side_and_off_the_loop(location, open_store):
    both_inside = threading.Barrier(2, timeout=30)

    class Meeting(HashEmbedder):
        def embed(self, texts, *, purpose):
            if texts[0] in ("left", "right"):
                both_inside.wait()
            return super().embed(texts, purpose=purpose)

    store = AsyncMemoryStore(open_store(location, embedder=Meeting()))
    await store.add("first")
    await asyncio.gather(store.add("left"), store.add("right"))
    stats = await store.stats()
    assert (stats.memories, stats.without_vectors) == (3, 0)
