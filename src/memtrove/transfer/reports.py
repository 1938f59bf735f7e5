"""What an import and an export return."""

from collections import Counter
from pathlib import Path
from typing import Literal

import attrs

from memtrove.model.memory import Memory
from memtrove.model.values import Value
from memtrove.text.plurals import counted
from memtrove.transfer.readers import Problem

Action = Literal["added", "replaced", "retired"]

_SHOWN = 200
_REMARKS = {
    "masked": 'Secrets were masked in {}. To keep them, use secrets="keep" (--secrets).',
    "moved": "Moved to their users: {} that an earlier import had put in another project.",
    "purged": "Left out: {} that had been purged. See restore_purged (--restore-purged).",
}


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


@attrs.define
class Tally:
    """An import's report while it is in the making."""

    dry_run: bool
    counts: Counter[str] = attrs.Factory(Counter)
    projects: set[str] = attrs.Factory(set)
    users: dict[str, str] = attrs.Factory(dict)
    problems: list[Problem] = attrs.Factory(list)
    notes: list[str] = attrs.Factory(list)
    changes: list[Change] = attrs.Factory(list)

    def count(
        self,
        action: Action,
        source: str,
        line: int | None,
        memory: Memory,
        old: Memory | None = None,
    ) -> None:
        self.counts[action] += 1
        if self.dry_run or action != "added":
            change = Change(
                action=action,
                source=source,
                line=line,
                text=memory.content[:_SHOWN],
                previous=old.content[:_SHOWN] if old else None,
                id=None if action == "added" else memory.id,
            )
            self.changes.append(change)

    def report(self, format: str) -> ImportReport:
        remarks = (
            text.format(counted(self.counts[name]))
            for name, text in _REMARKS.items()
            if self.counts[name]
        )
        return ImportReport(
            format=format,
            added=self.counts["added"],
            replaced=self.counts["replaced"],
            already_there=self.counts["already_there"],
            retired=self.counts["retired"],
            projects=tuple(sorted(self.projects)),
            users=self.users,
            problems=tuple(sorted(self.problems, key=lambda each: (each.source, each.line))),
            masked=self.counts["masked"],
            notes=(*self.notes, *remarks),
            changes=tuple(self.changes),
            dry_run=self.dry_run,
        )
