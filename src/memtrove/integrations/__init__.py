"""Thin layers that put a store where agents live. Each needs its own extra."""
