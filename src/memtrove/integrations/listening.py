"""Runs an ASGI application on a port, for the review page and for MCP over HTTP."""

import ipaddress
import socket
from typing import TYPE_CHECKING, Any, Self

import attrs

from memtrove.errors import BackendError

if TYPE_CHECKING:
    import uvicorn

LOOPBACK = "127.0.0.1"
_SECONDS_TO_FINISH = 5
_MOST_HEADER_BYTES = 256 * 1024
"""The longest query, in any script, fits into a URL and into the Referer after it."""


@attrs.frozen
class Listener:
    """A port that is open already, so that its URL can be given out before anything is served."""

    socket: socket.socket

    @classmethod
    def open(cls, host: str, port: int) -> Self:
        """Listen on *port*, or on any free one if it is zero."""
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            listening = socket.create_server((host, port), family=family)
        except OSError as error:
            raise BackendError(
                f"Cannot listen on port {port} of {host}: {error.strerror}. Choose another."
            ) from error
        # Connections inherit it. Without it, an answer's body waits 40 ms behind its headers.
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return cls(listening)

    @property
    def url(self) -> str:
        host, port, *_ = self.socket.getsockname()
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    @property
    def is_local(self) -> bool:
        return ipaddress.ip_address(self.socket.getsockname()[0]).is_loopback

    def server(self, app: Any) -> "uvicorn.Server":
        """It logs no requests, since their URLs can hold tokens and what people searched for."""
        import uvicorn

        from memtrove.integrations.connections import Watch

        watch = Watch(app)
        config = uvicorn.Config(
            watch,
            http=watch.protocol(),
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws="none",
            h11_max_incomplete_event_size=_MOST_HEADER_BYTES,
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        return uvicorn.Server(config)

    def serve(self, app: Any) -> None:
        """Answer requests until Ctrl-C or SIGTERM."""
        self.server(app).run([self.socket])
