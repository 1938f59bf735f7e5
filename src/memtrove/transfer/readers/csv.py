"""A table with a memory a row, as spreadsheets save it: maybe with titles above its header."""

import collections
import csv
import functools
import io
import itertools
import re
from collections.abc import Iterator
from typing import IO, Any

import attrs

from memtrove.errors import InvalidInput
from memtrove.transfer.readers import dates, rows, values
from memtrove.transfer.readers.records import Found, Problem, Records, keep, record_size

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


def read(records: Records) -> Iterator[Found | Problem]:
    with records.source.text() as file:
        header = find_header(file.read(HEAD))
    if header is None:
        raise InvalidInput(
            f"{records.source.name} is a table without a content column: "
            'head the memories\' column "content".'
        )
    columns = header.columns
    names = [values.identifier(cell) for cell in header.cells]

    @functools.cache
    def order() -> dates.Order:
        dated = [columns[field] for field in rows.DATE_FIELDS if field in columns]
        table = (row.cells for row in _rows(header, records))
        return dates.order_of(cells[at] for cells in table for at in dated if at < len(cells))

    for row in _rows(header, records):
        try:
            if row.fault:
                raise InvalidInput(row.fault)
            if row.line > header.line:
                yield rows.memory(row.line, *_cells(row, columns, names), records, order)
            elif row.width >= max(header.width, 3):
                raise InvalidInput("The row stands above the header: move it below.")
        except InvalidInput as error:
            yield records.problem(row.line, error)


def _rows(header: Row, records: Records) -> Iterator[Row]:
    """Leave out what is no record: the header wherever it recurs, and a code fence."""
    with records.source.text() as file:
        for row in split(file, header.delimiter, record_size(records.limits)):
            if row.cells not in (header.cells, ["```"]):
                yield row


def _cells(
    row: Row, columns: dict[str, int], names: list[str]
) -> tuple[dict[str, str], dict[str, Any]]:
    """Sort a row's filled cells into those of known fields and the others."""
    if any(row.cells[len(names) :]):
        raise InvalidInput(
            f"The row has {len(row.cells)} cells and the header {len(names)}:"
            " put quotes around any cell that holds the delimiter."
        )
    filled = {at: cell for at, cell in enumerate(row.cells) if cell}
    known = {field: filled.pop(at) for field, at in columns.items() if at in filled}
    others: dict[str, Any] = {}
    for at, cell in filled.items():
        name = names[at] or "column"
        keep(others, name if names[at] and name not in others else f"{name}_{at + 1}", cell)
    return known, others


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

    def is_data(row: Row) -> bool:
        """A cell that says "fact" or "note" makes no header of a row below a better one."""
        return any(
            above.line < row.line
            and above.delimiter == row.delimiter
            and above.width >= max(row.width, 2)
            and max(len(above.columns), 1) >= len(row.columns)
            for above in headers
        )

    named = [row for row in headers if "content" in row.columns and not is_data(row)]
    if named and named[0].width == 1:
        return next((header for header in named if len(header.columns) > 1), named[0])
    return next(iter(named), None)
