"""Runs a verb, and turns whatever stops one into a line and an exit code."""

import contextlib
import io
import os
import sys
import warnings
from collections.abc import Callable, Sequence

import click

from memtrove.cli import hooking, terminal  # noqa: F401 (the first adds `hook`)
from memtrove.cli.exits import Exit
from memtrove.cli.invocation import Invocation, free_words, memtrove
from memtrove.cli.passwords import without_passwords
from memtrove.clients.relay import Attempt
from memtrove.errors import Conflict, InvalidInput, MemtroveError, MemtroveWarning, NotFound

_EXITS = {InvalidInput: Exit.INVALID, NotFound: Exit.NOT_FOUND, Conflict: Exit.CONFLICT}
_IN_OUR_TERMS = {
    "with agent=": "--agent A",
    "through view(project=": "--project P",
    "reindex(embedder=": "memtrove reindex --embedder NAME",
}
"""The library's errors give their remedies in Python."""


def run(attempt: Attempt, *, owns_process: bool = False) -> int:
    args = attempt.args
    # The hook runs at every prompt, so it does without the other verbs.
    if free_words(args)[:1] != ["hook"]:
        from memtrove.cli import verbs  # noqa: F401

    locations = [*args, os.environ.get("MEMTROVE_STORE", "")]

    def complain(label: str, message: object) -> None:
        terminal.note(f"{label}: {without_passwords(str(message), locations)}")

    invocation = Invocation(owns_process=owns_process, attempt=attempt, locations=locations)
    terminal.prepare()
    with warnings.catch_warnings():
        warnings.simplefilter("default", MemtroveWarning)
        warnings.showwarning = lambda message, *_, **__: complain("Warning", message)
        try:
            if not _is_hook(args):
                return _outcome(args, invocation, complain)
            # To a client, exit code 2 blocks the user's prompt, and some show standard error.
            with contextlib.redirect_stderr(io.StringIO()):
                _outcome(args, invocation, lambda _, message: invocation.log(message))
            return Exit.OK
        except BrokenPipeError:
            _drop_output()
            return Exit.BROKEN_PIPE


def _is_hook(args: Sequence[str]) -> bool:
    """Whether `hook` is meant, even in a command line that cannot be parsed."""
    verb = next((word for word in free_words(args) if word in memtrove.commands), None)
    return verb == "hook" or (verb is None and "hook" in args)


def _outcome(
    args: Sequence[str], invocation: Invocation, complain: Callable[[str, object], None]
) -> int:
    try:
        with (
            contextlib.closing(invocation),
            memtrove.make_context("memtrove", list(args), obj=invocation) as context,
        ):
            return int(memtrove.invoke(context) or Exit.OK)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return Exit.INVALID
    except click.UsageError as error:
        complain("Error", error.format_message())
        if isinstance(error, click.NoSuchOption) and not error.option_name[-1].isalpha():
            terminal.note("Before a text that starts with a dash, put the options and then: --")
        terminal.note(f"See: {error.ctx.command_path if error.ctx else 'memtrove'} --help")
        return Exit.INVALID
    except MemtroveError as error:
        complain("Error", error)
        for call, option in _IN_OUR_TERMS.items():
            if call in str(error):
                terminal.note(f"On the command line, that is: {option}")
        return next((code for cls, code in _EXITS.items() if isinstance(error, cls)), Exit.BACKEND)
    except (KeyboardInterrupt, click.Abort):
        terminal.note("Interrupted.")
        return Exit.INTERRUPTED
    except BrokenPipeError:
        raise
    except OSError as error:  # such as a full disk behind standard output
        complain("Error", error)
        _drop_output()
        return Exit.BACKEND


def _drop_output() -> None:
    """Python would try to write what is left in the buffer when it exits, and complain again."""
    with contextlib.suppress(OSError):
        sys.stdout.close()
