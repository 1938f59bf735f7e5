from memtrove.testing import HashEmbedder


def test_the_page_suggests_a_model_that_reads_the_memories(client, add, monkeypatch):
    for text in ("У меня две кошки", "Брат живёт в Казани", "Я работаю врачом"):
        add(text)
    assert "--embedder multilingual" not in client.get("/").text
    monkeypatch.setattr(HashEmbedder, "english_only", True, raising=False)
    assert "--embedder multilingual" in client.get("/").text
