"""What an import and an export return."""

from pathlib import Path
from typing import Literal

import attrs

from memtrove.model.values import Value
from memtrove.transfer.readers import Problem

Action = Literal["added", "replaced", "retired"]


@attrs.frozen(kw_only=True)
class ExportReport(Value):
    """The result of `export_memories`."""

    path: Path | None
    """`None` if a file object was given."""
    memories: int
    projects: tuple[str, ...]


@attrs.frozen(kw_only=True)
class Change(Value):
    """What an import did, or in a dry run would do, to one memory."""

    action: Action
    source: str
    line: int | None
    """Where the record stands. One that was retired stands nowhere."""
    text: str
    """The start of the memory's content."""
    previous: str | None = None
    """The start of the content that was replaced."""
    id: str | None = None
    """The memory that was replaced or retired."""


@attrs.frozen(kw_only=True)
class ImportReport(Value):
    """The result of `import_memories`. Every record is in one of the counts, or is a problem."""

    format: str
    added: int
    replaced: int
    already_there: int
    projects: tuple[str, ...]
    """The projects that hold the file's memories."""
    users: dict[str, str] = attrs.field(hash=False)
    """The project of each user that the file names."""
    problems: tuple[Problem, ...]
    retired: int = 0
    """The memories that were hidden because their records are gone, or are now part of others."""
    masked: int = 0
    """How many of the added and replaced memories had a secret masked."""
    notes: tuple[str, ...] = ()
    """What was assumed or left alone, such as an encoding or a time zone. None is a problem."""
    changes: tuple[Change, ...] = ()
    """What was replaced or retired, and in a dry run also what would be added."""
    dry_run: bool = False

    @property
    def ok(self) -> bool:
        return not self.problems
