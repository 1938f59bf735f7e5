"""The sizes above which input is refused."""

import attrs

from memtrove.errors import InvalidInput
from memtrove.model.values import Value


@attrs.frozen(kw_only=True)
class Limits(Value):
    """Upper bounds on input, checked before any work. Text is measured in characters."""

    content: int = 200_000
    query: int = 10_000
    topics: int = 64
    topic_length: int = 128
    name_length: int = 1_024
    """A key, author, thread or domain."""
    metadata_bytes: int = 4 * 1024 * 1024
    metadata_depth: int = 32
    results: int = 1_000
    """The largest `limit` of a search."""
    output: int = 1_000
    working_state: int = 20_000
    batch: int = 200
    """Items in one tool call, ids in one `supersedes`, and steps in one `add_steps`."""

    def __attrs_post_init__(self) -> None:
        for name, value in attrs.asdict(self).items():
            if type(value) is not int or value < 1:
                raise InvalidInput(f"limits.{name} must be a positive integer, not {value!r}.")
