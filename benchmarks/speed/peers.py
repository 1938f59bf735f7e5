"""Other stores behind one small interface. They run in an environment of their own.

Each is given the precomputed vectors, keeps its data on disk, and returns the top ten.
"""

import itertools
import sqlite3
import uuid

import numpy as np

from benchmarks.corpus import DIMENSIONS


def batches(items, size):
    return (items[start : start + size] for start in range(0, len(items), size))


class Subject:
    def __init__(self, folder, vectors):
        """*vectors* maps every text that will come up to its vector."""

    def load(self, memories):
        """Store and fully index *memories*."""
        raise NotImplementedError

    def add(self, memory):
        self.load([memory])

    def settle(self):
        """Finish the work that single adds have put off."""

    def search(self, query, tag=None):
        raise NotImplementedError

    def close(self):
        pass


class LanceDB(Subject):
    """Hybrid search over its full-text index and default vector index, with a bitmap on the tag."""

    indexes_tags = True

    def __init__(self, folder, vectors):
        import lancedb

        self.db = lancedb.connect(folder)
        self.table = self.db.open_table("memories") if any(folder.iterdir()) else None

    def load(self, memories):
        from lancedb.index import FTS, Bitmap, IvfPq

        self.table = self.db.create_table("memories", self._rows(memories))
        self.table.create_index("vector", config=IvfPq(distance_type="cosine"))
        self.table.create_index("text", config=FTS())
        if self.indexes_tags:
            self.table.create_index("tag", config=Bitmap())

    def add(self, memory):
        self.table.add(self._rows([memory]))

    def search(self, query, tag=None):
        search = self.table.search(query_type="hybrid").vector(query.vector).text(query.text)
        search = search.distance_type("cosine").select(["text", "tag"]).limit(10)
        return (search.where(f"tag = '{tag}'", prefilter=True) if tag else search).to_arrow()

    def _rows(self, memories):
        import pyarrow as pa

        flat = pa.array(np.concatenate([memory.vector for memory in memories]))
        return pa.table(
            {
                "text": [memory.text for memory in memories],
                "tag": [memory.tag for memory in memories],
                "vector": pa.FixedSizeListArray.from_arrays(flat, DIMENSIONS),
            }
        )


class PlainLanceDB(LanceDB):
    indexes_tags = False


class Chroma(Subject):
    """Vector search alone."""

    def __init__(self, folder, vectors):
        import chromadb

        self.client = chromadb.PersistentClient(str(folder))
        self.collection = self.client.get_or_create_collection(
            "memories", embedding_function=None, metadata={"hnsw:space": "cosine"}
        )

    def load(self, memories):
        for batch in batches(memories, 5_000):
            self.collection.add(
                ids=[uuid.uuid4().hex for _ in batch],
                documents=[memory.text for memory in batch],
                embeddings=np.array([memory.vector for memory in batch]),
                metadatas=[{"tag": memory.tag} for memory in batch],
            )

    def search(self, query, tag=None):
        where = {"tag": tag} if tag else None
        return self.collection.query([query.vector], n_results=10, where=where)["ids"][0]


class Mem0(Subject):
    """Its local Qdrant, with `infer=False` so that its LLM is never called."""

    def __init__(self, folder, vectors):
        from mem0 import Memory

        class Lookup:
            def embed(self, text, memory_action=None):
                return vectors[text].tolist()

        unused = {"api_key": "unused", "openai_base_url": "http://127.0.0.1:9"}
        store = {"path": str(folder), "on_disk": True, "embedding_model_dims": DIMENSIONS}
        self.memory = Memory.from_config(
            {
                "vector_store": {"provider": "qdrant", "config": store},
                "llm": {"provider": "openai", "config": unused},
                "embedder": {"provider": "openai", "config": unused},
                "history_db_path": str(folder / "history.db"),
            }
        )
        self.memory.embedding_model = Lookup()

    def load(self, memories):
        for memory in memories:
            self.memory.add(memory.text, user_id="u", metadata={"tag": memory.tag}, infer=False)

    def search(self, query, tag=None):
        filters = {"user_id": "u"} | ({"tag": tag} if tag else {})
        return self.memory.search(query.text, top_k=10, filters=filters)["results"]

    def close(self):
        self.memory.vector_store.client.close()


class LangGraph(Subject):
    """Its SqliteStore, which compares with every vector."""

    def __init__(self, folder, vectors):
        from langgraph.store.sqlite import SqliteStore

        def embed(texts):
            return [vectors[text].tolist() for text in texts]

        db = sqlite3.connect(folder / "store.db", check_same_thread=False, isolation_level=None)
        index = {"dims": DIMENSIONS, "embed": embed, "text_fields": ["text"]}
        self.store = SqliteStore(db, index=index)
        self.store.setup()

    def load(self, memories):
        from langgraph.store.base import PutOp

        for batch in batches(memories, 1_000):
            values = ({"text": memory.text, "tag": memory.tag} for memory in batch)
            self.store.batch([PutOp(("m",), uuid.uuid4().hex, value) for value in values])

    def search(self, query, tag=None):
        where = {"tag": tag} if tag else None
        return self.store.search(("m",), query=query.text, filter=where, limit=10)


class Floor(Subject):
    """Bare SQLite, tantivy and hnswlib: 50 + 50 candidates, summed. No rules and no safety.

    It runs in memtrove's environment. An add is one SQLite commit, and touches no index.
    """

    def __init__(self, folder, vectors):
        import hnswlib
        import tantivy

        self.db = sqlite3.connect(folder / "floor.db")
        self.db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            "CREATE TABLE IF NOT EXISTS m (id INTEGER PRIMARY KEY, text, tag, vector)"
        )
        schema = tantivy.SchemaBuilder()
        schema.add_text_field("text", tokenizer_name="en_stem", index_option="freq")
        schema.add_text_field("tag", tokenizer_name="raw")
        schema.add_integer_field("id", fast=True)
        self.index = tantivy.Index(schema.build(), str(folder))
        self.graph, self.graph_file = hnswlib.Index("ip", DIMENSIONS), folder / "graph"
        if self.graph_file.exists():
            self.graph.load_index(str(self.graph_file))
            self.graph.set_ef(96)
            self.searcher = self.index.searcher()
            self.tags = np.array([tag for (tag,) in self.db.execute("SELECT tag FROM m")])

    def load(self, memories):
        import tantivy

        self._insert(memories)
        writer = self.index.writer()
        for id, memory in enumerate(memories, 1):
            writer.add_document(tantivy.Document(id=id, text=memory.text, tag=memory.tag))
        writer.commit()
        writer.wait_merging_threads()
        self.graph.init_index(len(memories), M=16, ef_construction=128)
        self.graph.add_items([m.vector for m in memories], np.arange(1, len(memories) + 1))
        self.graph.save_index(str(self.graph_file))

    def add(self, memory):
        self._insert([memory])

    def search(self, query, tag=None):
        words = " ".join(word for word in query.text.rstrip("?").split() if len(word) > 5)
        parsed = self.index.parse_query(f"+({words}) +tag:{tag}" if tag else words, ["text"])
        hits = self.searcher.search(parsed, 50, count=False).hits
        ids = self.searcher.fast_field_values("id", [address for _, address in hits])
        scores = {id: score / hits[0][0] for id, (score, _) in zip(ids, hits, strict=True)}
        (near,), (distances,) = self.graph.knn_query(query.vector, k=500 if tag else 50)
        kept = self.tags[near - 1] == tag if tag else itertools.repeat(True)
        for id, distance in itertools.compress(zip(near.tolist(), distances, strict=True), kept):
            scores[id] = scores.get(id, 0) + 1 - distance
        best = sorted(scores, key=scores.get, reverse=True)[:10]
        return self.db.execute(f"SELECT text FROM m WHERE id IN {tuple(best)}").fetchall()

    def _insert(self, memories):
        rows = [(memory.text, memory.tag, memory.vector.tobytes()) for memory in memories]
        with self.db:
            self.db.executemany("INSERT INTO m VALUES (NULL, ?, ?, ?)", rows)
