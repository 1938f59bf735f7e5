"""Indexes that live outside the storage and follow its change feed."""

from memtrove.backends.indexes.exact import ExactIndex
from memtrove.backends.indexes.hnsw import HnswIndex
from memtrove.backends.indexes.postings import PostingsIndex
from memtrove.backends.indexes.tantivy import TantivyIndex

__all__ = ["ExactIndex", "HnswIndex", "PostingsIndex", "TantivyIndex"]
