"""A made-up corpus that behaves like text, with vectors that cluster like a model's.

Words follow Zipf's law, about two in five are English function words, and each memory leans on
the vocabulary of one of 400 subjects. Its vector lies near that subject's centre. Everything
is seeded, so each process makes the same corpus. This module needs only numpy.
"""

import functools
from typing import NamedTuple

import numpy as np

DIMENSIONS = 384
TAGS = 10
"""Each memory has one tag, whatever its subject, so a filter on it keeps a tenth."""

_BLOCK = 1_000
_SUBJECTS = 400
_VOCABULARY = 30_000
_SUBJECT_WORDS = 150
_SPREAD_RANK = 48
_FUNCTION_WORDS = "the to and a of in I is it for that was on with we you at be this my but so have"
_QUESTIONS = ("what", "when did", "how is the", "where was the", "who")


class Text(NamedTuple):
    text: str
    vector: np.ndarray
    tag: str


def memories(count, start=0):
    """Memories number *start* and onwards."""
    blocks = range(start // _BLOCK, -(-(start + count) // _BLOCK))
    made = [memory for block in blocks for memory in _block(block)]
    return made[start % _BLOCK :][:count]


def queries(count, seed=0):
    """Questions of three to six content words, each about one of the first 2,000 memories."""
    random, sources, made = np.random.default_rng([1, seed]), memories(2 * _BLOCK), {}
    while len(made) < count:
        source = sources[random.integers(len(sources))]
        words = [w for w in source.text.rstrip(".").split() if w not in _FUNCTION_WORDS.split()]
        asked = random.choice(words, min(len(words), random.integers(3, 7)), replace=False)
        text = f"{random.choice(_QUESTIONS)} {' '.join(asked)}?"
        vector = _unit(source.vector + 0.7 * _spread(random, 1)[0])
        made[text] = Text(text, vector, f"tag{random.integers(TAGS)}")
    return list(made.values())


class LookupEmbedder:
    """Hands out the precomputed vectors, so that no figure includes a model."""

    id = "precomputed"
    dimensions = DIMENSIONS

    def __init__(self, *collections):
        self.vectors = {each.text: each.vector for texts in collections for each in texts}

    def embed(self, texts, *, purpose):
        # A store puts a memory's topics, and a colon, before its text.
        return np.array([self.vectors[text.rpartition(": ")[2]] for text in texts])


def _block(number):
    random = np.random.default_rng([0, number])
    words, own_words, centres, _ = _language()
    subjects = random.integers(_SUBJECTS, size=_BLOCK)
    vectors = _unit(centres[subjects] + 0.9 * _spread(random, _BLOCK))
    lengths = random.lognormal(3.0, 0.45, _BLOCK).clip(8, 55).astype(int)
    function_words, total = np.array(_FUNCTION_WORDS.split()), lengths.sum()
    drawn = np.choose(
        random.choice(3, total, p=[0.4, 0.35, 0.25]),
        [
            function_words[_zipf(random, len(function_words), total, 1)],
            words[_zipf(random, _VOCABULARY, total, 8)],
            words[own_words[subjects.repeat(lengths), _zipf(random, _SUBJECT_WORDS, total, 2)]],
        ],
    )
    texts = (" ".join(part) + "." for part in np.split(drawn, lengths.cumsum()[:-1]))
    tags = (f"tag{tag}" for tag in random.integers(TAGS, size=_BLOCK))
    return list(map(Text, texts, vectors, tags))


@functools.cache
def _language():
    random = np.random.default_rng(2)
    syllables = np.array([c + v for c in "bdfgklmnprtvz" for v in "aiou"])
    spelled = random.choice(syllables, (2 * _VOCABULARY, 3))
    words = np.array(list(dict.fromkeys(map("".join, spelled)))[:_VOCABULARY])
    own_words = random.integers(200, _VOCABULARY, (_SUBJECTS, _SUBJECT_WORDS))
    shared = _unit(random.normal(size=DIMENSIONS))
    centres = _unit(0.4 * shared + _unit(random.normal(size=(_SUBJECTS, DIMENSIONS))))
    return words, own_words, centres, random.normal(size=(_SPREAD_RANK, DIMENSIONS))


def _spread(random, count):
    """Unit offsets that lie mostly in a few dozen directions, as sentence vectors do."""
    main = _unit(random.normal(size=(count, _SPREAD_RANK)) @ _language()[3])
    return _unit(main + 0.4 * _unit(random.normal(size=(count, DIMENSIONS))))


def _zipf(random, size, count, shift):
    odds = 1 / (np.arange(size) + shift)
    return random.choice(size, count, p=odds / odds.sum())


def _unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)
