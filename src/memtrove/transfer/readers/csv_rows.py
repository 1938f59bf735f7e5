"""Delimited text as rows of cells.

The `csv` module limits cells through a process-wide setting, reads a line whole however long it
is, and lets one stray quote swallow the rest of a file; hence this splitter.
"""

import functools
import re
from collections.abc import Iterator

import attrs

_QUOTED_TEXT = re.compile(r'(?:[^"]++|"")*+')


@attrs.frozen
class Row:
    line: int
    cells: list[str]


@attrs.frozen
class BadRow:
    line: int
    message: str


def rows(lines: Iterator[tuple[int, str]], delimiter: str, longest: int) -> Iterator[Row | BadRow]:
    """Yield every row with its cells stripped. `lines` may come in pieces of over `longest`."""
    line = next(lines, None)
    while line:
        number, text = line
        line = None
        taken = [text]
        cells: list[str] = []
        quoted = _split(text, delimiter, cells) if len(text) <= longest else None
        size = len(text)
        while quoted is not None and size <= longest and (line := next(lines, None)):
            text = line[1]
            size += len(text)
            if size <= longest and not _carries_on(text, delimiter):
                break
            line = None
            taken.append(text)
            if size <= longest:
                quoted = _split(text, delimiter, cells, quoted)
        if size > longest:
            yield _skip_long_row(number, taken, lines, longest)
        elif quoted is None:
            yield Row(number, cells)
        else:  # the quote was a slip, so the lines that it took are rows of their own
            for offset, text in enumerate(taken):
                yield _one_line_row(number + offset, text, delimiter)
        line = line or next(lines, None)


def _split(
    text: str, delimiter: str, cells: list[str], quoted: list[str] | None = None
) -> list[str] | None:
    """Add a line's cells to `cells`. Return the parts of a quoted cell that goes on, if any."""
    if quoted is None and '"' not in text:
        cells += (cell.strip() for cell in text.split(delimiter))
        return None
    if quoted is not None:
        if _QUOTED_TEXT.fullmatch(text):
            quoted.append(text)
            return quoted
        text = "".join([*quoted, text])
    for match in _cell_pattern(delimiter).finditer(text):
        if match["open"] is not None:
            return [match["open"]]
        cell = match["bare"] if match["quoted"] is None else match["quoted"].replace('""', '"')
        cells.append(cell.strip())
        if not match["more"]:
            break
    return None


def _carries_on(text: str, delimiter: str) -> bool:
    """Can this line stand inside a quoted cell, or close one?"""
    _, quote, after = text.replace('""', "").partition('"')
    return not quote or after.lstrip(" ")[:1] in {"", "\n", delimiter}


@functools.cache
def _cell_pattern(delimiter: str) -> re.Pattern[str]:
    inside, stop = _QUOTED_TEXT.pattern, re.escape(delimiter)
    return re.compile(
        rf' *+(?:"(?P<quoted>{inside})" *+\n?|(?P<open>"{inside})\Z|(?P<bare>[^{stop}]*+))'
        rf"(?:(?P<more>{stop})|\Z)"
    )


def _one_line_row(number: int, text: str, delimiter: str) -> Row | BadRow:
    cells: list[str] = []
    if _split(text, delimiter, cells) is None:
        return Row(number, cells)
    return BadRow(number, 'A quote opens a cell and is never closed: close it, or double it as "".')


def _skip_long_row(
    number: int, taken: list[str], lines: Iterator[tuple[int, str]], longest: int
) -> BadRow:
    """Read on to the first line end outside quotes, keeping nothing."""
    quotes = sum(text.count('"') for text in taken)
    last, text = number + len(taken) - 1, taken[-1]
    while (quotes % 2 or not text.endswith("\n")) and (line := next(lines, None)):
        last, text = line
        quotes += text.count('"')
    return BadRow(
        number,
        f"The row, which ends on line {last}, is over {longest:,} characters long:"
        " close any open quote, split it, or raise the limits.",
    )
