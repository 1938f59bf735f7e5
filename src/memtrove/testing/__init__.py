"""Helpers for testing programs that use memtrove.

Authors of backends also want `memtrove.testing.contract`, which needs pytest.
"""

from memtrove.testing.fakes import FakeClock, HashEmbedder

__all__ = ["FakeClock", "HashEmbedder"]
