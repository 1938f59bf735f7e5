import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from memtrove import MemoryStore
from memtrove.embedders.cross_encoder import OnnxReranker
from memtrove.embedders.model_files import hub_folder
from memtrove.embedders.onnx import DEFAULT_MODEL
from memtrove.errors import BackendError, InvalidInput, MemtroveWarning
from tests.looking import add_all, texts

TEXTS = ["login timeout one", "login timeout two", "the garden shed"]


class Judge:
    def __init__(self, opinion):
        self.rerank = lambda query, texts: [opinion(text) for text in texts]


@pytest.mark.parametrize("favourite", ["one", "two"])
def test_a_reranker_adds_to_the_scores_and_does_not_replace_them(location, open_store, favourite):
    judge = Judge(lambda text: 100 * ("shed" in text) + 50 * (favourite in text))
    store = open_store(location, reranker=judge)
    add_all(store, TEXTS)
    hits = store.search("login timeout").hits
    assert texts(hits)[::2] == [f"login timeout {favourite}", "the garden shed"]
    assert hits[0].explanation["reranker"] > 0
    assert sum(hits[0].explanation.values()) == pytest.approx(hits[0].score)


@pytest.mark.parametrize("opinion", [lambda _: 1 / 0, lambda _: np.nan, lambda _: [1, 2]])
def test_a_failing_reranker_costs_only_a_warning(open_store, opinion):
    store = open_store("memory://", reranker=Judge(opinion))
    add_all(store, TEXTS)
    with pytest.warns(MemtroveWarning, match="reranker failed"):
        assert len(store.search("login timeout").hits) == 3


def test_something_else_is_refused():
    with pytest.raises(InvalidInput, match="reranker"):
        MemoryStore.open("memory://", reranker="a-model")


@pytest.mark.model
def test_the_cross_encoder_reads_the_query_and_the_text_as_a_pair(tmp_path):
    """Its graph counts the tokens of the second text, with the separator that ends it."""
    nodes = [
        helper.make_node("Cast", ["token_type_ids"], ["second"], to=TensorProto.FLOAT),
        helper.make_node("ReduceSum", ["second"], ["logits"]),
    ]
    given = helper.make_tensor_value_info("token_type_ids", TensorProto.INT64, [1, None])
    logits = helper.make_tensor_value_info("logits", TensorProto.FLOAT, [1, 1])
    graph = helper.make_graph(nodes, "count", [given], [logits])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    onnx.save(model, tmp_path / "model.onnx")
    (tmp_path / "tokenizer.json").symlink_to(hub_folder(DEFAULT_MODEL) / "tokenizer.json")
    assert OnnxReranker(tmp_path).rerank("how many?", ["cat", "a black cat"]) == [2, 4]
    assert OnnxReranker(tmp_path, max_tokens=16).rerank("how many?", ["cat " * 99])[0] < 16


@pytest.mark.model
def test_an_embedding_model_is_no_cross_encoder():
    with pytest.raises(BackendError, match="no cross-encoder"):
        OnnxReranker(DEFAULT_MODEL).rerank("query", ["text"])


def test_deeper_rounds_show_the_reranker_no_text_again(open_store):
    seen = []
    store = open_store("memory://", reranker=Judge(lambda text: seen.append(text) or len(text)))
    store.add_many({"content": f"Invoice {number}"} for number in range(300))
    assert len(store.search("invoice", limit=200).hits) == 200
    assert len(seen) == len(set(seen)) >= 30
