import os
import subprocess
import sys
from datetime import datetime, timedelta, timezone

import pytest

from memtrove import MemoryStore
from memtrove.backends.memory import open_backend
from memtrove.errors import InvalidInput
from tests.looking import texts


def run(script, folder, **environment):
    """The output of *script*, in a new process whose home and working folder are *folder*."""
    return subprocess.run(
        [sys.executable, "-B", "-c", script],
        cwd=folder,
        env=os.environ | {"HOME": str(folder)} | environment,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout.strip()


def test_memories_outlive_the_handle(shared_location, open_store):
    with open_store(shared_location) as first:
        memory = first.add("apple").memory
    assert open_store(shared_location).search("apple").hits[0].memory == memory


def test_without_a_location_the_environment_names_the_store(tmp_path, monkeypatch, open_store):
    monkeypatch.setenv("MEMTROVE_STORE", str(tmp_path / "chosen"))
    open_store(None).add("apple")
    assert texts(open_store(tmp_path / "chosen").list()) == ["apple"]


def test_each_memory_store_is_its_own_and_has_no_files(tmp_path, monkeypatch, open_store):
    monkeypatch.chdir(tmp_path)
    store = open_store("memory://")
    store.add("apple")
    store.working_state.write("note")
    assert texts(open_store("memory://").list()) == list(tmp_path.iterdir()) == []


def test_an_unknown_scheme_is_refused_with_the_known_ones(open_store):
    with pytest.raises(InvalidInput, match=r"nosuch.*memory"):
        open_store("nosuch://x")


def test_the_clock_is_read_in_utc_and_a_naive_one_is_refused(location, open_store):
    local = datetime(2025, 1, 1, 9, tzinfo=timezone(timedelta(hours=9)))
    with pytest.raises(InvalidInput, match=r"clock.*naive"):
        open_store(location, clock=lambda: local.replace(tzinfo=None)).add("x")
    memory = open_store(location, clock=lambda: local).add("x").memory
    assert memory.created_at.isoformat() == "2025-01-01T00:00:00+00:00"


def test_a_store_can_be_composed_through_the_constructor(embedder, tmp_path):
    parts = open_backend("memory://")
    with MemoryStore(
        parts.storage, parts.text_index, parts.vector_index, embedder, folder=tmp_path
    ) as store:
        store.add("apple")
        store.working_state.write("note")
        assert texts(store.search("apple", mode="semantic")) == ["apple"]
        assert store.working_state.path.is_relative_to(tmp_path)
        assert (store.project, store.agent) == ("default", None)


PLUG_IN = """
from memtrove.backends import memory

def open_backend(location):
    print(location)
    return memory.open_backend("memory://")
"""


def test_a_third_partys_backend_is_found_by_entry_point(tmp_path):
    (tmp_path / "acme_store.py").write_text(PLUG_IN)
    (info := tmp_path / "acme_store-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: acme-store\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[memtrove.backends]\nacme = acme_store:open_backend\n")
    script = """
from memtrove import MemoryStore
with MemoryStore.open("acme://shelf/7", embedder=None) as store:
    store.add("apple")
    print(store.search("apple").hits[0].snippet)
"""
    assert run(script, tmp_path).split() == ["acme://shelf/7", "apple"]


def test_importing_loads_no_extra_and_touches_no_file(tmp_path):
    script = """
import os, sys

touched = []

def watch(event, args):
    writing = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
    if writing or event in ("os.mkdir", "sqlite3.connect", "socket.connect"):
        touched.append((event, args))

sys.addaudithook(watch)
from memtrove import MemoryStore

extras = "click hnswlib huggingface_hub langchain_core langgraph mcp onnxruntime psycopg rich"
print(touched, [name for name in [*extras.split(), "tokenizers"] if name in sys.modules])
"""
    assert run(script, tmp_path) == "[] []"
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "option",
    [
        {"project": " "},
        {"agent": 7},
        {"also_reads": [""]},
        {"embedder": object()},
        {"clock": "now"},
        {"clock": lambda: datetime.fromisoformat("2025-01-01T09:00")},
        {"limits": {"content": 10}},
        {"types": {"fact": 3}},
        {"weights": {}},
        {"session_idle": timedelta(0)},
        {"synthesizer": "an LLM"},
        {"language": "klingon"},
    ],
    ids=lambda option: next(iter(option)),
)
def test_a_bad_option_leaves_no_store_behind(tmp_path, open_store, option):
    with pytest.raises(InvalidInput, match=next(iter(option))):
        open_store(tmp_path / "new", **option)
    assert list(tmp_path.iterdir()) == []
