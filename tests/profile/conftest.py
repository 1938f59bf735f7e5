import itertools

import pytest


@pytest.fixture
def user(store):
    return store.for_user("ada")


@pytest.fixture
def say(user, clock):
    """Has the user say something a day later, by default in a new thread. Gives the message."""
    threads = itertools.count()

    def say(text, thread=None, **fields):
        clock.advance(days=1)
        thread = thread or f"thread {next(threads)}"
        turn = [("user", text), ("assistant", "Noted.")]
        return user.add_messages(turn, thread=thread, append=True, **fields).messages[0]

    return say
