"""Workloads that try to break a store: briefly in the tests, at length in `benchmarks.stress`."""
