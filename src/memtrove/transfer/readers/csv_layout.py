"""A table's rows, and its header below whatever a spreadsheet put above that."""

import collections
import csv
import functools
import io
import itertools
import re
from collections.abc import Iterator
from typing import IO

import attrs

from memtrove.transfer.readers import rows

HEAD = 1 << 16
"""How many characters of a file show what it is."""

_DELIMITERS = ",;\t"
_NO_DELIMITER = "\uffff"  # not a character, so no text has it
_SEP_LINE = re.compile(r'"?sep=([^\w"\n ])"?[,;\t ]*\n', re.IGNORECASE)
_MOST_TITLE_ROWS = 30


@attrs.frozen
class Row:
    """The cells that begin on a line, or what is wrong with them."""

    line: int
    delimiter: str
    cells: list[str]
    fault: str | None = None

    @functools.cached_property
    def columns(self) -> dict[str, int]:
        return rows.columns(self.cells)

    @property
    def width(self) -> int:
        return sum(map(bool, self.cells))


def split(file: IO[str], delimiter: str, longest: int) -> Iterator[Row]:
    """Yield every row that is not blank. A stray quote costs only its own line."""
    csv.field_size_limit(max(csv.field_size_limit(), longest))  # the setting is process-wide
    reader = functools.partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    padded = re.compile(rf'" +(?={re.escape(delimiter)}|$)')
    again: collections.deque[str] = collections.deque()
    taken: list[str] = []

    def lines() -> Iterator[str]:
        while text := again.popleft() if again else file.readline():
            taken.append(text)
            yield text

    line = 1
    while True:
        cells, fault = [], None
        try:
            cells = next(reader(lines(), strict=True))
        except StopIteration:
            return
        except csv.Error as error:
            if "limit" in str(error):
                fault = f"A cell is over {longest:,} characters long: is a quote left open?"
                quotes = sum(text.count('"') for text in taken)
                while quotes % 2 and (text := next(lines(), "")):
                    quotes += text.count('"')
            elif padded.search(taken[-1]):
                cells = next(reader(taken))
            else:
                again.extendleft(reversed(taken[1:]))
                del taken[1:]
                if taken[0].count('"') % 2:
                    fault = (
                        'A quote opens a cell and is never closed: close it, or double it as "".'
                    )
                else:  # a cell only begins with a quotation
                    cells = next(reader(taken, quoting=csv.QUOTE_NONE))
        if fault or any(cells := [cell.strip() for cell in cells]):
            yield Row(line, delimiter if len(cells) > 1 else _NO_DELIMITER, cells, fault)
        line += len(taken)
        taken.clear()


def first_rows(head: str, delimiter: str) -> list[Row]:
    good = (row for row in split(io.StringIO(head), delimiter, HEAD) if not row.fault)
    return list(itertools.islice(good, _MOST_TITLE_ROWS))


def possible_headers(head: str) -> list[Row]:
    """Each of the first rows under each delimiter, the highest and then the widest first."""
    declared = _SEP_LINE.match(head)
    headers = [
        row
        for delimiter in (declared[1] if declared else _DELIMITERS)
        for row in first_rows(head, delimiter)
        if not (declared and row.line == 1)
    ]
    return sorted(headers, key=lambda header: (header.line, -len(header.cells)))


def find_header(head: str) -> Row | None:
    """The first row that names a content column, unless it is a title such as "Notes"."""
    headers = possible_headers(head)
    named = [row for row in headers if "content" in row.columns and not _is_data(row, headers)]
    if named and named[0].width == 1:
        return next((header for header in named if len(header.columns) > 1), named[0])
    return next(iter(named), None)


def _is_data(row: Row, headers: list[Row]) -> bool:
    """A cell that says "fact" or "note" makes no header of a row below a better one."""
    return any(
        above.line < row.line
        and above.delimiter == row.delimiter
        and above.width >= max(row.width, 2)
        and max(len(above.columns), 1) >= len(row.columns)
        for above in headers
    )
