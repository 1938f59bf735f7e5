"""Closes the connections that keep a server waiting, which uvicorn does only between requests.

A client's time runs while the server waits for its headers, for its body or for it to read.
It never runs while the application works.
"""

import asyncio
import contextlib
import time
from collections.abc import Iterator
from typing import cast

import attrs
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

PATIENCE_SECONDS = 10.0
MOST_IDLE = 500
"""Of the connections that have no request in hand, the oldest make room for new ones."""
_SLOWEST_BYTES_A_SECOND = 4096


@attrs.define(eq=False)
class _Connection:
    transport: asyncio.Transport
    requests: int = 0
    """A pipelined request starts before the one ahead of it has returned."""

    def cut_after(self, seconds: float) -> asyncio.TimerHandle:
        return asyncio.get_running_loop().call_later(seconds, self.transport.abort)

    @contextlib.contextmanager
    def awaited(self, seconds: float) -> Iterator[None]:
        timer = self.cut_after(seconds)
        try:
            yield
        finally:
            timer.cancel()


@attrs.define
class Watch:
    """Wraps *app*, for a server that speaks `protocol()`."""

    app: ASGIApp
    _open: dict[object, _Connection] = attrs.field(factory=dict, init=False)
    """By the addresses of both ends, which is all that a request tells of its connection."""
    _idle: dict[_Connection, asyncio.TimerHandle] = attrs.field(factory=dict, init=False)

    def protocol(self) -> type[asyncio.Protocol]:
        connections, rest, wake = self._open, self._rest, self._wake

        class Watched(H11Protocol):
            def connection_made(self, transport: asyncio.BaseTransport) -> None:
                connection = _Connection(cast("asyncio.Transport", transport))
                super().connection_made(connection.transport)
                ends = (transport.get_extra_info(end) or () for end in ("peername", "sockname"))
                self.__ends = tuple(end[:2] for end in ends)
                self.__connection = connections[self.__ends] = connection
                rest(connection)

            def connection_lost(self, exc: Exception | None) -> None:
                if connections.get(self.__ends) is self.__connection:
                    del connections[self.__ends]
                wake(self.__connection)
                super().connection_lost(exc)

        return Watched

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        ends = scope.get("client"), scope.get("server")
        if (connection := self._open.get(ends)) is None:  # The lifespan, or the client has left.
            await self.app(scope, receive, send)
            return
        left, is_whole = PATIENCE_SECONDS, False

        async def receive_in_time() -> Message:
            """Each byte earns a little time, so a slow line gets through and a drip does not."""
            nonlocal left, is_whole
            if is_whole:
                return await receive()
            began = time.monotonic()
            with connection.awaited(left):
                message = await receive()
            earned = len(message.get("body", b"")) / _SLOWEST_BYTES_A_SECOND
            left = min(left - (time.monotonic() - began) + earned, PATIENCE_SECONDS)
            is_whole = not message.get("more_body")
            return message

        async def send_in_time(message: Message) -> None:
            unread = connection.transport.get_write_buffer_size()
            with connection.awaited(PATIENCE_SECONDS + unread / _SLOWEST_BYTES_A_SECOND):
                await send(message)

        self._wake(connection)
        connection.requests += 1
        try:
            await self.app(scope, receive_in_time, send_in_time)
        finally:
            connection.requests -= 1
            if not connection.requests and self._open.get(ends) is connection:
                self._rest(connection)

    def _rest(self, connection: _Connection) -> None:
        """The next request's headers are due, once the last answer can have been read."""
        unread = connection.transport.get_write_buffer_size()
        seconds = PATIENCE_SECONDS + unread / _SLOWEST_BYTES_A_SECOND
        self._idle[connection] = connection.cut_after(seconds)
        if len(self._idle) > MOST_IDLE:
            oldest = next(iter(self._idle))
            self._wake(oldest)
            oldest.transport.abort()

    def _wake(self, connection: _Connection) -> None:
        if timer := self._idle.pop(connection, None):
            timer.cancel()
