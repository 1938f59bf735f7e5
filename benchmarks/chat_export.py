"""The peak memory of importing a large ChatGPT export into a folder store, without a model.

Run `python -m benchmarks.chat_export`. The export is made up: conversations of twenty messages,
with the tool traffic that brings the file to its size.
"""

import argparse
import json
import random
import resource
import sys
import tempfile
from pathlib import Path

from memtrove import MemoryStore
from memtrove.transfer import import_memories

TURNS = 20


def write_export(path, megabytes, messages):
    chance = random.Random(1)
    words = ["".join(chance.choices("abcdefghilmnoprstu", k=6)) for _ in range(20_000)]
    sentences = [" ".join(chance.choices(words, k=14)) + "." for _ in range(5_000)]
    size = megabytes * 10**6 * TURNS // messages
    with path.open("w", encoding="utf-8") as file:
        for number in range(messages // TURNS):
            texts = [" ".join(chance.choices(sentences, k=n)) for n in (3, 20) * (TURNS // 2)]
            turns = [*zip(("user", "assistant") * (TURNS // 2), texts, strict=True)]
            rest = size - len(conversation(number, turns).encode())
            # One emoji makes Python hold the text around it at four bytes a character.
            turns.append(("tool", "🙂" + (texts[1] * (rest // len(texts[1]) + 1))[: max(rest, 0)]))
            file.write(("," if number else "[") + conversation(number, turns))
        file.write("]")


def conversation(number, turns):
    mapping = {
        str(at): {
            "parent": str(at - 1),
            "message": {
                "author": {"role": role},
                "create_time": 1.7e9 + number * TURNS + at,
                "content": {"content_type": "text", "parts": [text]},
            },
        }
        for at, (role, text) in enumerate(turns)
    }
    return json.dumps({"id": f"chat-{number}", "mapping": mapping}, ensure_ascii=False)


def peak_megabytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak // 10**6 if sys.platform == "darwin" else peak * 1024 // 10**6


def show_progress(done, total):
    if done and not done % 5_000:
        print(f"{done:,} of {total:,}: {peak_megabytes()} MB", file=sys.stderr, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--messages", type=int, default=30_000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        export = Path(folder, "conversations.json")
        write_export(export, given.megabytes, given.messages)
        with MemoryStore.open(Path(folder, "store"), embedder=None) as store:
            report = import_memories(store, export, progress=show_progress)
        size = export.stat().st_size // 10**6
    print(f"{size} MB, {report.added:,} messages stored, at most {peak_megabytes()} MB resident")


if __name__ == "__main__":
    main()
