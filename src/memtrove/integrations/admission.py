"""Who is let in over HTTP, and how much each may ask.

Checking a secret reads the store. One that has been good before is counted first and checked
then. All others that wait share one read, so a flood of them keeps no token out.
"""

import asyncio
import contextlib
import hashlib
import time
from collections.abc import AsyncIterator, Iterator
from typing import TYPE_CHECKING

import anyio.to_thread
import attrs

from memtrove.store import MemoryStore

if TYPE_CHECKING:
    from memtrove import Token

RATE, BURST = 50, 500
"""A token's requests in a second, and how many it may save up."""
IN_FLIGHT_A_TOKEN, IN_FLIGHT = 32, 128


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
    _strangers: set[str] = attrs.field(factory=set, init=False)
    """The secrets that wait for the next read."""
    _next_read: "asyncio.Task[dict[str, Token | None]] | None" = attrs.field(
        default=None, init=False
    )
    _reading: asyncio.Lock = attrs.field(factory=asyncio.Lock, init=False)

    @contextlib.asynccontextmanager
    async def of(self, secret: str) -> AsyncIterator["Token"]:
        """Hold a place for one request. Raises `Unknown` or `TooMany`."""
        digest, token = hashlib.sha256(secret.encode()).digest(), None
        if digest not in self._allowances:
            token = await self.token_of(secret)
            if token is None:
                raise Unknown
        with self._place(self._allowances.setdefault(digest, _Allowance(BURST))):
            token = token or await anyio.to_thread.run_sync(self.store.tokens.verify, secret)
            if token is None:
                self._allowances.pop(digest, None)
                raise Unknown
            yield token

    async def token_of(self, secret: str) -> "Token | None":
        """By a read that begins after this call. Raises `BackendError` if that fails."""
        self._strangers.add(secret)
        self._next_read = self._next_read or asyncio.create_task(self._read())
        return (await asyncio.shield(self._next_read)).get(secret)

    async def _read(self) -> "dict[str, Token | None]":
        def verify() -> "dict[str, Token | None]":
            """A secret holds its token's id, so a made-up one needs no read of its own."""
            tokens = self.store.tokens
            ids = {token.id for token in tokens.list()}
            return {s: tokens.verify(s) for s in secrets if not ids.isdisjoint(s.split("_"))}

        async with self._reading:
            secrets, self._strangers, self._next_read = self._strangers, set(), None
            return await asyncio.to_thread(verify)  # The tokens in use may hold all of anyio's.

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
