"""Who is let in over HTTP, and how much each may ask.

Checking a secret reads the store. One that has been good before is counted first and checked
then. All others share a narrow lane, so a flood of them takes nothing from the tokens in use.
"""

import contextlib
import hashlib
import time
from collections.abc import AsyncIterator, Callable, Iterator
from typing import TYPE_CHECKING, TypeVar

import anyio
import anyio.to_thread
import attrs

from memtrove.store import MemoryStore

if TYPE_CHECKING:
    from memtrove import Token

T = TypeVar("T")

RATE, BURST = 50, 500
"""A token's requests in a second, and how many it may save up."""
IN_FLIGHT_A_TOKEN, IN_FLIGHT = 32, 128
STRANGERS = 256
"""Requests that may wait to have an unknown secret checked, or for the health check."""
_THREADS_FOR_STRANGERS = 2


class Unknown(Exception):
    """The secret belongs to no live token."""


class TooMany(Exception):
    """A limit is reached, which the message names. It may have room again in a second."""


@attrs.define
class _Allowance:
    saved: float
    counted_at: float = attrs.Factory(time.monotonic)
    in_flight: int = 0


@attrs.define
class Admission:
    """The counts of one server. Only its event loop touches them."""

    store: MemoryStore
    _allowances: dict[bytes, _Allowance] = attrs.field(factory=dict, init=False)
    """By the digest of each secret that was good when it last came."""
    _in_flight: int = attrs.field(default=0, init=False)
    _strangers: int = attrs.field(default=0, init=False)
    _lane: anyio.CapacityLimiter = attrs.field(
        factory=lambda: anyio.CapacityLimiter(_THREADS_FOR_STRANGERS), init=False
    )

    @contextlib.asynccontextmanager
    async def of(self, secret: str) -> AsyncIterator["Token"]:
        """Hold a place for one request. Raises `Unknown` or `TooMany`."""
        digest, token = hashlib.sha256(secret.encode()).digest(), None
        if digest not in self._allowances:
            token = await self.for_stranger(lambda: self.store.tokens.verify(secret))
            if token is None:
                raise Unknown
        with self._place(self._allowances.setdefault(digest, _Allowance(BURST))):
            token = token or await anyio.to_thread.run_sync(self.store.tokens.verify, secret)
            if token is None:
                self._allowances.pop(digest, None)
                raise Unknown
            yield token

    async def for_stranger(self, read: Callable[[], T]) -> T:
        if self._strangers >= STRANGERS:
            raise TooMany("Too many requests without a known token are waiting.")
        self._strangers += 1
        try:
            return await anyio.to_thread.run_sync(read, limiter=self._lane)
        finally:
            self._strangers -= 1

    @contextlib.contextmanager
    def _place(self, allowance: _Allowance) -> Iterator[None]:
        now = time.monotonic()
        allowance.saved = min(allowance.saved + (now - allowance.counted_at) * RATE, BURST)
        allowance.counted_at = now
        if allowance.saved < 1:
            raise TooMany(f"A token may send {RATE} requests a second.")
        if allowance.in_flight >= IN_FLIGHT_A_TOKEN:
            raise TooMany(f"A token may have {IN_FLIGHT_A_TOKEN} requests in flight.")
        if self._in_flight >= IN_FLIGHT:
            raise TooMany(f"The server has {IN_FLIGHT} requests in flight.")
        allowance.saved -= 1
        allowance.in_flight += 1
        self._in_flight += 1
        try:
            yield
        finally:
            allowance.in_flight -= 1
            self._in_flight -= 1
