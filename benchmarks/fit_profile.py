"""Fits the weights by which a profile's sentences are chosen, and writes them into the package.

    python -m benchmarks.fit_profile [FILLER…] [--keep FILE]

It fits weights for the English cues, and heads on the vectors of two models, which it loads.

The examples are samples/statements-*.txt. A filler file is a list of conversations, and may be
gzipped. Its users' sentences count as passing, but weigh less, since a few are not. Its last third
is left out, for `benchmarks.profile` to measure with. A file of stores, as in `benchmarks.tracks`,
gives the threads that show no sign of being about their user.

The shipped weights had the ShareGPT and UltraChat filler and the 160 histories that it was taken
from, which are part of LongMemEval-S (Wu and others, MIT licence).
"""

import argparse
import collections
import json
import random
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import tracks
from benchmarks.assistant import read_json
from benchmarks.embeddings import CachingEmbedder
from memtrove.embedders.onnx import OnnxEmbedder
from memtrove.profile import features, judging, voice, weighing
from memtrove.profile.weighing import merit

FILLER_WEIGHT = 0.35
PENALTY = 2.0
VECTOR_PENALTY = 0.1
FILLER_VECTORS = 2_000
FOLDS = 5
OPENINGS = ("paste", "pretence")
OPENING_WEIGHT = 3.0
"""They are few among the examples, but most sentences are never weighed as openings."""


class Example(NamedTuple):
    label: str
    text: str
    clauses: list
    weight: float


def own_examples(*names):
    for name in names:
        for line in tracks.own_lines(f"statements-{name}.txt"):
            if line.startswith("["):
                label = line[1:-1]
                continue
            question, _, text = line.rpartition(" >> ")
            said = [text[start:end] for start, end in voice.unquoted(text)]
            if clauses := [each for one in said for each in features.clauses(one, question)]:
                yield Example(label, text, clauses, OPENING_WEIGHT if label in OPENINGS else 1.0)


def filler(paths):
    """The conversations to fit on. None shares a message with those that are left out."""
    used, left_out = [], []
    for data in map(read_json, paths):
        if isinstance(data, list):
            used += data[: len(data) * 2 // 3]
            left_out += data[len(data) * 2 // 3 :]
            continue
        threads = collections.defaultdict(list)
        for number, store in enumerate(data["stores"]):
            for each in store["memories"]:
                message = {"role": each["author"], "content": each["content"][:400]}
                threads[number, each["thread"]].append(message)
        used += [
            messages[:8]
            for messages in threads.values()
            if not re.search(r"\b(I|[Mm]y)\b", " ".join(_said(messages)[:1]))
            and "by the way" not in " ".join(_said(messages)).lower()
        ]
    seen = {text[:60] for messages in left_out for text in _said(messages)}
    for messages in used:
        if seen.isdisjoint(openings := [text[:60] for text in _said(messages)]):
            seen.update(openings[:1])
            yield messages


def _said(messages):
    return [each["content"] for each in messages if each["role"] == "user"]


def filler_examples(paths):
    """Only the written rules pick the sentences, so that a fit does not rest on the last one."""
    for messages in filler(paths):
        for text in _said(messages):
            for start, end, _ in voice.typed(text):
                if clauses := features.clauses(text[start:end]):
                    yield Example("filler", text[start:end], clauses, FILLER_WEIGHT)


def regress(bags, wanted, weights):
    """Logistic regression in which a bag of clauses scores as its best one. Gives the weights."""
    names = sorted({name for bag in bags for clause in bag for name in clause})
    number = {name: at for at, name in enumerate(names)}
    clauses = [sorted(clause) for bag in bags for clause in bag]
    columns = np.array([number[name] for clause in clauses for name in clause])
    rows = np.repeat(np.arange(len(clauses)), [len(clause) for clause in clauses])
    owner = np.repeat(np.arange(len(bags)), [len(bag) for bag in bags])
    scales = np.array([features.scale(clause) for bag in bags for clause in bag])
    fitted, speed, size = np.zeros((3, len(names)))
    for step in range(400):  # Adam, with a soft maximum so that every clause has a gradient
        odds = np.exp(2 * scales * np.bincount(rows, fitted[columns]))
        total = np.bincount(owner, odds)
        errors = (1 / (1 + total**-0.5) - wanted) * weights
        shares = errors[owner] * scales * odds / total[owner]
        gradient = np.bincount(columns, shares[rows], len(names)) + PENALTY * fitted
        speed = 0.9 * speed + 0.1 * gradient
        size = 0.99 * size + 0.01 * gradient**2
        fitted -= 0.05 * (1 - step / 400) * speed / (np.sqrt(size) + 1e-8)
    hundredths = zip(names, np.rint(100 * fitted).astype(int).tolist(), strict=True)
    return {name: weight for name, weight in hundredths if abs(weight) >= 5}


def regress_densely(rows, wanted, weights, penalty):
    """Logistic regression by Newton's method. Gives the weights, and last the bias."""
    rows = np.c_[rows, np.ones(len(rows))]
    fitted, ridge = np.zeros(rows.shape[1]), np.diag([penalty] * (rows.shape[1] - 1) + [1e-6])
    for _ in range(9):
        chances = 1 / (1 + np.exp(-rows @ fitted))
        curvature = (rows.T * (weights * chances * (1 - chances))) @ rows + ridge
        gradient = rows.T @ (weights * (chances - wanted)) + ridge @ fitted
        fitted -= np.linalg.solve(curvature, gradient)
    return fitted


def lesson(question, examples):
    """The examples that teach *question*, each with the right answer."""
    for each in examples:
        lasts = each.label in judging.KINDS
        if question in OPENINGS:
            yield each._replace(clauses=[set().union(*each.clauses)]), each.label == question
        elif question == "lasting":
            if each.label not in (*OPENINGS, "neither"):
                yield each, lasts
        elif lasts:
            cues = set().union(*each.clauses)
            subjects, changes = judging.describe(each.text, cues)
            answer = question in (each.label, *subjects, "change" * changes)
            yield each._replace(clauses=[cues]), answer


def fit_cues(taught):
    examples, answers = zip(*taught, strict=True)
    weights = np.array([each.weight for each in examples])
    return regress([each.clauses for each in examples], np.array(answers), weights)


def fit_head(taught, embedder):
    examples, answers = zip(*taught, strict=True)
    rows = embedder.embed([each.text for each in examples], purpose="document")
    weights = np.array([each.weight for each in examples])
    return regress_densely(rows, np.array(answers), weights, VECTOR_PENALTY)


def fold_of(example):
    return random.Random(example.text).randrange(FOLDS)


def unseen_cue_odds(taught):
    """By an example's text, its odds under weights that were fitted without it."""
    odds = {}
    for fold in range(FOLDS):
        weights = fit_cues([pair for pair in taught if fold_of(pair[0]) != fold])
        for each, _ in taught:
            if fold_of(each) == fold:
                odds[each.text] = max(merit(weights, clause) for clause in each.clauses)
    return odds


def fit_blend(taught, foreign, cue_odds, embedder):
    """What the cues and the head count for together, and the odds that this gives each example."""
    texts, folds = [each.text for each, _ in taught], np.array([fold_of(e) for e, _ in taught])
    vectors, own = embedder.embed(texts, purpose="document"), np.zeros(len(taught))
    for fold in range(FOLDS):
        head = fit_head([p for p in taught if fold_of(p[0]) != fold] + foreign, embedder)
        own[folds == fold] = vectors[folds == fold] @ head[:-1] + head[-1]
    rows = np.c_[[cue_odds[text] for text in texts], own]
    answers, weights = np.array([(answer, each.weight) for each, answer in taught]).T
    blend = regress_densely(rows, answers, weights, 1)
    return blend, dict(zip(texts, rows @ blend[:2] + blend[2], strict=True))


def kept(taught, odds):
    """For each label, the share of its examples that reach the least score."""
    shares = collections.defaultdict(list)
    for each, _ in taught:
        shares[each.label].append(weighing.chance(odds[each.text]) >= judging.LEAST_SCORE)
    return {label: np.mean(each) for label, each in shares.items()}


def save(path, weights):
    """A line for each question."""
    lines = (f'"{name}":{json.dumps(it, separators=(",", ":"))}' for name, it in weights.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", metavar="FILLER", help="other conversations")
    parser.add_argument("--keep", type=Path, metavar="FILE", help="keep vectors here")
    options = parser.parse_args()
    own = list(own_examples("lasting", "passing", "openings"))
    others = list(filler_examples(options.paths))
    blended = ("lasting", *OPENINGS)
    lessons = {name: list(lesson(name, own + others)) for name in (*blended, *judging.KINDS)}
    cues = {question: fit_cues(taught) for question, taught in lessons.items()}
    save(weighing.CUES, cues)

    cue_odds = {question: unseen_cue_odds(lessons[question]) for question in blended}
    figures = {"cues": kept(lessons["lasting"], cue_odds["lasting"])}
    few = own + random.Random(0).sample(others, min(FILLER_VECTORS, len(others)))
    for model, path in weighing.HEADS.items():
        embedder = CachingEmbedder(OnnxEmbedder(model), options.keep)
        foreign = list(own_examples("foreign")) if "multilingual" in model else []
        heads = {}
        for question in (
            *blended,
            *((*judging.KINDS, "change", *judging.SUBJECTS) * bool(foreign)),
        ):
            taught = list(lesson(question, few))
            # Subjects and changes are learned from the English cues, which other lines lack.
            more = list(lesson(question, foreign)) if question in lessons else []
            *weights, bias = fit_head(taught + more, embedder)
            heads[question] = {"bias": round(bias, 2), "weights": [round(100 * w) for w in weights]}
            if question in blended:
                blend, odds = fit_blend(taught, more, cue_odds[question], embedder)
                heads[question]["blend"] = blend.round(2).tolist()
                figures.setdefault(path.stem, kept(taught, odds))
        save(path, heads)
    print(tracks.table("Kept, cross-validated", figures))


if __name__ == "__main__":
    main()
