from pathlib import Path

import pytest


@pytest.fixture
def folder(folder_location):
    """Where a folder store can be opened."""
    return Path(folder_location)
