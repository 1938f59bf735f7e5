import json
import os
from pathlib import Path

import numpy as np
import onnx
import pytest

from memtrove import MemoryStore
from memtrove.embedders import bert
from memtrove.embedders.model_files import MULTILINGUAL_MODEL
from memtrove.embedders.onnx import OnnxEmbedder
from memtrove.errors import BackendError


def loaded(name):
    embedder = OnnxEmbedder(name)
    try:
        embedder.embed(["hello"], purpose="query")
    except BackendError as error:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(f"{name} cannot be loaded: {error}")
    return embedder


@pytest.mark.filterwarnings("ignore:The onnxtxt format")
def test_the_shipped_layer_is_made_from_its_source():
    layer = Path(bert.__file__).with_name("bert_layer.onnx")
    assert onnx.load(layer) == onnx.load(layer.with_suffix(".onnxtxt"))


@pytest.mark.model
def test_bare_weights_give_the_vectors_of_an_exported_graph(tmp_path):
    download = pytest.importorskip("huggingface_hub").hf_hub_download
    exported = loaded("Xenova/all-MiniLM-L6-v2")
    for file in ("config.json", "model.safetensors", "tokenizer.json"):
        (tmp_path / file).symlink_to(download("sentence-transformers/all-MiniLM-L6-v2", file))
    texts = ["Hi", "The ferry to Oslo leaves at nine.", "deploy_prod fails on Fridays " * 30]
    ours = OnnxEmbedder(tmp_path).embed(texts, purpose="document")
    assert np.vecdot(ours, exported.embed(texts, purpose="document")).min() > 0.97


def test_another_architecture_is_refused(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "t5"}))
    with pytest.raises(ValueError, match=r"model_type 't5'.*ONNX file"):
        bert.Encoder(tmp_path, None)


@pytest.mark.model
def test_a_store_moves_to_the_multilingual_model_and_answers_across_languages(tmp_path):
    loaded("multilingual")
    facts = ["Mein Hund heißt Bello.", "Я работаю врачом в больнице.", "我每天骑自行车上班。"]
    with MemoryStore.open(tmp_path) as store:
        store.add_many([{"content": fact} for fact in facts])
        store.reindex(embedder="multilingual")
    questions = ["¿Cómo se llama mi perro?", "Am I a doctor?", "Est-ce que je fais du vélo ?"]
    for embedder in ("auto", "multilingual"):
        with MemoryStore.open(tmp_path, embedder=embedder) as store:
            assert store.stats().embedder.startswith(MULTILINGUAL_MODEL)
            assert [store.context(each).memories[0].content for each in questions] == facts
