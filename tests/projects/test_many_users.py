"""Two hundred users at once, each of whom says the same but for a word of their own."""

import asyncio
import gc
import re
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from memtrove import AsyncMemoryStore

USERS = [spelling.format(n) for n in range(50) for spelling in ("{}", "{}/", "{}%2F", "{}/users/0")]
QUESTION = "What is my voucher code?"


def conversation(user):
    word = f"word{USERS.index(user)}x"
    return word, [("user", f"My voucher code is {word}"), ("assistant", f"I noted {word}")]


def check(user, recorded, context, page, listed):
    word, _ = conversation(user)
    assert len(recorded.messages) == 1
    assert len(listed) == 2
    for text in context.text, str(page.to_dict()), str(listed):
        assert set(re.findall(r"word\d+x", text)) == {word}


@pytest.fixture
def store(shared_location, open_store):
    store = open_store(shared_location)
    store.add("The voucher code of nobody is word999x")
    return store


def test_from_threads(store):
    together = threading.Barrier(len(USERS))

    def serve(id):
        user, (_, messages) = store.for_user(id), conversation(id)
        together.wait(120)
        user.add_messages(messages[:1], thread="chat")
        recorded = user.add_messages(messages, thread="chat")
        context = user.context(QUESTION, exclude_thread="later", min_relevance=0)
        check(id, recorded, context, user.search(QUESTION), list(user.list()))

    with ThreadPoolExecutor(len(USERS)) as pool:
        list(pool.map(serve, USERS))
    assert {each.user: each.memories for each in store.projects()[1:]} == dict.fromkeys(USERS, 2)


@pytest.mark.asyncio
async def test_from_asyncio(store):
    async def serve(id):
        user, (_, messages) = AsyncMemoryStore(store).for_user(id), conversation(id)
        await user.add_messages(messages[:1], thread="chat")
        recorded = await user.add_messages(messages, thread="chat")
        context = await user.context(QUESTION, exclude_thread="later", min_relevance=0)
        check(id, recorded, context, await user.search(QUESTION), [m async for m in user.list()])

    await asyncio.gather(*map(serve, USERS))


def test_the_store_keeps_no_view_alive(store):
    user = store.for_user("ada")
    user.add("Tea")
    user.context("Tea")
    view = weakref.ref(user)
    del user
    gc.collect()
    assert view() is None
