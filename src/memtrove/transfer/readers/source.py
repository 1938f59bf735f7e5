"""A file to import, and the one place that turns its bytes into text."""

import codecs
import contextlib
import functools
import hashlib
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import attrs

from memtrove.errors import InvalidInput

_SAMPLE = 1 << 24
_READ_ERRORS = OSError, UnicodeError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error
_WIDE = ["utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_CODE_PAGES = [*(f"cp125{digit}" for digit in "2013467"), "cp932", "cp949", "gb18030"]
_ACCENTED_WORD = re.compile(
    rb"(?<![A-Za-z])(?![kcm]?m[\xb2\xb3](?![A-Za-z\x80-\xff]))"  # but for m² and m³
    rb"(?=[A-Za-z]*+[\x80-\xff])[A-Za-z\x80-\xff]{2,}"
)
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
    ignored: set[Path] = attrs.field(factory=set, init=False)
    """In a folder, the real paths that were left out because git ignores them."""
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
        import chardet

        # Of a code page, only the words in doubt are shown: English would outweigh a few names.
        is_wide = not is_narrow or sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        guesses = chardet.detect_all(
            sample if is_wide else b" ".join(_ACCENTED_WORD.findall(sample)) or b"none",
            ignore_threshold=True,
            include_encodings=[*_WIDE, *_CODE_PAGES] if is_wide else _CODE_PAGES,
            compat_names=False,
        )
        scores = {str(guess["encoding"]): guess["confidence"] for guess in guesses}
        best = max(scores, key=scores.__getitem__)
        if best in _WIDE:
            return best
        if is_wide or 0 in sample or best not in _CODE_PAGES:
            raise InvalidInput(
                f"{self.name} is binary, or text in an unknown encoding: give a JSON, Markdown "
                "or CSV file, and name its encoding with encoding= (--encoding)."
            )
        # A few words cannot tell the other code pages apart safely, so none of them is assumed.
        is_unlikely = scores[best] > 2 * scores.get("cp1252", -1) + 0.01
        if is_unlikely and sample.decode(best, "replace") != sample.decode("cp1252", "replace"):
            raise InvalidInput(
                f"{self.name} is not UTF-8, and looks more like {best} than like Western text "
                "(cp1252): name its encoding with encoding= (--encoding), or save it as UTF-8."
            )
        self.note(
            "The encoding was assumed to be cp1252. If letters look wrong, "
            "name the right one with encoding= (--encoding)."
        )
        return "cp1252"
