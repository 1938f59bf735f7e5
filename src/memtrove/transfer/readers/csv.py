"""A table with a memory a row, as spreadsheets save it."""

import functools
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from memtrove.errors import InvalidInput
from memtrove.model.checks import shown
from memtrove.transfer.readers import values
from memtrove.transfer.readers.csv_header import HEAD, Header, find_header
from memtrove.transfer.readers.csv_rows import BadRow, Row, rows
from memtrove.transfer.readers.decoding import open_text, pieces
from memtrove.transfer.readers.records import Found, Problem, Records, keep, record_size

_DATE_FIELDS = ("occurred_at", "created_at", "expires_at")
_NO_VALUE = {"-", "n/a", "null"}


def read(path: Path, records: Records) -> Iterator[Found | Problem]:
    with open_text(path) as file:
        header = find_header(file.read(HEAD))
    if header is None:
        raise InvalidInput(
            f'{path} is a table without a content column: head the memories\' column "content".'
        )
    columns = header.columns
    names = [values.identifier(cell) for cell in header.cells]

    @functools.cache
    def date_order() -> values.DateOrder:
        dated = [columns[field] for field in _DATE_FIELDS if field in columns]
        table = (row.cells for row in _rows(path, header, records) if isinstance(row, Row))
        return values.date_order(cells[at] for cells in table for at in dated if at < len(cells))

    for row in _rows(path, header, records):
        if isinstance(row, BadRow):
            yield records.problem(row.line, row.message)
        elif row.line > header.line:
            try:
                yield _memory(row.line, *_cells(row, columns, names), date_order, records)
            except InvalidInput as error:
                yield records.problem(row.line, error)
        elif sum(map(bool, row.cells)) >= max(header.width, 3):
            yield records.problem(row.line, "The row stands above the header: move it below.")


def _rows(path: Path, header: Header, records: Records) -> Iterator[Row | BadRow]:
    """Leave out what is no record: blank rows, the header wherever it recurs, a code fence."""
    longest = record_size(records.limits)
    with open_text(path) as file:
        for row in rows(pieces(file, longest + 1), header.delimiter, longest):
            if isinstance(row, BadRow) or (
                any(row.cells) and row.cells not in (header.cells, ["```"])
            ):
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


def _memory(
    line: int,
    cells: dict[str, str],
    others: dict[str, Any],
    date_order: Callable[[], values.DateOrder],
    records: Records,
) -> Found:
    if "content" not in cells:
        raise InvalidInput("content is empty: fill it in, or delete the row.")
    for field in (*_DATE_FIELDS, "confidence"):
        if cells.get(field, "").lower() in _NO_VALUE:
            del cells[field]
    metadata = _metadata(cells.pop("metadata", "{}"))
    for name, value in others.items():
        keep(metadata, name, value)
    user = cells.pop("user", None) or cells.pop("project", None)
    if "project" in cells:
        keep(metadata, "project", cells.pop("project"))
    type_ = records.type_for(cells.pop("type", ""), "memory", metadata)
    if type_ == "task" and values.folded(others.get("status", "")) in {"done", "completed"}:
        type_ = "task_done"
    fields = {field: _value(field, text, date_order) for field, text in cells.items()}
    created_at = fields.pop("created_at", None)
    fields |= {"type": type_, "metadata": metadata}
    return records.found(line, fields, user=user, created_at=created_at, has_id="id" in others)


def _value(field: str, text: str, date_order: Callable[[], values.DateOrder]) -> Any:
    match field:
        case "topics" | "macro_topics":
            return values.split_names(text)
        case "confidence":
            return values.parse_confidence(text)
        case "occurred_at" | "created_at":
            return values.parse_moment(field, text, date_order)
        case "expires_at":
            return values.parse_expiry(text, date_order)
        case "pinned" | "ephemeral":
            return values.parse_flag(field, text)
        case "visibility":
            return _visibility(text)
        case _:
            return text


def _visibility(text: str) -> str:
    word = values.identifier(text)
    if word in {"project", "shared", "public"}:
        return "project"
    if word in {"agent", "private"}:
        return "agent"
    raise InvalidInput(f'visibility is {shown(text)}: write "project" or "agent".')


def _metadata(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    return value if isinstance(value, dict) else {"metadata": text}
