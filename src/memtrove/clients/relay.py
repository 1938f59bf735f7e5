"""The hook asks a running server to do its work, over a socket that only this user can reach.

Every hook imports this first, so it imports next to nothing: not even pathlib, json or typing.

The server says what to do, and the hook itself locks the session's record, writes the output and
saves the record. So a server that dies or stalls holds nothing, and no memory counts as given
that was not. A capture has a key, so it may be tried by both.
"""

import contextlib
import hashlib
import marshal
import os
import select
import stat
import sys
import time
from collections.abc import Iterator, Sequence

TYPE_CHECKING = False
if TYPE_CHECKING:  # Only a command that finds a server needs it.
    from socket import socket

PROGRAM = (sys.executable, "-P", "-m", "memtrove")
"""Without -P, a file in the repository could stand in for a module that we import."""
SECONDS = 7
"""When a hook gives up, by default."""
MOST_BYTES = 16 * 1024 * 1024
"""Of an event."""
LATE = "--late"
"""The option of the process to which a hook leaves a capture that it had no time for."""
TEAMS = "~/.local/share/memtrove-teams"

_TEMPORARY = "/tmp"
"""No variable moves it, since clients hide theirs from servers. It also keeps the path short."""
_SHARE_TO_ACCEPT, _SHARE_TO_FINISH = 0.3, 0.7
"""Of the hook's time. On a busy machine, hooks that leave a slow server only add to the load."""
_SENT = ("_PROJECT_DIR", "MEMTROVE_STORE", "XDG_DATA_HOME")
"""The ends of the names of the variables that the server is told."""
_SHARED = (
    *("HOME", "TZ", "MEMTROVE_OFF", "MCP_PROJECT", "XDG_STATE_", "XDG_CONFIG_HOME", "XDG_CACHE_"),
    *("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "HF_HOME", "HF_HUB_CACHE"),
    *("HUGGINGFACE_HUB_CACHE", "GIT_"),
)
"""The starts of the names of those that it must have too."""
_HARMLESS = (
    *("HOMEBREW", "GIT_EDITOR", "GIT_PAGER", "GIT_ASKPASS", "GIT_TERMINAL_", "GIT_SSH"),
    *("GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_PS1_"),
)
_OF_LOCATION = {"postgres": "PG", "openai:": "OPENAI_", "ollama:": "OLLAMA_"}
"""The same, for a command that names such a store or embedder."""
_OF_NETWORK = ("HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "SSL_CERT_")
"""The same, for a user who has a team's server."""
_USUAL = {
    "XDG_STATE_HOME": ".local/state",
    "XDG_CONFIG_HOME": ".config",
    "XDG_CACHE_HOME": ".cache",
}


class Attempt:
    """One run of a command and, if it is the hook, how far a server has got with it."""

    def __init__(self, args: Sequence[str] = ()) -> None:
        self.args = list(args)
        self.data = b""
        """What has been read of standard input."""
        self.answered = False
        """Whether the client has its output, so that at most the capture is left."""
        self.started = time.monotonic()

    def through_server(self) -> bool:
        """Whether a server has done everything."""
        before = self.args[: self.args.index("hook")] if "hook" in self.args else ["no hook"]
        pairs = zip(["", *before], before, strict=False)
        has_another_verb = any("-" not in (last[:1], word[:1]) for last, word in pairs)
        if has_another_verb or LATE in self.args or not (sys.stdin and sys.stdout):
            return False
        try:
            with _accepted(self.args) as line:
                line.deadline = self.started + _timeout(self.args) * _SHARE_TO_FINISH
                self._read(line)
                line.send(self.data)
                self._follow(line)
        except (OSError, EOFError, ValueError):
            return False
        return True

    def _read(self, line: "Line") -> None:
        while len(self.data) <= MOST_BYTES:
            if not select.select([0], [], [], line.seconds_left())[0]:
                raise TimeoutError
            if not (more := os.read(0, MOST_BYTES + 1 - len(self.data))):
                return
            self.data += more

    def _follow(self, line: "Line") -> None:
        output: bytes | None = None
        with contextlib.ExitStack() as held:
            while True:
                match line.receive():
                    case ("hold", str(lock)):
                        held.enter_context(_locked(lock, line))
                        line.send("held")
                    case ("say", bytes(output)):
                        pass  # It goes out together with the record that it was given.
                    case ("save", str(path), str(text)):
                        self._write(output)
                        with open(path, "w", encoding="ascii") as record:
                            record.write(text)
                        held.close()
                    case "done":
                        self._write(output)
                        return

    def _write(self, output: bytes | None) -> None:
        if output is not None and not self.answered:
            self.answered = True
            with open(1, "wb", closefd=False) as stream:
                stream.write(output)


class Line:
    """Either end of a connection. Both run the same Python, so they can speak `marshal`."""

    def __init__(self, connection: "socket", deadline: float) -> None:
        self.connection = connection
        self._stream = connection.makefile("rb")
        self.deadline = deadline

    def fileno(self) -> int:
        return self.connection.fileno()

    def seconds_left(self) -> float:
        """Never none: on a busy machine, the other end may have spoken in time."""
        return max(self.deadline - time.monotonic(), 0.01)

    def send(self, message: object) -> None:
        self.connection.settimeout(self.seconds_left())
        self.connection.sendall(marshal.dumps(message))  # type: ignore[arg-type]

    def receive(self) -> object:
        self.connection.settimeout(self.seconds_left())
        return marshal.load(self._stream)

    def close(self) -> None:
        self._stream.close()
        self.connection.close()


def finds_server(args: Sequence[str]) -> bool:
    """Whether one would take on the hook with these arguments."""
    with contextlib.suppress(OSError, ValueError), _accepted(list(args)):
        return True
    return False


def variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.endswith(_SENT)}


@contextlib.contextmanager
def listening(args: Sequence[str]) -> Iterator["socket"]:
    """The socket of the server that *args* have started. Raises `OSError` if it can have none."""
    import socket

    with contextlib.suppress(FileExistsError):
        os.mkdir(_folder(), 0o700)
    _sockets()
    path = os.path.join(_folder(), f"{_kind(args)}-{os.getpid()}")
    _remove(path)  # A dead process had this number before.
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(path)
            os.chmod(path, 0o600)
            listener.listen()
            yield listener
        finally:
            _remove(path)


@contextlib.contextmanager
def _accepted(args: list[str]) -> Iterator[Line]:
    """A line to the first server that takes *args* on. All are asked, as one may be suspended."""
    paths, deadline = _sockets(), time.monotonic() + _timeout(args) * _SHARE_TO_ACCEPT
    kind, asked = _kind(args) if paths else "", list[Line]()
    with contextlib.ExitStack() as lines:
        for path in (each for each in paths if os.path.basename(each).startswith(kind)):
            import socket

            line = Line(socket.socket(socket.AF_UNIX), deadline)
            lines.callback(line.close)
            with contextlib.suppress(OSError):
                line.connection.setblocking(False)
                line.connection.connect(path)
                line.send((args, os.getcwd(), variables()))
                asked.append(line)
        while asked and (ready := select.select(asked, [], [], asked[0].seconds_left())[0]):
            asked.remove(line := ready[0])
            try:
                line.receive()
            except (OSError, EOFError):
                continue
            for other in asked:
                other.close()
            yield line
            return
    raise ConnectionRefusedError


def _folder() -> str:
    if sys.platform == "win32":
        raise OSError("Python has no local sockets on Windows.")
    return os.path.join(_TEMPORARY, f"memtrove-{os.getuid()}")


def _sockets() -> list[str]:
    """The servers' sockets. Those of servers that were killed are removed."""
    folder = _folder()
    own, above = os.lstat(folder), os.stat(_TEMPORARY)
    is_private = stat.S_ISDIR(own.st_mode) and own.st_uid == os.getuid() and not own.st_mode & 0o077
    may_be_swapped = above.st_mode & 0o022 and not above.st_mode & stat.S_ISVTX
    if not is_private or may_be_swapped:
        raise PermissionError(f"{folder} is not this user's alone.")
    found = []
    for name in sorted(os.listdir(folder)):
        try:
            os.kill(int(name.partition("-")[2]), 0)
            found.append(os.path.join(folder, name))
        except (ProcessLookupError, PermissionError):
            _remove(os.path.join(folder, name))
        except (ValueError, OverflowError):  # It is not ours.
            pass
    return found


def _remove(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)


def _kind(args: Sequence[str]) -> str:
    """A digest of what a server must have in common with a hook, but for options and store.

    Our files stand for the version, since an upgrade leaves a running server with the old code.
    """
    named = " ".join([*args, os.environ.get("MEMTROVE_STORE", "")])
    shared = (*_SHARED, *(start for word, start in _OF_LOCATION.items() if word in named))
    if os.path.exists(os.path.expanduser(TEAMS)):
        shared += _OF_NETWORK
    usual = {name: os.path.expanduser(f"~/{path}") for name, path in _USUAL.items()}
    environment = sorted(
        (name, value)
        for name, value in os.environ.items()
        if name.startswith(shared) and not name.startswith(_HARMLESS) and value != usual.get(name)
    )
    gits = (os.path.join(each, "git") for each in os.get_exec_path())
    git = next((os.path.realpath(each) for each in gits if os.path.isfile(each)), None)
    package, root = os.path.dirname(os.path.dirname(__file__)), os.stat("/")
    python = sys.prefix, sys.version, sys.getfilesystemencoding(), root.st_dev, root.st_ino
    facts = environment, git, python, sorted(_sources(package))
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:24]


def _sources(folder: str) -> Iterator[tuple[int, int]]:
    for entry in list(os.scandir(folder)):
        if entry.name.endswith(".py"):
            yield entry.inode(), entry.stat().st_mtime_ns
        elif entry.name != "__pycache__" and entry.is_dir():
            yield from _sources(entry.path)


def _timeout(args: list[str]) -> float:
    words = [part for word in args for part in word.split("=", 1)]
    given = [value for name, value in zip(words, words[1:], strict=False) if name == "--timeout"]  # noqa: RUF007
    return min(3600, float(given[-1])) if given else SECONDS


@contextlib.contextmanager
def _locked(path: str, line: Line) -> Iterator[None]:
    """The lock that `state.holding` takes, without the time that importing filelock takes."""
    import fcntl

    with open(path, "ab") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > line.deadline:
                    raise
                time.sleep(0.005)
        yield
