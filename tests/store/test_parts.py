"""What the command line and the servers use, called as any program would."""

import asyncio

import pytest

from memtrove import AsyncMemoryStore
from memtrove.errors import BackendError, InvalidInput, NotFound
from memtrove.testing import HashEmbedder


def test_find_takes_a_unique_start_of_an_id_and_gives_forgotten_memories_too(store, add):
    ids = sorted(add(f"Note {number}").id for number in range(17))
    store.forget(ids[0])
    assert [store.find(id[:10]).id for id in ids] == ids
    starts = [id[0] for id in ids]
    with pytest.raises(InvalidInput, match="Several ids start"):
        store.find(max(starts, key=starts.count))
    with pytest.raises(NotFound):
        store.find("zz")


def test_find_sees_no_more_than_the_handle(store, add):
    private = add("Perhaps the cache", visibility="agent")
    for stranger in store.view(agent="another"), store.view(project="another"):
        with pytest.raises(NotFound):
            stranger.find(private.id[:10])


def test_list_reads_many_ids_at_once(store, add):
    tea, _, rain, gone = (add(text) for text in ("Tea", "Lunch", "Rain", "Gone"))
    store.forget(gone.id)
    assert list(store.list(ids=[tea.id, rain.id, gone.id, "unknown"])) == [rain, tea]
    assert list(store.list(ids=[])) == []
    assert list(store.view(project="another").list(ids=tea.id)) == []


def test_a_token_from_its_making_to_its_end(store):
    async def life(tokens):
        token, secret = await tokens.create(allow_projects="shop", read_only=True)
        assert (token.agent, token.project, token.allow_projects) == ("planner", "atlas", ("shop",))
        assert await tokens.list() == [await tokens.verify(secret)] == [token]
        assert await tokens.revoke(token.id) == token
        assert await tokens.verify(secret) is None

    asyncio.run(life(AsyncMemoryStore(store).tokens))
    assert store.tokens.verify(None) is None
    with pytest.raises(InvalidInput, match="bound to an agent"):
        store.view(agent=None).tokens.create()


def test_load_model_says_whether_the_embedder_answers(open_store, embedder, monkeypatch):
    store = open_store("memory://")
    assert store.load_model() == embedder.id
    assert open_store("memory://", embedder=None).load_model() is None
    monkeypatch.setattr(HashEmbedder, "embed", lambda *_, **__: 1 / 0)
    with pytest.raises(BackendError):
        store.load_model()
