"""Reading, replacing and removing the Markdown file of a working state."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path

from memtrove.errors import BackendError
from memtrove.system import files, waiting


def remove(beside: Path, pattern: str) -> None:
    with errors(beside):
        for leftover in beside.parent.glob(pattern):
            waiting.once_closed(functools.partial(leftover.unlink, missing_ok=True))


def read(path: Path, limit: int) -> str | None:
    """The file as any editor may have saved it."""
    most = 4 * limit + 1024
    with errors(path):
        try:
            with path.open("rb") as file:
                data = file.read(most + 1)
        except FileNotFoundError:
            return None
    if len(data) > most:
        raise BackendError(
            f"The working state in {path} is far over {limit:,} characters: shorten or clear it."
        )
    try:
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


@contextlib.contextmanager
def replacing(path: Path, text: str) -> Iterator[None]:
    """Write *text* aside, and put it in place at once if the body succeeds."""
    with errors(path), files.drafting(path) as draft:
        draft.file.write(text.encode())
        draft.finish()
        yield
        with contextlib.suppress(FileNotFoundError):  # a `clear` came just after us
            draft.put_in_place()


@contextlib.contextmanager
def errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BackendError(f"Cannot use the working state in {path}: {error.strerror}.") from error
