"""What only a real process shows."""

import os
import signal
import subprocess
import sys

import pytest

from memtrove import MemoryStore

COMMAND = [sys.executable, "-m", "memtrove", "--embedder", "none"]

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and pseudo-terminals")


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def start(*args, **streams):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([*COMMAND, *args], **pipes | streams)


def test_without_the_extra_it_says_what_to_install():
    result = python(
        "import sys; sys.modules['click'] = None\n"
        "from memtrove.cli import main; sys.exit(main(['list']))"
    )
    assert result.returncode == 5
    assert "pip install" in result.stderr
    assert "[cli]" in result.stderr
    assert result.stderr.count("\n") == 1


def test_help_loads_nothing_heavy():
    result = python(
        "import sys; from memtrove.cli import main; main(['--help'])\n"
        "heavy = {'rich', 'mcp', 'onnxruntime', 'psycopg', 'memtrove.transfer'}\n"
        "print(sorted(heavy & set(sys.modules)))"
    )
    assert result.stdout.startswith("Usage: memtrove")
    assert result.stdout.endswith("\n[]\n")


def test_a_terminal_without_unicode_gets_escapes(add, monkeypatch):
    add("Thé 茶")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    out, err = start("list").communicate()
    assert (b"Th\xe9 \\u8336" in out, err) == (True, b"")


def test_a_pipe_gets_each_row_on_one_line(add, monkeypatch):
    add("word " * 30)
    monkeypatch.delenv("COLUMNS")
    assert len(start("list").communicate()[0].splitlines()) == 2


@posix
@pytest.mark.parametrize("args", [["list"], ["export", "-"]])
def test_a_closed_pipe_ends_it_quietly(add, args):
    add("Tea")
    reader, writer = os.pipe()
    os.close(reader)
    process = start(*args, stdout=writer)
    os.close(writer)
    assert (process.communicate()[1], process.returncode) == (b"", 141)


@posix
def test_ctrl_c_ends_it_without_a_traceback(add):
    def as_in_a_terminal():  # a test run in the background ignores the signal
        signal.signal(signal.SIGINT, signal.default_int_handler)

    id = add("Tea")
    with start("purge", id, preexec_fn=as_in_a_terminal) as process:
        seen = b""
        while not seen.endswith(b"[y/N] "):
            seen += (byte := process.stderr.read(1))
            assert byte, seen
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (130, b"Interrupted.\n")
    with MemoryStore.open(embedder=None) as store:
        assert store.get(id).content == "Tea"


@posix
def test_progress_goes_to_a_terminal_and_not_into_the_result(add, monkeypatch):
    add("Tea")
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = os.openpty()
    out, _ = start("reindex", stderr=terminal).communicate()
    assert b"Reindexing" in os.read(screen, 65_536)
    assert out == b"reindexed in english, with embedder none\n"
    os.close(screen), os.close(terminal)


def test_a_folder_store_opens_without_a_search_for_plugins():
    result = python(
        "import sys; from memtrove.cli import main; main(['--embedder', 'none', 'list'])\n"
        "print('importlib.metadata' in sys.modules)"
    )
    assert result.stdout.endswith("False\n")


@pytest.mark.parametrize("collecting", [True, False])
def test_importing_leaves_the_garbage_collector_as_it_was(collecting):
    result = python(
        f"import gc; gc.{'enable' if collecting else 'disable'}()\n"
        "from memtrove import MemoryStore; print(gc.isenabled())"
    )
    assert result.stdout == f"{collecting}\n"


@pytest.mark.model
def test_a_store_that_only_commands_use_gets_its_vectors(tmp_path):
    with MemoryStore.open(tmp_path / "store", embedder=None) as store:
        store.add_many({"content": f"Entry {number}"} for number in range(70))
        command = [sys.executable, "-m", "memtrove", "--store", tmp_path / "store"]
        for _ in range(2):
            subprocess.run([*command, "search", "entry"], check=True, capture_output=True)
        assert store.stats().without_vectors == 0
