"""How well a profile's sentences are chosen, with no store and no search.

    python -m benchmarks.profile CASES… --filler FILE

The files are those of `benchmarks.assistant`. Only the filler's last third is used, which
`benchmarks.fit_profile` leaves out. A profile takes the best statements that fit its budget.
"""

import argparse
import collections
from pathlib import Path
from statistics import fmean

from benchmarks import tracks
from benchmarks.assistant import conversations, matches, read_json
from memtrove import MemoryStore
from memtrove.profile import judging
from memtrove.text.snippets import estimate_tokens

LASTING = ("direct", "implicit", "instruction", "changed", "about-me")
"""The kinds of prompt that a profile should serve by itself."""
DRAWS = 5


def profile(history, least, budget):
    """The lines that fit in *budget*, the surest first."""
    found = [
        (each.score, f"- {at:%Y-%m-%d}: {message['content'][each.start : each.end]}\n")
        for at, _, messages in history
        for turns in [[(each["role"], each["content"]) for each in messages]]
        for message, turn in zip(messages, judging.statements(turns, least), strict=True)
        for each in turn
        if each.score >= least
    ]
    text = ""
    for _, line in sorted(found, reverse=True):
        if estimate_tokens(text + line) <= budget:
            text += line
    return text


def measure(users, filler, least, budget):
    figures = collections.defaultdict(list)
    for user in users:
        for seed in range(DRAWS):
            text = profile(conversations(user, filler, seed), least, budget)
            figures["tokens"].append(estimate_tokens(text))
            for prompt in user["prompts"]:
                needed, stale = matches(prompt["need"], text), matches(prompt["stale"], text)
                if prompt["kind"] == "trap":
                    figures["traps let in"] += stale
                    figures["users with no trap"].append(not any(stale))
                    continue
                figures[prompt["kind"]].append(all(needed))
                if prompt["kind"] in LASTING:
                    figures["needed sentences"] += needed
    return {name: fmean(each) for name, each in sorted(figures.items())}


def languages(embedder):
    """For each language of our sample, the share of its messages that give a line."""
    rows = {}
    for name, messages in read_json(tracks.SAMPLES / "profile-languages.json")["languages"].items():
        with MemoryStore.open("memory://", embedder=embedder) as store:
            for text in (*messages["lasting"], *messages["passing"]):
                store.add_messages([("user", text)], thread=text)
            kept = {store.get(line.source).content for line in store.profile()}
        rows[name] = {key: fmean(text in kept for text in each) for key, each in messages.items()}
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, metavar="CASES", help="labelled users")
    parser.add_argument("--filler", required=True, metavar="FILE", help="other conversations")
    parser.add_argument("--users", nargs="+", metavar="ID", help="default: all in the files")
    parser.add_argument("--least", nargs="+", type=float, default=[judging.LEAST_SCORE])
    parser.add_argument("--budget", type=int, default=625, help="in tokens")
    parser.add_argument("--languages", action="store_true", help="try the multilingual model too")
    options = parser.parse_args()
    if options.languages:
        print(tracks.table("Messages that give a line", languages("multilingual")))
    filler = read_json(options.filler)
    unseen = filler[len(filler) * 2 // 3 :]
    for path in options.paths:
        users = read_json(path)["users"]
        chosen = [each for each in users if not options.users or each["id"] in options.users]
        rows = {str(each): measure(chosen, unseen, each, options.budget) for each in options.least}
        print(tracks.table(f"{path.name}, least score", rows))


if __name__ == "__main__":
    main()
