"""Anthropic's memory tool, with a memory for each file."""

from collections.abc import Iterable, Sequence
from typing import Any

from memtrove.aio import in_thread
from memtrove.errors import Conflict, InvalidInput, NotFound, missing_extra
from memtrove.integrations.stores import AnyStore, synchronous
from memtrove.model.memory import Memory
from memtrove.screening.policy import Secrets
from memtrove.store import MemoryStore

try:
    import pydantic
    from anthropic.lib.tools import BetaAsyncBuiltinFunctionTool, ToolError
    from anthropic.tools.memory import BetaAbstractMemoryTool
    from anthropic.types import beta
except ImportError as error:
    raise missing_extra("anthropic", "Anthropic's memory tool") from error

__all__ = ["AsyncMemoryTool", "MemoryTool"]

_ROOT = "/memories"
_MARK = {"source": "memory tool"}
_BLANK = "(empty file)"
"""No memory is blank, so this stands for such a file, whose white space is in the metadata."""
_KEPT_BY_RENAME = ("type", "topics", "domain", "pinned", "expires_at")
_ATTEMPTS = 20
_COMMANDS: pydantic.TypeAdapter[Any] = pydantic.TypeAdapter(beta.BetaMemoryTool20250818Command)


class MemoryTool(BetaAbstractMemoryTool):
    """The memory tool for `client.beta.messages.tool_runner(tools=[…])`.

    A file is a memory of type `doc` whose key is its path, so it is searched, has a history, and
    is purged with its user. `delete` forgets it. `rename` stores it under the new key and forgets
    the old one, which keeps the history up to then. A directory exists while it holds a file.

    Args:
        store: The handle whose project holds the files, usually `store.for_user(id)`.
        cache_control: As in the SDK's own tools.

    Raises:
        InvalidInput: *store* is not a store.
    """

    def __init__(
        self, store: AnyStore, *, cache_control: beta.BetaCacheControlEphemeralParam | None = None
    ) -> None:
        super().__init__(cache_control=cache_control)
        self._store = synchronous(store).view(also_reads=())

    def call(self, input: object) -> Any:
        """Run one command of the model's. A `ToolError` holds the reply to one that fails."""
        try:
            command = _COMMANDS.validate_python(input)
        except pydantic.ValidationError as error:
            raise ToolError(
                "Error: Give view (path, view_range), create (path, file_text), str_replace (path, "
                "old_str, new_str), insert (path, insert_line, insert_text), delete (path) or "
                "rename (old_path, new_path)."
            ) from error
        for _ in range(_ATTEMPTS):
            try:
                return self.execute(command)
            except Conflict:  # Someone else has just edited the file.
                continue
            except (InvalidInput, NotFound) as error:
                raise ToolError(f"Error: {error}") from error
        raise ToolError("Error: The file keeps changing. View it, and try again.")

    def view(self, command: beta.BetaMemoryTool20250818ViewCommand) -> str:
        path = self._path(command.path)
        files = self._under(path)
        if path in files:
            lines = _text(files[path]).split("\n")
            wanted = command.view_range or [1, -1]
            first, last = max(wanted[0], 1), len(lines) if wanted[-1] == -1 else wanted[-1]
            if len(wanted) != 2 or first > min(last, len(lines)):
                raise ToolError(
                    f"Error: Invalid `view_range` parameter: {wanted}. It should be within the "
                    f"range of lines of the file: [1, {len(lines)}]"
                )
            return (
                f"Here's the content of {path} with line numbers:\n{_numbered(lines, first, last)}"
            )
        if not files and path != _ROOT:
            raise ToolError(f"The path {path} does not exist. Please provide a valid path.")
        sizes = {path: 0}
        for name, memory in sorted(files.items()):
            parts = name.removeprefix(f"{path}/").split("/")
            for depth in range(min(len(parts), 2) + 1):
                if not any(p.startswith(".") or p == "node_modules" for p in parts[:depth]):
                    entry = "/".join([path, *parts[:depth]]) + "/" * (0 < depth < len(parts))
                    sizes[entry] = sizes.get(entry, 0) + len(_text(memory).encode())
        return (
            f"Here're the files and directories up to 2 levels deep in {path}, excluding hidden "
            "items and node_modules:\n"
        ) + "\n".join(f"{_size(size)}\t{entry}" for entry, size in sizes.items())

    def create(self, command: beta.BetaMemoryTool20250818CreateCommand) -> str:
        path = self._path(command.path)
        writer = self._while_free(path, f"Error: File {path} already exists")
        added = writer.add(key=path, type="doc", **_stored(command.file_text))
        return f"File created successfully at: {path}{_notice(added.masked)}"

    def str_replace(self, command: beta.BetaMemoryTool20250818StrReplaceCommand) -> str:
        path, old = self._path(command.path), command.old_str
        file = self._file(path, ". Please provide a valid path.")
        text = _text(file)
        if old not in text:
            raise ToolError(
                f"No replacement was performed, old_str `{old}` did not appear verbatim in {path}."
            )
        starts = [at for at in range(len(text) + 1) if text.startswith(old, at)]
        numbers = [text.count("\n", 0, at) + 1 for at in starts[:100]]
        if len(starts) > 1:
            raise ToolError(
                f"No replacement was performed. Multiple occurrences of old_str `{old}` in lines: "
                f"{', '.join(map(str, dict.fromkeys(numbers)))}. Please ensure it is unique"
            )
        new = _stored(text.replace(old, command.new_str), file)
        edited = self._store.edit(file.id, if_version=file.version, **new)
        last = numbers[0] + command.new_str.count("\n")
        snippet = _numbered(_text(edited.memory).split("\n"), max(numbers[0] - 2, 1), last + 2)
        return (
            "The memory file has been edited. Here is the snippet showing the change (with line "
            f"numbers):\n{snippet}{_notice(edited.masked)}"
        )

    def insert(self, command: beta.BetaMemoryTool20250818InsertCommand) -> str:
        path = self._path(command.path)
        file = self._file(path)
        lines = _text(file).removesuffix("\n").split("\n") if _text(file) else []
        if not 0 <= command.insert_line <= len(lines):
            raise ToolError(
                f"Error: Invalid `insert_line` parameter: {command.insert_line}. It should be "
                f"within the range of lines of the file: [0, {len(lines)}]"
            )
        lines.insert(command.insert_line, command.insert_text.removesuffix("\n"))
        new = _stored("\n".join(lines) + "\n", file)
        edited = self._store.edit(file.id, if_version=file.version, **new)
        return f"The file {path} has been edited.{_notice(edited.masked)}"

    def delete(self, command: beta.BetaMemoryTool20250818DeleteCommand) -> str:
        path = self._path(command.path)
        self._forget(self._to_remove(path).values())
        return f"Successfully deleted {path}"

    def rename(self, command: beta.BetaMemoryTool20250818RenameCommand) -> str:
        old, new = self._path(command.old_path), self._path(command.new_path)
        files = self._to_remove(old)
        writer = self._while_free(new, f"Error: The destination {new} already exists")
        if new.startswith(f"{old}/"):
            raise ToolError(f"Error: {old} cannot be moved into itself")
        for name, file in files.items():  # All are copied first, so that a failure loses none.
            kept = {field: getattr(file, field) for field in _KEPT_BY_RENAME}
            kept["supersedes"] = [each.id for each in self._store.predecessors(file.id)]
            writer.add(key=new + name.removeprefix(old), **kept, **_stored(_text(file), file))
        for file in files.values():
            self._store.forget(file.id)
        return f"Successfully renamed {old} to {new}"

    def clear_all_memory(self) -> str:
        self._forget(self._under(_ROOT).values())
        return "All memory cleared"

    def _forget(self, files: Iterable[Memory]) -> None:
        """What a file said before someone replaced it would be back in prompts, so it goes too."""
        for file in files:
            earlier = self._store.predecessors(file.id)
            self._forget(each for each in earlier if _MARK.items() <= each.metadata.items())
            self._store.forget(file.id)

    def _path(self, given: str) -> str:
        parts = [part for part in given.split("/") if part not in ("", ".")]
        plain = given.lower().replace("%2e", ".").replace("%2f", "/").replace("%5c", "/")
        goes_up = ".." in plain.replace("\\", "/").split("/")
        if not given.startswith("/") or parts[:1] != ["memories"] or goes_up:
            raise ToolError(f"Error: The path must be inside {_ROOT}, without '..'")
        if not given.isprintable() or Secrets(self._store.secrets or "mask").masks(given):
            raise ToolError("Error: The path holds a control character or a secret. Choose another")
        return "/".join(["", *parts])

    def _under(self, path: str) -> dict[str, Memory]:
        """The file at *path*, or the files below it."""
        files = ((each.key or "", each) for each in self._store.list(metadata=_MARK))
        return {name: file for name, file in files if f"{name}/".startswith(f"{path}/")}

    def _file(self, path: str, advice: str = "") -> Memory:
        if file := self._under(path).get(path):
            return file
        raise ToolError(f"Error: The path {path} does not exist{advice}")

    def _to_remove(self, path: str) -> dict[str, Memory]:
        if path == _ROOT:
            raise ToolError(f"Error: The directory {_ROOT} itself cannot be deleted or renamed")
        if files := self._under(path):
            return files
        raise ToolError(f"Error: The path {path} does not exist")

    def _while_free(self, path: str, taken: str) -> MemoryStore:
        """A view that writes only if nothing is at *path* by then. Calls may run side by side."""

        def check() -> None:
            for name in [f"{_ROOT}/", *self._under(_ROOT)]:
                if f"{name}/".startswith(f"{path}/"):
                    raise ToolError(taken)
                if path.startswith(f"{name}/"):
                    raise ToolError(f"Error: {name} is a file, and not a directory")

        return self._store.view(before_change=check)


class AsyncMemoryTool(BetaAsyncBuiltinFunctionTool):
    """`MemoryTool` for `AsyncAnthropic`, with the same arguments."""

    def __init__(
        self, store: AnyStore, *, cache_control: beta.BetaCacheControlEphemeralParam | None = None
    ) -> None:
        self._tool = MemoryTool(store, cache_control=cache_control)

    def to_dict(self) -> beta.BetaMemoryTool20250818Param:
        return self._tool.to_dict()

    async def call(self, input: object) -> Any:
        return await in_thread(self._tool.call, input)


def _stored(text: str, old: Memory | None = None) -> dict[str, Any]:
    metadata = {
        key: each for key, each in (old.metadata if old else _MARK).items() if key != "blank"
    }
    if text.strip():
        return {"content": text, "metadata": metadata}
    return {"content": _BLANK, "metadata": {**metadata, "blank": text}}


def _text(file: Memory) -> str:
    return str(file.metadata.get("blank", _BLANK)) if file.content == _BLANK else file.content


def _numbered(lines: Sequence[str], first: int, last: int) -> str:
    return "\n".join(f"{at:6}\t{line}" for at, line in enumerate(lines[first - 1 : last], first))


def _size(size: int) -> str:
    return f"{size}B" if size < 1024 else f"{size / 1024:.1f}K"


def _notice(masked: Sequence[str]) -> str:
    return f"\nSecrets are not stored, so these were masked: {', '.join(masked)}." * bool(masked)
