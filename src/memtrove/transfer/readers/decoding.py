"""From bytes to lines of text: the one place that knows about encodings and line ends."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TextIO

from memtrove.errors import InvalidInput

UNDECODABLE = "\udcff"
"""Stands for bytes that are not text, so that only the record that holds them fails."""

_MARK_ERRORS = "memtrove.mark"
_CHUNK = 1 << 16
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # begins with UTF-16's mark, so it goes first
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_SIGNATURES = (
    (b"PK\x03\x04", "a zip archive or a workbook: unpack it, or save the sheet as CSV"),
    (b"\xd0\xcf\x11\xe0", "an Office file: save it as CSV or plain text"),
    (b"\x1f\x8b", "compressed with gzip: unpack it first"),
    (b"SQLite format 3\0", "a SQLite database: export it with the program that made it"),
    (b"%PDF-", "a PDF: save its text as Markdown"),
)
_CONTROLS = re.compile("[\0-\x08\x0e-\x19\x1c-\x1f]")
_HIGH_BYTE_RUNS = re.compile(b"[\x80-\xff]{4,}")


def _mark(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeDecodeError):
        raise error
    return UNDECODABLE, error.end


codecs.register_error(_MARK_ERRORS, _mark)


def open_text(path: Path) -> TextIO:
    """Open a text file in the encoding that it turns out to have, with every line end as LF."""
    try:
        if path.exists() and not path.is_file():
            raise InvalidInput(f"{path} is not a regular file: save the data to a file first.")
        with path.open("rb") as file:
            encoding = _encoding(path, file)
        return path.open(encoding=encoding, errors=_MARK_ERRORS)
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}. Check the path.") from None


def is_folder(path: Path) -> bool:
    """Never raises: whatever is wrong with the path, `open_text` says it better."""
    try:
        return path.is_dir()
    except OSError:
        return False


def pieces(file: TextIO, size: int) -> Iterator[tuple[int, str]]:
    """Number the lines. One of over `size` characters comes in pieces that share its number."""
    number = 1
    while piece := file.readline(size):
        yield number, piece
        number += piece.endswith("\n")


def _encoding(path: Path, file: BinaryIO) -> str:
    head = file.read(4096)
    for signature, what in _SIGNATURES:
        if head.startswith(signature):
            raise InvalidInput(f"{path} is {what}.")
    encoding = _evident_encoding(head)
    sample = head.decode(encoding or "latin-1", "replace")
    if len(_CONTROLS.findall(sample)) > 2 + len(sample) // 16:
        raise InvalidInput(f"{path} is binary, not text: give a JSON, Markdown or CSV file.")
    file.seek(0)
    return encoding or ("cp1252" if _is_windows_1252(file) else "utf-8")


def _evident_encoding(head: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if head.startswith(mark):
            return encoding
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(len(head) // 16, 4 * min(even, odd), 2):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _is_windows_1252(file: BinaryIO) -> bool:
    """Weigh the whole file, since its first accent may stand on the last line.

    Any bytes pass for Windows-1252, so two look-alikes are ruled out: UTF-8 with some damage,
    and the code pages of other scripts, where whole words consist of high bytes.
    """
    decoder = codecs.getincrementaldecoder("utf-8")("ignore")
    high = valid = in_words = 0
    while chunk := file.read(_CHUNK):
        if not chunk.isascii():
            plain = len(chunk.decode("ascii", "ignore"))
            high += len(chunk) - plain
            valid += len(decoder.decode(chunk).encode()) - plain
            in_words += sum(len(run) for run in _HIGH_BYTE_RUNS.findall(chunk) if len(set(run)) > 2)
    return valid * 4 < high and in_words * 2 < high
