"""Putting off an expiry because a memory was read."""

import contextlib
from collections.abc import Iterable
from datetime import datetime, timedelta

from memtrove.engine.handle import Handle
from memtrove.engine.transaction import Transaction, transact
from memtrove.errors import InvalidInput
from memtrove.model.memory import Memory
from memtrove.system import waiting

_SLACK = 0.01
"""The share of a lifetime that a renewal adds on top, so that the next reads need not write."""
_MOST_SLACK = timedelta(minutes=1)
_PATIENCE_SECONDS = 0.5
"""A writer that holds the lock for longer may be suspended. The next read renews instead."""


def renew(handle: Handle, lifetimes: Iterable[tuple[Memory, timedelta]]) -> None:
    """Let each memory live at least that long from now, in one commit at most.

    Reading is no event, so no history is written. A memory that has changed since it was read is
    left alone: whoever changed it has also decided how long it lives.
    """
    now = handle.now()
    due = {}
    for pair in lifetimes if isinstance(lifetimes, Iterable) else [lifetimes]:
        match pair:
            case Memory() as memory, timedelta() as lifetime:
                if expiry := _later_expiry(memory, lifetime, now):
                    due[memory.id, memory.version] = expiry
            case _:
                raise InvalidInput("lifetimes must be pairs of a Memory and a timedelta.")

    def decide(transaction: Transaction) -> None:
        for old in handle.records(handle.own(ids=[id for id, _ in due])):
            if expiry := due.get((old.memory.id, old.memory.version)):
                transaction.stage(old.revised(now, expires_at=expiry), old)

    if due:
        with contextlib.suppress(waiting.Busy):
            waiting.at_most(_PATIENCE_SECONDS, lambda: transact(handle, decide))


def _later_expiry(memory: Memory, lifetime: timedelta, now: datetime) -> datetime | None:
    wanted, slack = now + lifetime, min(lifetime * _SLACK, _MOST_SLACK)
    if memory.expires_at is None or memory.expires_at >= wanted:
        return None
    return wanted + slack if wanted - memory.expires_at < slack else wanted
