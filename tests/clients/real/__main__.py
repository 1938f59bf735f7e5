"""python -m tests.clients.real NODE_MODULES [CLIENT]...

Each client gets a throwaway HOME and a cleared environment. It must be started in a network
namespace that has only the loopback device, as `nox -s clients` does.
"""

import json
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from memtrove.embedders.model_files import hub_folder
from memtrove.embedders.onnx import DEFAULT_MODEL
from tests.clients.real.model import ANSWER, FILE, MockModel
from tests.git import repository

DIRECTIVE = "Never push straight to the main branch"
RELEVANT = "Staging deploys go through the script ship-it.sh"
PERSONAL = "I like deploys to staging announced in the chat first"
SEARCHED = "Marguerite waters the office ferns"
ELSEWHERE = "Staging deploys of the blog are watered down by rsync, as the office ferns are"
ABOUT_FILE = f"Amounts in {FILE} are whole cents"
PROMPT = "How do we deploy to staging?"
WITNESS = """
import atexit, sys

def note():
    with open({path!r}, "a") as file:
        print("itself" if "click" in sys.modules else "server", file=file)

if "hook" in sys.orig_argv:
    atexit.register(note)
"""
"""As `sitecustomize`, it notes who did each hook's work."""


def claude(modules, home, url):
    program = ["node", modules / "@anthropic-ai/claude-code/cli-wrapper.cjs"]
    variables = {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": "mock",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        # So that the first request has the tools, however slowly the server starts.
        "ENABLE_TOOL_SEARCH": "false",
        "MCP_CONNECTION_NONBLOCKING": "false",
        "MCP_CONNECT_TIMEOUT_MS": "120000",
    }
    allowed = "--allowedTools=mcp__memtrove__memory_search,Write"
    turns = [[allowed, "--print", PROMPT], ["--continue", "--print", "/compact"]]
    return program, variables, [*turns, ["--continue", "--print", "thanks!"]]


def codex(modules, home, url):
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text(
        'model = "mock"\nmodel_provider = "mock"\n\n'
        f'[model_providers.mock]\nname = "mock"\nbase_url = "{url}/v1"\n'
    )
    # A person trusts hooks with /hooks. The only ones in this HOME are those that setup wrote.
    trust = "--dangerously-bypass-hook-trust"
    wait = "--config=mcp_servers.memtrove={required=true,startup_timeout_sec=120}"
    edit = ["exec", trust, "--model=gpt-5.5", "Go on"]  # Only a model that it knows may patch.
    return [modules / ".bin/codex"], {}, [["exec", trust, wait, PROMPT], edit]


def gemini(modules, home, url):
    (home / ".gemini").mkdir()
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
    }
    (home / ".gemini/settings.json").write_text(json.dumps(settings))
    (home / ".gemini/trustedFolders.json").write_text(json.dumps({str(home): "TRUST_FOLDER"}))
    variables = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "mock"}
    allowed = "--allowed-tools=mcp_memtrove_memory_search,write_file"
    return [modules / ".bin/gemini"], variables, [[allowed, "--model=mock", "--prompt", PROMPT]]


def opencode(modules, home, url):
    folder = home / ".config/opencode"
    provider = {"options": {"baseURL": f"{url}/v1", "apiKey": "mock"}, "models": {"mock": {}}}
    settings = {
        "model": "mock/mock",
        "provider": {"mock": {"npm": "@ai-sdk/anthropic", **provider}},
        "experimental": {"mcp_timeout": 120_000},
    }
    # With these, it does not try to install its package for plugins, which ours does not import.
    (folder / "node_modules").mkdir(parents=True)
    locked = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    (folder / "package-lock.json").write_text(json.dumps(locked))
    (folder / "opencode.json").write_text(json.dumps(settings))
    variables = {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1"}
    program = min(modules.glob("opencode-linux-*/bin/opencode"))
    return [program], variables, [["run", "--title=Trial", *PROMPT.split()]]


def trial(client, modules, home, model):
    """The client's version, and for each thing that should hold, whether it does."""
    program, variables, turns = client(modules, home, model.url)
    path = ":".join({str(Path(shutil.which(name)).parent) for name in ("node", "git", "sh")})
    environment = {"HOME": str(home), "PATH": path, "PYTHONPATH": str(home), **variables}
    (home / "sitecustomize.py").write_text(WITNESS.format(path=str(home / "workers")))

    def run(folder, *command):
        options = {"capture_output": True, "text": True, "timeout": 240}
        done = subprocess.run(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, check=False, **options
        )
        if done.returncode:
            sys.exit(f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout

    def memtrove(folder, *arguments):
        return run(folder, sys.executable, "-m", "memtrove", "--project-from-repo", *arguments)

    cached = hub_folder(DEFAULT_MODEL).parents[1]
    shutil.copytree(cached, home / ".cache/huggingface/hub" / cached.name)
    shop = repository(home / "shop", "git@example.com:acme/shop.git")
    blog = repository(home / "blog", "git@example.com:acme/blog.git")
    memtrove(home, "setup", client.__name__, "--capture", "--yes")
    memtrove(shop, "add", DIRECTIVE, "--type", "directive")
    memtrove(shop, "add", RELEVANT)
    memtrove(shop, "add", SEARCHED)
    memtrove(shop, "add", ABOUT_FILE)
    memtrove(blog, "add", PERSONAL, "--personal")
    memtrove(blog, "add", ELSEWHERE, "--pinned")
    for turn in turns:
        run(shop, *program, *turn)

    for log in home.rglob("hook.log"):
        print(log.read_text(), end="")
    workers = (home / "workers").read_text().split()
    print("Each hook's work was done by:", *workers)
    requests = [json.dumps(request) for request in model.requests]
    first = next(request for request in requests if PROMPT in request and "tools" in request)
    stored = json.loads(memtrove(shop, "list", "--captured", "--json"))
    captured = {(memory["author"], memory["content"]) for memory in stored}
    results = {
        "the briefing reaches the model, once": first.count(DIRECTIVE) == 1,
        "what bears on the prompt does": RELEVANT in first and PERSONAL in first,
        "what does not, stays out": SEARCHED not in first,
        "the server's search finds it": any(SEARCHED in request for request in requests),
        "a file's memory comes with its edit": ABOUT_FILE not in first
        and any(ABOUT_FILE in request for request in requests),
        "nothing comes from the other repository": not any(ELSEWHERE in r for r in requests),
        "the turn is captured as it was said": captured
        >= {("user", PROMPT), ("assistant", ANSWER)},
        "none of our notes is captured": DIRECTIVE not in str(captured),
        "the running server does a hook's work": "server" in workers,
        "the hook logged no failure": not any(home.rglob("hook.log")),
    }
    if client is claude:
        results["the briefing is back after compaction"] = DIRECTIVE in requests[-1]
        results["the summary is captured"] = "compaction" in dict(captured)
    return run(home, *program, "--version").strip(), results


def main(modules, *names):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("This needs a network namespace with only the loopback device: nox -s clients")
    clients, failed = {each.__name__: each for each in (claude, codex, gemini, opencode)}, False
    for name in names or clients:
        with tempfile.TemporaryDirectory() as home, MockModel() as model:
            version, results = trial(clients[name], Path(modules), Path(home).resolve(), model)
            model.shutdown()
        print(f"{name} {version}")
        for claim, holds in results.items():
            print(f"  {'ok    ' if holds else 'FAILED'} {claim}")
        failed |= not all(results.values())
    return failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
