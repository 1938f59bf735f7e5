"""The clients: where each keeps its configuration, and how it spells its hooks."""

import functools
import os
from collections.abc import Callable, Mapping
from enum import Enum, auto
from pathlib import Path
from typing import Any

import attrs
import platformdirs

TIMEOUT_SECONDS = 15
"""How long a client is told to wait. The hook gives up well before."""


class Moment(Enum):
    """The points in a session at which a hook runs."""

    START = auto()
    PROMPT = auto()
    COMPACTING = auto()
    """For clients that report no new start after a compaction."""
    EDIT = auto()
    """A tool is about to change a file."""
    ANSWER = auto()
    SUMMARY = auto()


CAPTURE_ONLY = (Moment.SUMMARY,)


class Syntax(Enum):
    """How a configuration file is written."""

    JSON = auto()
    JSON_WITH_COMMENTS = auto()
    JSON_WITH_COMMENTS_AND_TRAILING_COMMAS = auto()
    TOML = auto()
    PLUGIN = auto()
    """Our own `opencode.js`, with the settings in it as JSON."""


@attrs.frozen
class File:
    """A configuration file, of which there is one for the user and one in each repository."""

    for_user: Callable[[], Path]
    in_repository: str
    syntax: Syntax = Syntax.JSON
    other_suffix: str | None = None
    """The client reads a file with this suffix too. If there is only that one, it is used."""

    def path(self, root: Path | None) -> Path:
        path = self.for_user() if root is None else root / self.in_repository
        other = path.with_suffix(self.other_suffix or path.suffix)
        return other if other.exists() and not path.exists() else path


@attrs.frozen(kw_only=True)
class Client:
    """All that differs between clients."""

    name: str
    title: str
    server_file: File
    servers_key: str = "mcpServers"
    server_fields: Mapping[str, Any] = attrs.Factory(dict)
    server_options: tuple[str, ...] = ()
    """For a client that may start the server outside the folder that it works in."""
    lists_command: bool = False
    """Whether a server's `command` holds its arguments too."""
    hook_file: File
    hook_file_fields: Mapping[str, Any] = attrs.Factory(dict)
    events: Mapping[str, Moment]
    hook_fields: Mapping[str, Any] = attrs.Factory(
        lambda: {"type": "command", "timeout": TIMEOUT_SECONDS}
    )
    matchers: Mapping[str, str] = attrs.Factory(dict)
    groups_hooks: bool = True
    """Whether an event lists groups of hooks, or the hooks themselves."""
    folder_variable: str | None = None
    """It names the folder in which the session started, while an event's `cwd` follows `cd`."""
    uses_git_bash: bool = False
    """Whether it runs hooks with Git Bash on Windows."""
    advice: str = "Start it again."


def _below(variable: str, default: str, name: str) -> Callable[[], Path]:
    """The file *name* in the folder that *variable* names, or else in `~/default`."""
    return lambda: Path(os.environ.get(variable) or Path.home() / default, name)


in_claude = functools.partial(_below, "CLAUDE_CONFIG_DIR", ".claude")
in_codex = functools.partial(_below, "CODEX_HOME", ".codex")
in_gemini = functools.partial(_below, "GEMINI_CLI_HOME", "")

_GEMINI_SETTINGS = File(
    in_gemini(".gemini/settings.json"),
    ".gemini/settings.json",
    Syntax.JSON_WITH_COMMENTS,
)

CLAUDE = Client(
    name="claude",
    title="Claude Code",
    server_file=File(_below("CLAUDE_CONFIG_DIR", "", ".claude.json"), ".mcp.json"),
    server_fields={"type": "stdio"},
    folder_variable="CLAUDE_PROJECT_DIR",
    uses_git_bash=True,
    hook_file=File(in_claude("settings.json"), ".claude/settings.local.json"),
    events={
        "SessionStart": Moment.START,
        "UserPromptSubmit": Moment.PROMPT,
        "PreToolUse": Moment.EDIT,
        "Stop": Moment.ANSWER,
        "PostCompact": Moment.SUMMARY,
    },
    matchers={"PreToolUse": "Edit|MultiEdit|Write|NotebookEdit"},
)
CODEX = Client(
    name="codex",
    title="Codex",
    server_file=File(in_codex("config.toml"), ".codex/config.toml", Syntax.TOML),
    servers_key="mcp_servers",
    hook_file=File(in_codex("hooks.json"), ".codex/hooks.json"),
    events={
        "SessionStart": Moment.START,
        "UserPromptSubmit": Moment.PROMPT,
        "PreToolUse": Moment.EDIT,
        "Stop": Moment.ANSWER,
    },
    matchers={"PreToolUse": "apply_patch"},
    advice="Start it again, and trust the hooks with /hooks: until then it skips them silently.",
)
CURSOR = Client(
    name="cursor",
    title="Cursor",
    server_file=File(lambda: Path.home() / ".cursor/mcp.json", ".cursor/mcp.json"),
    server_fields={"type": "stdio"},
    server_options=("--directory", "${workspaceFolder}"),
    hook_file=File(lambda: Path.home() / ".cursor/hooks.json", ".cursor/hooks.json"),
    hook_file_fields={"version": 1},
    events={
        "sessionStart": Moment.START,
        "beforeSubmitPrompt": Moment.PROMPT,
        "preCompact": Moment.COMPACTING,
        "afterAgentResponse": Moment.ANSWER,
    },
    hook_fields={"timeout": TIMEOUT_SECONDS},
    groups_hooks=False,
)
GEMINI = Client(
    name="gemini",
    title="Gemini CLI",
    server_file=_GEMINI_SETTINGS,
    hook_file=_GEMINI_SETTINGS,
    folder_variable="GEMINI_PROJECT_DIR",
    events={
        "SessionStart": Moment.START,
        "BeforeAgent": Moment.PROMPT,
        "PreCompress": Moment.COMPACTING,
        "AfterTool": Moment.EDIT,  # BeforeTool can add no context, but a file is read first.
        "AfterAgent": Moment.ANSWER,
    },
    hook_fields={"type": "command", "timeout": TIMEOUT_SECONDS * 1000},
    matchers={
        "PreCompress": "manual",  # "auto" comes on every turn, compressed or not
        "AfterTool": "^(read_file|replace|write_file)$",
    },
    advice="Start it again. It runs servers and hooks only in folders that you trust.",
)
VSCODE = Client(
    name="vscode",
    title="VS Code",
    server_file=File(
        lambda: platformdirs.user_config_path("Code", False, roaming=True) / "User/mcp.json",
        ".vscode/mcp.json",
        Syntax.JSON_WITH_COMMENTS_AND_TRAILING_COMMAS,
    ),
    servers_key="servers",
    server_fields={"type": "stdio"},
    server_options=("--roots",),  # A user's server starts at home, and has no ${workspaceFolder}.
    hook_file=File(
        lambda: Path.home() / ".copilot/hooks/memtrove.json", ".github/hooks/memtrove.json"
    ),
    events={
        "SessionStart": Moment.START,
        "UserPromptSubmit": Moment.PROMPT,
        "PreCompact": Moment.COMPACTING,
        "PreToolUse": Moment.EDIT,
        "Stop": Moment.ANSWER,
    },
    groups_hooks=False,
)
OPENCODE = Client(
    name="opencode",
    title="OpenCode",
    server_file=File(
        _below("XDG_CONFIG_HOME", ".config", "opencode/opencode.json"),
        "opencode.json",
        Syntax.JSON_WITH_COMMENTS_AND_TRAILING_COMMAS,
        ".jsonc",
    ),
    servers_key="mcp",
    server_fields={"type": "local"},
    lists_command=True,
    hook_file=File(
        _below("XDG_CONFIG_HOME", ".config", "opencode/plugins/memtrove.js"),
        ".opencode/plugins/memtrove.js",
        Syntax.PLUGIN,
    ),
    events={
        "UserPromptSubmit": Moment.PROMPT,
        "PreCompact": Moment.COMPACTING,
        "PreToolUse": Moment.EDIT,
        "Stop": Moment.ANSWER,
        "PostCompact": Moment.SUMMARY,
    },
    hook_fields={"timeout": TIMEOUT_SECONDS},
    groups_hooks=False,
)

CLIENTS = {client.name: client for client in (CLAUDE, CODEX, CURSOR, GEMINI, OPENCODE, VSCODE)}
