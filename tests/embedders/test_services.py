import logging
import sys
import traceback
from pathlib import Path

import numpy as np
import pytest

from memtrove import MemoryStore
from memtrove.embedders.services import ServiceEmbedder
from memtrove.errors import BackendError, InvalidInput, MemtroveWarning
from memtrove.extraction import PromptExtractor
from memtrove.testing import HashEmbedder
from tests import standins
from tests.standins import KEY


@pytest.fixture(autouse=True)
def server(monkeypatch):
    with standins.running(monkeypatch) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        yield server


@pytest.fixture(params=["openai", "ollama"])
def provider(request, server, monkeypatch):
    monkeypatch.setenv(f"{request.param.upper()}_API_KEY", KEY)
    return request.param


def test_a_name_is_enough_and_only_the_name_is_kept(provider, server, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    with MemoryStore.open(tmp_path, embedder=f"{provider}:small") as store:
        store.add_many([{"content": "green tea"}, {"content": "black coffee"}])
    with MemoryStore.open(tmp_path, embedder=f"{provider}:small") as store:
        assert store.search("green tea", mode="semantic").hits[0].memory.content == "green tea"
        assert store.stats().embedder == f"{provider}:small"
    stored = b"".join(map(Path.read_bytes, filter(Path.is_file, tmp_path.rglob("*"))))
    assert KEY.encode() not in stored
    assert server.url.encode() not in stored
    assert KEY not in caplog.text


def test_auto_never_calls_a_server(provider, server, tmp_path):
    with MemoryStore.open(tmp_path, embedder=f"{provider}:small") as store:
        store.add("green tea")
    server.requests.clear()
    with pytest.warns(MemtroveWarning, match=provider), MemoryStore.open(tmp_path) as store:  # noqa: PT031
        store.add("black tea")
        store.flush()
        assert len(store.search("tea").hits) == 2
    assert server.requests == []


def test_arguments_come_before_the_environment(provider, server, monkeypatch):
    url = server.url + "/v1" * (provider == "openai")
    for name in ("OPENAI_BASE_URL", "OLLAMA_HOST"):
        monkeypatch.setenv(name, server.url.replace("//", "//refused:if-read@"))
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", "another")
    embedder = ServiceEmbedder(f"{provider}:small", base_url=url, api_key=KEY)
    assert embedder.dimensions == HashEmbedder().dimensions


@pytest.mark.parametrize("texts", [[f"w{n}" for n in range(2100)], ["茶" * 500] * 250])
def test_batches_keep_within_the_limits_and_in_order(provider, server, texts):
    vectors = ServiceEmbedder(f"{provider}:small").embed(texts, purpose="document")
    assert np.allclose(vectors, HashEmbedder().embed(texts, purpose="document"), atol=1e-6)
    assert len(server.requests) == 2


def test_a_throttled_request_is_sent_again(provider, server, tmp_path):
    with MemoryStore.open(tmp_path, embedder=None) as store:
        store.add("green tea")
    server.refusals = [429, 429]
    with MemoryStore.open(tmp_path, embedder=f"{provider}:small") as store:
        store.flush()
        assert (store.stats().without_vectors, server.refusals) == (0, [])


@pytest.mark.parametrize(
    ("model", "key", "text", "cause"),
    [
        ("small", "wrong-key-77", "tea", "refused the API key"),
        ("huge", KEY, "tea", "no model 'huge'"),
        ("small", KEY, "tea " * standins.LONGEST, "maximum context length"),
    ],
    ids=["key", "model", "length"],
)
def test_an_error_names_its_cause_and_not_the_key(provider, model, key, text, cause):
    with pytest.raises(BackendError, match=cause) as raised:
        ServiceEmbedder(f"{provider}:{model}", api_key=key).embed([text], purpose="document")
    assert key not in "".join(traceback.format_exception(raised.value))


def test_a_text_that_is_too_long_costs_the_others_nothing(provider):
    with MemoryStore.open("memory://", embedder=f"{provider}:small") as store:
        with pytest.warns(MemtroveWarning, match="maximum context length"):
            store.add_many([{"content": "tea " * 160}, {"content": "coffee"}])
        assert (store.stats().memories, store.stats().without_vectors) == (2, 1)


def test_a_bad_set_up_is_refused_before_a_store_is_made(server, tmp_path, monkeypatch):
    for name, cause in [("openai:small", "OPENAI_API_KEY"), ("ollama:", "ollama:MODEL")]:
        with pytest.raises(InvalidInput, match=cause):
            MemoryStore.open(tmp_path / "store", embedder=name)
    with pytest.raises(InvalidInput, match="password") as raised:
        ServiceEmbedder("ollama:small", base_url=server.url.replace("//", "//ada:hunter2@"))
    assert "hunter2" not in str(raised.value)
    monkeypatch.setitem(sys.modules, "ollama", None)
    with pytest.raises(BackendError, match=r"memtrove\[ollama\]"):
        MemoryStore.open(tmp_path / "store", embedder="ollama:small")
    assert not (tmp_path / "store").exists()


def test_the_same_names_serve_the_extractor(provider, server):
    server.answers = ['{"facts": [{"content": "The user drinks tea"}]}']
    extractor = PromptExtractor(f"{provider}:small")
    with MemoryStore.open("memory://", embedder=None, extractor=extractor) as store:
        (fact,) = store.add_messages([("user", "Tea for me")], thread="t").facts
    assert fact.content == "The user drinks tea"
    assert "Tea for me" in server.requests[0]["messages"][0]["content"]
