"""A plug-in that skips the tests whose server or model is missing, and says so briefly."""

import functools
import os

import pytest

from memtrove.embedders.onnx import OnnxEmbedder
from memtrove.errors import BackendError

_PAGES_WITH_THE_MODEL = ("README.md", "tutorial.md")
_LACKING = "this machine lacks "


def lacking(what):
    """Skip the test, except in CI, which must run them all."""
    if os.environ.get("CI") == "true":
        pytest.fail(_LACKING + what, pytrace=False)
    pytest.skip(_LACKING + what)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Give those skips one place of origin, so that the summary has one line for each cause."""
    report = yield
    if report.skipped and isinstance(report.longrepr, tuple) and _LACKING in report.longrepr[2]:
        report.longrepr = (__file__, lacking.__code__.co_firstlineno, report.longrepr[2])
    return report


@functools.cache
def _model_failure():
    try:
        OnnxEmbedder().embed(["hello"], purpose="query")
    except BackendError as error:
        return str(error)
    return None


def pytest_runtest_setup(item):
    needed = item.get_closest_marker("model") or item.path.name in _PAGES_WITH_THE_MODEL
    if needed and (failure := _model_failure()):
        lacking(f"the default embedding model: {failure}")
