import json
import subprocess
import sys

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding, Embeddings
from langchain_tests.integration_tests import RetrieversIntegrationTests
from pydantic import ValidationError

from memtrove import AsyncMemoryStore
from memtrove.embedders.langchain import LangChainEmbedder
from memtrove.errors import BackendError, InvalidInput, MemtroveWarning
from memtrove.integrations.langchain import MemtroveRetriever
from memtrove.testing import HashEmbedder


class TestStandardSuite(RetrieversIntegrationTests):
    @pytest.fixture(autouse=True)
    def _filled(self, store):
        store.add_many({"content": f"Deploy step {n}"} for n in range(5))
        self.store = store

    @property
    def retriever_constructor(self):
        return MemtroveRetriever

    @property
    def retriever_constructor_params(self):
        return {"store": self.store}

    @property
    def retriever_query_example(self):
        return "deploy"


# The suite's coroutine has no mark of its own, and it forbids overriding its tests.
pytest.mark.asyncio(TestStandardSuite.test_ainvoke_returns_documents)


def texts(documents):
    return [document.page_content for document in documents]


def test_documents_follow_the_search(store):
    memory = store.add("Deploy on Fridays", topics="ops", metadata={"id": 7}).memory
    store.add("Lunch is at noon")
    documents = MemtroveRetriever(store=store).invoke("deploy")
    hits = store.search("deploy", limit=4).hits
    assert [(d.id, d.metadata["score"]) for d in documents] == [
        (hit.memory.id, hit.score) for hit in hits
    ]
    first = json.loads(json.dumps(documents[0].metadata))
    assert (first["id"], first["topics"], first["metadata"]) == (memory.id, ["ops"], {"id": 7})


@pytest.mark.parametrize(
    "option",
    [
        {"types": "fact"},
        {"topics": ["ops"]},
        {"domain": "acme"},
        {"author": "ada"},
        {"thread": "t"},
        {"until": "2020-06-01"},
        {"filter": {"env": "prod"}},
    ],
    ids=lambda option: next(iter(option)),
)
def test_filters_in_the_constructor_or_the_call(store, option):
    store.add("Deploy")
    labels = {"type": "fact", "topics": "ops", "domain": "acme/x", "author": "ada", "thread": "t"}
    store.add(
        "Deploy on Fridays", **labels, occurred_at="2020-06-01T12:00Z", metadata={"env": "prod"}
    )
    expected = ["Deploy on Fridays"]
    assert texts(MemtroveRetriever(store=store, k=1, **option).invoke("deploy")) == expected
    assert texts(MemtroveRetriever(store=store).invoke("deploy", **option)) == expected


def test_min_relevance_leaves_out_the_unrelated(store):
    store.add_many({"content": text} for text in ("Deploy on Fridays", "Lunch is at noon"))
    retriever = MemtroveRetriever(store=store, min_relevance=0.3)
    assert texts(retriever.invoke("deploy on fridays")) == ["Deploy on Fridays"]
    first, last = retriever.invoke("deploy on fridays", min_relevance=0)
    assert first.metadata["relevance"] > 0.3 > last.metadata["relevance"]


def test_superseded_memories_give_way(store):
    old = store.add("The port is 5433").memory
    store.add("The port is 5434", supersedes=old.id)
    store.add("A port wine goes well with cheese after a long dinner")
    retriever = MemtroveRetriever(store=store, k=2)
    assert [text[-4:] for text in texts(retriever.invoke("port 5433"))] == ["5434", "nner"]
    assert retriever.invoke("port 5433", include_superseded=True)[1].id == old.id


@pytest.mark.asyncio
async def test_async_calls_take_options_and_an_async_store(store):
    store.add_many({"content": f"Deploy step {n}"} for n in range(3))
    retriever = MemtroveRetriever(store=AsyncMemoryStore(store))
    assert len(await retriever.ainvoke("deploy", k=2)) == 2


def test_bad_options_are_refused(store):
    with pytest.raises(ValidationError, match="topic"):
        MemtroveRetriever(store=store, topic="ops")
    with pytest.raises(InvalidInput, match="did you mean 'topics'"):
        MemtroveRetriever(store=store).invoke("deploy", topic="ops")
    with pytest.raises(InvalidInput, match="k must be at least 1"):
        MemtroveRetriever(store=store).invoke("deploy", k=0)


@pytest.mark.parametrize("module", ["langchain", "langgraph"])
def test_a_missing_extra_gives_the_install_command(module):
    code = (
        "import sys; sys.modules.update(langchain_core=None, langgraph=None)\n"
        f"import memtrove.integrations.{module}"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install" in run.stderr.splitlines()[-1]
    assert "[langchain]" in run.stderr.splitlines()[-1]


class Words(Embeddings):
    def __init__(self, size=64, salt="", **attributes):
        self.inner, self.salt, self.down = HashEmbedder(size), salt, False
        vars(self).update(attributes)

    def embed_documents(self, texts):
        return self._embed(texts, "document")

    def embed_query(self, text):
        return self._embed([text], "query")[0]

    def _embed(self, texts, purpose):
        if self.down:
            raise ConnectionError("no route")
        rows = self.inner.embed([f"{text} {self.salt}" for text in texts], purpose=purpose)
        return rows.tolist()


def test_embeddings_go_straight_into_open(location, open_store):
    embeddings = Words(model="small")
    store = open_store(location, embedder=embeddings)
    store.add_many([{"content": "Deploy on Fridays"}, {"content": "Lunch at noon"}])
    assert store.search("lunch", mode="semantic").hits[0].memory.content == "Lunch at noon"
    assert embeddings.inner.calls[-1] == ("query", ["lunch "])
    assert store.stats().embedder == "langchain:Words:small:64"


def test_another_model_is_refused_until_a_reindex(shared_location, open_store):
    with open_store(shared_location, embedder=DeterministicFakeEmbedding(size=8)) as store:
        store.add("Deploy on Fridays")
    with pytest.raises(InvalidInput, match="reindex"):
        open_store(shared_location, embedder=DeterministicFakeEmbedding(size=16))
    store = open_store(shared_location, embedder=DeterministicFakeEmbedding(size=8))
    store.reindex(Words(model="small"))
    assert store.stats().embedder == "langchain:Words:small:64"


def test_ids_tell_models_and_sizes_apart():
    def ids():
        models = [
            Words(model="a"),
            Words(model="b"),
            Words(32, model="a"),
            Words(model_name="org/c"),
            Words(model="a", deployment="west"),
            Words(),
            Words(32),
            Words(salt="quite another model without any name"),
            DeterministicFakeEmbedding(size=64),
        ]
        return [LangChainEmbedder(model).id for model in models]

    assert len(set(ids())) == len(ids())
    assert ids() == ids()


def test_a_fingerprint_is_a_stored_format_that_rounding_does_not_change():
    class Rounding(DeterministicFakeEmbedding):
        def embed_documents(self, texts):
            return [[round(x, 4) for x in row] for row in super().embed_documents(texts)]

    assert LangChainEmbedder(Rounding(size=64)).id == "langchain:Rounding:53e7:64"
    assert LangChainEmbedder(DeterministicFakeEmbedding(size=64)).id.endswith(":53e7:64")


def test_a_cache_has_the_id_of_its_model():
    model = Words(model="a")
    assert LangChainEmbedder(Words(underlying_embeddings=model)).id == LangChainEmbedder(model).id


@pytest.mark.parametrize(
    "attributes",
    [
        {"model": "a", "api_key": "s3cret", "base_url": "https://example.invalid/s3cret"},
        {"model": "https://me:s3cret@example.invalid/v1"},
        {"model": "https://example.invalid/s3cret"},
        {"model": "example.invalid/v1?key=s3cret"},
    ],
)
def test_ids_hold_no_secret(attributes):
    embedder = LangChainEmbedder(Words(**attributes))
    assert "s3cret" not in embedder.id + repr(embedder)


def test_an_object_that_names_itself_keeps_its_id(location, open_store):
    class Both(HashEmbedder, Words):
        pass

    store = open_store(location, embedder=Both())
    store.add("Deploy on Fridays")
    assert store.stats().embedder == HashEmbedder().id


def test_a_model_that_is_down(shared_location, open_store):
    named = {"id": "mine", "dimensions": 64}
    with open_store(shared_location, embedder=LangChainEmbedder(Words(), **named)) as store:
        store.add("Deploy on Fridays")
        assert store.stats().embedder == "mine"
    with pytest.raises(BackendError, match=r"no route.*dimensions="):
        open_store(shared_location, embedder=Words(down=True))
    store = open_store(shared_location, embedder=LangChainEmbedder(Words(down=True), **named))
    with pytest.warns(MemtroveWarning, match="no route"):
        assert store.search("deploy").hits


def test_a_new_store_takes_writes_while_the_model_is_down(location, open_store):
    store = open_store(location, embedder=Words(down=True))
    with pytest.warns(MemtroveWarning, match="no route"):
        store.add("Deploy on Fridays")
    assert store.stats().without_vectors == 1


@pytest.mark.parametrize("wrong", [Words, "small", None])
def test_the_adapter_takes_only_embeddings(wrong):
    with pytest.raises(InvalidInput, match="embed_documents"):
        LangChainEmbedder(wrong)
