"""Which commits may run side by side: those that write nothing that the other reads or writes.

A commit takes all its locks first, in one order, so commits cannot deadlock. It draws its
numbers under them, so within a project numbers are in commit order.
"""

from collections.abc import Sequence
from typing import assert_never

from memtrove.model import writes
from memtrove.model.filters import digest

STORE = ""
"""The store's own project. Every commit shares its lock, so to write it is to be alone."""


def needed(commit: Sequence[writes.Write]) -> dict[str, bool]:
    """The projects to lock, and for each whether it must be exclusively."""
    claims = {STORE: False}
    for write in commit:
        match write:
            case writes.Put(record) | writes.Erase(record):
                claims[record.memory.project] = True
            case writes.Log(event):
                claims[event.memory.project] = True
            case writes.PutItem(item) | writes.EraseItem(item):
                claims[item.project] = True
            case writes.ExpectItem(item):
                claims.setdefault(item.project, False)
            case writes.Expect(where) if where.spaces is not None:
                claims = {space.project: False for space in where.spaces} | claims
            case writes.Expect() | writes.DropVectors():
                claims[STORE] = True
            case _:
                assert_never(write)
    return {STORE: True} if claims[STORE] else claims


def taking(schema: str, claims: dict[str, bool]) -> str:
    """The script that takes the locks, until the open transaction ends."""
    return "; ".join(
        f"SELECT pg_advisory_xact_lock{'' if exclusive else '_shared'}({digest(schema, project)})"
        for project, exclusive in sorted(claims.items())
    )
