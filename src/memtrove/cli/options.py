"""Arguments and options that several verbs take."""

import codecs
import contextlib
import functools
import json
import sys
from collections.abc import Callable, Iterable
from typing import Any, BinaryIO

import click

from memtrove.cli import terminal
from memtrove.model.limits import Limits

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

_MOST_BYTES = Limits().metadata_bytes
"""No text that a verb takes is larger."""


def standard_input() -> BinaryIO:
    if sys.stdin is None:
        raise click.UsageError("'-' reads standard input, which is closed: pipe something in.")
    return sys.stdin.buffer


def confirmed(question: str, lines: Iterable[str] = ()) -> bool:
    """Asks on standard error, after *lines*. No answer is a no."""
    for line in lines:
        terminal.note(line)
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = standard_input().readline(100)
    if not sys.stdin.isatty():
        print(file=sys.stderr)
    return answer.strip().lower() in (b"y", b"yes")


def text(given: str) -> str:
    """*given*, or for "-" all of standard input but its last line end."""
    if given != "-":
        try:  # Bytes that the locale cannot decode arrive as surrogates, and are most likely UTF-8.
            return given.encode(errors="surrogateescape").decode()
        except UnicodeError:
            raise click.BadParameter("it is not text in UTF-8: convert it.") from None
    data = standard_input().read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise click.BadParameter(f"standard input has over {_MOST_BYTES:,} bytes: split it.")
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ["utf-16"] if is_wide else ["utf-8-sig", sys.stdin.encoding]:
        with contextlib.suppress(UnicodeDecodeError):
            return data.decode(encoding).removesuffix("\n").removesuffix("\r")
    raise click.BadParameter("standard input is not text in UTF-8: convert it.")


def json_object(given: str) -> Any:
    try:
        return json.loads(text(given))
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(f'give a JSON object such as {{"ticket": 7}} ({error}).') from None


def several(*names: str, metavar: str, help: str, type: Any = str) -> Decorator:
    """An option that may be repeated, and is `None` if it is left out."""
    return click.option(
        *names,
        metavar=metavar,
        type=type,
        multiple=True,
        callback=lambda _context, _option, values: values or None,
        help=f"{help} Repeatable.",
    )


def together(*decorators: Decorator) -> Decorator:
    return lambda verb: functools.reduce(lambda inner, each: each(inner), decorators[::-1], verb)


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, so that the library's defaults hold for the others."""
    return {name: value for name, value in options.items() if value is not None}


domain = click.option("--domain", metavar="PATH", help="A path such as acme/billing.")
metadata = click.option("--metadata", type=json_object, metavar="JSON", help="A JSON object.")
if_version = click.option(
    "--if-version", type=int, metavar="N", help="Change nothing unless it is still at this version."
)
paging = together(
    click.option("--limit", "-n", type=int, default=10, help="The most hits. Default: 10."),
    click.option("--offset", type=int, default=0, help="Skip this many hits."),
)
filters = together(
    several("--type", "types", metavar="TYPE", help="Of this type."),
    several("--topic", "-t", "topics", metavar="TOPIC", help="With this topic."),
    domain,
    click.option("--entity", metavar="NAME", help="Naming this person, place, file or the like."),
    click.option("--author", metavar="NAME", help="Said by this author."),
    click.option("--thread", metavar="NAME", help="In this thread."),
    click.option("--since", metavar="WHEN", help="From this date or time on."),
    click.option("--until", metavar="WHEN", help="Up to this date or time."),
    metadata,
    click.option(
        "--where", type=json_object, metavar="JSON", help='Metadata such as {"n": {"$gt": 5}}.'
    ),
    click.option("--as-of", metavar="WHEN", help="As the store was at this time."),
)
attributes = together(
    click.option("--type", metavar="TYPE", help="Such as memory, fact, note, decision or task."),
    several("--topic", "-t", "topics", metavar="TOPIC", help="A topic."),
    several("--macro-topic", "macro_topics", metavar="TOPIC", help="A broad topic; up to three."),
    domain,
    click.option("--confidence", type=float, help="From 0 to 1."),
    click.option("--expires-at", metavar="WHEN", help="A date, a time, or never."),
    click.option("--ephemeral", is_flag=True, default=None, help="Expire in 90 days."),
    click.option("--pinned/--unpinned", default=None, help="A pinned memory never fades."),
    metadata,
    several("--supersedes", metavar="ID", help="A memory that this one replaces."),
)
