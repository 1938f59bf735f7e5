"""Other stores behind one small interface. They run in an environment of their own.

Each is given the precomputed vectors, keeps its data on disk, and returns the top ten.
"""

import itertools
import sqlite3
import uuid

import numpy as np

from benchmarks.corpus import DIMENSIONS


def batches(items, size):
    items = iter(items)
    while batch := list(itertools.islice(items, size)):
        yield batch


class Subject:
    efforts = (None,)
    """The settings of its vector search that are tried."""
    effort = None

    def __init__(self, folder, corpus):
        """*corpus* gives the vector of every text that will come up."""

    def load(self, memories):
        """Store and fully index *memories*."""
        raise NotImplementedError

    def add(self, memory):
        self.load([memory])

    def wait_until_warm(self):
        """Wait for an index that the first searches have set it to make."""

    def settle(self):
        """Finish the work that single adds have put off."""

    def search(self, query, tag=None):
        raise NotImplementedError

    def nearest(self, query, tag=None):
        """The texts of the ten nearest, if its vector search is approximate."""
        raise NotImplementedError

    def close(self):
        pass


class LanceDB(Subject):
    """Hybrid search over its full-text index and IVF_HNSW_SQ, with a bitmap on the tag."""

    efforts = tuple([ef, refine] for ef in (20, 40, 80, 160, 320, 640) for refine in (None, 2))

    def __init__(self, folder, corpus):
        import lancedb

        self.db = lancedb.connect(folder)
        self.table = self.db.open_table("memories") if any(folder.iterdir()) else None

    def load(self, memories):
        from lancedb.index import FTS, Bitmap, HnswSq

        self.table = self.db.create_table("memories", self._rows(list(memories)))
        self.table.create_index("vector", config=HnswSq(distance_type="cosine"))
        self.table.create_index("text", config=FTS())
        self.table.create_index("tag", config=Bitmap())

    def add(self, memory):
        self.table.add(self._rows([memory]))

    def search(self, query, tag=None):
        search = self.table.search(query_type="hybrid").vector(query.vector).text(query.text)
        return self._top_ten(search, tag)

    def nearest(self, query, tag=None):
        return self._top_ten(self.table.search(query.vector), tag)["text"].to_pylist()

    def _top_ten(self, search, tag):
        ef, refine = self.effort
        search = search.distance_type("cosine").ef(ef).select(["text", "tag"]).limit(10)
        search = search.refine_factor(refine) if refine else search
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


class Chroma(Subject):
    """Vector search alone."""

    def __init__(self, folder, corpus):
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
        return self.collection.query([query.vector], n_results=10, where=where)["documents"][0]

    nearest = search


class Mem0(Subject):
    """Its local Qdrant, with `infer=False` so that its LLM is never called."""

    def __init__(self, folder, corpus):
        from mem0 import Memory

        class Lookup:
            def embed(self, text, memory_action=None):
                return corpus.embed([text], purpose="document")[0].tolist()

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

    def __init__(self, folder, corpus):
        from langgraph.store.sqlite import SqliteStore

        def embed(texts):
            return corpus.embed(texts, purpose="document").tolist()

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
