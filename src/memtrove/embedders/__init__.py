"""Implementations of `memtrove.protocols.Embedder`."""
