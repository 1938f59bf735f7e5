import json
import os
import socket
import subprocess
import sys
import textwrap
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

from memtrove import MemoryStore
from memtrove.embedders.model_files import (
    LIMITS,
    MODULES,
    POOLING,
    PROMPTS,
    REVISIONS,
    find_graph,
    hub_folder,
)
from memtrove.embedders.onnx import DEFAULT_MODEL, OnnxEmbedder, available
from memtrove.errors import BackendError, InvalidInput
from memtrove.text.chunks import chunks

needs_extra = pytest.mark.skipif(not available(), reason="the semantic extra is not installed")
TRY_TO_EMBED = """
    try:
        print(OnnxEmbedder().embed(["hello"], purpose="query").shape)
    except BackendError as error:
        print(error)
"""


@pytest.fixture(scope="module")
def embedder():
    default = OnnxEmbedder()
    try:
        default.embed(["hello"], purpose="query")
    except BackendError as error:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(f"the default model cannot be loaded: {error}")
    return default


@pytest.fixture
def make_folder(embedder, tmp_path):
    """Makes a folder with the default model's files, and any settings beside them."""
    source = hub_folder(DEFAULT_MODEL)

    def make(name="model", settings=None):
        folder = tmp_path / name
        (folder / POOLING).parent.mkdir(parents=True)
        (folder / "tokenizer.json").symlink_to(source / "tokenizer.json")
        (folder / "model.onnx").symlink_to(find_graph(source))
        for file, values in (settings or {}).items():
            (folder / file).write_text(json.dumps(values))
        return folder

    return make


def run(script, **environment):
    """What a fresh process prints."""
    imports = (
        "import os, sys, threading\n"
        "from memtrove.embedders.onnx import OnnxEmbedder, available\n"
        "from memtrove.errors import BackendError\n"
    )
    command = [sys.executable, "-c", imports + textwrap.dedent(script)]
    return subprocess.check_output(command, env=os.environ | environment, text=True, timeout=120)


def empty_cache(folder, port=None):
    """An environment with nothing cached, and the hub on a local port or switched off."""
    hub = {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "no_proxy": "*"} if port else {}
    cache = {"HF_HOME": str(folder / "home"), "HF_HUB_CACHE": str(folder / "cache")}
    return hub | cache | {"HF_HUB_OFFLINE": "0" if port else "1", "HF_TOKEN": ""}


def one(embedder, text, purpose="document"):
    return embedder.embed([text], purpose=purpose)[0]


def test_constructing_it_imports_nothing_heavy():
    script = """
        available()
        print(OnnxEmbedder().dimensions, OnnxEmbedder("owner/model").id)
        print({"onnxruntime", "tokenizers", "huggingface_hub"} & set(sys.modules))
    """
    assert run(script) == "384 owner/model\nset()\n"


def test_the_id_names_the_same_model_from_anywhere(tmp_path, monkeypatch):
    (tmp_path / "models/mine").mkdir(parents=True)
    (tmp_path / DEFAULT_MODEL).mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    ids = {OnnxEmbedder(m).id for m in ("models/mine", "./models/mine/", Path("models/mine"))}
    assert ids == {str(tmp_path.resolve() / "models/mine")}
    assert OnnxEmbedder().id == DEFAULT_MODEL
    monkeypatch.chdir("models")
    assert {OnnxEmbedder(recorded).id for recorded in ids} == ids


def test_a_folder_may_start_with_a_tilde_that_names_no_user(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert OnnxEmbedder("~no-such-user/model").id == str(tmp_path.resolve() / "~no-such-user/model")


@pytest.mark.parametrize("model", ["", " ", None, b"folder", "a\0b"])
def test_a_bad_model_argument_is_refused(model):
    with pytest.raises(InvalidInput, match="model"):
        OnnxEmbedder(model)


@pytest.mark.parametrize(
    ("texts", "purpose", "name"),
    [("text", "query", "texts"), ([1], "query", "texts"), (["a"], "search", "purpose")],
)
def test_bad_embed_arguments_are_refused(texts, purpose, name):
    with pytest.raises(InvalidInput, match=name):
        OnnxEmbedder().embed(texts, purpose=purpose)


def test_a_missing_extra_gives_the_install_command():
    output = run("    sys.modules['onnxruntime'] = None\n    print(available())" + TRY_TO_EMBED)
    assert output.startswith("False")
    assert 'pip install "memtrove[semantic]"' in output


@needs_extra
def test_offline_and_uncached_names_cause_and_remedy(tmp_path):
    output = run(TRY_TO_EMBED, **empty_cache(tmp_path))
    assert all(part in output for part in (DEFAULT_MODEL, "offline mode", "embedder=None"))


@needs_extra
def test_a_hub_that_refuses_connections_is_reported(tmp_path):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        output = run(TRY_TO_EMBED, **empty_cache(tmp_path, not_listening.getsockname()[1]))
    assert "could not be downloaded (Connect" in output


@needs_extra
def test_a_missing_empty_or_damaged_folder_is_reported(tmp_path):
    folder = tmp_path / "model"
    with pytest.raises(BackendError, match="does not exist"):
        one(OnnxEmbedder(folder), "a")
    folder.mkdir()
    with pytest.raises(BackendError, match="holds no model"):
        one(OnnxEmbedder(folder), "a")
    for file in ("tokenizer.json", "model.onnx"):
        (folder / file).write_text("damaged")
    with pytest.raises(BackendError, match=r"(?s)could not be loaded.*fetch them again"):
        one(OnnxEmbedder(folder), "a")


def test_the_quantised_graph_is_preferred(tmp_path):
    (tmp_path / "onnx").mkdir()
    (tmp_path / "tokenizer.json").touch()
    for name in ("model.onnx", "onnx/model.onnx", "onnx/model_quantized.onnx"):
        (tmp_path / name).touch()
        assert find_graph(tmp_path) == tmp_path / name


@pytest.mark.model
def test_it_downloads_the_pinned_revision_once_and_asks_for_nothing_else(make_folder, tmp_path):
    pinned = REVISIONS[DEFAULT_MODEL]
    make_folder(f"hub/{DEFAULT_MODEL}/resolve/{pinned}", {POOLING: {"pooling_mode": "mean"}})
    make_folder(f"hub/{DEFAULT_MODEL}/resolve/main", {POOLING: {"pooling_mode": "max"}})
    requests = []

    class Mirror(SimpleHTTPRequestHandler):
        def end_headers(self):
            self.send_header("X-Repo-Commit", pinned if pinned in self.path else "a" * 40)
            self.send_header("ETag", Path(self.path).stem)
            super().end_headers()

        def log_request(self, *_):
            requests.append((self.command, self.path.removeprefix(f"/{DEFAULT_MODEL}/resolve/")))

    handler = partial(Mirror, directory=tmp_path / "hub")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            environment = empty_cache(tmp_path, server.server_port)
            assert run(TRY_TO_EMBED, **environment) == "(1, 384)\n"
            fetched = [path for method, path in requests if method == "GET"]
            assert fetched == [f"{pinned}/{n}" for n in (POOLING, "model.onnx", "tokenizer.json")]
            requests.clear()
            assert run(TRY_TO_EMBED, **environment) == "(1, 384)\n"
            assert requests == []
        finally:
            server.shutdown()


@pytest.mark.model
def test_rows_are_unit_vectors_that_follow_meaning(embedder):
    texts = ["How long does a login last?", "Credentials expire after 45 minutes", "Buy milk", ""]
    rows = embedder.embed(texts, purpose="document")
    assert (rows.shape, rows.dtype) == ((4, embedder.dimensions), np.float32)
    assert np.linalg.norm(rows, axis=1) == pytest.approx(1, abs=1e-5)
    assert rows[0] @ rows[1] > rows[0] @ rows[2] + 0.3
    assert embedder.embed([], purpose="query").shape == (0, 384)


@pytest.mark.model
def test_a_vector_does_not_depend_on_its_batch(embedder):
    texts = [f"note {number} " + "about deploys " * number for number in range(12)]
    alone = [one(embedder, text) for text in texts]
    assert np.array_equal(embedder.embed(texts, purpose="document"), alone)


@pytest.mark.model
def test_the_first_256_tokens_count(embedder):
    def differ(words):
        return not np.array_equal(*(one(embedder, "the " * words + end) for end in ("cat", "tax")))

    assert differ(253)
    assert not differ(254)


@pytest.mark.model
@pytest.mark.parametrize(
    "unit",
    ["We ship on Friday. ", "東京は晴れ", "한국어 문장 ", "Привет мир ", "f(a_b[3], 0x9F); "],
)
def test_the_end_of_a_chunk_is_read(embedder, unit):
    chunk = chunks(unit * 500)[0]
    assert not np.array_equal(one(embedder, chunk + " cat"), one(embedder, chunk + " tax"))


@pytest.mark.model
def test_a_folder_gives_the_same_vectors(embedder, make_folder):
    local = OnnxEmbedder(make_folder())
    assert local.dimensions == 384
    assert np.array_equal(one(local, "hello"), one(embedder, "hello"))


@pytest.mark.model
@pytest.mark.parametrize(
    ("flag", "name"), [("cls_token", "cls"), ("max_tokens", "max"), ("lasttoken", "lasttoken")]
)
def test_pooling_is_honoured_in_either_spelling(embedder, make_folder, flag, name):
    flags = {f"pooling_mode_{flag}": True, "pooling_mode_mean_tokens": False}
    by_flag = one(OnnxEmbedder(make_folder("flag", {POOLING: flags})), "a cat")
    by_name = one(OnnxEmbedder(make_folder("name", {POOLING: {"pooling_mode": name}})), "a cat")
    assert np.array_equal(by_flag, by_name)
    assert 0 < by_flag @ one(embedder, "a cat") < 0.99


@pytest.mark.model
def test_unknown_pooling_is_refused(make_folder):
    folder = make_folder(settings={POOLING: {"pooling_mode_weightedmean_tokens": True}})
    with pytest.raises(BackendError, match="'weightedmean' pooling"):
        one(OnnxEmbedder(folder), "a")


@pytest.mark.model
def test_prompts_are_honoured(embedder, make_folder):
    prompts = {PROMPTS: {"prompts": {"query": "find: ", "passage": "text: "}}}
    prompted = OnnxEmbedder(make_folder("with", prompts))
    assert np.array_equal(one(prompted, "a cat", "query"), one(embedder, "find: a cat"))
    assert np.array_equal(one(prompted, "a cat"), one(embedder, "text: a cat"))
    unpooled = OnnxEmbedder(make_folder("without", prompts | {POOLING: {"include_prompt": False}}))
    assert 0.5 < one(unpooled, "a cat") @ one(prompted, "a cat") < 0.99


@pytest.mark.model
@pytest.mark.usefixtures("embedder")
def test_threads_and_handles_share_one_load():
    script = """
        from concurrent.futures import ThreadPoolExecutor
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        del os.environ["ORT_DISABLE_TELEMETRY"]
        loads, load = [], onnxruntime.InferenceSession
        onnxruntime.InferenceSession = lambda *a, **k: loads.append(a) or load(*a, **k)
        embed = lambda _: OnnxEmbedder().embed(["hello"], purpose="query").tobytes()
        print(len(set(ThreadPoolExecutor(16).map(embed, range(64)))), len(loads))
        print(os.environ["ORT_DISABLE_TELEMETRY"])
    """
    assert run(script) == "1 1\n1\n"


@pytest.mark.model
@pytest.mark.usefixtures("embedder")
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_it_works_in_a_child_forked_while_another_thread_loads_or_embeds():
    script = """
        import signal

        embed = lambda: OnnxEmbedder().embed(["a", "b", "c", "d " * 9999], purpose="query")
        done = threading.Event()

        def keep_busy():
            while not done.is_set():
                embed()

        threading.Thread(target=keep_busy).start()
        for _ in range(5):
            if (child := os.fork()) == 0:
                signal.alarm(20)
                os._exit(0 if embed().shape == (4, 384) else 1)
            print(os.waitpid(child, 0)[1], flush=True)
        done.set()
    """
    assert run(script).split() == ["0"] * 5


@pytest.mark.model
def test_given_prefixes_and_a_token_limit_are_used_and_recorded(embedder, tmp_path):
    own = OnnxEmbedder(query_prefix="q&a? ", passage_prefix="text: ", max_tokens=16)
    assert np.array_equal(one(own, "a cat", "query"), one(embedder, "q&a? a cat"))
    assert np.array_equal(one(own, "a cat"), one(embedder, "text: a cat"))
    assert np.array_equal(one(own, "cat " * 20), one(own, "cat " * 20 + "dog"))
    assert (OnnxEmbedder(own.id).id, OnnxEmbedder(max_tokens=256).id) == (own.id, DEFAULT_MODEL)

    with MemoryStore.open(tmp_path, embedder=own) as store:
        store.add("A cat")
    with MemoryStore.open(tmp_path) as store:
        assert store.search("kitten", mode="semantic").hits
    with pytest.raises(InvalidInput, match="reindex"):
        MemoryStore.open(tmp_path, embedder=OnnxEmbedder())


def reads_word(embedder, number):
    start = "the " * (number - 1)
    return not np.array_equal(one(embedder, f"{start}cat"), one(embedder, f"{start}tax"))


def layers(*names):
    return [{"type": f"sentence_transformers.models.{name}"} for name in names]


@pytest.mark.model
@pytest.mark.parametrize(("own", "given"), [(32, None), (400, None), (400, 256), (None, None)])
def test_the_models_own_token_limit_counts_unless_one_is_given(make_folder, own, given):
    local = OnnxEmbedder(make_folder(settings={LIMITS: {"max_seq_length": own}}), max_tokens=given)
    last = (given or own or 256) - 2
    assert (reads_word(local, last), reads_word(local, last + 1)) == (True, False)
    assert reads_word(OnnxEmbedder(local.id), last + 1) is False


@pytest.mark.model
def test_a_layer_that_the_graph_lacks_is_refused(make_folder):
    plain = make_folder("plain", {MODULES: layers("Transformer", "Pooling", "Normalize")})
    assert OnnxEmbedder(plain).dimensions == 384
    dense = make_folder("dense", {MODULES: layers("Transformer", "Pooling", "Dense")})
    with pytest.raises(BackendError, match=r"modules\.json.*Dense"):
        one(OnnxEmbedder(dense), "a")


@pytest.mark.model
@pytest.mark.parametrize(
    ("before", "after", "reads_on"),
    [
        ({}, {LIMITS: {"max_seq_length": 16}, MODULES: layers("Dense")}, True),
        ({LIMITS: {"max_seq_length": 16}}, {LIMITS: {"max_seq_length": 64}}, False),
    ],
    ids=["made while these files were not read", "the limit has changed"],
)
def test_a_store_goes_on_with_its_kind_of_vector(make_folder, tmp_path, before, after, reads_on):
    folder, store = make_folder(settings=before), tmp_path / "store"
    with MemoryStore.open(store, embedder=folder) as made:
        made.add("the " * 20 + "cat")
    for file, values in after.items():
        (folder / file).write_text(json.dumps(values))
    script = f"""
        from memtrove import MemoryStore
        from memtrove.embedders import onnx

        made, vector = set(), onnx._Model.vector
        def noted(model, text, purpose):
            made.add(vector(model, "the " * 20 + "cat", purpose).tobytes())
            made.add(vector(model, "the " * 20 + "tax", purpose).tobytes())
            return vector(model, text, purpose)
        onnx._Model.vector = noted
        for embedder in "auto", {str(folder)!r}, OnnxEmbedder({str(folder)!r}):
            with MemoryStore.open({str(store)!r}, embedder=embedder) as store:
                print(bool(store.search("the " * 20 + "cat", mode="semantic").hits))
        print(len(made))
    """
    assert run(script).split() == ["True", "True", "True", "2" if reads_on else "1"]
