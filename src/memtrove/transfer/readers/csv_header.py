"""Finding a table's delimiter and header, below whatever a spreadsheet put above them."""

import functools
import io
import re

import attrs

from memtrove.transfer.readers.csv_rows import Row, rows
from memtrove.transfer.readers.decoding import pieces
from memtrove.transfer.readers.values import identifier

HEAD = 1 << 16
"""How many characters of a file show what it is."""

# Where a table has several of a field's names, the first here wins and the rest are metadata.
_NAMES = {
    "content": ("memory", "text", "fact", "note", "notes", "message", "body", "description"),
    "type": ("entry_type", "memory_type", "kind"),
    "topics": ("topic", "tags", "tag", "labels", "categories", "category"),
    "macro_topics": (),
    "domain": (),
    "visibility": (),
    "confidence": (),
    "author": ("speaker",),
    "thread": ("thread_id", "conversation", "conversation_id"),
    "occurred_at": ("occurred", "date", "timestamp", "when"),
    "created_at": ("created",),
    "expires_at": ("expires", "expiry", "expiration_date"),
    "ephemeral": (),
    "pinned": (),
    "key": (),
    "metadata": (),
    "user": ("user_id",),
    "project": (),
}
_DELIMITERS = ",;\t"
_NO_DELIMITER = "\r"  # decoded text has none
_SEP_LINE = re.compile(r'"?sep=([^\w"\n ])"?[,;\t ]*\n', re.IGNORECASE)
_MOST_TITLE_ROWS = 30


@attrs.frozen
class Header:
    line: int
    delimiter: str
    cells: list[str]

    @functools.cached_property
    def columns(self) -> dict[str, int]:
        """The position of each field that the table has a column for."""
        names = [identifier(cell) for cell in self.cells]
        return {
            field: names.index(name)
            for field, others in _NAMES.items()
            for name in reversed((field, *others))
            if name in names
        }

    @property
    def width(self) -> int:
        return sum(map(bool, self.cells))


def first_rows(head: str, delimiter: str) -> list[Row]:
    found = rows(pieces(io.StringIO(head), HEAD + 1), delimiter, HEAD)
    filled = (row for row in found if isinstance(row, Row) and any(row.cells))
    return [row for row, _ in zip(filled, range(_MOST_TITLE_ROWS), strict=False)]


def possible_headers(head: str) -> list[Header]:
    """Each of the first rows under each delimiter, the highest and then the widest first."""
    declared = _SEP_LINE.match(head)
    headers = [
        Header(row.line, delimiter if len(row.cells) > 1 else _NO_DELIMITER, row.cells)
        for delimiter in (declared[1] if declared else _DELIMITERS)
        for row in first_rows(head, delimiter)
        if not (declared and row.line == 1)
    ]
    return sorted(headers, key=lambda header: (header.line, -len(header.cells)))


def find_header(head: str) -> Header | None:
    """The first row that names a content column, unless it is a title such as "Notes"."""
    headers = possible_headers(head)
    named = [row for row in headers if "content" in row.columns and not _is_data(row, headers)]
    if named and named[0].width == 1:
        return next((header for header in named if len(header.columns) > 1), named[0])
    return next(iter(named), None)


def _is_data(row: Header, headers: list[Header]) -> bool:
    """A cell that says "fact" or "note" makes no header of a row below a better one."""
    return any(
        above.line < row.line
        and above.delimiter == row.delimiter
        and above.width >= max(row.width, 2)
        and max(len(above.columns), 1) >= len(row.columns)
        for above in headers
    )
