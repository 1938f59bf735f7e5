"""A prompt's hook with and without a running server: `python -m benchmarks.hook LOCOMO.json`.

The store holds the file's turns and facts, with the real model's vectors, and the prompts are its
questions. Each goes to a hook that finds the server and to one that does not, in turn. Then many
hooks capture at once. All processes are real, and have a throwaway HOME.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import locomo, timing
from memtrove import MemoryStore
from memtrove.clients.setup import PROGRAM
from memtrove.embedders.model_files import DEFAULT_MODEL, hub_folder

_PROJECT = "example.com/acme/shop"
_HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "benchmark", "version": "1"},
    },
}
_LATE_SECONDS = 60


class Client:
    """Starts the server and the hooks as `setup` has a coding agent do."""

    def __init__(self, home):
        self.shop = home / "shop"
        self.options = "--project-from-repo", "--agent", "claude", "--store", home / "store"
        self.environment = {
            "HOME": str(home),
            "PATH": os.environ["PATH"],
            "HF_HUB_CACHE": str(hub_folder(DEFAULT_MODEL).parents[2]),
            "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
        }
        self._run("git", "init", self.shop)
        self._run("git", "-C", self.shop, "remote", "add", "origin", f"https://{_PROJECT}")

    def _run(self, *command, given=b"", **variables):
        environment = self.environment | variables
        return subprocess.run(
            command, input=given, env=environment, capture_output=True, check=True
        ).stdout

    def ask(self, prompt, session, *options, warm):
        """A server is used only by hooks that share its environment."""
        event = {"hook_event_name": "UserPromptSubmit", "session_id": session, "prompt": prompt}
        given = json.dumps(event | {"cwd": str(self.shop)}).encode()
        apart = {} if warm else {"MEMTROVE_OFF": "0"}
        return self._run(*PROGRAM, "hook", *self.options, *options, given=given, **apart)

    @contextlib.contextmanager
    def server(self):
        command = *PROGRAM, "serve", "--tools", "core", *self.options
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, env=self.environment, cwd=self.shop, **pipes) as server:
            os.write(server.stdin.fileno(), json.dumps(_HELLO).encode() + b"\n")
            server.stdout.readline()
            yield


def compare(client, prompts, *options):
    """The first prompt of each session also gets the briefing, and is not counted."""
    times, answers = {"warm": [], "cold": []}, {"warm": [], "cold": []}

    def ask(call):
        prompt, name = call
        answers[name].append(client.ask(prompt, f"{name}{options}", *options, warm=name == "warm"))

    for prompt in prompts:
        for name in times:
            times[name] += timing.each(ask, [(prompt, name)])
    warm, cold = (timing.summary(each[1:])["p50"] for each in times.values())
    result = {"warm ms": round(warm), "cold ms": round(cold), "ratio": round(warm / cold, 3)}
    if options:  # Each session is told what the other has captured.
        return result
    same = sum(one == other for one, other in zip(*answers.values(), strict=True))
    given = sum(map(bool, answers["warm"]))
    return result | {"prompts": len(prompts), "with notes": given, "same answer": same}


def at_once(client, messages, prompts, warm):
    def ask(number):
        return client.ask(prompts[number], f"{warm}{number}", "--capture", warm=warm)

    before = messages.stats().memories
    with ThreadPoolExecutor(len(prompts)) as pool:
        seconds = timing.seconds(lambda: list(pool.map(ask, range(len(prompts)))))
    at_the_end = kept = messages.stats().memories - before
    deadline = time.monotonic() + _LATE_SECONDS
    while kept < len(prompts) and time.monotonic() < deadline:
        time.sleep(1)
        kept = messages.stats().memories - before
    counts = {"hooks": len(prompts), "kept": kept, "kept before the hooks ended": at_the_end}
    return counts | {"seconds": round(seconds, 1)}


def measure(file, size, prompts, hooks):
    samples = [locomo.samples(each)["mixed"] for each in json.loads(file.read_bytes())]
    memories = [memory for sample in samples for memory, _ in sample.memories][:size]
    questions = [question.text for sample in samples for question in sample.questions]
    with (
        tempfile.TemporaryDirectory() as home,
        MemoryStore.open(Path(home, "store"), project=_PROJECT) as store,
    ):
        print(f"Storing {len(memories):,} memories.", file=sys.stderr)
        store.add_many(memories)
        store.flush()
        client, messages = Client(Path(home)), store.view(project=f"{_PROJECT}/@captured")
        with client.server():
            return {
                "memories": len(memories),
                "a prompt": compare(client, questions[: prompts + 1]),
                "a prompt with capture": compare(client, questions[: prompts + 1], "--capture"),
                "at once, warm": at_once(client, messages, questions[-hooks:], warm=True),
                "at once, cold": at_once(client, messages, questions[-hooks:], warm=False),
            }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("file", type=Path, help="a file of LoCoMo conversations")
    parser.add_argument("--size", type=int, default=2_000, help="the most memories to store")
    parser.add_argument("--prompts", type=int, default=20, help="how many are timed")
    parser.add_argument("--hooks", type=int, default=20, help="how many run at once")
    print(json.dumps(measure(**vars(parser.parse_args())), indent=2))


if __name__ == "__main__":
    main()
