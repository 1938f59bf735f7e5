"""A LoCoMo file as memories and questions.

The data is by Maharana, Lee, Tulyakov, Bansal, Barbieri and Fang, "Evaluating Very Long-Term
Conversational Memory of LLM Agents" (2024), under CC BY-NC 4.0. It is not part of this project.
"""

import json
import re
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

import attrs
import numpy as np

from memtrove.embedders.onnx import OnnxEmbedder
from memtrove.text.analysis import Analyzer

TRACKS = ("turns", "facts", "mixed", "short")
HITS = 10

_TURN_ID = re.compile(r"D\d+:\d+")
_ANSWERABLE = (1, 2, 3, 4)


@attrs.frozen
class Question:
    text: str
    evidence: frozenset[str]
    answer: str


@attrs.frozen
class Track:
    """One store's worth of memories, each with the turns that it stands for."""

    memories: list[tuple[dict, set[str]]]
    questions: list[Question]

    def fill(self, store):
        """Add the memories, and return the turns that each id stands for."""
        turns = defaultdict(set)
        outcomes = store.add_many([arguments for arguments, _ in self.memories])
        for outcome, (_, cited) in zip(outcomes, self.memories, strict=True):
            if not outcome.ok:
                raise outcome.error
            turns[outcome.data.memory.id] |= cited
        return turns


class CachingEmbedder:
    """The default model, asked once for each text."""

    def __init__(self):
        self._model = OnnxEmbedder()
        self.id, self.dimensions = self._model.id, self._model.dimensions
        self.known = {}

    def embed(self, texts, *, purpose):
        if new := [text for text in texts if (purpose, text) not in self.known]:
            rows = self._model.embed(new, purpose=purpose)
            self.known.update({(purpose, text): row for text, row in zip(new, rows, strict=True)})
        return np.array([self.known[purpose, text] for text in texts])


def read(path):
    """For each conversation in the file, its tracks by name."""
    return [_tracks(sample) for sample in json.loads(Path(path).read_text(encoding="utf-8"))]


def recall(question, found):
    """The share of the evidence that the first hits stand for; *found* has a set for each."""
    return len(question.evidence & set().union(*found[:HITS])) / len(question.evidence)


def table(title, rows):
    """Markdown for figures by row and column."""
    columns = list(next(iter(rows.values())))
    lines = [[title, *columns], ["---"] * (1 + len(columns))]
    lines += [[row, *(f"{cells[name]:.3f}" for name in columns)] for row, cells in rows.items()]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _tracks(sample):
    conversation = sample["conversation"]
    turns, facts, sentences = [], [], defaultdict(list)
    for session, said in conversation.items():
        if not isinstance(said, list):
            continue
        stamp = conversation[f"{session}_date_time"]
        when = datetime.strptime(stamp, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        for turn in said:
            photo = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
            text, speaker = turn["text"] + photo, turn["speaker"]
            fields = {"type": "message", "author": speaker, "thread": session, "occurred_at": when}
            turns.append(({"content": f"{speaker}: {text}", **fields}, {turn["dia_id"]}))
            for sentence in re.split(r"(?<=[.!?])\s+", text.strip()):
                sentences[turn["dia_id"]].append({"content": f"{speaker}: {sentence}", **fields})
        for observations in sample["observation"].get(f"{session}_observation", {}).values():
            for text, *cited in observations:
                fact = {"content": text, "type": "fact", "occurred_at": when}
                facts.append((fact, set(_TURN_ID.findall(str(cited)))))
    questions = [
        Question(
            each["question"],
            frozenset(_TURN_ID.findall(str(each["evidence"]))),
            str(each.get("answer", "")),
        )
        for each in sample["qa"]
        if each["category"] in _ANSWERABLE
    ]
    whole = {"turns": turns, "facts": facts, "mixed": turns + facts}
    tracks = {name: _answerable(memories, questions) for name, memories in whole.items()}
    return tracks | {"short": _short(sentences, tracks["turns"].questions)}


def _answerable(memories, questions):
    present = set().union(*(cited for _, cited in memories))
    kept = (attrs.evolve(each, evidence=each.evidence & present) for each in questions)
    return Track(memories, [question for question in kept if question.evidence])


def _short(sentences, questions):
    """A message a sentence, as people chat.

    Of an evidence turn, the sentence that shares most terms with question and answer counts.
    That favours keywords, so this track checks robustness and is no figure to compare.
    """
    terms = Analyzer().content_terms

    def telling(turn, question):
        wanted = set(terms(f"{question.text} {question.answer}"))
        held = [set(terms(sentence["content"].partition(": ")[2])) for sentence in sentences[turn]]
        merits = [(len(each & wanted), len(each)) for each in held]
        return f"{turn}/{merits.index(max(merits))}"

    return Track(
        [(one, {f"{turn}/{i}"}) for turn, many in sentences.items() for i, one in enumerate(many)],
        [
            attrs.evolve(each, evidence=frozenset(telling(turn, each) for turn in each.evidence))
            for each in questions
        ],
    )
