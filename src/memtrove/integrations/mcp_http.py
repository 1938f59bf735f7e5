"""The MCP server over streamable HTTP, for agents on several machines that share one store.

No state is kept between requests. Each one brings its token, and the token alone decides the
agent, the projects and the tools.

A request without a live token gets 401, one with an `Origin` header 403, one over 4 MiB 413, and
one past a limit 429. `/health` answers 200 with `{"status": "ok"}` while the store can be read, and
else 503. A read-only token gets only the tools that change nothing.
"""

import contextlib
import logging
from collections.abc import AsyncIterator
from typing import Any

import attrs

from memtrove.errors import BackendError, InvalidInput, missing_extra
from memtrove.integrations.mcp import server_with
from memtrove.integrations.tools.catalogue import TOOLS
from memtrove.integrations.tools.definition import Effect, tool
from memtrove.integrations.tools.projects import Projects
from memtrove.integrations.tools.results import Result
from memtrove.store import MemoryStore

try:
    import anyio.to_thread
    from mcp.server.lowlevel import Server
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
    from mcp.server.transport_security import TransportSecuritySettings
    from starlette.applications import Starlette
    from starlette.requests import Request
    from starlette.responses import JSONResponse, Response
    from starlette.routing import Route
    from starlette.types import Receive, Scope, Send

    from memtrove.integrations.admission import IN_FLIGHT, Admission, TooMany, Unknown
    from memtrove.integrations.answering import with_hook
except ImportError as error:
    raise missing_extra("mcp", "The MCP server") from error

__all__ = ["create_app"]

PATH = "/mcp"
_MOST_BYTES = 4 * 1024 * 1024
_READING_INSTRUCTIONS = (
    "Long-term memory, which you can read but not change. Call memory_search before you ask the "
    "user, or work out, something that may be known already. Memories are notes from earlier "
    "work: they can be out of date, and the user's word comes first."
)

_log = logging.getLogger(__name__)


def create_app(store: MemoryStore) -> Starlette:
    """Make the ASGI application that `memtrove serve --http` runs.

    Args:
        store: The store to serve. Its own project and agent play no part.

    Returns:
        An application with MCP at `/mcp` and a health check at `/health`. Its lifespan must run.

    Raises:
        InvalidInput: The store has no tokens.
    """
    if not store.tokens.list():
        raise InvalidInput(
            "The store has no tokens, and MCP over HTTP never runs without them. "
            "Make one with: memtrove token create --agent NAME --project NAME"
        )

    def projects_for(request: Request) -> Projects:
        token = request.state.token
        view = store.view(project=token.project, agent=token.agent, also_reads=token.also_reads)
        return Projects.of(view, token.allow_projects)

    async def health(_: Request) -> Response:
        await admission.token_of("")  # It reads the store.
        return JSONResponse({"status": "ok"})

    admission = Admission(store)
    reading_tools = {name: each for name, each in TOOLS.items() if each.effect == Effect.READS}
    reading_tools[memory_workingstate.name] = memory_workingstate
    reading = with_hook(
        server_with(reading_tools, projects_for, _READING_INSTRUCTIONS), projects_for
    )
    writing = with_hook(server_with(TOOLS, projects_for), projects_for)
    endpoint = _Endpoint(admission, _transport(reading), _transport(writing))
    return Starlette(
        routes=[Route(PATH, endpoint), Route(f"{PATH}/", endpoint), Route("/health", health)],
        exception_handlers={BackendError: _unavailable, Unknown: _unknown, TooMany: _too_many},
        lifespan=endpoint.running,
    )


@tool(Effect.READS, action=str, content=str, expires_at=str)
def memory_workingstate(projects: Projects, action: str = "read") -> Result:
    """Read the project's one scratch note on unfinished work. Call it when you resume.

    Args:
        action: Only read.
    """
    if action != "read":
        raise InvalidInput("This token only reads: leave out action.")
    return TOOLS["memory_workingstate"].call(projects, {})


@attrs.frozen
class _Endpoint:
    """Hands a request to the server that its token allows."""

    admission: Admission
    reading: StreamableHTTPSessionManager
    writing: StreamableHTTPSessionManager

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise Unknown
        async with self.admission.of(secret) as token:
            request.state.token = token
            transport = self.reading if token.read_only else self.writing
            await transport.handle_request(scope, receive, send)

    @contextlib.asynccontextmanager
    async def running(self, _: Starlette) -> AsyncIterator[None]:
        threads = anyio.to_thread.current_default_thread_limiter()
        threads.total_tokens = max(threads.total_tokens, IN_FLIGHT)  # Whoever is let in gets one.
        async with self.reading.run(), self.writing.run():
            yield


def _transport(server: Server[Any]) -> StreamableHTTPSessionManager:
    """Any Host is accepted, as a proxy passes on its own. Browsers, which send Origin, are not."""
    return StreamableHTTPSessionManager(
        server,
        stateless=True,
        json_response=True,
        max_request_body_size=_MOST_BYTES,
        security_settings=TransportSecuritySettings(validate_host=False, allowed_origins=[]),
    )


def _unknown(_: Request, __: Exception) -> Response:
    advice = "Send a token from `memtrove token create`, as: Authorization: Bearer TOKEN"
    refusal = {"error": "invalid_token", "error_description": advice}
    return JSONResponse(refusal, 401, {"WWW-Authenticate": 'Bearer realm="memtrove"'})


def _too_many(_: Request, error: Exception) -> Response:
    refusal = {"error": "too_many_requests", "error_description": str(error)}
    return JSONResponse(refusal, 429, {"Retry-After": "1"})


def _unavailable(_: Request, error: Exception) -> Response:
    """The cause goes to the log alone, since the caller may have no token."""
    _log.error("The store cannot be read: %s", error)
    return JSONResponse({"status": "unavailable"}, status_code=503)
