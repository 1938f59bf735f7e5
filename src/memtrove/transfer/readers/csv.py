"""A table with a memory a row, as spreadsheets save it."""

import functools
from collections.abc import Iterator
from typing import Any

from memtrove.errors import InvalidInput
from memtrove.transfer.readers import dates, rows, values
from memtrove.transfer.readers.csv_layout import HEAD, Row, find_header, split
from memtrove.transfer.readers.records import Found, Problem, Records, keep, record_size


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
