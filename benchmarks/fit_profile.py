"""Fits the weights by which a profile's sentences are chosen, and writes them into the package.

    python -m benchmarks.fit_profile [FILLER…]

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
import re

import numpy as np

from benchmarks import tracks
from benchmarks.assistant import read_json
from memtrove.profile import features, judging, voice
from memtrove.profile.judging import merit

FILLER_WEIGHT = 0.35
PENALTY = 2.0
FOLDS = 5


def own_examples():
    """The kind, the clauses and the weight of each labelled message."""
    for name in ("statements-lasting.txt", "statements-passing.txt"):
        for line in tracks.own_lines(name):
            if line.startswith("["):
                kind = line[1:-1] if line[1:-1] in judging.KINDS else None
                continue
            question, _, text = line.rpartition(" >> ")
            said = [text[start:end] for start, end in voice.unquoted(text)]
            if clauses := [each for one in said for each in features.clauses(one, question)]:
                yield kind, clauses, 1.0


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
    for messages in filler(paths):
        turns = [(each["role"], each["content"]) for each in messages]
        for (_, text), sentences in zip(turns, voice.own_sentences(turns), strict=True):
            for start, end, question in sentences:
                if clauses := features.clauses(text[start:end], question):
                    yield None, clauses, FILLER_WEIGHT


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


def fit(examples):
    """The weights for whether a sentence lasts, and for each kind that it may be."""
    kinds, bags, weights = zip(*examples, strict=True)
    lasting = regress(bags, np.array([kind is not None for kind in kinds]), np.array(weights))
    whole = [[set().union(*bag)] for kind, bag, _ in examples if kind]
    labels = np.array([kind for kind in kinds if kind])
    return {"lasting": lasting} | {
        kind: regress(whole, labels == kind, 1) for kind in judging.KINDS
    }


def cross_validate(own, others):
    """How our examples fare under weights that were fitted without them."""
    bar = np.log(judging.LEAST_SCORE / (1 - judging.LEAST_SCORE))
    rows = collections.defaultdict(lambda: collections.defaultdict(list))
    for fold in range(FOLDS):
        weights = fit([each for at, each in enumerate(own) if at % FOLDS != fold] + others)
        for kind, bag, _ in own[fold::FOLDS]:
            best = max(bag, key=lambda each: merit(weights["lasting"], each))
            rows[kind or "passing"]["kept"].append(merit(weights["lasting"], best) >= bar)
            if kind:
                guess = max(judging.KINDS, key=lambda each: merit(weights[each], set().union(*bag)))
                rows[kind]["right kind"].append(guess == kind)
    return {row: {name: np.mean(each) for name, each in rows[row].items()} for row in rows}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", metavar="FILLER", help="other conversations")
    paths = parser.parse_args().paths
    own = list(own_examples())
    others = list(filler_examples(paths))
    print(tracks.table("Cross-validated", cross_validate(own, others)))
    text = json.dumps(fit(own + others), ensure_ascii=False, indent=0, separators=(",", ":"))
    judging.WEIGHTS.write_text(text + "\n", "utf-8")


if __name__ == "__main__":
    main()
