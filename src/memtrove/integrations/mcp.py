"""The memory tools as a Model Context Protocol server.

It is built on the SDK's low-level server. The high-level one ignores unknown arguments, and
parses text that looks like JSON before a tool sees it.
"""

import contextlib
import logging
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from importlib.metadata import version
from typing import Any

from memtrove.errors import MemtroveError, missing_extra
from memtrove.integrations.tools.catalogue import TOOLS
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

_log = logging.getLogger(__name__)


def serve(store: MemoryStore, *, allow_projects: str | Iterable[str] = ()) -> None:
    """Answer a client on standard input and output, until it hangs up. Ctrl-C ends the process.

    Args:
        store: The store that the tools use. Closing it is left to you.
        allow_projects: Projects that they may write to, besides the store's own.

    Raises:
        InvalidInput: A project's name is refused.
    """
    server = create_server(store, allow_projects=allow_projects)

    async def run() -> None:
        async with stdio_server() as (incoming, outgoing):
            # The SDK diverts the descriptor, but a buffered print would get out at exit.
            with contextlib.redirect_stdout(sys.stderr):
                await server.run(incoming, outgoing, server.create_initialization_options())

    with _interruptible():
        anyio.run(run)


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


def server_with(
    tools: Mapping[str, Tool],
    projects_for: Callable[[Any], Projects],
    instructions: str = _INSTRUCTIONS,
) -> Server[Any]:
    """A server of *tools*. *projects_for* gets a call's HTTP request, if any. Not public."""

    async def list_tools(_: object, __: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_definition(tool) for tool in tools.values()])

    async def call_tool(context: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
        if call.name not in TOOLS:
            message = f"There is no tool {checks.shown(call.name)}: use {', '.join(tools)}."
            raise MCPError(types.INVALID_PARAMS, message)
        if call.name not in tools:
            return _failure(f"This token only reads: use {', '.join(tools)}.")
        projects, arguments = projects_for(context.request), call.arguments or {}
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


def _definition(tool: Tool) -> types.Tool:
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.input_schema,
        output_schema=tool.output_schema,
        annotations=types.ToolAnnotations(
            read_only_hint=tool.effect == Effect.READS,
            destructive_hint=tool.effect in (Effect.SETS, Effect.CHANGES),
            idempotent_hint=tool.effect in (Effect.READS, Effect.SETS),
            open_world_hint=False,
        ),
    )


def _answer(tool: Tool, projects: Projects, arguments: Mapping[str, Any]) -> types.CallToolResult:
    """A failure is a result too: the model reads results, and may never see protocol errors."""
    try:
        result = tool.call(projects, arguments)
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
