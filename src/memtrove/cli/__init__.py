"""The `memtrove` command."""

import atexit
import contextlib
import gc
import importlib.util
import os
import sys
from collections.abc import Sequence

from memtrove.cli.exits import Exit
from memtrove.clients.relay import Attempt
from memtrove.errors import missing_extra

__all__ = ["main"]


def main(args: Sequence[str] | None = None) -> int:
    """Run one command, by default the one in `sys.argv`, and return its exit code."""
    attempt = Attempt(sys.argv[1:] if args is None else args)
    if args is None:
        # The process is ours. Most commands end before a collection, and need none at the exit.
        gc.set_threshold(100_000, 2, 2)
        atexit.register(gc.freeze)
        if attempt.through_server():
            return Exit.OK
    if not all(map(importlib.util.find_spec, ("click", "rich"))):
        print(f"Error: {missing_extra('cli', 'The memtrove command')}", file=sys.stderr)
        return Exit.BACKEND
    from memtrove.cli.app import run

    return run(attempt, owns_process=args is None)


def script() -> int:
    """`main`, as the whole of a process."""
    codes: list[int] = []
    # The first handler runs last, so an earlier one would be skipped.
    if not atexit._ncallbacks():  # noqa: SLF001
        atexit.register(_skip_teardown, codes)
    codes.append(main())
    return codes[0]


def _skip_teardown(codes: list[int]) -> None:
    """The store is closed and threads have ended. Python would now only free each object."""
    if codes:
        with contextlib.suppress(OSError, ValueError):  # Python then deals with the stream.
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(codes[0])
