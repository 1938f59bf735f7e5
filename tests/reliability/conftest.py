import contextlib
from pathlib import Path

import pytest

from tests.reliability.helpers import tuned


@pytest.fixture
def folder(folder_location):
    """Where a folder store can be opened."""
    return Path(folder_location)


@pytest.fixture
def tuning():
    """Fields of `Tuning` that a test may set, for the folder stores that it then opens."""
    return {}


@pytest.fixture
def open_store(open_store, tuning, clock, embedder):
    def open(location, **options):
        if not tuning or "://" in str(location):
            return open_store(location, **options)
        usual = {"project": "atlas", "agent": "planner", "clock": clock, "embedder": embedder}
        return stores.enter_context(tuned(location, tuning, **usual | options))

    with contextlib.ExitStack() as stores:
        yield open
