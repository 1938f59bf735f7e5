"""A LoCoMo file as memories and questions.

The data is by Maharana, Lee, Tulyakov, Bansal, Barbieri and Fang, "Evaluating Very Long-Term
Conversational Memory of LLM Agents" (2024), under CC BY-NC 4.0. It is not part of this project.
"""

import re
from collections import defaultdict
from datetime import UTC, datetime

import attrs

from benchmarks.tracks import Question, Sample
from memtrove.text.analysis import Analyzer

_TURN_ID = re.compile(r"D\d+:\d+")
_ANSWERABLE = (1, 2, 3, 4)


def samples(sample):
    """One conversation of the file, as a sample for each track."""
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
    return Sample(memories, [question for question in kept if question.evidence])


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

    return Sample(
        [(one, {f"{turn}/{i}"}) for turn, many in sentences.items() for i, one in enumerate(many)],
        [
            attrs.evolve(each, evidence=frozenset(telling(turn, each) for turn in each.evidence))
            for each in questions
        ],
    )
