"""Any number of memories, spliced from the sentences of real chats, and real questions.

The default model embeds each sentence and each question once. A memory is two or three sentences
that stood near each other, and its vector is the mean of theirs, weighted by length. The turns of
a thread come from one stretch of the source. Everything is seeded, so each process makes the same
corpus. Once it is prepared, it needs only numpy.
"""

import itertools
import json
import re
from pathlib import Path

import numpy as np

from benchmarks.corpus import DIMENSIONS, TAGS, Text

SENTENCES = 12_000
TURNS = 25
"""Of each thread."""

_STRETCH = 300
"""The sentences that one thread draws on."""
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_WORDS = range(4, 41)
_TEXTS, _VECTORS = "texts.json", "vectors.npy"


def prepare(paths, folder):
    """Embed what *paths* hold into *folder*, unless an earlier run has."""
    if (folder / _TEXTS).exists():
        return
    from benchmarks import tracks
    from memtrove.embedders.onnx import OnnxEmbedder

    chats = {
        name: samples
        for name, samples in tracks.read(paths).items()
        if any("thread" in memory for memory, _ in samples[0].memories)
        and name not in ("locomo mixed", "locomo short")  # these repeat its turns
    }
    if not chats:
        raise SystemExit("None of these files holds memories in threads.")
    share = SENTENCES // len(chats)
    sentences = [s for each in chats.values() for s in itertools.islice(_sentences(each), share)]
    asked = (q.text for samples in chats.values() for each in samples for q in each.questions)
    questions = list(dict.fromkeys(asked))
    model = OnnxEmbedder()
    vectors = model.embed(sentences, purpose="document"), model.embed(questions, purpose="query")
    texts = {"model": model.id, "sentences": sentences, "questions": questions}
    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / _VECTORS, np.concatenate(vectors))
    (folder / _TEXTS).write_text(json.dumps(texts))


class Corpus:
    """What `prepare` has left in *folder*. It is an embedder too, for its own texts."""

    dimensions = DIMENSIONS
    cosine_range = (0.04, 0.46)
    """The default model's, so that a store sends no probes."""

    def __init__(self, folder):
        texts = json.loads(Path(folder, _TEXTS).read_text())
        self.id = texts["model"]
        self.sentences, self.questions = texts["sentences"], texts["questions"]
        self._rows = {text: row for row, text in enumerate(self.sentences + self.questions)}
        self._vectors = np.load(Path(folder, _VECTORS))
        self._lengths = np.array(
            [len(each) for each in self.sentences + self.questions], np.float32
        )

    def memories(self, count, start=0):
        """Memories number *start* and onwards. Each run of `TURNS` is a thread."""
        threads = range(start // TURNS, -(-(start + count) // TURNS))
        made = itertools.chain.from_iterable(map(self._thread, threads))
        return itertools.islice(made, start % TURNS, start % TURNS + count)

    def queries(self):
        """Every question once, in a shuffled order."""
        random, vectors = np.random.default_rng(1), self._vectors[len(self.sentences) :]
        order = random.permutation(len(self.questions))
        return [Text(self.questions[i], vectors[i], f"tag{random.integers(TAGS)}") for i in order]

    def embed(self, texts, *, purpose):
        return np.array([self._vector(text) for text in texts])

    def _vector(self, text):
        """A store puts a memory's topics, and a colon, before its text. Strangers count as zero."""
        if text in self._rows:
            return self._vectors[self._rows[text]]
        parts = _SENTENCE_END.split(text.rpartition(": ")[2])
        rows = [self._rows[part] for part in parts if part in self._rows]
        total = self._lengths[rows] @ self._vectors[rows]
        return total / (np.linalg.norm(total) or 1)

    def _thread(self, number):
        random, known = np.random.default_rng([0, number]), len(self.sentences)
        drawn = (random.integers(known) + random.integers(_STRETCH, size=(TURNS, 3))) % known
        weights, counts = self._lengths[drawn], random.integers(2, 4, TURNS)
        weights[counts == 2, 2] = 0
        vectors = np.einsum("ts,tsd->td", weights, self._vectors[drawn])
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        rows = zip(drawn.tolist(), counts, strict=True)
        texts = (" ".join(self.sentences[i] for i in row[:count]) for row, count in rows)
        return map(Text, texts, vectors, (f"tag{tag}" for tag in random.integers(TAGS, size=TURNS)))


def _sentences(samples):
    """Each once, in order. What stands before a colon, such as a speaker, is left out."""
    turns = (memory["content"] for sample in samples for memory, _ in sample.memories)
    parts = (part for turn in turns for part in _SENTENCE_END.split(turn))
    words = (part.rpartition(": ")[2].split() for part in parts)
    seen = set()
    for sentence in (" ".join(each) for each in words if len(each) in _WORDS):
        if sentence[-1] in ".!?" and sentence not in seen:
            seen.add(sentence)
            yield sentence
