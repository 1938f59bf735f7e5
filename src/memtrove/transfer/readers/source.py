"""A file to import, and the one place that turns its bytes into text."""

import contextlib
import functools
import hashlib
import io
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import attrs

from memtrove.errors import InvalidInput

_SAMPLE = 1 << 24
_READ_ERRORS = OSError, UnicodeError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or a workbook that is cut short: download it again",
    b"\xd0\xcf\x11\xe0": "an Office file: save it as CSV or plain text",
    b"\x1f\x8b": "compressed with gzip: unpack it first",
    b"SQLite format 3\0": "a SQLite database: export it with the program that made it",
    b"%PDF-": "a PDF: save its text as Markdown",
}


@attrs.define(slots=False)
class Source:
    """One file, on disk or in a zip archive."""

    file: Path | zipfile.Path
    name: str
    """What the report calls it."""
    label: str = ""
    """What its memories call it: its name, or its path in the folder that is imported."""
    origin: str | None = None
    """The real path by which a later import knows it again. A stream has none."""
    encoding: str | None = None
    siblings: frozenset[str] = frozenset()
    """The paths of the files that are imported with it, if it is in a folder."""
    notes: dict[str, None] = attrs.field(factory=dict, init=False)

    def note(self, text: str) -> None:
        """Tell the report, once, of something that was assumed."""
        self.notes[f"{self.name}: {text}"] = None

    def checksum(self) -> str:
        with self._bytes() as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @contextlib.contextmanager
    def text(self) -> Iterator[IO[str]]:
        """Every line ends in LF. A stray byte becomes a surrogate, so only its record fails."""
        with self._bytes() as data:
            file = io.TextIOWrapper(data, self.encoding or self._guess, "surrogateescape")
            if file.read(1) != "\ufeff":
                file.seek(0)
            yield file

    @contextlib.contextmanager
    def failing_clearly(self) -> Iterator[None]:
        try:
            yield
        except _READ_ERRORS as error:
            cause = getattr(error, "strerror", None) or error
            raise InvalidInput(f"{self.name} cannot be read: {cause}. Check the file.") from None

    @contextlib.contextmanager
    def _bytes(self) -> Iterator[Any]:
        with self.failing_clearly():
            if self.file.exists() and not self.file.is_file():
                raise InvalidInput(f"{self.name} is not a regular file: save the data to one.")
            with self.file.open("rb") as file:
                yield file

    @functools.cached_property
    def _guess(self) -> str:
        with self._bytes() as file:
            sample = file.read(_SAMPLE)
        for signature, what in _NOT_TEXT.items():
            if sample.startswith(signature):
                raise InvalidInput(f"{self.name} is {what}.")
        # UTF-8 is not left to a guess, which takes some of it, and all that is damaged, for UTF-16.
        valid, plain = sample.decode(errors="ignore").encode(), sample.decode("ascii", "ignore")
        is_narrow = len(sample.translate(None, bytes(range(9)))) * 16 >= len(sample) * 15
        if is_narrow and len(valid) * 2 >= len(sample) + len(plain):
            return "utf-8"
        from charset_normalizer import from_bytes

        candidates = _WIDE if 0 in sample else ["utf_16", "cp1252"]
        best = from_bytes(sample, cp_isolation=candidates, threshold=1).best()
        if best is None or not (best.bom or is_narrow or set(' "\n') & set(str(best)[:9999])):
            raise InvalidInput(
                f"{self.name} is binary, or text in an unknown encoding: give a JSON, Markdown "
                "or CSV file, and name its encoding with encoding= (--encoding)."
            )
        if not best.bom:
            self.note(
                f"The encoding was assumed to be {best.encoding}. If letters look wrong, "
                "name the right one with encoding= (--encoding)."
            )
        return best.encoding
