"""All that reaches the terminal. Text is made harmless here, so that no verb can forget to."""

import contextlib
import io
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Protocol

from memtrove.model import codec

_UNSAFE = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f"  # control characters, but for tab and newline
    "\u2028-\u202e\u2066-\u2069"  # separators, and overrides of the writing direction
    "\ud800-\udfff]"
)
_NARROWEST = 60
_UNWRAPPED = 100_000
"""The width of a pipe: a row stays on one line, for grep and the like."""


def prepare() -> None:
    """Make writing safe, on a stream that is closed or whose encoding lacks a character."""
    sys.stdout, sys.stderr = (
        each or io.TextIOWrapper(io.BytesIO()) for each in (sys.stdout, sys.stderr)
    )
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            # Windows gives a pipe or a file a legacy code page, which lacks most characters.
            is_legacy = sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ
            stream.reconfigure(encoding="utf-8" if is_legacy else None, errors="backslashreplace")


def harmless(text: str) -> str:
    """*text* with whatever a terminal would obey spelled out, as in `\\x1b`."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, most: int | None = None) -> str:
    line = " ".join(text.split())
    return line if most is None or len(line) <= most else f"{line[: most - 3]}..."


def say(text: str = "") -> None:
    """Write a result, which may have several lines."""
    print(harmless(text), flush=True)


def note(text: str) -> None:
    """Write one line that is not the result."""
    print(harmless(one_line(text)), file=sys.stderr, flush=True)


def document(value: object) -> None:
    """Write JSON. It is ASCII, and so the same in every terminal and locale."""
    print(json.dumps(codec.to_json(value), indent=2), flush=True)


def fields(values: Mapping[str, object]) -> None:
    """Write a line for each name that has a value."""
    cells = {name: cell for name, value in values.items() if (cell := _cell(value))}
    width = max(map(len, cells))
    say("\n".join(f"{name:{width}}  {cell}" for name, cell in cells.items()))


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str = "") -> None:
    """Write rows whose last cell wraps, or else note that there are none."""
    cells = [[_cell(value) for value in row] for row in rows]
    if not cells:
        note(empty)
        return
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console()
    is_sized = sys.stdout.isatty() or "COLUMNS" in os.environ
    console.width = max(console.width, _NARROWEST) if is_sized else _UNWRAPPED
    grid = Table(box=None, pad_edge=False)
    for header in headers:
        grid.add_column(header, overflow="fold", no_wrap=header == "ID")
    for row in cells:
        grid.add_row(*map(Text, row))
    with console.capture() as drawn:
        console.print(grid)
    print("\n".join(line.rstrip() for line in drawn.get().splitlines()), flush=True)


class Bar(Protocol):
    def __call__(self, done: int, total: int, stage: str = ..., /) -> None:
        """Show how far the work is. With a new *stage* as its label, the bar starts again."""


@contextlib.contextmanager
def progress(label: str) -> Iterator[Bar]:
    """A bar on standard error, if someone is watching."""
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    counts = bars.MofNCompleteColumn(), bars.TimeElapsedColumn(), bars.TimeRemainingColumn()
    columns = "{task.description}", bars.BarColumn(), *counts
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=None)

        def show(done: int, total: int, stage: str = label) -> None:
            if stage != bar.tasks[0].description:
                bar.reset(task, description=stage)
            bar.update(task, completed=done, total=total)

        yield show


def _cell(value: object) -> str:
    """A value on one line, as this terminal will show it: so its width is known."""
    if isinstance(value, datetime):
        zone = "Z" if value.tzname() == "UTC" else f" {value:%Z}"
        value = f"{value.date()} {value:%H:%M}{zone}"
    elif isinstance(value, tuple | list):
        value = ", ".join(value)
    elif isinstance(value, dict):
        value = json.dumps(value, ensure_ascii=False) if value else None
    text = "" if value is None else harmless(one_line(str(value)))
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
