"""The memory tools as a Model Context Protocol server.

It is built on the SDK's low-level server. The high-level one ignores unknown arguments, and
parses text that looks like JSON before a tool sees it.

The model loads with the first call that needs it, so the handshake does not wait for it. An unknown
tool is a protocol error, and a refused call is a result with `isError`.
"""

import contextlib
import functools
import logging
import signal
import sys
import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from memtrove.errors import MemtroveError, missing_extra
from memtrove.integrations.tools.catalogue import CORE, TOOLS, chosen
from memtrove.integrations.tools.definition import Effect, Tool
from memtrove.integrations.tools.projects import Projects
from memtrove.integrations.tools.results import as_json
from memtrove.model import checks
from memtrove.store import MemoryStore

try:
    import anyio
    import anyio.to_thread
    from mcp import MCPError, types
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server
except ImportError as error:
    raise missing_extra("mcp", "The MCP server") from error

__all__ = ["create_server", "serve"]

_INSTRUCTIONS = (
    "Long-term memory. Start a task with memory_activate, store what will matter later as soon "
    "as you learn it, and finish with memory_commit. Memories are notes from earlier work: "
    "they can be out of date, and the user's word comes first."
)
_CORE_INSTRUCTIONS = (
    "Long-term memory. Store what will matter later with memory_write as soon as you learn it, "
    "and leave unfinished work in memory_workingstate. Memories are notes from earlier work: "
    "they can be out of date, and the user's word comes first."
)

_log = logging.getLogger(__name__)


def serve(store: MemoryStore, *, allow_projects: str | Iterable[str] = ()) -> None:
    """Answer a client on standard input and output, until it hangs up. Ctrl-C ends the process.

    Args:
        store: The store that the tools use. Closing it is left to you.
        allow_projects: Projects that they may write to, besides the store's own.

    Raises:
        InvalidInput: A project's name is refused.
    """
    run(create_server(store, allow_projects=allow_projects))


def run(server: Server[Any]) -> None:
    """As `serve`, for a server that is made already. Not public."""

    async def answer() -> None:
        async with stdio_server() as (incoming, outgoing):
            # The SDK diverts the descriptor, but a buffered print would get out at exit.
            with contextlib.redirect_stdout(sys.stderr):
                await server.run(incoming, outgoing, server.create_initialization_options())

    with _interruptible():
        anyio.run(answer)


def create_server(store: MemoryStore, *, allow_projects: str | Iterable[str] = ()) -> Server[Any]:
    """Make a server with the memory tools, for a transport of your own.

    Args:
        store: The store that the tools use. Closing it is left to you.
        allow_projects: Projects that they may write to, besides the store's own.

    Returns:
        The SDK's low-level server.

    Raises:
        InvalidInput: A project's name is refused.
    """
    projects = Projects.of(store, allow_projects)
    return server_with(TOOLS, lambda _: projects)


def for_folders(
    projects_in: Callable[[Path | None], Projects], *, core: bool, roots: bool
) -> Server[Any]:
    """The command's server. With *roots*, *projects_in* gets the client's folder. Not public."""
    tools = {tool.name: tool for tool in chosen(CORE if core else None)}
    return server_with(
        tools,
        projects_in,
        _CORE_INSTRUCTIONS if core else _INSTRUCTIONS,
        caller=_first_root if roots else _request,
        lacking="This server was started without --tools all",
        describes_results=not core,
    )


async def _request(context: Any) -> Any:
    return context.request


async def _first_root(context: Any) -> Path | None:
    session = context.session
    capabilities = session.client_capabilities
    if not (session.can_send_request and capabilities and capabilities.roots):
        return None
    listed = await session.send_request(types.ListRootsRequest(), types.ListRootsResult)
    url = urlsplit(str(listed.roots[0].uri)) if listed.roots else None
    return url and Path(url2pathname(f"//{url.netloc}{url.path}" if url.netloc else url.path))


def server_with(
    tools: Mapping[str, Tool],
    projects_for: Callable[[Any], Projects],
    instructions: str = _INSTRUCTIONS,
    *,
    caller: Callable[[Any], Awaitable[Any]] = _request,
    lacking: str = "This token only reads",
    describes_results: bool = True,
) -> Server[Any]:
    """A server of *tools*. Not public.

    *projects_for* gets what *caller* learns of a call: by default its HTTP request, if any.
    """

    async def list_tools(_: object, __: object) -> types.ListToolsResult:
        listed = [_definition(tool, describes_results) for tool in tools.values()]
        return types.ListToolsResult(tools=listed)

    async def call_tool(context: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
        if call.name not in TOOLS:
            message = f"There is no tool {checks.shown(call.name)}: use {', '.join(tools)}."
            raise MCPError(types.INVALID_PARAMS, message)
        if call.name not in tools:
            return _failure(f"{lacking}: use {', '.join(tools)}.")
        projects = functools.partial(projects_for, await caller(context))
        arguments = call.arguments or {}
        return await anyio.to_thread.run_sync(_answer, tools[call.name], projects, arguments)

    return Server(
        "memtrove",
        version=version("memtrove"),
        instructions=instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


@contextlib.contextmanager
def _interruptible() -> Iterator[None]:
    """A `KeyboardInterrupt` would wait for the SDK's reader, which waits for a line of input.

    Ending at once loses nothing: a write is durable before it is answered.
    """
    with contextlib.ExitStack() as undo:
        on_main = threading.current_thread() is threading.main_thread()
        if on_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            undo.callback(signal.signal, signal.SIGINT, signal.default_int_handler)
        yield


def _definition(tool: Tool, describes_result: bool) -> types.Tool:
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.input_schema,
        output_schema=tool.output_schema if describes_result else None,
        annotations=types.ToolAnnotations(
            read_only_hint=tool.effect == Effect.READS,
            destructive_hint=tool.effect in (Effect.SETS, Effect.CHANGES),
            idempotent_hint=tool.effect in (Effect.READS, Effect.SETS),
            open_world_hint=False,
        ),
    )


def _answer(
    tool: Tool, projects: Callable[[], Projects], arguments: Mapping[str, Any]
) -> types.CallToolResult:
    """A failure is a result too: the model reads results, and may never see protocol errors."""
    try:
        result = tool.call(projects(), arguments)
    except MemtroveError as error:
        return _failure(str(error))
    except Exception as error:
        _log.exception("%s failed", tool.name)
        return _failure(f"{tool.name} failed with {type(error).__name__}: see the server's log.")
    text = types.TextContent(type="text", text=as_json(result))
    return types.CallToolResult(content=[text], structured_content=result)


def _failure(message: str) -> types.CallToolResult:
    text = types.TextContent(type="text", text=message)
    return types.CallToolResult(content=[text], is_error=True)
