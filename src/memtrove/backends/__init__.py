"""Implementations of `memtrove.protocols`. They store and look up, and hold no rules."""
