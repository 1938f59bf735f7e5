import pytest

from memtrove.errors import BackendError, InvalidInput, MemtroveWarning
from memtrove.testing import HashEmbedder
from tests.looking import add_all, everything, ids, texts


class Flaky(HashEmbedder):
    """Answers with `fault(texts)` for as long as it has one."""

    fault = None

    def embed(self, texts, *, purpose):
        return self.fault(texts) if self.fault else super().embed(texts, purpose=purpose)


class Synonyms(HashEmbedder):
    """Knows that a car is an automobile, and has never heard of an error code."""

    def embed(self, texts, *, purpose):
        known = [text.replace("automobile", "car").replace("E42", "") for text in texts]
        return super().embed(known, purpose=purpose)


def test_documents_and_queries_are_embedded_for_their_purpose(store, embedder):
    store.add("text")
    store.search("question")
    assert embedder.calls == [("document", ["text"]), ("query", ["question"])]


def test_keyword_only_and_vector_only_candidates_can_both_win(location, open_store):
    store = open_store(location, embedder=Synonyms())
    add_all(store, ["automobile", "failed with E42", *(f"filler {n}" for n in range(80))])
    assert texts(store.search("car", limit=1)) == ["automobile"]
    assert texts(store.search("E42", limit=1)) == ["failed with E42"]


def test_without_an_embedder_keywords_work_and_nothing_is_amiss(location, open_store):
    store = open_store(location, embedder=None)
    one, two = add_all(store, ["staging database port 5433", "staging database port 5434"])
    assert ids(store.search("5433")) == ids(store.similar(two.id)) == [one.id]
    assert [finding.kind for finding in store.archivist.audit()] == ["look_alike"]
    with pytest.raises(InvalidInput, match="needs an embedder"):
        store.search("port", mode="semantic")


@pytest.mark.parametrize(
    "fault",
    [lambda _: 1 / 0, lambda texts: [[1.0]] * len(texts), lambda _: [[float("nan")] * 256]],
    ids=["raises", "wrong size", "not a number"],
)
def test_a_failing_embedder_warns_once_and_vectors_come_later(location, open_store, fault):
    embedder = Flaky()
    store = open_store(location, embedder=embedder)
    embedder.fault = fault
    with pytest.warns(MemtroveWarning, match="keywords") as warned:
        apple, pear = store.add("apple").memory, store.add("pear").memory
    assert len(warned) == 1
    assert ids(store.search("apple")) == [apple.id]
    assert [finding.kind for finding in store.archivist.audit()] == 2 * ["missing_vector"]
    embedder.fault = None
    store.flush()
    assert ids(store.search("pear", mode="semantic"))[0] == pear.id
    assert (store.archivist.audit(), store.get(pear.id)) == ([], pear)


def test_what_is_written_without_an_embedder_gets_vectors_at_a_search(shared_location, open_store):
    store, bare = open_store(shared_location), open_store(shared_location, embedder=None)
    edited = store.add("apple").memory
    bare.edit(edited.id, content="pear")
    added = bare.add("plum").memory
    assert store.stats().without_vectors == 2
    assert ids(store.search("pear", mode="semantic")) == [edited.id, added.id]
    assert store.stats().without_vectors == 0


def test_another_embedder_is_refused_until_the_store_is_reindexed(shared_location, open_store):
    with open_store(shared_location) as first:
        memory = first.add("apple").memory
    new = HashEmbedder(64)
    with pytest.raises(InvalidInput, match=r"embedder=None.*reindex\(embedder=new\)"):
        open_store(shared_location, embedder=new)
    open_store(shared_location, embedder=None).reindex(embedder=new)
    assert ids(open_store(shared_location, embedder=new).search("apple", mode="semantic")) == [
        memory.id
    ]
    with pytest.raises(InvalidInput, match="reindex"):
        open_store(shared_location)


def test_auto_goes_on_with_keywords_where_it_cannot_make_the_stores_model(
    shared_location, open_store, embedder
):
    open_store(shared_location).add("apple")
    auto = open_store(shared_location, embedder="auto")
    with pytest.warns(MemtroveWarning, match=embedder.id):
        assert texts(auto.search("apple")) == ["apple"]
    assert auto.stats().embedder == embedder.id


def test_reindex_embeds_every_project_again_and_changes_no_memory(store):
    elsewhere = store.view(project="other", agent="coder")
    add_all(store, ["apple", "pear"])
    elsewhere.add("plum", visibility="agent")
    store.search("apple")
    before, progress = everything(store)[1], []
    store.reindex(HashEmbedder(32), progress=lambda *counts: progress.append(counts))
    assert (store.stats().embedder, elsewhere.stats().without_vectors) == ("memtrove-hash-32", 0)
    assert texts(store.search("apple", mode="semantic", limit=1)) == ["apple"]
    assert (everything(store)[1], progress[-1]) == (before, (3, 3))


def test_reindex_with_a_broken_embedder_keeps_the_old_vectors(store, add):
    add("apple")
    broken, before = Flaky(8), everything(store)
    broken.fault = lambda _: 1 / 0
    with pytest.raises(BackendError):
        store.reindex(broken)
    assert everything(store) == before


def test_reindex_changes_the_language(store, add):
    add("Les chevaux galopent")
    assert texts(store.search("cheval", mode="keyword")) == []
    store.reindex(language="french")
    assert texts(store.search("cheval", mode="keyword")) == ["Les chevaux galopent"]


def test_a_store_remembers_its_language_and_refuses_another(shared_location, open_store):
    open_store(shared_location, language="french")
    assert open_store(shared_location).stats().language == "french"
    with pytest.raises(InvalidInput, match="reindex"):
        open_store(shared_location, language="german")


@pytest.mark.model
@pytest.mark.parametrize("mode", ["hybrid", "semantic"])
def test_a_long_texts_last_paragraph_is_found_by_meaning(location, open_store, mode):
    store = open_store(location, embedder="auto")
    report = "\n\n".join(
        f"In quarter {n} revenue grew, margins held, and the board approved the budget. " * 6
        for n in range(8)
    )
    long, *_ = add_all(
        store,
        [
            f"{report}\n\nMy puppy was ill, so I took him to the vet.",
            *(report, "The office plants need water", "Our team had lunch by the river"),
        ],
    )
    assert ids(store.search("sick dog", mode=mode))[0] == long.id
    assert store.stats().embedder == "Xenova/all-MiniLM-L6-v2"
