import json
import os
import shlex
import stat
import subprocess
import sys
import tomllib

import pytest

from memtrove.clients import jsonc
from memtrove.clients.catalogue import CLIENTS
from memtrove.clients.setup import windows_line

THEIR_HOOK = {"type": "command", "command": "echo memtrove hook"}
THEIRS = {
    ".claude.json": '{"numStartups":1.0,"name":"Zo\\u00eb","mcpServers":{"x":{"command":"x"}}}',
    ".claude/settings.json": json.dumps(
        {"model": "é", "hooks": {"SessionStart": [{"hooks": [THEIR_HOOK]}], "Other": []}}, indent=4
    ),
    ".codex/config.toml": '# mine\nmodel = "m" # why\n\n[mcp_servers.x]\ncommand = "x"\n',
    ".cursor/hooks.json": '\ufeff{\r\n\t"version": 1,\r\n\t"hooks": {\r\n\t\t"x": []\r\n\t}\r\n}',
    ".gemini/settings.json": '{\n  /* look */ "ui": {"url": "http://x"} // mine\n}\n',
    ".config/opencode/opencode.jsonc": '{\n  // mine\n  "mcp": {"x": {"command": ["x"]},},\n}\n',
    ".config/Code/User/mcp.json": '// mine\n{\n  "servers": {\n    "x": {}, // why\n  },\n}\n',
}


def files(folder):
    """All that set-up could have changed, and not the store."""
    paths = (
        path for path in folder.rglob("*") if path.suffix in (".json", ".jsonc", ".toml", ".js")
    )
    return {str(p.relative_to(folder)): p.read_bytes() for p in paths if ".local/" not in str(p)}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def by_hand(*arguments, **fields):
    entry = {"command": "/venv/bin/memtrove", "args": [*arguments, "serve"], **fields}
    return {"mcpServers": {"memtrove": entry}}


def server_arguments(home):
    return json.loads((home / ".claude.json").read_text())["mcpServers"]["memtrove"]["args"]


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("theirs", [{}, THEIRS], ids=["new", "used"])
def test_it_changes_nothing_twice_and_is_removed_without_a_trace(run, home, client, theirs):
    for name, text in theirs.items():
        write(home / name, text)
    before = files(home)
    shown = run("setup", client, "--capture", "--dry-run")
    assert files(home) == before
    assert "--project-from-repo" in shown.out
    assert run("setup", client, "--capture", "--yes").out.startswith(shown.out.rpartition("\nm")[0])
    installed = files(home)
    assert installed != before
    assert "Nothing needs to change" in run("setup", client, "--capture").out
    assert files(home) == installed
    assert run("setup", client, "--remove", "--yes").code == 0
    assert files(home) == before


def test_the_others_entries_and_comments_stay(run, home):
    for name, text in THEIRS.items():
        write(home / name, text)
    for client in CLIENTS:
        run("setup", client, "--yes")
    now = {name: data.decode("utf-8-sig") for name, data in files(home).items()}
    assert now[".codex/config.toml"].startswith(THEIRS[".codex/config.toml"])
    assert list(tomllib.loads(now[".codex/config.toml"])["mcp_servers"]) == ["x", "memtrove"]
    assert '"ui": {"url": "http://x"}, // mine\n' in now[".gemini/settings.json"]
    assert list(jsonc.loads(now[".config/Code/User/mcp.json"])["servers"]) == ["x", "memtrove"]
    theirs, _ = json.loads(now[".claude/settings.json"])["hooks"]["SessionStart"]
    assert theirs == {"hooks": [THEIR_HOOK]}
    assert "\n" not in now[".cursor/hooks.json"].replace("\r\n", "")


@pytest.mark.parametrize(
    ("client", "name", "text"),
    [
        ("claude", ".claude/settings.json", '{"hooks": '),
        ("claude", ".claude/settings.json", '{"hooks": {"Stop": {}}}'),
        ("claude", ".claude.json", '{"a": 1,}'),
        ("claude", ".claude.json", '{"mcpServers": {"memtrove": {"url": "http://localhost"}}}'),
        ("codex", ".codex/config.toml", "model = "),
        ("codex", ".codex/config.toml", "mcp_servers = 1"),
        ("cursor", ".cursor/hooks.json", "[]"),
        ("cursor", ".cursor/mcp.json", "{}".encode("utf-16")),
        ("opencode", ".config/opencode/plugins/memtrove.js", "export const Mine = () => ({})"),
        ("claude", ".claude.json", json.dumps(by_hand("--store", "${DATA}/memory"))),
        ("claude", ".claude.json", json.dumps(by_hand("--store", "memory"))),
        ("gemini", ".gemini/settings.json", "[" * 100_000),
    ],
    ids=range(12),
)
def test_a_file_that_cannot_be_used_is_named_and_nothing_is_written(run, home, client, name, text):
    path = write(home / name, text)
    before = files(home)
    result = run("setup", client, "--yes")
    assert (result.code, files(home)) == (2, before)
    assert str(path) in result.err


@pytest.mark.parametrize(
    "text",
    ["mcp_servers = {x = {command = 'x'}}\n", "mcp_servers.x.command = 'x'\n[a]\nb = 1", "a = 1"],
)
def test_other_ways_to_write_toml(run, home, text):
    path = write(home / ".codex/config.toml", text)
    assert run("setup", "codex", "--yes").code == 0
    assert tomllib.loads(path.read_text())["mcp_servers"]["memtrove"]["command"] == sys.executable
    run("setup", "codex", "--remove", "--yes")
    assert tomllib.loads(path.read_text()) == tomllib.loads(text)


@pytest.mark.parametrize(("answer", "code"), [(b"y\n", 0), (b"n\n", 1), (b"", 1)])
def test_it_asks_first(run, home, answer, code):
    assert run("setup", "claude", stdin=answer).code == code
    assert bool(files(home)) == (code == 0)


def test_an_earlier_set_up_is_brought_up_to_date_in_its_place(run, home):
    ours = {"type": "command", "command": "/old/bin/memtrove hook --capture", "timeout": 60}
    groups = [{"hooks": [ours, THEIR_HOOK]}]
    hooks = {"hooks": {"SessionStart": groups, "PostCompact": groups}}
    path = write(home / ".claude/settings.json", json.dumps(hooks))
    server = {"command": "memtrove", "args": ["serve"], "env": {"A": "ghp_" + "a1B2" * 9}}
    write(home / ".claude.json", json.dumps({"mcpServers": {"memtrove": server}}))
    assert "a1B2" not in run("setup", "claude", "--yes").out
    now = json.loads(path.read_text())["hooks"]
    ((updated, theirs),) = (group["hooks"] for group in now["SessionStart"])
    assert (updated["timeout"], theirs) == (60, THEIR_HOOK)
    assert sys.executable in updated["command"]
    assert now["PostCompact"] == [{"hooks": [THEIR_HOOK]}]
    assert "a1B2" in (home / ".claude.json").read_text()


def test_a_link_and_a_mode_are_kept(run, home):
    target = write(home / "dotfiles/claude.json", "{}")
    target.chmod(0o640)
    (home / ".claude.json").symlink_to(target)
    run("setup", "claude", "--yes")
    assert "memtrove" in target.read_text()
    assert stat.S_IMODE(target.stat().st_mode) == 0o640
    assert list(target.parent.iterdir()) == [target]


def test_a_failed_write_leaves_the_old_file_whole(run, home, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    path = write(home / ".claude.json", '{"a": 1}')
    monkeypatch.setattr(os, "fsync", full_disk)
    result = run("setup", "claude", "--yes")
    assert (result.code, path.read_text(), list(home.iterdir())) == (5, '{"a": 1}', [path])


@pytest.mark.parametrize("client", CLIENTS)
def test_for_one_repository_the_home_is_left_alone(run, home, shop, client):
    assert run("setup", client, "--repo", "--yes").code == 2
    (shop / "src").mkdir()
    assert run("setup", client, "--repo", "--yes", "--directory", shop / "src").code == 0
    assert (bool(files(shop)), files(shop / "src"), files(home)) == (True, {}, {})


def test_a_clients_own_variable_moves_its_files(run, home, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(home / "elsewhere"))
    run("setup", "codex", "--yes")
    assert files(home).keys() == {"elsewhere/config.toml", "elsewhere/hooks.json"}


def test_a_chosen_store_is_written_out_but_never_its_password(run, home, monkeypatch):
    run("setup", "claude", "--yes")
    assert "--store" not in server_arguments(home)
    monkeypatch.setenv("MEMTROVE_STORE", "my store")
    run("setup", "claude", "--yes")
    assert server_arguments(home)[-2:] == ["--store", str(home / "my store")]
    result = run("setup", "claude", "--yes", "--store", "postgresql://ann:hunter2@localhost/db")
    assert result.code == 2
    assert "hunter2" not in result.out + result.err + str(files(home))


@pytest.mark.parametrize("model", ["./my model", "acme/model", "openai:small", "ollama:a/b:latest"])
def test_only_a_models_folder_is_written_with_its_whole_path(run, home, model):
    changes = run("setup", "claude", "--dry-run", "--embedder", model).out
    whole = str(home / "my model") if model.startswith(".") else model
    assert json.dumps(whole) in changes
    assert "./my model" not in changes


def test_it_succeeds_offline_with_a_warning(home):
    command = [sys.executable, "-m", "memtrove", "setup", "claude", "--yes"]
    environment = {**os.environ, "HF_HUB_OFFLINE": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, len(files(home))) == (0, 2)
    assert done.stderr.startswith("Warning: ")
    assert "could not be downloaded" in done.stderr


@pytest.mark.parametrize(
    "server",
    [
        by_hand("--store", "~/mine", "--project", "memtrove"),
        by_hand("--old", "--store=~/mine", "--project=memtrove"),
        by_hand(env={"MEMTROVE_STORE": "~/mine", "MCP_PROJECT": "memtrove"}),
        by_hand(
            *("run", "--project", "/src/memtrove", "python", "-m", "memtrove", "--store", "~/mine"),
            command="uv",
            env={"MCP_PROJECT": "memtrove"},
        ),
        by_hand(command="sh", args=["-c", "memtrove serve --store ~/mine --project memtrove"]),
    ],
)
def test_a_server_written_by_hand_keeps_its_store_and_project(run, home, server):
    write(home / ".claude.json", json.dumps(server))
    assert run("setup", "claude", "--yes").code == 0
    for command in shlex.join(server_arguments(home)), (home / ".claude/settings.json").read_text():
        assert "--project memtrove " in command
        assert shlex.join(["--store", str(home / "mine")]) in command
    assert "Nothing needs to change" in run("setup", "claude").out


def test_what_is_given_to_setup_wins_and_the_rest_is_kept(run, home):
    kept = "--also-read", "docs", "--agent", "coder", "--allow-project", "wiki"
    write(home / ".claude.json", json.dumps(by_hand("--project", "a", "--store", "/a", *kept)))
    run("setup", "claude", "--yes", "--project-from-repo", "--store", "b")
    now = set(server_arguments(home))
    assert now >= {*kept, "--project-from-repo", str(home / "b")}
    assert not now & {"a", "/a"}


def test_vs_code_loses_the_variable_that_it_cannot_resolve(run, home):
    servers = by_hand(cwd="${workspaceFolder}")["mcpServers"]
    path = write(CLIENTS["vscode"].server_file.path(None), json.dumps({"servers": servers}))
    run("setup", "vscode", "--yes")
    assert "workspaceFolder" not in path.read_text()


def test_windows_paths_survive_git_bash():
    words = [r"C:\Users\O'Neil\python.exe", r"D:\$my (old) store", r"\\nas\share\m", r"a\b"]
    line = windows_line(words, CLIENTS["claude"])
    printed = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {line}"], text=True)
    wanted = ["C:/Users/O'Neil/python.exe", "D:/$my (old) store", "//nas/share/m", r"a\b"]
    assert printed.splitlines() == wanted
    assert windows_line(words[:2], CLIENTS["codex"]) == f'{wanted[0]} "{wanted[1]}"'
