import logging
import subprocess
import sys

import pytest

from memtrove.errors import MemtroveWarning


def test_every_failure_is_logged_though_only_the_first_warns(open_store, embedder, caplog):
    caplog.set_level(logging.DEBUG, "memtrove")
    store = open_store("memory://")
    embedder.embed = lambda texts, purpose: 1 / 0
    with pytest.warns(MemtroveWarning, match="keywords alone") as caught:
        store.add("A private matter")
    assert str(caught[0].message) in caplog.messages
    before = len(caplog.records)
    store.search("A private matter")
    assert "ZeroDivisionError" in caplog.records[before].message
    assert {record.levelname for record in caplog.records} == {"DEBUG", "INFO", "WARNING"}
    assert "private" not in caplog.text


def test_without_a_set_up_a_warning_is_printed_once():
    code = "from memtrove.system.logs import warn; warn('Mind the gap')"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert run.stderr.count("Mind the gap") == 1
