"""What a new process loads, and in which order. `benchmarks.speed` has the times."""

import json
import os
import subprocess
import sys

import pytest

from memtrove import MemoryStore
from memtrove.cli.verbs import memtrove
from memtrove.embedders.model_files import DEFAULT_MODEL, hub_folder
from memtrove.screening.policy import Secrets

QUESTION = "What does Ada drink?"
WATCHED = """
import atexit, json, sys, threading
from memtrove.cli import main

seen = []
sys.addaudithook(lambda event, args: event == "import" and seen.append(args[0]))
start = threading.Thread.start
threading.Thread.start = lambda self: (seen.append(self.name), start(self))
atexit.register(lambda: print(json.dumps(seen), file=sys.stderr))
sys.exit(main())
"""
UNUSED = {
    *("asyncio", "chardet", "dateutil", "http", "importlib.metadata"),
    *("markdown_it", "numpy.ma"),
    *("huggingface_hub.file_download", "rich", "socket", "subprocess", "tomlkit", "yaml"),
    *(f"memtrove.{name}" for name in ("agents", "aio", "archivist", "checklist.surgery")),
    *(f"memtrove.{name}" for name in ("clients.setup", "integrations", "transfer", "web")),
    *(f"memtrove.conversations.{name}" for name in ("facts", "recording", "slots", "threads")),
    *(f"memtrove.{name}" for name in ("memories.erasure", "projects.listing", "search.similar")),
}


@pytest.fixture
def watch(tmp_path):
    """Runs a command. Gives its output, and the modules and threads that it started, in order."""

    def watch(*args, prompt=QUESTION, name="UserPromptSubmit", **environment):
        event = {"hook_event_name": name, "session_id": "a", "prompt": prompt}
        done = subprocess.run(
            [sys.executable, "-c", WATCHED, "--store", tmp_path / "store", *args],
            input=json.dumps(event),
            env={"HOME": str(tmp_path), "HF_HUB_OFFLINE": "1", **environment},
            capture_output=True,
            text=True,
            check=True,
        )
        return done.stdout, json.loads(done.stderr.splitlines()[-1])

    return watch


@pytest.fixture
def with_model(tmp_path):
    """A store whose memory shares no word with the question, and the environment for its model."""
    with MemoryStore.open(tmp_path / "store") as store:
        store.add("Green tea is her favourite beverage, and she has a cup every morning.")
    return {"HF_HUB_CACHE": str(hub_folder(DEFAULT_MODEL).parents[2])}


@pytest.mark.model
@pytest.mark.parametrize("command", [["context", QUESTION], ["hook"]])
def test_the_model_loads_once_while_only_what_is_needed_is_imported(watch, with_model, command):
    watch("hook", name="SessionStart")
    output, seen = watch(*command, **with_model)
    assert "Green tea" in output
    assert "memtrove-load" not in seen[seen.index("memtrove.engine") :]
    assert seen.count("memtrove-load") == 2
    assert UNUSED.intersection(seen) <= ({"subprocess"} if command == ["hook"] else set())


@pytest.mark.model
@pytest.mark.parametrize(
    "command",
    [["hook"], ["--embedder", "none", "context", "tea"], ["search", "--mode", "keyword", "tea"]],
)
def test_no_model_is_loaded_for_small_talk_or_keywords(watch, with_model, command):
    _, seen = watch(*command, prompt="Yes, thanks!", **with_model)
    assert "onnxruntime" not in seen


@pytest.mark.model
def test_a_damaged_model_leaves_keywords(watch, tmp_path):
    (model := tmp_path / "model").mkdir()
    for name in "tokenizer.json", "model.onnx":
        (model / name).write_text("damaged")
    with MemoryStore.open(tmp_path / "store", embedder=None) as store:
        store.add("Ada drinks tea")
    assert "Ada drinks tea" in watch("--embedder", model, "context", QUESTION)[0]


def test_the_hook_does_without_the_other_verbs(watch):
    assert "memtrove.cli.invocation" in (seen := watch("hook", name="SessionStart")[1])
    assert not {"memtrove.cli.verbs", "memtrove.cli.reading"}.intersection(seen)
    output, seen = watch("--help", "hook")
    assert "search" in output
    assert {"memtrove.cli.verbs", "memtrove.cli.reading"} <= set(seen)


def test_help_does_not_import_the_library(watch):
    assert not {"numpy", "tantivy", "memtrove.engine"}.intersection(watch("--help")[1])


def test_the_choices_of_secrets_are_the_librarys():
    (option,) = (each for each in memtrove.params if each.name == "secrets")
    assert list(option.type.choices) == list(Secrets)


@pytest.mark.parametrize("early", [False, True])
def test_the_script_ends_after_its_threads_and_exit_handlers(early):
    code = f"""
import atexit, sys, threading, memtrove.cli

def register():
    atexit.register(print, "handler", end="")

def main():
    {early} or register()
    threading.Timer(0.1, print, ["thread"]).start()
    return 3

{early} and register()
memtrove.cli.main = main
sys.exit(memtrove.cli.script())
"""
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    done = subprocess.run([sys.executable, "-c", code], env=buffered, capture_output=True)
    assert (done.returncode, done.stdout.split()) == (3, [b"thread", b"handler"])


@pytest.mark.parametrize(
    "first", ["MemoryStore", "AsyncMemoryStore", "protocols.Storage", "embedders.onnx"]
)
def test_a_program_gets_the_whole_library_at_its_first_use(first):
    code = f"import sys, memtrove; memtrove.{first}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"memtrove.archivist.run", "memtrove.checklist.surgery"} <= set(loaded)
    assert {f"memtrove.conversations.{name}" for name in ("given", "purged")} <= set(loaded)


def test_threads_that_import_at_once_leave_the_collector_on():
    code = """
import gc, sys, threading

def use():
    for _ in range(5_000):
        from memtrove import AsyncMemoryStore, MemoryStore

sys.setswitchinterval(1e-5)
threads = [threading.Thread(target=use) for _ in range(4)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
print(gc.isenabled())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["True"]
