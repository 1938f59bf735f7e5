"""Indexes that live outside the storage and follow its change feed.

Each is a snapshot at a mark in the change log, with the changes since laid over it in memory. A
snapshot is used only if its checksums hold and the log has its mark, whose random token tells a
restored or foreign database apart. Otherwise it is made anew. That one mechanism serves other
processes' writes, crash recovery and rebuilds. A kill leaves only an unnamed draft, and no process
keeps a tantivy writer or a read transaction open, so a reader never holds up an erasure.

Each step of upkeep in a process takes in at most what the earlier ones did. A step still copies
the vector table, and now and then tantivy merges segments in one: both grow with the store.
"""

from memtrove.backends.indexes.exact import ExactIndex
from memtrove.backends.indexes.hnsw import HnswIndex
from memtrove.backends.indexes.postings import PostingsIndex
from memtrove.backends.indexes.tantivy import TantivyIndex
from memtrove.backends.indexes.vectors import SketchIndex

__all__ = ["ExactIndex", "HnswIndex", "PostingsIndex", "SketchIndex", "TantivyIndex"]
