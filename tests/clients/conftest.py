"""Every test here has a throwaway HOME and a cleared environment."""

import io
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from memtrove import MemoryStore
from memtrove.cli import main
from memtrove.clients import state
from tests.cli.conftest import Result
from tests.git import repository


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, _never_the_users_own_store):
    home = tmp_path / "my home"
    home.mkdir()
    git = Path(shutil.which("git") or "git").parent
    for name in os.environ.keys() - {"PYTEST_CURRENT_TEST", "CI"}:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", f"{git}{os.pathsep}{os.defpath}")
    monkeypatch.chdir(home)
    return home


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "shop", "git@example.com:acme/shop.git")


@pytest.fixture
def blog(tmp_path):
    return repository(tmp_path / "blog")


@pytest.fixture
def run(capsys, monkeypatch):
    """Runs the command in this process, without a model."""

    def run(*args, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin), encoding="utf-8"))
        code = main(["--embedder", "none", *map(str, args)])
        return Result(code, *capsys.readouterr())

    return run


@pytest.fixture
def inside(run):
    """The JSON that a command writes when it is run in a repository. It must succeed."""

    def inside(folder, *args):
        result = run("--project-from-repo", "--directory", folder, "--json", *args)
        assert result.code == 0, result.err
        return json.loads(result.out)

    return inside


@pytest.fixture
def store():
    with MemoryStore.open(project="example.com/acme/shop", embedder=None) as store:
        yield store


@pytest.fixture
def captured(inside, shop):
    return lambda: [(m["author"], m["content"]) for m in inside(shop, "--captured", "list")]


@pytest.fixture
def payload(shop):
    def payload(event, **fields):
        common = {"hook_event_name": event, "session_id": "one", "cwd": str(shop)}
        return json.dumps(common | fields).encode()

    return payload


@pytest.fixture
def hook(run, payload):
    """The context that the hook gives at an event. It must not fail."""

    def hook(event, *options, **fields):
        options = "--project-from-repo", "--agent", "coder", "--timeout", "600", *options
        result = run("hook", *options, stdin=payload(event, **fields))
        assert (result.code, result.err, state.failures()) == (0, "", [])
        assert len(result.out.encode()) < 10_000
        return result.out and json.loads(result.out)["hookSpecificOutput"]["additionalContext"]

    return hook


@pytest.fixture
def ask(hook):
    return lambda prompt, *options, **more: hook(
        "UserPromptSubmit", *options, prompt=prompt, **more
    )
