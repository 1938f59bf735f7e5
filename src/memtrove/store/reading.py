"""The methods of `MemoryStore` that read memories without a query."""

import builtins
from collections.abc import Iterable, Iterator
from typing import Unpack

from memtrove import past
from memtrove.engine.handle import Handle
from memtrove.filters.selection import Filters
from memtrove.memories import entities, prefixes, reading
from memtrove.model import checks
from memtrove.model.memory import Event, Memory
from memtrove.model.results import Stats


class Reading:
    """A part of `MemoryStore`."""

    _handle: Handle

    def get(self, id: str | None = None, *, key: str | None = None) -> Memory:
        """Read one memory, even if it has expired.

        Args:
            id: Its id.
            key: Its key, in place of the id.

        Returns:
            Its latest version.

        Raises:
            InvalidInput: Both or neither are given.
            NotFound: It is unknown, forgotten, or not visible to this handle.
        """
        return reading.get(self._handle, id, key)

    def find(self, id: str) -> Memory:
        """Read the memory that a person means by an id, even if it is forgotten.

        Args:
            id: Its id, or a start of it that no other memory's has.

        Returns:
            Its latest version.

        Raises:
            InvalidInput: Several ids start so.
            NotFound: None does that is visible to this handle.
        """
        return prefixes.find(self._handle, id)

    def list(
        self,
        *,
        ids: str | Iterable[str] | None = None,
        id_prefix: str | None = None,
        forgotten: bool = False,
        expired: bool = False,
        order: str = "newest",
        **filters: Unpack[Filters],
    ) -> Iterator[Memory]:
        """Go through the live memories that pass the filters.

        Args:
            ids: Keep those that have one of these ids.
            id_prefix: Keep those whose id starts so.
            forgotten: List the forgotten, retired and merged memories instead.
            expired: List the memories that have expired instead.
            order: `"newest"` or `"oldest"` first, by when they were first stored.
            **filters: Any of the `Filters`, such as `types`, `topics`, `since` or `where`.

        Returns:
            An iterator that reads as it goes.

        Raises:
            InvalidInput: A filter is refused.
        """
        return reading.listing(
            past.as_of(self._handle, filters.get("as_of")),
            filters,
            ids=ids,
            id_prefix=id_prefix,
            forgotten=forgotten,
            expired=expired,
            order=order,
        )

    def entities(self, **filters: Unpack[Filters]) -> dict[str, int]:
        """Count the people, places, products, files and identifiers that live memories name.

        Args:
            **filters: Any of the `Filters`. Every memory that passes them is read.

        Returns:
            Each name with the number of memories that name it, the commonest first.

        Raises:
            InvalidInput: A filter is refused.
        """
        checks.arguments(filters, "entities", known=Filters.__annotations__)
        return entities.count(self.list(**filters))

    def count(
        self, *, forgotten: bool = False, expired: bool = False, **filters: Unpack[Filters]
    ) -> int:
        """Count what `list` would give, mostly without reading it.

        Args:
            forgotten: Count the forgotten, retired and merged memories instead.
            expired: Count the memories that have expired instead.
            **filters: Any of the `Filters`.

        Returns:
            Their number.

        Raises:
            InvalidInput: A filter is refused.
        """
        handle = past.as_of(self._handle, filters.get("as_of"))
        return reading.count(handle, filters, forgotten, expired)

    def domains(self, below: str | None = None) -> dict[str, Memory]:
        """Find the domains that hold a live memory, without reading all of their memories.

        Args:
            below: Keep the domains that start with this path.

        Returns:
            Each domain, in order, with its newest memory.

        Raises:
            InvalidInput: *below* is refused.
        """
        return reading.domains(self._handle, below)

    def history(self, id: str) -> builtins.list[Event]:
        """Read all that has happened to a memory, even a forgotten one.

        Args:
            id: The memory's id.

        Returns:
            Its events, oldest first, each with the version that it left.

        Raises:
            NotFound: The memory is unknown, or not visible to this handle.
        """
        return reading.history(self._handle, id)

    def predecessors(self, id: str) -> builtins.list[Memory]:
        """Read the memories that one directly supersedes.

        Args:
            id: The memory's id. It may be forgotten.

        Returns:
            Those that this handle can `get`, newest first.

        Raises:
            NotFound: The memory is unknown, or not visible to this handle.
        """
        return reading.predecessors(self._handle, id)

    def strength(self, id: str) -> float:
        """Work out how far a memory has faded.

        Args:
            id: The memory's id.

        Returns:
            Its confidence, decayed by the time since it was last confirmed.

        Raises:
            NotFound: The memory is unknown, forgotten, or not visible to this handle.
        """
        return reading.strength(self._handle, id)

    def stats(self) -> Stats:
        """Count what this handle can see.

        Returns:
            The counts, with the store's embedder and language.

        Raises:
            BackendError: The store cannot be read.
        """
        return reading.stats(self._handle)
