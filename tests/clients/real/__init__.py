"""Runs real coding agents against a mock model. See `nox -s clients`."""
