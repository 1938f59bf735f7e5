"""The tests that every backend passes. This package needs pytest.

Subclass `BackendContract` in a test module, under a name that starts with `Test`, and give it a
fixture `backend` that returns a new, empty `Backend`. The suite closes it.
"""

from collections.abc import Iterator

import pytest

pytest.register_assert_rewrite(
    *(
        f"{__name__}.{part}"
        for part in ("commits", "feed", "indexes", "isolation", "reads", "totals")
    )
)

from memtrove.protocols import Backend  # noqa: E402
from memtrove.testing.contract.commits import Commits  # noqa: E402
from memtrove.testing.contract.feed import Feed  # noqa: E402
from memtrove.testing.contract.indexes import Indexes  # noqa: E402
from memtrove.testing.contract.isolation import Isolation  # noqa: E402
from memtrove.testing.contract.reads import Reads  # noqa: E402
from memtrove.testing.contract.totals import Totals  # noqa: E402

__all__ = ["BackendContract"]


class BackendContract(Commits, Isolation, Reads, Totals, Feed, Indexes):
    """Checks each promise that `memtrove.protocols` makes."""

    @pytest.fixture(autouse=True)
    def _close_afterwards(self, backend: Backend) -> Iterator[None]:
        yield
        backend.close()
