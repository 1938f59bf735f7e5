"""Runs the command in this process, on the test's own store."""

import io
import json
import sys

import attrs
import pytest

from memtrove.cli import main


@attrs.frozen
class Result:
    code: int
    out: str
    err: str


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.chdir(tmp_path)  # The command looks at the repository that it runs in.

    def run(*args, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin), encoding="utf-8"))
        code = main(["--embedder", "none", *map(str, args)])
        return Result(code, *capsys.readouterr())

    return run


@pytest.fixture
def ask(run):
    """The JSON that a command writes. It must succeed."""

    def ask(*args, **options):
        result = run("--json", *args, **options)
        assert result.code == 0, result.err
        return json.loads(result.out)

    return ask


@pytest.fixture
def add(ask):
    return lambda *args: ask("add", *args)["memory"]["id"]
