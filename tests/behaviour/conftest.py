import pytest

TASK = "Ship login\n- [ ] callback\n- [ ] tests\n- [x] design\n"


@pytest.fixture
def add(store):
    """`store.add`, returning the memory."""
    return lambda content, **fields: store.add(content, **fields).memory


@pytest.fixture
def task(add):
    return add(TASK, type="task", topics=["auth"])


@pytest.fixture
def other(store):
    """Another agent in the same project."""
    return store.view(agent="coder")
