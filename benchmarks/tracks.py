"""Labelled data as stores and questions. None of that data is part of this project.

A file is in LoCoMo's format, or else in this one, and may be gzipped:

    {"stores": [{"memories": [{"id", "content", "type", "author", "thread", "occurred_at"}],
                 "questions": [{"question", "evidence", "evidence_threads", "asked_at"}]}]}

A `.txt` file is a chat, written as `samples/casual-chats.txt` is.

A LoCoMo turn has its speaker's name and any photo caption. Its facts are model-generated
observations, which stand for the turns that they cite, and "mixed" has both in one store. "Short"
cuts turns into sentences, of which the one that shares most terms with the question and its answer
is the evidence: that favours keywords, so it only checks robustness. A LongMemEval history has
about 500 model-simulated turns, the project 80 notes, and a store of preferences about 18.
"""

import gzip
import json
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

import attrs

HITS = 10
SAMPLES = Path(__file__).with_name("samples")


@attrs.frozen
class Question:
    text: str
    evidence: frozenset[str]
    answer: str = ""
    threads: frozenset[str] = frozenset()
    asked_at: datetime = datetime(2026, 6, 1, tzinfo=UTC)

    def recall(self, found):
        """The share of the evidence that the first hits stand for; *found* has a set for each."""
        return len(self.evidence & set().union(*found[:HITS])) / len(self.evidence)


@attrs.frozen
class Sample:
    """One store's worth of memories, each with the evidence that it stands for."""

    memories: list[tuple[dict, set[str]]]
    questions: list[Question]

    def fill(self, store):
        """Add the memories, and return the evidence that each id stands for."""
        evidence = defaultdict(set)
        outcomes = store.add_many([arguments for arguments, _ in self.memories])
        for outcome, (_, cited) in zip(outcomes, self.memories, strict=True):
            if not outcome.ok:
                raise outcome.error
            evidence[outcome.data.memory.id] |= cited
        return evidence


def read(paths):
    """The samples of each track, by the track's name."""
    from benchmarks import locomo

    tracks = defaultdict(list)
    for path in map(Path, paths):
        if path.suffix == ".txt":
            tracks[path.stem] = [_chat(own_lines(path.resolve()))]
            continue
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            data = json.load(file)
        if isinstance(data, dict):
            tracks[path.name.partition(".")[0]] = [_sample(store) for store in data["stores"]]
        else:
            for conversation in data:
                for name, sample in locomo.samples(conversation).items():
                    tracks[f"locomo {name}"].append(sample)
    return dict(tracks)


def own_lines(name):
    """The lines of one of our own sample files, without its comments."""
    lines = (SAMPLES / name).read_text("utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


def table(title, rows):
    """Markdown for figures by row and column."""
    columns = list(dict.fromkeys(name for cells in rows.values() for name in cells))
    lines = [[title, *columns], ["---"] * (1 + len(columns))]
    for row, cells in rows.items():
        lines.append([row, *(f"{cells[name]:.3f}" if name in cells else "" for name in columns)])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _chat(lines):
    memories, questions, day = [], [], None
    for line in lines:
        text, _, tags = line.partition(" | ")
        if text.startswith("? "):
            questions.append(Question(text[2:], frozenset(tags.split())))
        elif text[0].isdigit():
            day = text
        else:
            fields = {"type": "message", "author": text.partition(":")[0], "thread": day}
            memories.append(({"content": text, "occurred_at": day, **fields}, set(tags.split())))
    return Sample(memories, questions)


def _sample(store):
    memories = [
        ({name: value for name, value in memory.items() if name != "id"}, {memory["id"]})
        for memory in store["memories"]
        if memory["content"].strip()
    ]
    return Sample(memories, [_question(each) for each in store["questions"] if each["evidence"]])


def _question(given):
    threads = frozenset(given.get("evidence_threads", ()))
    question = Question(given["question"], frozenset(given["evidence"]), threads=threads)
    if asked_at := given.get("asked_at"):
        return attrs.evolve(question, asked_at=datetime.fromisoformat(asked_at))
    return question
