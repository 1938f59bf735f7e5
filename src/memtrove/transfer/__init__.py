"""Import and export: our own lossless JSON Lines, and other tools' files."""

from memtrove.transfer.exporting import export_memories
from memtrove.transfer.importing import import_memories
from memtrove.transfer.readers import Problem
from memtrove.transfer.reports import Change, ExportReport, ImportReport

__all__ = [
    "Change",
    "ExportReport",
    "ImportReport",
    "Problem",
    "export_memories",
    "import_memories",
]
