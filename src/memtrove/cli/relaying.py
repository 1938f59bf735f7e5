"""The MCP server does the work of hooks, since it has the store open and the model loaded.

It hangs up on a hook that could get another answer here, and when anything goes wrong. That hook
then does the work itself, and logs what it meets. `clients/relay.py` is the other end.
"""

import contextlib
import functools
import os
import socket
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs

from memtrove.cli import hooking
from memtrove.cli.invocation import Invocation, free_words
from memtrove.cli.responding import Surroundings, respond
from memtrove.clients import quiet, relay
from memtrove.clients.events import Event
from memtrove.embedders import loading

_THREAD = "memtrove-hook"
_MOST_AT_ONCE = 4
"""With more, a crowd of hooks would starve the tools, and all of them would be late together."""


@contextlib.contextmanager
def answering_hooks(cli: Invocation) -> Iterator[None]:
    """Meanwhile, threads answer the hooks that have *cli*'s options and store, if they can."""
    show = warnings.showwarning

    def show_or_log(message: Warning | str, *more: Any, **named: Any) -> None:
        if threading.current_thread().name == _THREAD:
            cli.log(message)
        else:
            show(message, *more, **named)

    with contextlib.ExitStack() as stack:
        location = cli.location or os.environ.get("MEMTROVE_STORE", "")
        if cli.owns_process and not location.lower().startswith("memory://"):
            with contextlib.suppress(OSError):
                server = _Server(cli, _configuration(cli, Path.cwd(), relay.variables()))
                listener = stack.enter_context(relay.listening(cli.attempt.args))
                warnings.showwarning = show_or_log
                threading.Thread(target=server.accept, args=[listener], daemon=True).start()
        yield


@attrs.define
class _Server:
    _cli: Invocation
    _configuration: object
    _has_model: bool = False
    _turns: threading.Semaphore = attrs.Factory(lambda: threading.Semaphore(_MOST_AT_ONCE))

    def accept(self, listener: socket.socket) -> None:
        with contextlib.suppress(OSError), listener:  # Once it is closed, no hook waits for it.
            while True:
                line = relay.Line(listener.accept()[0], time.monotonic() + relay.SECONDS)
                threading.Thread(target=self._serve, args=[line], name=_THREAD, daemon=True).start()

    def _serve(self, line: relay.Line) -> None:
        with contextlib.closing(line), contextlib.suppress(BaseException):  # a panic too
            request: Any = line.receive()
            args, folder, variables = request
            if "hook" not in free_words(args):
                return
            args.remove("hook")  # If that was an option's value, the rest differs or is refused.
            asked = Invocation()
            given = hooking.hook.make_context("hook", args, obj=asked, help_option_names=[]).params
            if _configuration(asked, Path(folder), variables) == self._configuration:
                line.deadline += given["timeout"]
                line.send("yes")
                work = functools.partial(self._answer, line, variables, given["capture"])
                quiet.briefly(work, given["timeout"])

    def _answer(self, line: relay.Line, variables: Mapping[str, str], captures: bool) -> None:
        data: Any = line.receive()
        event = Event.parse(data, self._cli.agent, variables)
        if not all(Path(each).is_absolute() for each in (event.folder or "/", *event.files)):
            return  # They start from the hook's working folder.
        cli = attrs.evolve(self._cli.in_folder(Path()), owns_process=False)
        if not self._has_model:  # Without it, each hook has a failure of its own to log.
            self._cli.store.load_model()
            self._has_model = True

        @contextlib.contextmanager
        def holding(path: Path) -> Iterator[Callable[[str], object]]:
            line.send(("hold", str(path.with_suffix(".lock"))))
            line.receive()
            yield lambda text: line.send(("save", str(path), text))

        def deliver(output: bytes) -> None:
            line.send(("say", output))

        with self._turns:
            respond(data, Surroundings(cli, variables, captures, deliver, holding))
        line.send("done")


def _configuration(cli: Invocation, folder: Path, variables: Mapping[str, str]) -> object:
    """What the options and *variables* of a command in *folder* mean for a hook's answer."""
    store = cli.location or variables.get("MEMTROVE_STORE")
    if store and "://" not in store:
        store = str((folder / Path(store).expanduser()).resolve())
    model = folder / cli.embedder
    return (
        store or ("default", variables.get("XDG_DATA_HOME")),
        (model.resolve() if model.is_dir() else cli.embedder, loading.available()),
        (cli.named_project, cli.project_from_repo, cli.personal, cli.captured, cli.user),
        (cli.agent, cli.also_reads, cli.secrets),
    )
