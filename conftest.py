"""Runs the Python examples of the README and the docs as tests."""

import contextlib
import tempfile
from pathlib import Path

import pytest
from sybil import Sybil
from sybil.parsers.markdown import PythonCodeBlockParser, SkipParser

from memtrove import MemoryStore

pytest_plugins = ["tests.needs"]


def _enter_a_fresh_folder(namespace):
    namespace["_cleanup"] = cleanup = contextlib.ExitStack()
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
    patch = cleanup.enter_context(pytest.MonkeyPatch.context())
    patch.chdir(folder)
    patch.setenv("MEMTROVE_STORE", str(folder / "default-store"))
    patch.delenv("MCP_PROJECT", raising=False)


def _leave_it(namespace):
    with namespace["_cleanup"]:
        for value in namespace.values():
            if isinstance(value, MemoryStore):
                value.close()


pytest_collect_file = Sybil(
    parsers=[PythonCodeBlockParser(), SkipParser()],
    patterns=["README.md", "docs/*.md"],
    setup=_enter_a_fresh_folder,
    teardown=_leave_it,
).pytest()
