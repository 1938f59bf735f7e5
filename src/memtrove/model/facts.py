"""What an extractor answers with."""

from collections.abc import Sequence

import attrs

from memtrove.model.values import Value


@attrs.frozen
class Fact(Value):
    """Something to remember, as an `Extractor` proposes it."""

    content: str
    sources: Sequence[str] = attrs.field(default=(), kw_only=True)
    """The ids of the messages that say so. By default, all the new ones."""
    supersedes: Sequence[str] = attrs.field(default=(), kw_only=True)
    """The ids of the related memories that it makes outdated."""
    type: str = attrs.field(default="fact", kw_only=True)
    """A `preference` or a `constraint` goes into the user's profile."""
    entities: Sequence[str] = attrs.field(default=(), kw_only=True)
    """Names that `entity=` should find it by, beside those that are plain from its text."""
