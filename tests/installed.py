"""What a newcomer does first, run by `nox -s release` in each fresh installation.

The arguments are the extras that were installed, or `offline` if the model cannot be had.
"""

import importlib
import importlib.resources
import json
import subprocess
import sys
import urllib.request
import warnings
from pathlib import Path

import memtrove
from memtrove import MemoryStore
from memtrove.errors import BackendError, MemtroveWarning

given = set(sys.argv[1:])
if "all" in given:
    given |= {"anthropic", "cli", "hnsw", "langchain", "mcp", "postgres", "semantic", "ui"}
assert Path(memtrove.__file__).is_relative_to(sys.prefix)
assert (importlib.resources.files("memtrove") / "py.typed").is_file()

with warnings.catch_warnings(record=True) as caught, MemoryStore.open("memory") as store:
    warnings.simplefilter("always")
    store.add("Deploys happen on Thursdays")
    wanted = store.add("Atlas credentials expire after 45 minutes").memory
    by_meaning = "semantic" in given and "offline" not in given
    query = "how long does a login last?" if by_meaning else "credential expiry"
    assert store.search(query).hits[0].memory == wanted
    if "offline" not in given:  # A flush insists on the vectors.
        store.flush()
    assert store.search(query).hits[0].memory == wanted
assert sum(each.category is MemtroveWarning for each in caught) == ("offline" in given), caught

if "hnsw" in given:
    from memtrove.backends.indexes import HnswIndex, TantivyIndex
    from memtrove.backends.sqlite import SqliteStorage
    from memtrove.testing import HashEmbedder

    storage = SqliteStorage("large")
    indexes = TantivyIndex(storage, "large/text"), HnswIndex(storage, "large/vectors")
    with MemoryStore(storage, *indexes, HashEmbedder(64)) as store:
        store.add_many({"content": f"w{n} x{n % 70} y{n // 70}"} for n in range(5_000))
        store.flush()
        for _ in range(1_000):
            assert store.search("w7 x7 y0", mode="semantic").hits[0].memory.content == "w7 x7 y0"
    assert "hnswlib" in sys.modules

NEEDS = {"mcp": "mcp", "langgraph": "langchain", "langchain": "langchain", "anthropic": "anthropic"}
for module, extra in NEEDS.items():
    try:
        importlib.import_module(f"memtrove.integrations.{module}")
        message = None
    except BackendError as error:
        message = str(error)
    assert message is None if extra in given else f"[{extra}]" in message, message

if "postgres" in given:
    importlib.import_module("memtrove.backends.postgres")

command = [Path(sys.executable).with_name("memtrove"), "--store", "memory", "list", "--json"]
listed = subprocess.run(command, capture_output=True, text=True)
if given & {"cli", "mcp", "ui"}:
    assert wanted.id in json.dumps(json.loads(listed.stdout))
else:
    assert "[cli]" in listed.stderr
    assert "Traceback" not in listed.stderr

if "ui" in given:
    with subprocess.Popen([*command[:3], "ui", "--no-browser"], stdout=subprocess.PIPE) as server:
        try:
            url = server.stdout.readline().decode().strip()
            handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
            browser = urllib.request.build_opener(*handlers)
            home = browser.open(url)
            assert wanted.content in home.read().decode()
            assert browser.open(f"{home.url}static/base.css").read()
        finally:
            server.terminate()
elif given & {"cli", "mcp"}:
    assert "[ui]" in subprocess.run([*command[:3], "ui"], capture_output=True, text=True).stderr
print("ok:", sys.version.split()[0], *sorted(given))
