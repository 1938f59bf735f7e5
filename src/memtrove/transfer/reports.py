"""What an import and an export return."""

from pathlib import Path

import attrs

from memtrove.model.values import Value
from memtrove.transfer.readers import Problem


@attrs.frozen(kw_only=True)
class ExportReport(Value):
    """The result of `export_memories`."""

    path: Path
    memories: int
    projects: tuple[str, ...]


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

    @property
    def ok(self) -> bool:
        return not self.problems


@attrs.define
class Tally:
    """An import's report while it is in the making."""

    added: int = 0
    replaced: int = 0
    already_there: int = 0
    projects: set[str] = attrs.Factory(set)
    users: dict[str, str] = attrs.Factory(dict)
    problems: list[Problem] = attrs.Factory(list)

    def report(self, format: str) -> ImportReport:
        return ImportReport(
            format=format,
            added=self.added,
            replaced=self.replaced,
            already_there=self.already_there,
            projects=tuple(sorted(self.projects)),
            users=self.users,
            problems=tuple(sorted(self.problems, key=lambda each: (each.source, each.line))),
        )
