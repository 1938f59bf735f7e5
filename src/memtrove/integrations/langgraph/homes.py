"""Which project holds the items of a namespace."""

from collections.abc import Iterator
from typing import Self

import attrs

from memtrove.errors import InvalidInput
from memtrove.integrations.langgraph.items import Namespace
from memtrove.integrations.langgraph.matching import WILDCARD
from memtrove.model import checks
from memtrove.store import MemoryStore

USER = "{user}"


@attrs.frozen
class Homes:
    """Namespaces that start like the pattern live in a user's project, and others in the root."""

    root: MemoryStore
    pattern: Namespace | None

    @classmethod
    def parse(cls, store: MemoryStore, pattern: object) -> Self:
        # Items of other projects could not be deleted, and a `Draft` is screened already.
        root = store.view(also_reads=(), secrets="keep")
        if pattern is None:
            return cls(root, None)
        labels = tuple(pattern) if isinstance(pattern, tuple | list) else ()
        if labels.count(USER) != 1 or not all(isinstance(label, str) for label in labels):
            raise InvalidInput(
                f"per_user must be the start of a namespace with {USER!r} in it once, such as "
                f"('users', {USER!r}), not {checks.shown(pattern)}."
            )
        return cls(root, labels)

    def of(self, namespace: Namespace) -> MemoryStore:
        if self.pattern and len(namespace) >= len(self.pattern) and self._agrees(namespace):
            return self.root.for_user(namespace[self.pattern.index(USER)])
        return self.root

    def below(self, prefix: Namespace) -> Iterator[MemoryStore]:
        """Every project that can hold a namespace with this prefix."""
        yield self.of(prefix)
        if not (self.pattern and len(prefix) < len(self.pattern) and self._agrees(prefix)):
            return
        if (place := self.pattern.index(USER)) < len(prefix):
            yield self.root.for_user(prefix[place])
            return
        for project in self.root.projects():
            parent, _, user = project.name.partition(f"{self.root.project}/users/")
            if user and not parent and "/" not in user:
                yield self.root.view(project=project.name)

    def holds(self, store: MemoryStore, namespace: Namespace) -> bool:
        """False for an item that was put under another pattern, which `get` would not find."""
        return self.pattern is None or self.of(namespace).project == store.project

    def _agrees(self, labels: Namespace) -> bool:
        pairs = zip(self.pattern or (), labels, strict=False)
        return all(wanted in (USER, WILDCARD, label) for wanted, label in pairs)
