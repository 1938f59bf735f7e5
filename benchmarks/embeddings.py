"""A model's vectors, worked out once."""

import hashlib
import sqlite3

import numpy as np


class CachingEmbedder:
    """Asks *model* once for each text. With a *path*, the vectors outlast the run."""

    def __init__(self, model, path=None):
        self._model = model
        self.dimensions, self.id = model.dimensions, model.id  # loading may complete the id
        self.cosine_range = getattr(model, "cosine_range", None)
        self.english_only = getattr(model, "english_only", None)
        self._db = sqlite3.connect(path or ":memory:", timeout=600)
        self._db.execute("PRAGMA synchronous = OFF")
        self._db.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, data BLOB)")

    def embed(self, texts, *, purpose):
        keys = {text: self._key(text, purpose) for text in texts}
        rows = {text: self._stored(key) for text, key in keys.items()}
        if new := [text for text, row in rows.items() if row is None]:
            made = np.asarray(self._model.embed(new, purpose=purpose), "<f4")
            rows |= zip(new, made, strict=True)
            with self._db:
                pairs = ((keys[text], rows[text].tobytes()) for text in new)
                self._db.executemany("REPLACE INTO vectors VALUES (?, ?)", pairs)
        return np.array([rows[text] for text in texts])

    def _key(self, text, purpose):
        return hashlib.blake2b(f"{self.id}\0{purpose}\0{text}".encode(), digest_size=16).digest()

    def _stored(self, key):
        row = self._db.execute("SELECT data FROM vectors WHERE key = ?", (key,)).fetchone()
        return row and np.frombuffer(row[0], "<f4")
