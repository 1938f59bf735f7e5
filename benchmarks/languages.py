"""Other languages, with none named: python -m benchmarks.languages [--model multilingual] [FILE]

The cases are our own, unless a file gives others:

    {LANGUAGE: {"memories": [text], "questions": [{"question", "answer", "kind"}], "unrelated": []}}
"""

import argparse
import json
import random
import statistics
from collections import defaultdict
from pathlib import Path

from benchmarks import tracks
from benchmarks.embeddings import CachingEmbedder
from memtrove import MemoryStore
from memtrove.embedders.onnx import DEFAULT_MODEL, OnnxEmbedder

_FIRST = 3
_TURNS_PER_CHAT = 6


def own_cases():
    cases = {}
    for line in tracks.own_lines("languages.txt"):
        cells = [cell.strip() for cell in line.removeprefix("- ").split("|")]
        if line.startswith("@"):
            case = cases[line[1:]] = {"memories": [], "questions": []}
        elif line.startswith("- "):
            case["unrelated"] = cells
        else:
            case["questions"] += [
                {"question": question, "answer": len(case["memories"]), "kind": kind}
                for kind, question in zip(("inflected", "paraphrase"), cells[1:], strict=False)
                if question
            ]
            case["memories"].append(cells[0])
    return cases


def facts(store, case):
    """Pairs of a figure's name and one question's or prompt's part in it."""
    store.add_many([{"content": text, "type": "fact"} for text in case["memories"]])
    for each in case["questions"]:
        given = store.context(each["question"], standing=False).memories[:_FIRST]
        yield each["kind"], case["memories"][each["answer"]] in [m.content for m in given]
    for prompt in case["unrelated"]:
        yield "silent", not store.context(prompt, standing=False).memories


def chinese_chats(store, asked=200):
    """As `facts`, for 420 facts that are told in passing in 2,520 messages."""
    lines, choose = tracks.own_lines("chinese-chats.txt"), random.Random(0)
    lists = {line.split(":")[0]: line.split()[1:] for line in lines if "|" not in line}
    messages, questions = [], []
    for form in (line.split(" | ") for line in lines if "|" in line):
        for person in lists["people"]:
            fact = choose.choice(form[:2]).replace("[]", choose.choice(form[4].split()))
            said = choose.choice(["", *lists["asides"]]) + fact.format(person)
            questions.append((choose.choice(form[2:4]).format(person), said))
            messages += [said, *("".join(choose.sample(lists["asides"], 2)) for _ in range(2))]
    choose.shuffle(messages)
    store.add_many(
        [
            {"content": text, "author": author, "thread": f"chat-{at // _TURNS_PER_CHAT}"}
            | {"type": "message"}
            for at, said in enumerate(messages)
            for author, text in (("user", said), ("assistant", choose.choice(lists["replies"])))
        ]
    )
    for question, said in choose.sample(questions, asked):
        context = store.context(question, standing=False)
        yield "delivered", said in [memory.content for memory in context.memories]
        yield "tokens", context.est_tokens
    for prompt in lists["unrelated"]:
        yield "silent", not store.context(prompt, standing=False).memories


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", type=Path, metavar="FILE")
    parser.add_argument("--model", default=DEFAULT_MODEL, help="an OnnxEmbedder's id")
    parser.add_argument("--keep", type=Path, metavar="FILE", help="keep the vectors here")
    options = parser.parse_args(arguments)
    embedder = CachingEmbedder(OnnxEmbedder(options.model), options.keep)

    def measured(track, *arguments):
        values = defaultdict(list)
        with MemoryStore.open("memory://", embedder=embedder) as store:
            for name, value in track(store, *arguments):
                values[name].append(value)
        return {name: statistics.fmean(each) for name, each in values.items()}

    cases = json.loads(options.path.read_bytes()) if options.path else own_cases()
    rows = {language: measured(facts, case) for language, case in cases.items()}
    names = dict.fromkeys(name for row in rows.values() for name in row)
    rows["mean"] = {n: statistics.fmean(r[n] for r in rows.values() if n in r) for n in names}
    if not options.path:
        rows["chinese chats"] = measured(chinese_chats)
    print(tracks.table("", rows))


if __name__ == "__main__":
    main()
